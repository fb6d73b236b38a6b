"""Complete linkage: the farthest pair of two clusters."""

from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.members import (
    COUNT,
    LEFT,
    RIGHT,
    SPREAD,
    Members,
    Scratch,
    corner_key,
    squared_box_gap,
)
from sqlclust.runtime.twin import formula


@formula
def _ceiling(members: Members, a: int, b: int, scratch: Scratch, norm: Metric | None) -> float:
    key = corner_key(members, a, b, scratch.vectors, norm)
    squared_radius = members.radius * members.radius
    # Towards the antipode the distance levels off, and corners tell too few pairs apart.
    if squared_radius > 0 and key > 2 * squared_radius and max(a, b) >= members.points:
        key = min(key, (4 + 1e-14) * squared_radius - squared_box_gap(members, a, b, True))
    return key


@formula
def farthest_key(
    members: Members, a: int, b: int, enough: float, scratch: Scratch, norm: Metric | None
) -> float:
    """The greatest key between two nodes' points, or the first one found above `enough`."""
    family, cells, pairs, ceilings = members.family, members.cells, scratch.nodes, scratch.values
    best, waiting = 0.0, 0
    ceiling = _ceiling(members, a, b, scratch, norm)
    while True:
        if ceiling > best:
            if max(a, b) >= members.points:
                if family[a, COUNT] == 1 or cells[b, SPREAD] > cells[a, SPREAD]:
                    a, b = b, a
                a, other = 0 + family[a, LEFT], 0 + family[a, RIGHT]
                ceiling = _ceiling(members, a, b, scratch, norm)
                other_ceiling = _ceiling(members, other, b, scratch, norm)
                pairs[waiting, 0], pairs[waiting, 1] = (a if other_ceiling > ceiling else other), b
                ceilings[waiting, 0] = min(ceiling, other_ceiling)
                a, ceiling = (other if other_ceiling > ceiling else a), max(ceiling, other_ceiling)
                waiting += 1
                continue
            best = ceiling
        if not waiting or best > enough or members.stop[0]:
            return best
        waiting -= 1
        a, b, ceiling = pairs[waiting, 0], pairs[waiting, 1], ceilings[waiting, 0]
