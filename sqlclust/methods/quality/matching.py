"""Pairing the clusters of two labellings."""

import numpy as np

from sqlclust.methods.quality.agreement import Contingency
from sqlclust.runtime.arrays import Ints


def best_partners(table: Contingency, count: int) -> Ints:
    """For each of `count` labels of a, a label of b that no other has, or -1: the most rows stay together."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not len(table.counts):
        return np.full(count, -1)
    # Each label may also go to a spare of its own. The solver takes no weight of 0, so all get one more.
    each, width, least = np.arange(count), len(table.b_totals), table.counts.min()
    gains = np.append(table.counts + least, np.full(count, least))
    graph = csr_array((gains, (np.append(table.a, each), np.append(table.b, width + each))))
    partners = min_weight_full_bipartite_matching(graph, maximize=True)[1]
    return np.where(partners < width, partners, -1).astype(np.int64)
