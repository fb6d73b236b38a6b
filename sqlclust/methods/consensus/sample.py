"""A few thousand rows that stand for all of them, for trying starts and candidates."""

import numpy as np

from sqlclust.methods.consensus.votes import Votes
from sqlclust.runtime.arrays import Ints

SAMPLE_ROWS = 2000
_ROWS_PER_CLUSTER = 10


def sample_of(votes: Votes, k: int = 1) -> tuple[Votes, Ints]:
    """The sample and its rows: all of them if they are few.

    Every base cluster has an equal claim on it, so that small groups are not missed, and each row
    weighs as much as the rows that it stands for.
    """
    size = max(SAMPLE_ROWS, _ROWS_PER_CLUSTER * k)
    if len(votes) <= size:
        return votes, np.arange(len(votes))
    sizes = np.where(votes.sizes > 0, votes.sizes, 1)  # a share of a Spark frame may lack some labels
    claims = votes.weights * votes.row_sums(1 / sizes)
    claims = claims / claims.sum() + votes.weights / votes.weights.sum()
    # The largest claims are certain, and the others share the places that are left.
    rising = np.sort(claims)
    rates = np.arange(1, size + 1) / rising.cumsum()[-size:]
    chances = np.minimum(claims * rates[np.flatnonzero(rates * rising[-size:] <= 1 + 1e-9)[-1]], 1)
    rows = np.flatnonzero(np.diff(np.floor(chances.cumsum() + 0.5), prepend=0))
    return votes.take(rows, votes.weights[rows] / chances[rows]), rows
