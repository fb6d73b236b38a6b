"""Finding a cluster's nearest, under each linkage.

Keys are squared distances where `point_key` has them so, but for mean distances, which are themselves.
"""

from typing import Any

import numpy as np

from sqlclust.geometry.distance import point_distance
from sqlclust.geometry.formulas import from_squared
from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import (
    HIGH,
    LOW,
    NEAREST,
    SEEN,
    VARIANCE,
    WIDTH,
    Clusters,
    centre_gap,
    field,
    leaf_count,
    node_in,
)
from sqlclust.methods.hierarchy.spatial.farthest import farthest_bounds, farthest_key
from sqlclust.methods.hierarchy.spatial.means import (
    blur_factor,
    mean_bounds,
    mean_distance,
    spread_allowance,
)
from sqlclust.methods.hierarchy.spatial.members import Members, Scratch
from sqlclust.methods.hierarchy.spatial.walk import centre_keys, next_leaf
from sqlclust.methods.hierarchy.tree import COMPLETE
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.lanes import bits, load, lowest_bit, store
from sqlclust.runtime.lanes_across import least
from sqlclust.runtime.twin import formula, lean

_SLOT, _LEVEL = range(2)
# Lanes read from here have infinity in one place, which keeps a cluster from finding itself.
_ITSELF = np.where(np.arange(2 * WIDTH + 1) == WIDTH, np.inf, 0.0)


@formula
def _record(clusters: Clusters, a: int, nearest: int, low: float, high: float) -> None:
    clusters.links[a, NEAREST], clusters.links[a, SEEN] = nearest, node_in(clusters, nearest)
    clusters.keys[a, LOW], clusters.keys[a, HIGH] = low, high


@formula
def _leaf_keys(clusters: Clusters, a: int, first: int, with_variances: bool, norm: Metric | None) -> Any:
    """Infinite for a itself and for empty slots."""
    slots = clusters.slots
    variances = load(_ITSELF, WIDTH - (a - first) if first == a & -WIDTH else 0)
    if with_variances:
        variances = variances + (
            load(slots, field(clusters, first, VARIANCE)) + slots[field(clusters, a, VARIANCE)]
        )
    keys = centre_keys(clusters, a, first, variances, norm)
    return np.minimum(keys if norm is None else keys + variances, np.inf)


@formula
def nearest_by_centre(clusters: Clusters, a: int, stack: Floats) -> None:
    """Ward, centroid and median; also the mean squared distance, the centres' plus both variances."""
    variance = clusters.slots[field(clusters, a, VARIANCE)]
    best, nearest = np.inf, a
    first, done, waiting = a & -WIDTH, leaf_count(clusters) + (a >> 4), 0
    while first >= 0:
        keys = _leaf_keys(clusters, a, first, True, None)
        key = least(keys)
        nearest += (first + lowest_bit(bits(keys == key)) - nearest) * (key < best)
        best = min(best, key)
        first, done, waiting = next_leaf(clusters, a, variance, best, done, waiting, stack, None)
    _record(clusters, a, nearest, best, best)


@formula
def _first_bounds(
    clusters: Clusters, members: Members, a: int, b: int, key: float, scratch: Scratch, norm: Metric | None
) -> tuple[float, float]:
    """From b's key in `_leaf_keys`. A mean along straight lines stays squared, as that key is."""
    variance = clusters.slots[field(clusters, a, VARIANCE)] + clusters.slots[field(clusters, b, VARIANCE)]
    if norm is not None:
        for column in range(members.columns):
            scratch.vectors[0, column] = centre_gap(clusters, a, b, column)
        key = point_distance(scratch.vectors, 0, scratch.vectors, 1, norm)
        if clusters.method != COMPLETE:
            return key, key + spread_allowance(members.columns, norm) * np.sqrt(variance)
    elif clusters.method != COMPLETE:
        return key, key + blur_factor(members) * variance
    low, high = farthest_bounds(members, node_in(clusters, a), node_in(clusters, b), scratch, norm)
    return min(max(key, low), high), high


@formula
def _list_rivals(
    clusters: Clusters, members: Members, a: int, stack: Floats, scratch: Scratch, norm: Metric | None
) -> int:
    """List the clusters that the first bounds cannot rule out, and return how many."""
    rivals, bounds = scratch.rivals, scratch.rival_keys
    # The farthest pair is at least as far apart as the root mean square.
    with_variances = norm is None and clusters.method == COMPLETE
    variance = clusters.slots[field(clusters, a, VARIANCE)] if with_variances else 0.0
    count, ceiling = 0, np.inf
    first, done, waiting = a & -WIDTH, leaf_count(clusters) + (a >> 4), 0
    while first >= 0:
        keys = _leaf_keys(clusters, a, first, with_variances, norm)
        store(stack, 0, keys)
        due, lane = bits(keys < ceiling), lowest_bit(bits(keys == least(keys)))
        while due:
            low, high = _first_bounds(clusters, members, a, first + lane, stack[lane], scratch, norm)
            rivals[count, _SLOT], rivals[count, _LEVEL] = first + lane, 0
            bounds[count, LOW], bounds[count, HIGH] = low, high
            count += low < ceiling
            ceiling = min(ceiling, high)
            due &= bits(keys < ceiling) & ~(1 << lane)
            lane = lowest_bit(due | 1 << WIDTH)
        first, done, waiting = next_leaf(clusters, a, variance, ceiling, done, waiting, stack, norm)
    if norm is None and clusters.method != COMPLETE:
        for rival in range(count):
            for side in range(2):
                bounds[rival, side] = from_squared(members.kind, bounds[rival, side])
    return count


@lean
def nearest_by_members(
    clusters: Clusters,
    members: Members,
    a: int,
    exact: bool,
    stack: Floats,
    scratch: Scratch,
    norm: Metric | None,
) -> None:
    """Complete, average and weighted. Unless `exact`, a mean is measured only until the nearest is sure."""
    rivals, keys = scratch.rivals, scratch.rival_keys
    count = _list_rivals(clusters, members, a, stack, scratch, norm)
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
        own, other = node_in(clusters, a), node_in(clusters, rivals[lead, _SLOT])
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
