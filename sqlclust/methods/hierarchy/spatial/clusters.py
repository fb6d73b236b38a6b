"""The clusters that are not merged yet, each in a slot of a k-d tree over their centres.

A centre is kept as the sum of two doubles, so that points far from zero lose no digits to it. A merge
leaves its cluster in one of the two slots and empties the other.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlclust.geometry.kdtree import KDTree, build_kdtree, leaf_of, leaf_range
from sqlclust.methods.hierarchy.tree import AVERAGE, CENTROID, COMPLETE, WARD, WEIGHTED
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.twin import formula

# Columns of `shape`. Ward's key is the squared distance of two centres over the sum of their LIGHTNESS.
LIGHTNESS, VARIANCE, MASS, REMAINDER = range(4)
# Columns of `links`. NEAREST is a slot, and holds as long as SEEN is the node in that slot.
NODE, NEAREST, SEEN = range(3)
# Columns of `keys`: bounds on the key to the nearest cluster. LOW stays a bound when that one merges.
LOW, HIGH = range(2)
EMPTY, UNKNOWN = -1, -2

# A bit per linkage. Those not by mass give both sides of a merge the same say.
_BY_MASS = 1 << WARD | 1 << CENTROID | 1 << AVERAGE
_WITH_VARIANCE = 1 << COMPLETE | 1 << AVERAGE | 1 << WEIGHTED
_LEAF_SIZE = 16
# Boxes are this much wider than their centres' leading doubles, to hold the remainders too.
_MARGIN = 2.0**-51


class Clusters(NamedTuple):
    method: int
    tree: KDTree  # an empty slot's centre is infinite
    lightest: Floats  # per node of that tree, the greatest LIGHTNESS under it
    shape: Floats
    links: Array
    keys: Floats


class Merges(NamedTuple):
    """In the order found. Points are numbered by their first slots."""

    children: Array
    keys: Floats  # LOW and HIGH


def single_points(coords: Floats, weights: Floats, method: int) -> Clusters:
    n, columns = coords.shape
    tree = build_kdtree(coords, _LEAF_SIZE)
    clusters = Clusters(
        method,
        tree,
        np.zeros(len(tree.boxes)),
        np.zeros((n, REMAINDER + columns)),
        np.empty((n, 3), np.int32),
        np.zeros((n, 2)),
    )
    _fill_slots(clusters, weights)
    return clusters


@kernel(_nrt=False)
def _fill_slots(clusters: Clusters, weights: Floats) -> None:
    for slot in range(len(weights)):
        _set_mass(clusters, slot, weights[clusters.tree.order[slot]])
        links = clusters.links[slot]
        links[NODE], links[NEAREST], links[SEEN] = slot, 0, UNKNOWN


def compacted(clusters: Clusters) -> Clusters:
    """The same clusters in a new tree without empty slots. Its boxes are due a `refit`."""
    filled = np.flatnonzero(clusters.links[:, NODE] != EMPTY)
    tree = build_kdtree(clusters.tree.points.take(filled, axis=0), _LEAF_SIZE)
    old_slot = filled[tree.order]
    shape, keys = clusters.shape.take(old_slot, axis=0), clusters.keys.take(old_slot, axis=0)
    links = clusters.links.take(old_slot, axis=0)
    new_slot = np.zeros(len(clusters.links), np.int32)
    new_slot[old_slot] = np.arange(len(filled), dtype=np.int32)
    links[:, NEAREST] = new_slot[links[:, NEAREST]]
    return Clusters(clusters.method, tree, np.zeros(len(tree.boxes)), shape, links, keys)


@formula
def _set_mass(clusters: Clusters, slot: int, mass: float) -> None:
    method = clusters.method
    clusters.shape[slot, MASS] = mass if _BY_MASS >> method & 1 else 1.0
    clusters.shape[slot, LIGHTNESS] = 0.5 / mass if method == WARD else 0.5


@formula
def centre_gap(clusters: Clusters, a: int, b: int, column: int) -> float:
    i, j, k, rest = np.uint64(a), np.uint64(b), np.uint64(column), np.uint64(REMAINDER + column)
    centres, shape = clusters.tree.points, clusters.shape
    return (centres[i, k] - centres[j, k]) + (shape[i, rest] - shape[j, rest])


@formula
def squared_gap(clusters: Clusters, a: int, b: int) -> float:
    columns = clusters.tree.points.shape[1]
    gap = centre_gap(clusters, a, b, 0)
    total = gap * gap
    if columns > 1:
        gap = centre_gap(clusters, a, b, 1)
        total += gap * gap
    if columns > 2:
        gap = centre_gap(clusters, a, b, 2)
        total += gap * gap
        for column in range(3, columns):
            gap = centre_gap(clusters, a, b, column)
            total += gap * gap
    return total


@formula
def knows_nearest(clusters: Clusters, slot: int) -> bool:
    links, i = clusters.links, np.uint64(slot)
    return links[np.uint32(links[i, NEAREST]), NODE] == links[i, SEEN]


@formula
def merge_slots(clusters: Clusters, a: int, merges: Merges, step: int) -> tuple[int, int, float]:
    """Merge slot a with its nearest. Returns the slot kept, the slot emptied and the latter's share."""
    centres, shape, links = clusters.tree.points, clusters.shape, clusters.links
    b: Any = np.int64(links[a, NEAREST])
    merges.keys[step, LOW], merges.keys[step, HIGH] = clusters.keys[a, LOW], clusters.keys[a, HIGH]
    if shape[b, MASS] > shape[a, MASS]:
        a, b = b, a
    merges.children[step, 0], merges.children[step, 1] = links[a, NODE], links[b, NODE]
    mass = shape[a, MASS] + shape[b, MASS]
    share = shape[b, MASS] / mass
    if _WITH_VARIANCE >> clusters.method & 1:
        between = (1 - share) * squared_gap(clusters, a, b)
        shape[a, VARIANCE] = (1 - share) * shape[a, VARIANCE] + share * (shape[b, VARIANCE] + between)
    for column in range(centres.shape[1]):
        shift = shape[a, REMAINDER + column] + share * centre_gap(clusters, b, a, column)
        centre = centres[a, column] + shift
        shape[a, REMAINDER + column] = (centres[a, column] - centre) + shift
        centres[a, column], centres[b, column] = centre, np.inf
    _set_mass(clusters, a, mass)
    links[a, NODE], links[a, SEEN] = len(merges.keys) + 1 + step, UNKNOWN
    links[b, NODE], links[b, SEEN] = EMPTY, UNKNOWN
    shape[b, LIGHTNESS], clusters.keys[b, LOW] = 0.0, np.inf
    return a, b, share


@formula
def _fit_leaf(clusters: Clusters, node: int) -> None:
    centres, boxes = clusters.tree.points, clusters.tree.boxes
    first, last = leaf_range(clusters.tree, node)
    columns = centres.shape[1]
    for column in range(columns):
        low, high = np.inf, -np.inf
        for slot in range(first, last):
            value = centres[np.uint64(slot), column]
            low, high = min(low, value), max(high, value if value < np.inf else -np.inf)
        margin = _MARGIN * max(abs(low), abs(high)) if low <= high else 0.0
        boxes[node, column], boxes[node, columns + column] = low - margin, high + margin
    lightest = 0.5
    if clusters.method == WARD:
        lightest = 0.0
        for slot in range(first, last):
            lightest = max(lightest, clusters.shape[np.uint64(slot), LIGHTNESS])
    clusters.lightest[node] = lightest


@formula
def _fit_inner(clusters: Clusters, node: int) -> bool:
    """Fit a node to its children, and say whether that changed it."""
    boxes, columns = clusters.tree.boxes, clusters.tree.points.shape[1]
    parent, left, right = np.uint64(node), np.uint64(2 * node), np.uint64(2 * node + 1)
    lightest = max(clusters.lightest[left], clusters.lightest[right])
    changed = lightest != clusters.lightest[parent]
    clusters.lightest[parent] = lightest
    for column in range(columns):
        upper = np.uint64(columns + column)
        low, high = (
            min(boxes[left, column], boxes[right, column]),
            max(boxes[left, upper], boxes[right, upper]),
        )
        changed |= (low != boxes[parent, column]) | (high != boxes[parent, upper])
        boxes[parent, column], boxes[parent, upper] = low, high
    return changed


@kernel(_nrt=False)
def refit(clusters: Clusters) -> None:
    """Fit every box to the centres in it."""
    leaves = len(clusters.tree.axis)
    for node in range(leaves, 2 * leaves):
        _fit_leaf(clusters, node)
    for node in range(leaves - 1, 0, -1):
        _fit_inner(clusters, node)


@formula
def refit_above(clusters: Clusters, a: int, b: int) -> None:
    """Fit the boxes that hold these two slots."""
    leaf, other = leaf_of(clusters.tree, a), leaf_of(clusters.tree, b)
    for side in range(1 if leaf == other else 2):
        node = other if side else leaf
        _fit_leaf(clusters, node)
        while node > 1 and _fit_inner(clusters, node >> 1):
            node >>= 1
