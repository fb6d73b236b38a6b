"""The core that every consensus method shares: distinct label rows as a sparse one-hot matrix H.

A *base cluster* is one label of one clustering, and a column of H. A *table* has a row for each base
cluster and a column for each consensus cluster, so that H @ table scores every row against every cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from sqlclust.methods.consensus.matrices import Matrix, weighted_gram
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.memory import require_memory
from sqlclust.runtime.parallel import map_parallel, run_blocks

R = TypeVar("R")

_CELLS_AT_ONCE = 1 << 19
_PARTIAL_SUMS = 8
_FEWER_LABELS = "Leave out columns with very many labels, such as keys."


@dataclass(frozen=True)
class Votes:
    members: Array  # int32, rows x clusterings: the row's base cluster, or -1 for an abstention
    offsets: Ints  # clustering m has the base clusters offsets[m]..offsets[m + 1]
    weights: Floats  # of the rows
    column_weights: Floats  # positive; all 1 when equal, so that scores are whole numbers and ties exact
    is_small: bool = False  # then H and the matrices made from it are dense

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def columns(self) -> int:
        return len(self.column_weights)

    @property
    def clusters(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def column_of(self) -> Ints:
        """Each base cluster's clustering."""
        return np.repeat(np.arange(self.columns), np.diff(self.offsets))

    @cached_property
    def say(self) -> Floats:
        """The weight of each base cluster's clustering."""
        return self.column_weights[self.column_of]

    @cached_property
    def sizes(self) -> Floats:
        return self.spread(lambda rows: self.weights[rows, None], 1)[:, 0]

    @cached_property
    def cast(self) -> Floats:
        """For each row, the weight of the clusterings that label it."""
        return self.row_sums(self.say)

    @cached_property
    def overlaps(self) -> Matrix:
        """All contingency tables in one matrix: the weight of the rows in each two base clusters."""
        return self.gram(self.weights)

    def labels(self, column: int) -> Ints:
        """One clustering's labels from 0; negative for an abstention."""
        return self.members[:, column] - self.offsets[column]

    def take(self, rows: Ints, weights: Floats | None = None) -> "Votes":
        weights = self.weights[rows] if weights is None else weights
        return Votes(self.members[rows], self.offsets, weights, self.column_weights, self.is_small)

    def one_hot(self, rows: slice = slice(None), dtype: Any = np.float64) -> Matrix:
        if self.is_small:
            return self._dense[rows].astype(dtype, copy=False)
        members = self.members[rows]
        starts = np.arange(len(members) + 1, dtype=np.int32) * self.columns
        if members.min(initial=0) < 0:
            starts[1:] = np.count_nonzero(members >= 0, axis=1).cumsum()
            members = members[members >= 0]
        parts = (np.ones(members.size, dtype), members.ravel(), starts)
        return sparse.csr_array(parts, (len(starts) - 1, self.clusters))

    def in_blocks(self, work: Callable[[slice], R], width: int = 1) -> list[R]:
        """`work` on runs of rows short enough for `width` numbers a row to stay in the cache."""
        if len(self) <= (block := self._block(width)):
            return [work(slice(None))]
        return run_blocks(lambda start, stop: work(slice(start, stop)), len(self), block)

    def summed(self, work: Callable[[slice], Any], width: int = 1) -> Any:
        """The sum of `in_blocks`, without holding every term, and the same on any number of threads."""
        if len(self) <= (block := self._block(width)):
            return work(slice(None))

        def partial_sum(first: int) -> Any:
            total = work(slice(first, first + block))
            for start in range(first + _PARTIAL_SUMS * block, len(self), _PARTIAL_SUMS * block):
                checkpoint()
                total = total + work(slice(start, start + block))
            return total

        first, *others = map_parallel(partial_sum, range(0, len(self), block)[:_PARTIAL_SUMS])
        return sum(others, first)

    def row_sums(self, table: Floats) -> Floats:
        """H @ table."""
        return np.concatenate(self.in_blocks(lambda rows: self.one_hot(rows) @ table))

    def spread(self, values: Callable[[slice], Floats], width: int) -> Floats:
        """H' @ the rows' values."""
        return np.asarray(self.summed(lambda rows: self.one_hot(rows).T @ values(rows), width))

    def gram(self, row_weights: Floats) -> Matrix:
        """H' diag(row_weights) H."""
        if not self.is_small:
            counts, repeats = np.unique(np.diff(self.offsets), return_counts=True)
            cells = repeats @ np.minimum(counts * counts[:, None], len(self)) @ repeats
            what = f"comparing {self.clusters:,} labels with each other"
            require_memory(64 * cells, what, f"{_FEWER_LABELS} Or combine fewer clusterings.")
        return self.summed(lambda rows: weighted_gram(self.one_hot(rows), row_weights[rows]))

    def counts(self, labels: Ints, k: int) -> Floats:
        """The table of the weight of rows in each base cluster and each of k clusters; -1 is in none."""
        self.require_table(k)

        def of_block(rows: slice) -> Floats:
            cells = (self.members[rows] + np.int64(1)) * (k + 1) + (labels[rows, None] + 1)
            weights = np.repeat(self.weights[rows], self.columns)
            return totals_by(cells.ravel(), weights, (self.clusters + 1) * (k + 1))

        return np.asarray(self.summed(of_block)).reshape(-1, k + 1)[1:, 1:]

    def like(self, rows: Ints) -> Floats:
        """The table that scores the weight of the clusterings that agree with each of these rows."""
        table = np.zeros((self.clusters + 1, len(rows)))
        table[self.members[rows].T, np.arange(len(rows))] = self.column_weights[:, None]
        return table[:-1]

    def per_column(self, table: Floats, combine: np.ufunc = np.add) -> Floats:
        """For each base cluster, the table's rows combined over its whole clustering."""
        return combine.reduceat(table, self.offsets[:-1])[self.column_of]

    def best(
        self, table: Floats, current: Ints | None = None, bias: Floats | None = None
    ) -> tuple[Ints, Floats]:
        """Each row's cluster of highest score, and that score. A tie keeps `current`, or takes the first."""
        labels, scores = np.empty(len(self), np.int64), np.empty(len(self))
        table = np.ascontiguousarray(table)

        def fill(rows: slice) -> None:
            options = self.one_hot(rows) @ table
            if bias is not None:
                options += bias
            each, best = np.arange(len(options)), options.argmax(axis=1)
            scores[rows] = options[each, best]
            if current is not None:
                stays = (current[rows] >= 0) & (options[each, current[rows]] >= scores[rows])
                best = np.where(stays, current[rows], best)
            labels[rows] = best

        self.in_blocks(fill, table.shape[1])
        return labels, scores

    def require_table(self, k: int) -> None:
        require_memory(
            8 * (_PARTIAL_SUMS + 4) * self.clusters * k,
            f"comparing {self.clusters:,} labels with {k:,} clusters",
            f"{_FEWER_LABELS} Or ask for fewer clusters.",
        )

    @cached_property
    def _dense(self) -> Floats:
        matrix = np.zeros((len(self), self.clusters + 1))
        matrix[np.arange(len(self))[:, None], self.members] = 1
        return matrix[:, :-1]

    def _block(self, width: int) -> int:
        return max(16, _CELLS_AT_ONCE // max(width, self.columns))


def shares(parts: Floats, totals: Floats) -> Floats:
    """parts / totals, and 0 where the total is."""
    return parts / np.where(totals > 0, totals, np.inf)


def membership(labels: Ints, values: Floats) -> Floats:
    """A column for each label, with each entry's value under its own."""
    return values[:, None] * (labels[:, None] == np.arange(labels.max() + 1))


def consecutive(labels: Ints) -> Ints:
    """The same clusters as 0..k-1."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
