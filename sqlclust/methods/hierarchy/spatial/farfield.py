"""Standing in for a node's many points with a small grid of weighted ones.

From afar, the distance to a point of a box is a smooth function of that point, and its interpolant on
a Chebyshev grid is right to about 1e-11. Summing the interpolant over the node's points is the same
as summing the function over the grid, with weights that depend on the node alone.

A grid spans two columns. On the globe it lies in the surface, over the two that vary most there.
"""

import numpy as np

from sqlclust.geometry.metric import EARTH_RADIUS_KM, EUCLIDEAN, HAVERSINE, Metric
from sqlclust.methods.hierarchy.spatial.members import (
    BLUR,
    GRID,
    PARTIAL,
    SHARE,
    SPREAD,
    TERMS,
    WEIGHT,
    Members,
    Scratch,
    children,
    squared_box_gap,
    widest_side,
)
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.twin import formula, lean

_ORDER = 12
_GRID_POINTS = _ORDER * _ORDER
# A node gets a grid when that saves a third of its terms, which bounds how many grids there can be.
MOST_TERMS = _GRID_POINTS * 3 // 2
# Afar is this many of the box's widest sides away. On the globe a grid is tilted, and so longer.
_AFAR, _AFAR_ON_GLOBE = 1.3, 1.8
# In a narrower patch, the rounding of the coordinates roughens the surface.
_NARROWEST_KM = 0.002

_NODES = (1 - np.cos((np.arange(_ORDER) + 0.5) * np.pi / _ORDER)) / 2
_LAGRANGE_SCALE = 1 / (_NODES[:, None] - _NODES + np.eye(_ORDER)).prod(axis=1)


def empty_grids(n: int, columns: int, metric: Metric) -> Floats:
    """Room for every grid that n points can need; none where a grid would be too large to pay."""
    pays = metric.kind == HAVERSINE or (metric.kind == EUCLIDEAN and columns <= 2)
    # Row 0 stays unused, so that a GRID of 0 means none.
    return np.zeros((n // (MOST_TERMS - _GRID_POINTS) + 2 if pays else 0, _GRID_POINTS + 1))


@formula
def is_afar(members: Members, a: int, b: int) -> bool:
    """Whether the grids in a can stand for it, as seen from anywhere in b."""
    gap = squared_box_gap(members, a, b, False)
    reach = _AFAR * widest_side(members, a)
    if members.kind == HAVERSINE:
        # Great-circle distance has a second kink, at the antipode.
        gap = min(gap, squared_box_gap(members, a, b, True))
        reach *= _AFAR_ON_GLOBE / _AFAR
    return gap >= reach * reach


@formula
def _grid_axes(normal: int) -> tuple[int, int]:
    return (1 if normal == 0 else 0), (1 if normal == 2 else 2)


@formula
def _surface(members: Members, node: int, normal: int, u: float, v: float) -> float:
    """The third coordinate of the globe at (u, v), on the node's side."""
    return np.copysign(np.sqrt(EARTH_RADIUS_KM**2 - u * u - v * v), members.cells[node, normal])


@formula
def _put_grid(members: Members, node: int, share: float, origin: int, side: Floats, count: int) -> int:
    cells, columns = members.cells, members.columns
    grid = members.grids[members.family[node, GRID]]
    normal = int(grid[_GRID_POINTS])
    u, v = _grid_axes(normal)
    u_width = cells[node, columns + u] - cells[node, u]
    v_width = cells[node, columns + v] - cells[node, v] if columns > 1 else 0.0
    u_start = cells[node, u] - cells[origin, u]
    v_start = cells[node, v] - cells[origin, v] if columns > 1 else 0.0
    for i in range(_ORDER):
        for j in range(_ORDER):
            at = np.uint64(count + i * _ORDER + j)
            along, across = u_width * _NODES[i], v_width * _NODES[j]
            side[u, at], side[v, at] = u_start + along, v_start + across
            side[WEIGHT, at], side[BLUR, at] = share * grid[i * _ORDER + j], 0.0
            if members.kind == HAVERSINE:
                height = _surface(members, node, normal, cells[node, u] + along, cells[node, v] + across)
                side[normal, at] = height - cells[origin, normal]
    return count + _GRID_POINTS


@lean
def gather(
    members: Members, node: int, blur: float, afar: bool, origin: int, side: Floats, scratch: Scratch
) -> int:
    """Fill `side` with points that stand for the node, of weight 1 in all. Returns how many; 0 is too many.

    A branch whose SPREAD is at most `blur` becomes its centre, and from `afar` one with a grid becomes
    that. Coordinates count from the low corner of node `origin`.
    """
    family, cells, columns = members.family, members.cells, members.columns
    count, waiting, share = 0, 0, 1.0
    while True:
        i = np.uint64(node)
        if cells[i, SPREAD] <= blur:
            if count == side.shape[1]:
                return 0
            at = np.uint64(count)
            for column in range(columns):
                corner = cells[i, column] - cells[np.uint64(origin), column]
                side[column, at] = corner + cells[i, np.uint64(2 * columns + column)]
            side[WEIGHT, at], side[BLUR, at] = share, cells[i, SPREAD]
            count += 1
        elif afar and family[i, GRID]:
            count = _put_grid(members, node, share, origin, side, count)
        else:
            node, scratch.nodes[waiting, 2] = children(members, node)
            share, scratch.values[waiting, 1] = share * (1 - cells[i, SHARE]), share * cells[i, SHARE]
            waiting += 1
            continue
        if not waiting:
            return count
        waiting -= 1
        node, share = scratch.nodes[waiting, 2], scratch.values[waiting, 1]


@formula
def _lagrange(position: float, width: float, out: Floats) -> None:
    """The value of each grid line's interpolating polynomial, at a position along the box."""
    t = position / width if width > 0 else 0.0
    product = 1.0
    for i in range(_ORDER):
        out[i] = product * _LAGRANGE_SCALE[i]
        product *= t - _NODES[i]
    product = 1.0
    for i in range(_ORDER - 1, -1, -1):
        out[i] *= product
        product *= t - _NODES[i]


@lean
def add_grid(members: Members, node: int, scratch: Scratch) -> None:
    """Give a node that has more than MOST_TERMS a grid, where its shape allows one."""
    cells, columns, side = members.cells, members.columns, scratch.sides[0]
    normal = _globe_normal(members, node) if members.kind == HAVERSINE else 2
    if normal < 0 or members.family[node, TERMS] > side.shape[1]:
        return
    count = gather(members, node, 0.0, True, node, side, scratch)
    u, v = _grid_axes(normal)
    u_width = cells[node, columns + u] - cells[node, u]
    v_width = cells[node, columns + v] - cells[node, v] if columns > 1 else 0.0
    members.grids_used[0] += 1
    members.family[node, GRID], members.family[node, TERMS] = members.grids_used[0], _GRID_POINTS
    grid = members.grids[members.grids_used[0]]
    grid[_GRID_POINTS] = normal
    along, across = scratch.sides[0, PARTIAL], scratch.sides[1, PARTIAL]
    for point in range(count):
        _lagrange(side[u, point], u_width, along)
        _lagrange(side[v, point], v_width, across)
        for i in range(_ORDER):
            weight = side[WEIGHT, point] * along[i]
            for j in range(_ORDER):
                grid[i * _ORDER + j] += weight * across[j]
    if members.kind == HAVERSINE:
        _widen_to_surface(members, node, normal)


@formula
def _globe_normal(members: Members, node: int) -> int:
    """The column that points most nearly up at the node, or -1 if its patch cannot have a grid."""
    normal, largest, total = 0, 0.0, 0.0
    for column in range(3):
        square = max(members.cells[node, column] ** 2, members.cells[node, 3 + column] ** 2)
        total += square
        if square > largest:
            normal, largest = column, square
    # Seen along that column the surface is smooth only well inside the globe's outline.
    to_outline = EARTH_RADIUS_KM - np.sqrt(total - largest)
    same_side = members.cells[node, normal] * members.cells[node, 3 + normal] > 0
    return normal if same_side and _NARROWEST_KM <= widest_side(members, node) <= to_outline else -1


@formula
def _widen_to_surface(members: Members, node: int, normal: int) -> None:
    """Let the box hold the whole patch that its grid spans, and not just the points."""
    cells = members.cells
    u, v = _grid_axes(normal)
    u_low, u_high, v_low, v_high = cells[node, u], cells[node, 3 + u], cells[node, v], cells[node, 3 + v]
    top = _surface(members, node, normal, max(0.0, u_low, -u_high), max(0.0, v_low, -v_high))
    edge = _surface(members, node, normal, max(-u_low, u_high), max(-v_low, v_high))
    low = min(cells[node, normal], top, edge)
    cells[node, 6 + normal] += cells[node, normal] - low
    cells[node, normal], cells[node, 3 + normal] = low, max(cells[node, 3 + normal], top, edge)
