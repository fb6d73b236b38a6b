"""The clusters that are not merged yet, each in a slot of a k-d tree over their centres.

A leaf has 16 slots, and only every fourth level of the tree is kept, so that a node has 16 children:
node i has 16i to 16i + 15. Both are stored field by field, and one vector operation serves all 16.

A centre is kept as the sum of two doubles, so that points far from zero lose no digits to it. A merge
leaves its cluster in one of the two slots and empties the other.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlclust.geometry.kdtree import KDTree, build_kdtree, leaf_range
from sqlclust.methods.hierarchy.tree import AVERAGE, CENTROID, COMPLETE, WARD, WEIGHTED
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.lanes import aligned, load
from sqlclust.runtime.lanes_across import greatest, least, prefetch
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula

WIDTH = 16  # the doubles in a vector of lanes; shifts by 4 stand for it too
# The fields of a slot. Ward's key is the squared distance of two centres over the sum of their LIGHTNESS.
# From CENTRE on, each column has two: the centre, which is NaN in an empty slot, and its remainder.
LIGHTNESS, VARIANCE, CENTRE = range(3)
# The fields of a node: the greatest LIGHTNESS under it, then each column's least and greatest centre.
BOX = 1
# Columns of `links`. NEAREST is a slot, and holds as long as SEEN is the node in that slot.
NODE, NEAREST, SEEN = range(3)
# Columns of `keys`: bounds on the key to the nearest cluster. LOW stays a bound when that one merges.
# MASS is the cluster's say in a merged centre.
LOW, HIGH, MASS = range(3)
EMPTY, UNKNOWN = -1, -2

# A bit per linkage. Those not by mass give both sides of a merge the same say.
_BY_MASS = 1 << WARD | 1 << CENTROID | 1 << AVERAGE
_WITH_VARIANCE = 1 << COMPLETE | 1 << AVERAGE | 1 << WEIGHTED
# Boxes are this much wider than their centres' leading doubles, to hold the remainders too.
_MARGIN = 2.0**-51
_SLOTS_PER_TASK = 1 << 16


class Clusters(NamedTuple):
    method: int
    columns: int
    slots: Floats  # flat; see `field`
    boxes: Floats  # flat; see `box_field`
    links: Array
    keys: Floats


class Merges(NamedTuple):
    """In the order found."""

    children: Array
    keys: Floats  # LOW and HIGH


def single_points(coords: Floats, weights: Floats, method: int) -> tuple[Clusters, KDTree]:
    """A cluster for each point, whose node is its position in the returned tree."""
    tree = build_kdtree(coords, WIDTH)
    clusters = _room_for(tree, method)
    run_blocks(_fill, len(clusters.links), _SLOTS_PER_TASK, clusters, tree, weights)
    return clusters, tree


def compacted(clusters: Clusters, alive: int) -> Clusters:
    """The same clusters in a new and smaller tree, whose boxes are due a `refit`."""
    filled, centres = np.empty(alive + 1, np.uint32), np.empty((alive, clusters.columns))
    _list_filled(clusters, filled, centres)
    tree = build_kdtree(centres, WIDTH)
    moved = _room_for(tree, clusters.method)
    new_slot = np.zeros(len(clusters.links), np.int32)
    run_blocks(_move, len(moved.links), _SLOTS_PER_TASK, clusters, filled, tree, moved, new_slot)
    moved.links[:, NEAREST] = new_slot[moved.links[:, NEAREST]]
    return moved


def _room_for(tree: KDTree, method: int) -> Clusters:
    leaves, columns = len(tree.axis), tree.points.shape[1]
    slots = aligned(leaves * WIDTH * (CENTRE + 2 * columns))
    boxes = aligned(max(2 * leaves, WIDTH) * (BOX + 2 * columns))
    top = boxes[: WIDTH * (BOX + 2 * columns)].reshape(-1, WIDTH)  # not all of its lanes are nodes
    top[LIGHTNESS], top[BOX::2], top[BOX + 1 :: 2] = 0, np.inf, -np.inf
    links, keys = np.empty((leaves * WIDTH, 3), np.int32), np.empty((leaves * WIDTH, 3))
    return Clusters(method, columns, slots, boxes, links, keys)


@formula
def field(clusters: Clusters, slot: int, which: int) -> Any:
    """Where a slot's field is. That of the other slots in its leaf is beside it."""
    return np.uint64((slot & -WIDTH) * (CENTRE + 2 * clusters.columns) + which * WIDTH + (slot & WIDTH - 1))


@formula
def box_field(clusters: Clusters, node: int, which: int) -> Any:
    return np.uint64((node & -WIDTH) * (BOX + 2 * clusters.columns) + which * WIDTH + (node & WIDTH - 1))


@formula
def leaf_count(clusters: Clusters) -> int:
    """Also the node of the first leaf."""
    return len(clusters.links) >> 4


@formula
def prefetch_around(clusters: Clusters, slot: int) -> None:
    """Ask the cache for a slot's leaf and the boxes beside it, a line of 64 bytes at a time."""
    first, node = slot & -WIDTH, (leaf_count(clusters) + (slot >> 4)) & -WIDTH
    for line in range(2 * (CENTRE + 2 * clusters.columns)):
        prefetch(clusters.slots, field(clusters, first, 0) + np.uint64(8 * line))
    for line in range(2 * (BOX + 2 * clusters.columns)):
        prefetch(clusters.boxes, box_field(clusters, node, 0) + np.uint64(8 * line))
    for line in range(7):
        prefetch(clusters.keys, 3 * first + 8 * line)
    for line in range(4):
        prefetch(clusters.links, 3 * first + 16 * line)


@formula
def _set_mass(clusters: Clusters, slot: int, mass: float) -> None:
    clusters.keys[np.uint64(slot), MASS] = mass if _BY_MASS >> clusters.method & 1 else 1.0
    clusters.slots[field(clusters, slot, LIGHTNESS)] = 0.5 / mass if clusters.method == WARD else 0.5


@formula
def _empty(clusters: Clusters, slot: int) -> None:
    i = np.uint64(slot)
    clusters.links[i, NODE], clusters.links[i, NEAREST], clusters.links[i, SEEN] = EMPTY, 0, UNKNOWN
    clusters.keys[i, LOW] = clusters.keys[i, HIGH] = np.inf
    clusters.slots[field(clusters, slot, LIGHTNESS)] = clusters.slots[field(clusters, slot, VARIANCE)] = 0.0
    for which in range(CENTRE, CENTRE + 2 * clusters.columns):
        clusters.slots[field(clusters, slot, which)] = np.nan


@kernel(_nrt=False)
def _fill(start: int, stop: int, clusters: Clusters, tree: KDTree, weights: Floats) -> None:
    leaves = leaf_count(clusters)
    for slot in range(start, stop):
        _empty(clusters, slot)
        first, last = leaf_range(tree, leaves + (slot >> 4))
        point = first + (slot & WIDTH - 1)
        if point < last:
            clusters.links[slot, NODE] = point
            _set_mass(clusters, slot, weights[tree.order[point]])
            for column in range(clusters.columns):
                clusters.slots[field(clusters, slot, CENTRE + 2 * column)] = tree.points[point, column]
                clusters.slots[field(clusters, slot, CENTRE + 2 * column + 1)] = 0.0


@kernel(_nrt=False)
def _list_filled(clusters: Clusters, filled: Array, centres: Floats) -> None:
    count = 0
    for slot in range(len(clusters.links)):
        filled[count] = slot
        count += clusters.links[slot, NODE] != EMPTY
    for i in range(count):
        for column in range(clusters.columns):
            centres[i, column] = clusters.slots[field(clusters, filled[i], CENTRE + 2 * column)]


@kernel(_nrt=False)
def _move(
    start: int, stop: int, old: Clusters, filled: Array, tree: KDTree, new: Clusters, new_slot: Array
) -> None:
    leaves = leaf_count(new)
    for slot in range(start, stop):
        first, last = leaf_range(tree, leaves + (slot >> 4))
        point = first + (slot & WIDTH - 1)
        if point >= last:
            _empty(new, slot)
            continue
        source = filled[tree.order[point]]
        new_slot[source] = slot
        for column in range(3):
            new.links[slot, column], new.keys[slot, column] = (
                old.links[source, column],
                old.keys[source, column],
            )
        for which in range(CENTRE + 2 * new.columns):
            new.slots[field(new, slot, which)] = old.slots[field(old, source, which)]


@formula
def centre_gap(clusters: Clusters, a: int, b: int, column: int) -> float:
    i, j = field(clusters, a, CENTRE + 2 * column), field(clusters, b, CENTRE + 2 * column)
    slots, rest = clusters.slots, np.uint64(WIDTH)
    return (slots[i] - slots[j]) + (slots[i + rest] - slots[j + rest])


@formula
def node_in(clusters: Clusters, slot: int) -> Any:
    return np.int64(clusters.links[np.uint64(slot), NODE])


@formula
def knows_nearest(clusters: Clusters, slot: int) -> bool:
    links, i = clusters.links, np.uint64(slot)
    return links[np.uint32(links[i, NEAREST]), NODE] == links[i, SEEN]


@formula
def merge_slots(clusters: Clusters, a: int, merges: Merges, step: int) -> tuple[int, int, float]:
    """Merge slot a with its nearest. Returns the slot kept, the slot emptied and the latter's share."""
    slots, links, keys = clusters.slots, clusters.links, clusters.keys
    b: Any = np.int64(links[a, NEAREST])
    merges.keys[step, LOW], merges.keys[step, HIGH] = keys[a, LOW], keys[a, HIGH]
    mass = keys[a, MASS] + keys[b, MASS]
    swap = (b - a) * (keys[b, MASS] > keys[a, MASS])  # the heavier one moves less
    a, b = a + swap, b - swap
    merges.children[step, 0], merges.children[step, 1] = links[a, NODE], links[b, NODE]
    share, squared = keys[b, MASS] / mass, 0.0
    for column in range(clusters.columns):
        centre, rest = field(clusters, a, CENTRE + 2 * column), field(clusters, a, CENTRE + 2 * column + 1)
        gap = centre_gap(clusters, b, a, column)
        squared += gap * gap
        shift = slots[rest] + share * gap
        moved = slots[centre] + shift
        slots[centre], slots[rest] = moved, (slots[centre] - moved) + shift
    if _WITH_VARIANCE >> clusters.method & 1:
        own, other = field(clusters, a, VARIANCE), field(clusters, b, VARIANCE)
        slots[own] = (1 - share) * (slots[own] + share * squared) + share * slots[other]
    _set_mass(clusters, a, mass)
    links[a, NODE], links[a, SEEN] = len(merges.keys) + 1 + step, UNKNOWN
    _empty(clusters, b)
    return a, b, share


@formula
def _fit(clusters: Clusters, node: int) -> bool:
    """Fit a node to its slots or its children, and say whether that changed it."""
    boxes, slot = clusters.boxes, (node - leaf_count(clusters)) * WIDTH
    if slot >= 0:
        lightest = greatest(load(clusters.slots, field(clusters, slot, LIGHTNESS)))
    else:
        lightest = greatest(load(boxes, box_field(clusters, node * WIDTH, LIGHTNESS)))
    changed = lightest != boxes[box_field(clusters, node, LIGHTNESS)]
    boxes[box_field(clusters, node, LIGHTNESS)] = lightest
    for column in range(clusters.columns):
        if slot >= 0:
            centres = load(clusters.slots, field(clusters, slot, CENTRE + 2 * column))
            margins = _MARGIN * np.abs(centres)
            lows, highs = np.minimum(centres - margins, np.inf), np.maximum(centres + margins, -np.inf)
        else:
            lows = load(boxes, box_field(clusters, node * WIDTH, BOX + 2 * column))
            highs = load(boxes, box_field(clusters, node * WIDTH, BOX + 2 * column + 1))
        low, high = (
            box_field(clusters, node, BOX + 2 * column),
            box_field(clusters, node, BOX + 2 * column + 1),
        )
        changed |= (least(lows) != boxes[low]) | (greatest(highs) != boxes[high])
        boxes[low], boxes[high] = least(lows), greatest(highs)
    return changed


@kernel(_nrt=False)
def refit(clusters: Clusters) -> None:
    """Fit every box to the centres in it."""
    level = leaf_count(clusters)
    while level > 1:
        for node in range(level, 2 * level):
            _fit(clusters, node)
        level >>= 4


@formula
def refit_above(clusters: Clusters, a: int, b: int) -> None:
    """Fit the boxes that hold these two slots."""
    for side in range(1 if a >> 4 == b >> 4 else 2):
        node = leaf_count(clusters) + ((b if side else a) >> 4)
        while node > 1 and _fit(clusters, node):
            node >>= 4
