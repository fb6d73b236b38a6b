"""Core distances: how far a point must reach to gather a given weight, its own included.

They are keys, as in kdtree.py. A point that cannot gather the weight has an infinite one.
"""

import math

import numpy as np

from sqlclust.geometry.distance import cross_distances
from sqlclust.geometry.kdtree import (
    KDTree,
    advance,
    box_key,
    descend,
    leaf_of,
    leaf_range,
    norm_of,
    point_key,
)
from sqlclust.geometry.metric import Metric
from sqlclust.geometry.neighbours import search_block
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula

_CELLS_AT_ONCE = 1 << 18


def points_needed(weights: Floats, needed: float) -> int:
    """So many points are sure to have the weight, unless all together lack it."""
    return math.ceil(min(needed / weights.min(), len(weights)))


def cores_by_tree(tree: KDTree, weights: Floats, metric: Metric, needed: float, enough: float) -> Floats:
    """For `tree.points`. With a finite `enough` it tells only which cores are within that key."""
    room, cores = points_needed(weights, needed), np.empty(len(weights))
    arguments = (tree, weights, norm_of(metric), needed, enough, room + 1, cores)
    block = search_block(tree, min(room, 256))
    run_blocks(_gather, len(weights), block, *arguments, stage="measuring density")
    return cores


def cores_by_scan(coords: Floats, weights: Floats, metric: Metric, needed: float) -> Floats:
    """From all pairs, for a metric whose distances are keys."""
    count = points_needed(weights, needed)

    def scan(start: int, stop: int) -> Floats:
        keys = cross_distances(coords[start:stop], coords, metric)
        nearest = keys.argpartition(count - 1, axis=1)[:, :count]
        rows = np.arange(stop - start)[:, None]
        nearest = nearest[rows, keys[rows, nearest].argsort(axis=1)]
        return _first_enough(keys[rows, nearest], weights[nearest], needed)

    block = max(16, _CELLS_AT_ONCE // len(coords))
    return np.concatenate(run_blocks(scan, len(coords), block, stage="measuring density"))


def cores_by_tiles(coords: Floats, weights: Floats, metric: Metric, needed: float) -> Floats:
    """By the search that linkages use in many columns. It lists each point's neighbours."""
    from sqlclust.methods.hierarchy.wide.search import nearest_points

    lists = nearest_points(coords, metric, max(1, points_needed(weights, needed) - 1), "measuring density")
    cores = _first_enough(lists.values, weights[lists.targets], needed - weights[:, None])
    return np.where(weights >= needed, 0, cores)


def _first_enough(keys: Floats, weights: Floats, needed: float | Floats) -> Floats:
    has_enough = weights.cumsum(axis=1) >= needed
    return np.where(has_enough[:, -1], keys[np.arange(len(keys)), has_enough.argmax(axis=1)], np.inf)


@formula
def _push(keys: Floats, masses: Floats, size: int, key: float, mass: float) -> None:
    """Onto a heap of `size` entries, with the farthest on top."""
    place = size
    while place and keys[(place - 1) >> 1] < key:
        above = (place - 1) >> 1
        keys[place], masses[place], place = keys[above], masses[above], above
    keys[place], masses[place] = key, mass


@formula
def _replace_top(keys: Floats, masses: Floats, size: int, key: float, mass: float) -> None:
    place = 0
    while 2 * place + 1 < size:
        below = 2 * place + 1
        below += below + 1 < size and keys[below + 1] > keys[below]
        if keys[below] <= key:
            break
        keys[place], masses[place], place = keys[below], masses[below], below
    keys[place], masses[place] = key, mass


@kernel
def _gather(
    start: int,
    stop: int,
    tree: KDTree,
    weights: Floats,
    norm: Metric | None,
    needed: float,
    enough: float,
    room: int,
    cores: Array,
) -> None:
    points, leaves, only_counts = tree.points, len(tree.axis), enough < np.inf
    keys, masses = np.empty(room + 1), np.empty(room + 1)
    for i in range(start, stop):
        limit, size, gathered = np.nextafter(enough, np.inf), 0, 0.0
        node, trail = leaf_of(tree, i), leaves - 1
        while node and not (only_counts and gathered >= needed):
            if box_key(tree.boxes, node, points, i, norm) < limit:
                if node < leaves:
                    node, trail = descend(tree, node, trail, points, i)
                    continue
                first, end = leaf_range(tree, node)
                for j in range(first, end):
                    key, mass = point_key(points, i, points, j, norm), weights[np.uint64(j)]
                    if only_counts:
                        gathered += mass if key < limit else 0.0
                    elif key < limit:
                        gathered += mass
                        if gathered - mass >= needed and gathered - masses[0] >= needed:
                            gathered -= masses[0]
                            _replace_top(keys, masses, size, key, mass)
                        else:
                            _push(keys, masses, size, key, mass)
                            size += 1
                        while size > room or gathered - masses[0] >= needed:
                            gathered, size = gathered - masses[0], size - 1
                            _replace_top(keys, masses, size, keys[size], masses[size])
                        limit = keys[0] if gathered >= needed else limit
            node, trail = advance(node, trail)
        cores[i] = np.inf if gathered < needed else enough if only_counts else keys[0]
