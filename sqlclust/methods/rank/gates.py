"""Lines through vertical gates: how few points of a window a line must miss, and how near it can pass.

A point's gate is the stretch within delta of it. A gate that must not be missed outweighs all the others.
"""

import heapq
from itertools import count
from typing import NamedTuple

import numpy as np

from sqlclust.methods.rank.curve import TOLERANCE, Curve, Level
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.job import checkpoint

# Up to this many gates, looking at every vertex is quicker than narrowing the search.
_FEW = 40


class Gates(NamedTuple):
    u: Floats
    low: Floats
    high: Floats
    weight: Floats

    def take(self, which: Array) -> "Gates":
        return Gates(*(column[which] for column in self))

    def plus(self, other: "Gates") -> "Gates":
        return Gates(*map(np.concatenate, zip(self, other, strict=True)))


def gates_around(points: Curve, reach: float, weight: float = 1.0) -> Gates:
    return Gates(points.u, points.y - reach, points.y + reach, np.full(len(points.u), weight))


def turning(gates: Gates, pivots: Curve) -> tuple[Floats, Ints]:
    """Turn a line about each pivot. Gate i opens at slope i and shuts at slope n + i; also their order."""
    run, height = gates.u - pivots.u[:, None], pivots.y[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):  # a gate at the pivot is open always or never
        low, high = (gates.low - height - TOLERANCE) / run, (gates.high - height + TOLERANCE) / run
    slopes = np.hstack([np.minimum(low, high), np.maximum(low, high)])
    return slopes, np.argsort(slopes, axis=1, kind="stable")


def _vertices(gates: Gates, pivots: Curve) -> tuple[Floats, Floats]:
    """The slopes of the lines from each pivot to each end of a gate, and the weight that each misses."""
    slopes, order = turning(gates, pivots)
    slopes = np.take_along_axis(slopes, order, axis=1)
    changes = np.concatenate([gates.weight, -gates.weight])[order]
    missed = gates.weight.sum() - np.cumsum(changes, axis=1) + np.minimum(changes, 0)
    return slopes, np.where(np.isfinite(slopes), missed, np.inf)


def _least_missed_of_few(gates: Gates) -> float:
    return float(_vertices(gates, Curve(gates.u, gates.low))[1].min())


def _least_missed(gates: Gates, points: Curve, heavy: float) -> float:
    """Branch and bound over boxes of lines, given by their heights at the first and last of `points`."""
    if len(gates.u) <= _FEW:
        return _least_missed_of_few(gates)
    u, y = points
    climb = (np.diff(y) / np.diff(u)).max() * (u[-1] - u[0])
    low, high = gates.low.min(), gates.high.max()
    gates = gates._replace(u=(gates.u - u[0]) / (u[-1] - u[0]))
    # The weight that all of a box's lines miss, then the gates that only some do. No gates: a final answer.
    tickets = count()
    boxes = [(0.0, len(gates.u), next(tickets), (low - climb, high, low, high + climb), gates)]
    while True:
        checkpoint()
        missed, undecided, _, (a, b, c, d), gates = heapq.heappop(boxes)
        if not undecided or missed >= heavy or max(b - a, d - c) < TOLERANCE / 2:
            return missed
        if undecided <= _FEW:
            walls = Gates(np.array([0.0, 1.0]), np.array([a, c]), np.array([b, d]), np.full(2, heavy))
            missed += _least_missed_of_few(gates.plus(walls))
            heapq.heappush(boxes, (missed, 0, next(tickets), (a, b, c, d), gates))
            continue
        left, right = (a + b) / 2, (c + d) / 2
        halves = [(a, left, c, d), (left, b, c, d)] if b - a > d - c else [(a, b, c, right), (a, b, right, d)]
        floor, ceiling = gates.low - TOLERANCE, gates.high + TOLERANCE
        for a, b, c, d in halves:
            lowest, highest = a + (c - a) * gates.u, b + (d - b) * gates.u
            never = (highest < floor) | (lowest > ceiling)
            rest = gates.take(np.flatnonzero(~never & ((lowest < floor) | (highest > ceiling))))
            least = missed + gates.weight[never].sum()
            heapq.heappush(boxes, (least, len(rest.u), next(tickets), (a, b, c, d), rest))


def level_gates(points: Curve, level: Level, heavy: float) -> Gates:
    gates = gates_around(points, level.delta)
    return gates if level.bound == np.inf else gates.plus(gates_around(points, level.bound, heavy))


def points_from(curve: Curve, which: slice | Array, origin: int) -> Curve:
    return Curve(curve.u[which] - curve.u[origin], curve.y[which] - curve.y[origin])


def fewest_anomalies(curve: Curve, first: int, last: int, level: Level) -> int:
    """For a window of three or more points that some line keeps within the bound."""
    points, heavy = points_from(curve, slice(first, last + 1), first), last - first + 2.0
    return int(_least_missed(level_gates(points, level, heavy), points, heavy))


def points_lost(curve: Curve, first: int, last: int, rank: int, delta: float) -> int:
    """The fewest points of the window beyond `delta`, over the lines within `delta` of an outside point."""
    ranks = np.r_[rank, first : last + 1] if rank < first else np.r_[first : last + 1, rank]
    points, heavy = points_from(curve, ranks, first), last - first + 2.0
    gates = gates_around(points, delta)
    gates.weight[ranks == rank] = heavy
    return int(_least_missed(gates, points, heavy))


def nearest_approach(curve: Curve, first: int, last: int, rank: int, level: Level) -> float:
    """The least deviation of an outside point from the lines that serve the window; NaN if none does.

    As in `fits`, the answer for a sample is the answer once its line misses no other point.
    """
    points = points_from(curve, slice(first, last + 1), rank)
    chosen = np.zeros(len(points.u), np.bool_)
    batch = level.anomalies + 1
    chosen[:batch] = chosen[-batch:] = chosen[:: len(chosen) // 8 + 1] = True
    while True:
        checkpoint()
        gates = level_gates(Curve(points.u[chosen], points.y[chosen]), level, batch)
        pivots = Curve(np.r_[0, gates.u, gates.u], np.r_[0, gates.low, gates.high])
        slopes, missed = _vertices(gates, pivots)
        pivot, vertex = np.nonzero(missed <= level.anomalies)
        if not len(pivot):
            return np.nan
        slopes = slopes[pivot, vertex]
        heights = pivots.y[pivot] - slopes * pivots.u[pivot]
        best = np.abs(heights).argmin()
        residuals = points.y - slopes[best] * points.u - heights[best]
        outside = np.flatnonzero((np.abs(residuals) > level.delta + 2 * TOLERANCE) & ~chosen)
        if not len(outside):
            return float(abs(heights[best]))
        outside = outside[np.argsort(residuals[outside])]
        chosen[outside[:batch]] = chosen[outside[-batch:]] = True
