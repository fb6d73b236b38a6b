"""How sure each row's place in a consensus is."""

import numpy as np

from sqlclust.methods.consensus.votes import Votes
from sqlclust.methods.quality.agreement import contingency
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.parallel import run_blocks

_LABELS_AT_ONCE = 1 << 16


def agreement(votes: Votes, labels: Ints) -> Floats:
    """Of the clusterings that label a row, the weighted share that back its cluster.

    A label backs the cluster that holds most of its rows. So that a coarse clustering can agree, it
    also backs each cluster whose commonest label it is, unless on the word of one row alone.
    """
    k = int(labels.max()) + 1

    def backs_of(first: int, stop: int) -> Bools:
        """By clustering and row."""
        own = np.subtract(votes.members[:, first:stop].T, votes.offsets[first], order="C")
        cells = contingency(own.ravel(), np.tile(labels, len(own)), np.tile(votes.weights, len(own)))
        cluster = (votes.column_of[cells.a + votes.offsets[first]] - first) * k + cells.b
        of_label, of_cluster = np.zeros(len(cells.a_totals)), np.full(len(own) * k, 1 + 1e-9)
        np.maximum.at(of_label, cells.a, cells.counts)
        np.maximum.at(of_cluster, cluster, cells.counts)
        backs = cells.counts >= np.minimum(of_label[cells.a], of_cluster[cluster])
        return np.isin(own * k + labels, (cells.a * k + cells.b)[backs])

    backed = np.concatenate(run_blocks(backs_of, votes.columns, 1 + _LABELS_AT_ONCE // len(votes)))
    # Both sums take their terms in one order, so that a row that all back has exactly 1.
    labelled = np.greater_equal(votes.members.T, 0, order="C")
    backing, cast = (np.einsum("ij,i->j", flags, votes.column_weights) for flags in (backed, labelled))
    return np.asarray(backing / cast)
