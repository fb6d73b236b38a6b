"""Which item has which tag."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sqlclust.methods.segments import ranges
from sqlclust.runtime.arrays import Array, Ints


class Tagging(NamedTuple):
    matrix: csr_array  # items by tags, of ones, with each row's tags in order
    names: list[str]  # from the most used tag; ties go by name
    counts: Ints  # the items of each tag

    @classmethod
    def of(cls, items: Ints, tags: Ints, item_count: int, names: Sequence[str]) -> "Tagging":
        """From pairs, which may repeat, of an item and a position in the sorted `names`."""
        pairs = (items.astype(np.int32), tags.astype(np.int32))
        marks = csr_array((np.ones(len(items), np.bool_), pairs), (item_count, len(names)))
        counts = np.bincount(marks.indices, minlength=len(names))
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        rank = np.zeros(len(names), np.int32)
        rank[order] = np.arange(len(order))
        matrix = csr_array((np.ones(marks.nnz), rank[marks.indices], marks.indptr), (item_count, len(order)))
        matrix.sort_indices()
        return cls(matrix, [names[tag] for tag in order.tolist()], counts[order])

    @property
    def sizes(self) -> Array:
        """The tags of each item."""
        return np.diff(self.matrix.indptr)


def places_in_rows(offsets: Array) -> Ints:
    """For each entry of the rows that start at `offsets`, how many come before it in its row."""
    return ranges(0, np.diff(offsets))
