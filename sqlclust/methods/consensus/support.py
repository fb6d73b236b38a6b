"""How sure each row's place in a consensus is."""

import numpy as np

from sqlclust.methods.consensus.votes import Votes
from sqlclust.methods.quality.agreement import contingency
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.parallel import map_parallel


def agreement(votes: Votes, labels: Ints) -> Floats:
    """Of the clusterings that label a row, the weighted share that back its cluster.

    A label backs the cluster that holds most of its rows. So that a coarse clustering can agree, it
    also backs each cluster whose commonest label it is, unless on the word of one row alone.
    """
    k = int(labels.max()) + 1

    def backed_by(column: int) -> Bools:
        own = votes.labels(column)
        cells = contingency(own, labels, votes.weights)
        of_label, of_cluster = np.zeros(len(cells.a_totals)), np.ones(k) + 1e-9
        np.maximum.at(of_label, cells.a, cells.counts)
        np.maximum.at(of_cluster, cells.b, cells.counts)
        backs = cells.counts >= np.minimum(of_label[cells.a], of_cluster[cells.b])
        return np.isin(own * k + labels, (cells.a * k + cells.b)[backs])

    backing = np.zeros(len(votes))
    for weight, backed in zip(
        votes.column_weights, map_parallel(backed_by, range(votes.columns)), strict=True
    ):
        backing += weight * backed
    return backing / votes.cast
