"""Which points a cluster holds, for the linkages that its centre does not determine.

The merges made so far are themselves a tree of boxes over each cluster's points, so measuring two
clusters walks down both. Nodes below `points` are the points.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.runtime.arrays import Array, Bools, Floats
from sqlclust.runtime.job import current_job
from sqlclust.runtime.twin import formula

# Columns of `family`. TERMS is how many weighted points stand for the node from afar; GRID is in farfield.py.
LEFT, RIGHT, COUNT, TERMS, GRID = range(5)
# The last columns of `cells`: the mean squared distance to the centre, and RIGHT's part of the mass.
SPREAD, SHARE = -2, -1
# The last rows of a side.
WEIGHT, BLUR, PARTIAL = -3, -2, -1

SIDE_CAPACITY = 16_400


class Members(NamedTuple):
    points: int
    columns: int
    kind: int
    squared_radius: float  # of a ball around zero that holds the points
    family: Array
    cells: Floats  # per node: its box's low corner, its high corner, its centre less the low corner, ...
    grids: Floats  # no rows where there is no far field
    grids_used: Array
    stop: Bools


class Scratch(NamedTuple):
    """One thread's working space. Most of it is never touched, and so takes no memory."""

    nodes: Array  # a stack of pairs of nodes, and a stack of single nodes
    values: Floats  # a number for each entry of the two
    sides: Floats  # two sets of weighted points, a row per column
    vectors: Floats  # a difference, and zeros
    rivals: Array  # slots, and how closely each has been measured
    rival_keys: Floats


def point_members(points: Floats, metric: Metric, grids: Floats) -> Members:
    n, columns = points.shape
    family, cells = np.zeros((2 * n, 5), np.uint32), np.zeros((2 * n, 3 * columns + 2))
    family[:n, COUNT] = family[:n, TERMS] = 1
    cells[:n, :columns] = cells[:n, columns : 2 * columns] = points
    squared_radius = float(np.einsum("ij,ij->i", points, points).max())
    return Members(
        n, columns, metric.kind, squared_radius, family, cells, grids, np.zeros(1, int), current_job().stop
    )


def new_scratch(n: int, columns: int) -> Scratch:
    return Scratch(
        np.empty((n + 2, 3), np.int64),
        np.empty((n + 2, 2)),
        np.zeros((2, max(columns, 3) + 3, min(n + 8, SIDE_CAPACITY))),
        np.zeros((2, columns)),
        np.empty((n, 2), np.int64),
        np.empty((n, 2)),
    )


@formula
def add_node(members: Members, node: int, left: int, right: int, share: float, variance: float) -> None:
    family, cells, columns = members.family, members.cells, members.columns
    family[node, LEFT], family[node, RIGHT] = left, right
    family[node, COUNT] = family[left, COUNT] + family[right, COUNT]
    family[node, TERMS] = family[left, TERMS] + family[right, TERMS]
    cells[node, SPREAD], cells[node, SHARE] = variance, share
    for column in range(columns):
        high, centre = columns + column, 2 * columns + column
        low = cells[node, column] = min(cells[left, column], cells[right, column])
        cells[node, high] = max(cells[left, high], cells[right, high])
        from_left = (cells[left, column] - low) + cells[left, centre]
        from_right = (cells[right, column] - low) + cells[right, centre]
        cells[node, centre] = (1 - share) * from_left + share * from_right


@formula
def children(members: Members, node: int) -> tuple[Any, Any]:
    return np.int64(members.family[np.uint64(node), LEFT]), np.int64(members.family[np.uint64(node), RIGHT])


@formula
def widest_side(members: Members, node: int) -> float:
    cells, i, widest = members.cells, np.uint64(node), 0.0
    for column in range(members.columns):
        widest = max(widest, cells[i, np.uint64(members.columns + column)] - cells[i, column])
    return widest


@formula
def squared_box_gap(members: Members, a: int, b: int, opposite: bool) -> float:
    """How far a's box is from b's, or from its mirror image through zero."""
    cells, columns, total = members.cells, members.columns, 0.0
    for column in range(columns):
        low, high = cells[b, column], cells[b, columns + column]
        if opposite:
            low, high = -high, -low
        gap = max(0.0, low - cells[a, columns + column], cells[a, column] - high)
        total += gap * gap
    return total
