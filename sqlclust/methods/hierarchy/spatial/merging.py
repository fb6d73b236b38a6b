"""The merge loop of every linkage but single.

Under Ward, complete, average and weighted, no merge brings a cluster closer to another than both its
parts were. So all pairs that are each other's nearest can merge in one round, after searches that run
on all threads. Centroid and median lack that property and merge one closest pair at a time, as do the
others while their rounds find few pairs.
"""

from collections.abc import Callable
from functools import cache
from threading import get_ident
from typing import Any

import numpy as np

from sqlclust.geometry.kdtree import keys_to_distances, norm_of
from sqlclust.geometry.metric import COSINE, EUCLIDEAN, SQEUCLIDEAN, Metric
from sqlclust.methods.hierarchy.edges import rising_order
from sqlclust.methods.hierarchy.spatial.clusters import (
    EMPTY,
    HIGH,
    LOW,
    NEAREST,
    NODE,
    VARIANCE,
    WIDTH,
    Clusters,
    Merges,
    compacted,
    field,
    knows_nearest,
    merge_slots,
    refit,
    refit_above,
    single_points,
)
from sqlclust.methods.hierarchy.spatial.farfield import MOST_TERMS, add_grid, empty_grids
from sqlclust.methods.hierarchy.spatial.heights import settle_heights
from sqlclust.methods.hierarchy.spatial.members import (
    TERMS,
    Members,
    Scratch,
    add_node,
    new_scratch,
    point_members,
)
from sqlclust.methods.hierarchy.spatial.search import nearest_by_centre, nearest_by_members
from sqlclust.methods.hierarchy.spatial.walk import new_stack
from sqlclust.methods.hierarchy.tree import AVERAGE, CENTROID, COMPLETE, MEDIAN, WARD, WEIGHTED, Tree
from sqlclust.runtime.arrays import Array, Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula

# A round that merges less than one cluster in this many costs more than merging them one by one.
_POOR_ROUND = 40
# With fewer clusters than this, a round of searches by centre is too short to share among threads.
_FEW_CLUSTERS = 1000
# The tree is built anew when its clusters are this many times fewer.
_SHRINK = 3


def merged_tree(coords: Floats, weights: Floats, metric: Metric, method: int, exact_below: float) -> Tree:
    n, columns = coords.shape
    # Scaling by a power of four changes no digit, and keeps Ward's products in range.
    half_exponent = int(np.frexp([weights.min(), weights.max()])[1].sum()) // 4
    clusters, points = single_points(coords, np.ldexp(weights, -2 * half_exponent), method)
    merges = Merges(np.empty((n - 1, 2), np.int32), np.empty((n - 1, 2)))
    by_means = method in (AVERAGE, WEIGHTED) and metric.kind not in (SQEUCLIDEAN, COSINE)
    members, norm = None, norm_of(metric)
    if by_means or method == COMPLETE:
        grids = empty_grids(n, columns, metric) if by_means else np.empty((0, 0))
        members = point_members(points.points, metric, grids)
    scratch_of = cache(lambda _thread: new_scratch(n, columns) if members else None)

    def scratch() -> Any:
        return scratch_of(get_ident())

    _merge_all(clusters, merges, members, scratch, norm)
    if members and by_means:
        settle_heights(merges, members, exact_below, scratch, norm)
    heights = merges.keys[:, LOW].copy()
    if not by_means:
        keys_to_distances(
            heights, metric._replace(kind=EUCLIDEAN) if method in (WARD, CENTROID, MEDIAN) else metric
        )
    if method == WARD:
        heights *= 2.0**half_exponent
    if method in (CENTROID, MEDIAN):
        order = np.arange(n - 1)
    else:
        _lift_above_children(merges.children, heights)
        order = rising_order(heights)
    tree = Tree(np.empty(n - 1, np.int64), np.empty(n - 1, np.int64), heights[order])
    _renumber(merges.children, order, points.order, np.empty(n - 1, np.int32), tree)
    return tree


def _merge_all(
    clusters: Clusters,
    merges: Merges,
    members: Members | None,
    scratch: Callable[[], Scratch],
    norm: Metric | None,
) -> None:
    n, made, stop = len(merges.keys) + 1, 0, current_job().stop
    placed = n

    def search(start: int, end: int) -> None:
        _search_block(start, end, clusters, new_stack(), stop, members, scratch(), norm)

    while (alive := n - made) > 1:
        if alive <= placed // _SHRINK:
            clusters, placed = compacted(clusters, alive), alive
        slots = len(clusters.links)
        refit(clusters)
        checkpoint("merging", made / n)
        one_by_one = members is None and alive < _FEW_CLUSTERS
        run_blocks(
            search, slots, slots if one_by_one else max(WIDTH, slots // (4 if slots < 1 << 16 else 32))
        )
        checkpoint()
        if not one_by_one and clusters.method not in (CENTROID, MEDIAN):
            merged = _merge_mutual(clusters, merges, made, members, scratch())
            made += merged
            # One by one, large clusters are measured in full and on one thread, so they bear poorer rounds.
            if merged * (_POOR_ROUND + (n // alive if members else 0)) >= alive:
                continue
            refit(clusters)
        last = n - (1 if one_by_one else max(1, placed // _SHRINK))
        ranking, winners = np.empty(2 * slots), np.empty(2 * slots, np.uint32)
        made = _merge_closest(
            clusters, merges, made, last, ranking, winners, new_stack(), stop, members, scratch(), norm
        )
        checkpoint()


@formula
def _merge(
    clusters: Clusters, slot: int, merges: Merges, step: int, members: Members | None, scratch: Scratch
) -> tuple[int, int]:
    kept, emptied, share = merge_slots(clusters, slot, merges, step)
    if members is not None:
        node, left, right = members.points + step, merges.children[step, 0], merges.children[step, 1]
        add_node(members, node, left, right, share, clusters.slots[field(clusters, kept, VARIANCE)])
        if len(members.grids) and members.family[node, TERMS] > MOST_TERMS:
            add_grid(members, node, scratch)
    return kept, emptied


@kernel(_nrt=False)
def _search_block(
    start: int,
    end: int,
    clusters: Clusters,
    stack: Floats,
    stop: Bools,
    members: Members | None,
    scratch: Scratch,
    norm: Metric | None,
) -> None:
    for slot in range(start, end):
        if clusters.links[slot, NODE] != EMPTY and not knows_nearest(clusters, slot) and not stop[0]:
            if members is None:
                nearest_by_centre(clusters, slot, stack)
            else:
                nearest_by_members(clusters, members, slot, False, stack, scratch, norm)


@kernel(_nrt=False)
def _merge_mutual(
    clusters: Clusters, merges: Merges, made: int, members: Members | None, scratch: Scratch
) -> int:
    """Merge each cluster with its nearest if that has none nearer, and return how many merges that made."""
    links, keys, step = clusters.links, clusters.keys, made
    for a in range(len(links)):
        b = np.uint32(links[a, NEAREST])
        if knows_nearest(clusters, a) & ((links[b, NEAREST] == a) | (keys[a, HIGH] <= keys[b, LOW])):
            _merge(clusters, a, merges, step, members, scratch)
            step += 1
    return step - made


@formula
def _rank(ranking: Floats, winners: Array, slot: int, key: float) -> None:
    """Give a slot a new key in a tournament, whose entry 1 is the slot with the least."""
    entry, winner = len(ranking) // 2 + slot, np.uint32(slot)
    while entry:
        ranking[np.uint64(entry)], winners[np.uint64(entry)] = key, winner
        rival = np.uint64(entry ^ 1)
        other = winners[rival]
        winner = other if ranking[rival] < key else winner
        key = min(key, ranking[rival])
        entry >>= 1


@kernel(_nrt=False)
def _merge_closest(
    clusters: Clusters,
    merges: Merges,
    step: int,
    last: int,
    ranking: Floats,
    winners: Array,
    stack: Floats,
    stop: Bools,
    members: Members | None,
    scratch: Scratch,
    norm: Metric | None,
) -> int:
    """Merge closest pairs until `last` merges are made. A cluster searches anew only when it ranks first."""
    keys, slots = clusters.keys, len(clusters.keys)
    for slot in range(slots):
        ranking[slots + slot], winners[slots + slot] = keys[slot, LOW], slot
    for entry in range(slots - 1, 0, -1):
        better = 2 * entry + (ranking[2 * entry + 1] < ranking[2 * entry])
        ranking[entry], winners[entry] = ranking[better], winners[better]
    while step < last and not stop[0]:
        slot = 0 + winners[1]
        if knows_nearest(clusters, slot) and keys[slot, LOW] == keys[slot, HIGH]:
            slot, emptied = _merge(clusters, slot, merges, step, members, scratch)
            step += 1
            if step == len(merges.keys):
                break
            refit_above(clusters, slot, emptied)
            _rank(ranking, winners, emptied, np.inf)
        if members is None:
            nearest_by_centre(clusters, slot, stack)
        else:
            nearest_by_members(clusters, members, slot, True, stack, scratch, norm)
        _rank(ranking, winners, slot, keys[slot, LOW])
    return step


@kernel(_nrt=False)
def _lift_above_children(children: Array, heights: Floats) -> None:
    """Rounding can leave a merge a hair below one inside it, and sorting would then put it first."""
    n = len(heights) + 1
    for step in range(n - 1):
        for side in range(2):
            if children[step, side] >= n:
                heights[step] = max(heights[step], heights[children[step, side] - n])


@kernel(_nrt=False)
def _renumber(children: Array, order: Ints, point_of_node: Array, place: Array, tree: Tree) -> None:
    n = len(point_of_node)
    for step in range(n - 1):
        place[order[step]] = step
    for step in range(n - 1):
        a, b = children[step, 0], children[step, 1]
        a = point_of_node[a] if a < n else n + place[a - n]
        b = point_of_node[b] if b < n else n + place[b - n]
        tree.left[place[step]], tree.right[place[step]] = min(a, b), max(a, b)
