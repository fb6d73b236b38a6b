"""How far two labellings of the same rows agree. The values are scikit-learn's."""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.job import checkpoint

_PAIRS_AT_ONCE = 1 << 13


class Contingency(NamedTuple):
    """The cells that hold any weight, by rising `a` and then `b`, and the total of each label."""

    a: Ints
    b: Ints
    counts: Floats
    a_totals: Floats
    b_totals: Floats

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def is_one_to_one(self) -> bool:
        return len(self.counts) == np.count_nonzero(self.a_totals) == np.count_nonzero(self.b_totals)


def contingency(a: Ints, b: Ints, weights: Floats | None = None) -> Contingency:
    """Labels are small integers. A row with a negative one, or without a positive weight, is left out."""
    kept = (a >= 0) & (b >= 0)
    if weights is not None:
        kept &= weights > 0
        weights = weights[kept]
    width = int(b.max(initial=0)) + 1
    cell_of_row = a[kept].astype(np.int64) * width + b[kept]
    if cell_of_row.max(initial=0) <= 4 * len(a):
        counts = totals_by(cell_of_row, weights)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, index = np.unique(cell_of_row, return_inverse=True)
        counts = totals_by(index, weights)
    rows, columns = np.divmod(cells, width)
    return Contingency(rows, columns, counts, totals_by(rows, counts), totals_by(columns, counts))


def adjusted_rand(table: Contingency) -> float:
    """1 for the same partition, and about 0 for unrelated ones."""
    if table.is_one_to_one:
        return 1.0
    both, in_a, in_b = (sizes @ (sizes - 1) for sizes in (table.counts, table.a_totals, table.b_totals))
    by_chance = in_a * in_b / (table.total * (table.total - 1))
    return float((both - by_chance) / ((in_a + in_b) / 2 - by_chance))


def normalized_mutual_information(table: Contingency) -> float:
    """Mutual information over the mean of the two entropies."""
    return 1.0 if table.is_one_to_one else _mutual_information(table) / _mean_entropy(table)


def adjusted_mutual_information(table: Contingency) -> float:
    """The same, less what chance would give. It needs whole counts."""
    if table.is_one_to_one:
        return 1.0
    by_chance = _expected_mutual_information(table)
    return (_mutual_information(table) - by_chance) / (_mean_entropy(table) - by_chance)


def purity(table: Contingency) -> float:
    """The share of rows whose `b` is the commonest one in their cluster of `a`."""
    largest = np.zeros(len(table.a_totals))
    np.maximum.at(largest, table.a, table.counts)
    return float(largest.sum()) / table.total


def _mutual_information(table: Contingency) -> float:
    lift = table.counts / table.a_totals[table.a] * (table.total / table.b_totals[table.b])
    return max(0.0, float(table.counts @ np.log(lift)) / table.total)


def _mean_entropy(table: Contingency) -> float:
    shares = np.concatenate([table.a_totals, table.b_totals]) / table.total
    shares = shares[shares > 0]
    return -float(shares @ np.log(shares)) / 2


def _expected_mutual_information(table: Contingency) -> float:
    """Clusters of one size contribute alike, and n rows leave room for only sqrt(2n) sizes."""
    (a, a_repeats), (b, b_repeats) = (
        np.unique(totals[totals > 0], return_counts=True) for totals in (table.a_totals, table.b_totals)
    )
    expected = 0.0
    for start in range(0, len(a) * len(b), _PAIRS_AT_ONCE):
        checkpoint()
        i, j = np.divmod(np.arange(start, min(start + _PAIRS_AT_ONCE, len(a) * len(b))), len(b))
        expected += float(_expected_cell(a[i, None], b[j, None], table.total) @ (a_repeats[i] * b_repeats[j]))
    return expected


def _expected_cell(a: Floats, b: Floats, n: float) -> Floats:
    """The mean term of a cell whose count is hypergeometric, given its two totals."""
    from scipy.special import gammaln

    mean = a * b / n
    deviation = np.sqrt(mean * (1 - a / n) * (n - b) / (n - 1))
    # Further out, the chances vanish in rounding; so does what a stride of half a deviation misses.
    reach, stride = 9 * deviation + 16, np.maximum(np.floor(deviation / 2), 1)
    low = np.maximum(np.maximum(a + b - n, 0), np.floor(mean - reach))
    high = np.minimum(np.minimum(a, b), mean + reach)
    counts = low + stride * np.arange(((high - low) / stride).max() + 1)
    possible = counts <= high
    counts = np.where(possible, counts, low)
    logs = -sum(gammaln(cell + 1) for cell in (counts, a - counts, b - counts, n - a - b + counts))
    chances = possible * np.exp(logs - np.max(logs, axis=1, keepdims=True))
    terms = counts / n * np.log(np.where(counts > 0, counts, mean) / mean)
    return np.asarray((chances * terms).sum(axis=1) / chances.sum(axis=1))
