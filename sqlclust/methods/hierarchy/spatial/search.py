"""Finding a cluster's nearest, under each linkage.

Keys are squared distances where `point_key` has them so, but for mean distances, which are themselves.
"""

import numpy as np

from sqlclust.geometry.distance import point_distance
from sqlclust.geometry.kdtree import advance, box_key, descend, leaf_of, leaf_range
from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import (
    EMPTY,
    HIGH,
    LIGHTNESS,
    LOW,
    NEAREST,
    NODE,
    SEEN,
    VARIANCE,
    Clusters,
    centre_gap,
    squared_gap,
)
from sqlclust.methods.hierarchy.spatial.farthest import farthest_key
from sqlclust.methods.hierarchy.spatial.means import (
    centre_bounds,
    mean_bounds,
    mean_distance,
    spread_allowance,
)
from sqlclust.methods.hierarchy.spatial.members import Members, Scratch, corner_key
from sqlclust.methods.hierarchy.tree import COMPLETE
from sqlclust.runtime.twin import formula, lean

_SLOT, _LEVEL = range(2)


@formula
def _record(clusters: Clusters, a: int, nearest: int, low: float, high: float) -> None:
    clusters.links[a, NEAREST], clusters.links[a, SEEN] = nearest, clusters.links[nearest, NODE]
    clusters.keys[a, LOW], clusters.keys[a, HIGH] = low, high


@formula
def nearest_by_centre(clusters: Clusters, a: int) -> None:
    """Ward, centroid and median; and the mean of squared distances, which is that of the centres plus
    both variances."""
    tree, shape = clusters.tree, clusters.shape
    leaves, lightness, variance = len(tree.axis), shape[a, LIGHTNESS], shape[a, VARIANCE]
    best, nearest = np.inf, a
    node, trail = leaf_of(tree, a), leaves - 1
    while node:
        limit = best * (lightness + clusters.lightest[np.uint64(node)])
        if box_key(tree.boxes, node, tree.points, a, None) + variance < limit:
            if node < leaves:
                node, trail = descend(tree, node, trail, tree.points, a)
                continue
            first, last = leaf_range(tree, node)
            for b in range(first, last):
                key = squared_gap(clusters, a, b) + (variance + shape[np.uint64(b), VARIANCE])
                key = key / (lightness + shape[np.uint64(b), LIGHTNESS]) if b != a else np.inf
                nearest = b if key < best else nearest
                best = min(best, key)
        node, trail = advance(node, trail)
    _record(clusters, a, nearest, best, best)


@formula
def _first_bounds(
    clusters: Clusters,
    members: Members,
    a: int,
    b: int,
    squared: float,
    scratch: Scratch,
    norm: Metric | None,
) -> tuple[float, float]:
    variance = clusters.shape[a, VARIANCE] + clusters.shape[b, VARIANCE]
    if norm is not None:
        for column in range(members.columns):
            scratch.vectors[0, column] = centre_gap(clusters, a, b, column)
        low = point_distance(scratch.vectors, 0, scratch.vectors, 1, norm)
        if clusters.method != COMPLETE:
            return low, low + spread_allowance(members.columns, norm) * np.sqrt(variance)
    elif clusters.method != COMPLETE:
        return centre_bounds(members, squared, variance)
    else:
        low = squared + variance
    nodes = clusters.links[:, NODE]
    high = corner_key(members, 0 + nodes[a], 0 + nodes[b], scratch.vectors, norm)
    return min(low, high), high


@formula
def _list_rivals(clusters: Clusters, members: Members, a: int, scratch: Scratch, norm: Metric | None) -> int:
    """List the clusters that the first bounds cannot rule out, and return how many."""
    tree, leaves = clusters.tree, len(clusters.tree.axis)
    is_complete = clusters.method == COMPLETE
    count, ceiling, limit = 0, np.inf, np.inf
    node, trail = leaf_of(tree, a), leaves - 1
    while node:
        if box_key(tree.boxes, node, tree.points, a, norm) < limit:
            if node < leaves:
                node, trail = descend(tree, node, trail, tree.points, a)
                continue
            first, last = leaf_range(tree, node)
            for b in range(first, last):
                squared = squared_gap(clusters, a, b)
                if norm is None:
                    if squared >= limit or b == a:
                        continue
                elif clusters.links[b, NODE] == EMPTY or b == a:
                    continue
                low, high = _first_bounds(clusters, members, a, b, squared, scratch, norm)
                if low < ceiling:
                    scratch.rivals[count, _SLOT], scratch.rivals[count, _LEVEL] = b, 0
                    scratch.rival_keys[count, LOW], scratch.rival_keys[count, HIGH] = low, high
                    count += 1
                    limit = ceiling = min(ceiling, high)
                    if norm is None:
                        limit = ceiling - clusters.shape[a, VARIANCE] if is_complete else ceiling * ceiling
        node, trail = advance(node, trail)
    return count


@lean
def nearest_by_members(
    clusters: Clusters, members: Members, a: int, exact: bool, scratch: Scratch, norm: Metric | None
) -> None:
    """Complete, average and weighted. Unless `exact`, a mean is measured only until the nearest is sure."""
    rivals, keys = scratch.rivals, scratch.rival_keys
    count = _list_rivals(clusters, members, a, scratch, norm)
    is_complete = clusters.method == COMPLETE
    while True:
        lead, runner_up, ceiling = 0, np.inf, keys[0, HIGH]
        for rival in range(1, count):
            runner_up = min(runner_up, max(keys[rival, LOW], keys[lead, LOW]))
            ceiling = min(ceiling, keys[rival, HIGH])
            lead = rival if keys[rival, LOW] < keys[lead, LOW] else lead
        low, high = keys[lead, LOW], keys[lead, HIGH]
        if low >= high or (high <= runner_up and not exact and not is_complete) or members.stop[0]:
            _record(clusters, a, rivals[lead, _SLOT], low, max(low, high))
            return
        own, other = 0 + clusters.links[a, NODE], 0 + clusters.links[rivals[lead, _SLOT], NODE]
        if is_complete:
            low = high = farthest_key(members, own, other, ceiling, scratch, norm)
        else:
            is_sure = high <= runner_up
            if not is_sure:
                low, high = mean_bounds(members, own, other, rivals[lead, _LEVEL], scratch, norm)
            if is_sure or high == np.inf:
                low = high = mean_distance(members, own, other, 0, 1, scratch, norm)
            rivals[lead, _LEVEL] += 1
        keys[lead, LOW], keys[lead, HIGH] = low, high
