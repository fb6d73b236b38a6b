"""Measuring the mean distances that the search for nearest clusters only had to bound."""

from collections.abc import Callable

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import HIGH, LOW, Merges
from sqlclust.methods.hierarchy.spatial.means import LEVEL_COST, mean_bounds, mean_distance
from sqlclust.methods.hierarchy.spatial.members import COUNT, Members, Scratch
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import map_parallel

_PAIRS_PER_TASK = 1 << 23
_PAIRS_PER_CALL = 500  # what a mean costs besides its pairs
_MOST_PARTS = 64
_EXACT = -1
# Bounds this close count as touching: it is more than any rounding of theirs or of a mean.
_DOUBT = 1e-9


def settle_heights(
    merges: Merges, members: Members, exact_below: float, scratch: Callable[[], Scratch], norm: Metric | None
) -> None:
    """Narrow the merges' keys until LOW is exact, or above `exact_below` and clear of all other keys."""
    low, high = merges.keys.T

    def evaluate(steps: Ints, level: int) -> tuple[Array, Array]:
        children = merges.children[steps]
        pairs = members.family[children, COUNT].prod(axis=1, dtype=float)
        if level == _EXACT:
            parts = np.minimum(pairs // _PAIRS_PER_TASK + 1, _MOST_PARTS).astype(np.int64)
        else:
            pairs, parts = (
                np.minimum(pairs, _PAIRS_PER_CALL * LEVEL_COST**level),
                np.ones(len(steps), np.int64),
            )
        owner = np.repeat(np.arange(len(steps)), parts)
        part = np.arange(len(owner)) - (np.cumsum(parts) - parts)[owner]
        task = np.cumsum((pairs / parts + _PAIRS_PER_CALL)[owner]) // _PAIRS_PER_TASK
        tasks = np.split(
            np.column_stack([children[owner], part, parts[owner]]), np.flatnonzero(np.diff(task)) + 1
        )
        results = map_parallel(
            lambda jobs: _run(jobs, level, members, scratch(), norm), tasks, "measuring heights"
        )
        checkpoint()
        terms = np.concatenate(results)
        return np.bincount(owner, terms[:, LOW], len(steps)), np.bincount(owner, terms[:, HIGH], len(steps))

    loose, level = np.flatnonzero(low < high), 0
    is_due = low[loose] <= exact_below * (1 + _DOUBT)
    while len(loose):
        due, loose = loose[is_due], loose[~is_due]
        low[due], high[due] = evaluate(due, _EXACT)
        started = np.searchsorted(np.sort(low), high[loose] * (1 + _DOUBT), "right")
        ended = np.searchsorted(np.sort(high), low[loose] * (1 - _DOUBT))
        loose = loose[started - ended > 1]
        new_low, new_high = evaluate(loose, level)
        low[loose], high[loose] = np.maximum(low[loose], new_low), np.minimum(high[loose], new_high)
        is_due, level = new_high == np.inf, level + 1


@kernel
def _run(jobs: Ints, level: int, members: Members, scratch: Scratch, norm: Metric | None) -> Floats:
    """For each two nodes, their bounds at this level, or one part of their mean."""
    terms = np.empty((len(jobs), 2))
    for i in range(len(jobs)):
        a, b = jobs[i, 0], jobs[i, 1]
        if members.stop[0]:
            break
        if level == _EXACT:
            terms[i, LOW] = terms[i, HIGH] = mean_distance(
                members, a, b, jobs[i, 2], jobs[i, 3], scratch, norm
            )
        else:
            terms[i, LOW], terms[i, HIGH] = mean_bounds(members, a, b, level, scratch, norm)
    return terms
