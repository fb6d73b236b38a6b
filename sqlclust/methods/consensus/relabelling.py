"""Voting once the clusterings' labels are matched: plurality, and Dimitriadou's voting-merging."""

import numpy as np

from sqlclust.methods.consensus.matrices import cells_of
from sqlclust.methods.consensus.votes import Votes, consecutive, membership, shares
from sqlclust.methods.consensus.weighting import mutual_agreement
from sqlclust.methods.quality.agreement import contingency
from sqlclust.methods.quality.matching import best_partners
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.job import checkpoint


def plurality(votes: Votes, k: int) -> Ints:
    """Every clustering is matched with one reference."""
    return _merged(votes, _ballot(votes, k, cumulative=False), k)


def voting_merging(votes: Votes, k: int) -> Ints:
    """Every clustering is matched with the votes of those before it."""
    return _merged(votes, _ballot(votes, k, cumulative=True), k)


def _ballot(votes: Votes, k: int, cumulative: bool) -> Floats:
    """The table that gives each base cluster's vote to the label that it is matched with.

    The reference has k labels if any clustering has, else as few more as can be, else the most. Among
    equals it is the one that the others agree with best.
    """
    counts = np.diff(votes.offsets)
    order = np.lexsort((-votes.column_weights * mutual_agreement(votes), abs(counts - k), counts < k))
    label_of = np.full(votes.clusters, -1)
    for column in order:
        checkpoint("matching labels")
        own = np.arange(*votes.offsets[column : column + 2])
        voters = (label_of >= 0) & (cumulative | (votes.column_of == order[0]))
        cells = cells_of(votes.overlaps[own])
        known = np.where(voters, label_of, -1)[cells.column]
        label_of[own] = best_partners(
            contingency(cells.row, known, cells.value * votes.say[cells.column]), len(own)
        )
        unmatched = own[label_of[own] < 0]
        label_of[unmatched] = label_of.max() + 1 + np.arange(len(unmatched))
    votes.require_table(label_of.max())
    return membership(label_of, votes.say)


def _merged(votes: Votes, table: Floats, k: int) -> Ints:
    """Join the two labels whose rows give each other most votes, until k are left."""
    winners = votes.best(table)[0]
    table, labels = table[:, np.unique(winners)], consecutive(winners)
    count = table.shape[1]
    if count <= k:
        return labels
    received = votes.counts(labels, count).T @ table
    totals, owner = totals_by(labels, votes.weights), np.arange(count)
    for _ in range(count - k):
        checkpoint("merging labels")
        pull = shares(received, totals[:, None])
        alive = totals > 0
        pull = np.where(np.triu(alive & alive[:, None], 1), pull + pull.T, -1)
        kept, gone = np.unravel_index(pull.argmax(), pull.shape)
        received[kept] += received[gone]
        received[:, kept] += received[:, gone]
        totals[kept], totals[gone] = totals[kept] + totals[gone], 0
        owner[owner == gone] = kept
    owner = consecutive(owner)
    return votes.best(table @ membership(owner, np.ones(count)), owner[labels])[0]
