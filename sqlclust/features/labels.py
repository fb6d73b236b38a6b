"""Numbering clusters."""

import numpy as np

from sqlclust.methods.segments import number_across
from sqlclust.runtime.arrays import Floats, Ints


def largest_first(labels: Ints, weights: Floats, offsets: Ints | None = None) -> Ints:
    """Renumber positive labels 1..k by falling weight within each group; 0 stays noise.

    Equal weights go by each cluster's first entry, so pass the entries in canonical order.
    """
    if not len(labels):
        return labels.astype(np.int64)
    offsets = np.array([0, len(labels)]) if offsets is None else offsets
    clusters = number_across(labels, offsets)[0]
    sizes = np.bincount(clusters, weights)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, clusters, np.arange(len(labels)))
    group = np.searchsorted(offsets, first, side="right")
    real = np.flatnonzero(labels[first] > 0)
    real = real[np.lexsort((first[real], -sizes[real], group[real]))]
    number = np.zeros(len(sizes), np.int64)
    number[real] = np.arange(1, len(real) + 1) - np.searchsorted(group[real], group[real])
    return number[clusters]
