"""The figures of every window of three or more points, ordered by first and then last rank."""

from itertools import count as count_up

import numpy as np

from sqlclust.methods.rank.curve import DEVIATION, TOLERANCE, Curve, Level, brief_job
from sqlclust.methods.rank.fits import fit_windows
from sqlclust.methods.rank.gates import gates_around, turning
from sqlclust.methods.rank.hulls import empty_hull, grow
from sqlclust.methods.rank.intervals import maximal_intervals
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import map_parallel
from sqlclust.runtime.twin import formula

_STEPS_PER_WINDOW = 80


def all_windows(count: int) -> tuple[Ints, Ints]:
    firsts, lasts = np.triu_indices(count, 2)
    return np.ascontiguousarray(firsts), np.ascontiguousarray(lasts)


def all_fits(curve: Curve, firsts: Ints, lasts: Ints, level: Level) -> Floats:
    if level.anomalies:
        return fit_windows(curve, firsts, lasts, level)
    count = len(curve.y)
    fits, starts = np.empty((len(firsts), 3)), np.searchsorted(firsts, np.arange(count))
    with brief_job(len(firsts) * _STEPS_PER_WINDOW):
        map_parallel(
            lambda first: grow(first, curve, empty_hull(count), fits[starts[first] : starts[first + 1]]),
            range(count - 2),
            "fitting",
        )
    fits[fits[:, DEVIATION] > level.bound + TOLERANCE] = np.nan
    return fits


def all_fewest_anomalies(curve: Curve, firsts: Ints, lasts: Ints, level: Level) -> Ints:
    """-1 where no line keeps within the bound."""
    if level.bound == np.inf:
        return lasts - firsts + 1 - _most_covered(curve, level.delta)[firsts, lasts]

    def served(level: Level) -> Array:
        starts, ends, _ = maximal_intervals(curve, level)
        reach = np.zeros(len(curve.y), np.int64)
        reach[starts] = ends
        return lasts <= np.maximum.accumulate(reach)[firsts]

    unserved = served(Level(level.bound))
    fewest = np.where(unserved, 0, -1)
    for anomalies in count_up():
        unserved &= ~served(level._replace(anomalies=anomalies))
        if not unserved.any():
            break
        fewest += unserved
    return fewest


def _most_covered(curve: Curve, delta: float) -> Array:
    """By first and last rank: the most points within `delta` of one line.

    A best line can be lowered until it touches a point's gate, so turn a line about each. It covers a few
    runs of ranks at a time, and the windows from the start of one run to the end of another settle the rest.
    """
    count = len(curve.y)
    ranks = np.arange(count, dtype=np.int32)
    sizes = np.maximum(ranks - ranks[:, None] + 1, 0)
    missed = np.maximum(sizes - 2, 0)
    edges = np.empty(count + 3, np.int64)
    with brief_job(count**2 / 2 * _STEPS_PER_WINDOW):
        for pivot in range(count):
            checkpoint("counting anomalies", pivot / count)
            gates = gates_around(Curve(curve.u - curve.u[pivot], curve.y - curve.y[pivot]), delta)
            order = turning(gates, Curve(np.zeros(1), np.array([-delta])))[1][0]
            _record_runs(pivot, order, edges, missed)
    # Part of a window misses no more points, and a longer window covers no fewer.
    missed = np.minimum.accumulate(np.minimum.accumulate(missed)[:, ::-1], axis=1)[:, ::-1]
    return np.maximum.accumulate(np.maximum.accumulate(sizes - missed, axis=1)[::-1])[::-1]


@formula
def _toggle(edges: Ints, size: int, edge: int) -> int:
    """Add to a sorted list, or remove what is there already."""
    place = size
    while place and edges[place - 1] > edge:
        place -= 1
    if place and edges[place - 1] == edge:
        for index in range(place, size):
            edges[index - 1] = edges[index]
        return size - 1
    for index in range(size, place, -1):
        edges[index] = edges[index - 1]
    edges[place] = edge
    return size + 1


@kernel
def _record_runs(pivot: int, order: Ints, edges: Ints, missed: Array) -> None:
    """`edges` holds where each run of covered ranks starts and stops."""
    count, size = len(missed), 0
    for event in order:
        rank = event if event < count else event - count
        size = _toggle(edges, _toggle(edges, size, rank), rank + 1)
        if event >= count:
            continue
        low, high = min(rank, pivot), max(rank, pivot)
        for start in range(0, size, 2):
            first, between = edges[start], 0
            if first > low:
                break
            for stop in range(start + 1, size, 2):
                if stop > start + 1:
                    between += edges[stop - 1] - edges[stop - 2]
                if edges[stop] > high and between < missed[first, edges[stop] - 1]:
                    missed[first, edges[stop] - 1] = between
