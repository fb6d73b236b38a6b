"""Measuring the mean distances that the search for nearest clusters only had to bound."""

from collections.abc import Callable

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import HIGH, LOW, Merges
from sqlclust.methods.hierarchy.spatial.means import mean_bounds, mean_distance
from sqlclust.methods.hierarchy.spatial.members import COUNT, Members, Scratch
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.parallel import map_parallel

_PAIRS_PER_TASK = 1 << 23
_MOST_PARTS = 64
# Bounds this close count as touching: it is more than any rounding of theirs or of a mean.
_DOUBT = 1e-9


def settle_heights(
    merges: Merges, members: Members, exact_below: float, scratch: Callable[[], Scratch], norm: Metric | None
) -> None:
    """Narrow the merges' keys until LOW is exact, or above `exact_below` and clear of all other keys."""
    low, high = merges.keys.T
    loose = np.flatnonzero(low < high)
    is_due = low[loose] <= exact_below * (1 + _DOUBT)
    _measure(loose[is_due], merges, members, scratch, norm)
    loose, level = loose[~is_due], 0
    while len(loose):
        started = np.searchsorted(np.sort(low), high[loose] * (1 + _DOUBT), "right")
        ended = np.searchsorted(np.sort(high), low[loose] * (1 - _DOUBT))
        loose = loose[started - ended > 1]
        tasks = _tasks(np.minimum(_pairs(loose, merges, members), 400 * 16.0**level) + 200)
        map_parallel(
            lambda steps, level=level: _narrow(steps, level, merges, members, scratch(), norm),  # type: ignore[misc]
            np.split(loose, tasks),
        )
        _measure(loose[high[loose] == np.inf], merges, members, scratch, norm)
        loose, level = loose[low[loose] < high[loose]], level + 1


def _pairs(steps: Ints, merges: Merges, members: Members) -> Floats:
    return members.family[merges.children[steps], COUNT].prod(axis=1, dtype=float)


def _tasks(costs: Floats) -> Ints:
    """Where to split a list of jobs into tasks."""
    return np.flatnonzero(np.diff(np.cumsum(costs) // _PAIRS_PER_TASK)) + 1


def _measure(
    steps: Ints, merges: Merges, members: Members, scratch: Callable[[], Scratch], norm: Metric | None
) -> None:
    pairs = _pairs(steps, merges, members)
    parts = np.minimum(pairs // _PAIRS_PER_TASK + 1, _MOST_PARTS).astype(np.int64)
    starts = np.cumsum(parts) - parts
    owner = np.repeat(np.arange(len(steps)), parts)
    jobs = np.column_stack(
        [merges.children[steps[owner]], np.arange(len(owner)) - starts[owner], parts[owner]]
    )
    tasks = np.split(jobs, _tasks((pairs / parts + 500)[owner]))
    terms = map_parallel(lambda task: _sum_parts(task, members, scratch(), norm), tasks, "measuring heights")
    merges.keys[steps] = np.bincount(owner, np.concatenate(terms), len(steps))[:, None]


@kernel
def _sum_parts(jobs: Array, members: Members, scratch: Scratch, norm: Metric | None) -> Floats:
    terms = np.empty(len(jobs))
    for i in range(len(jobs)):
        terms[i] = mean_distance(members, jobs[i, 0], jobs[i, 1], jobs[i, 2], jobs[i, 3], scratch, norm)
    return terms


@kernel(_nrt=False)
def _narrow(
    steps: Ints, level: int, merges: Merges, members: Members, scratch: Scratch, norm: Metric | None
) -> None:
    for step in steps:
        a, b = 0 + merges.children[step, 0], 0 + merges.children[step, 1]
        low, high = mean_bounds(members, a, b, level, scratch, norm)
        merges.keys[step, LOW] = max(low, merges.keys[step, LOW])
        merges.keys[step, HIGH] = min(high, merges.keys[step, HIGH]) if high < np.inf else high
