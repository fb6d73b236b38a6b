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
from sqlclust.geometry.metric import COSINE, SQEUCLIDEAN, Metric
from sqlclust.methods.hierarchy.edges import rising_order
from sqlclust.methods.hierarchy.spatial.closest import merge_closest
from sqlclust.methods.hierarchy.spatial.clusters import (
    LOW,
    WIDTH,
    Clusters,
    Merges,
    compacted,
    refit,
    single_points,
)
from sqlclust.methods.hierarchy.spatial.farfield import empty_grids
from sqlclust.methods.hierarchy.spatial.heights import settle_heights
from sqlclust.methods.hierarchy.spatial.members import (
    Members,
    Scratch,
    new_scratch,
    point_members,
)
from sqlclust.methods.hierarchy.spatial.rounds import merge_mutual, renew_nearest
from sqlclust.methods.hierarchy.spatial.walk import new_stack
from sqlclust.methods.hierarchy.tree import AVERAGE, CENTROID, COMPLETE, MEDIAN, WARD, WEIGHTED, Tree
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.parallel import run_blocks

_ONE_AT_A_TIME = (CENTROID, MEDIAN)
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
    if method in (WARD, CENTROID, MEDIAN):
        heights = np.ldexp(np.sqrt(heights), half_exponent if method == WARD else 0)
    elif not by_means:
        keys_to_distances(heights, metric)
    return _in_order(merges.children, heights, points.order, method)


def _in_order(children: Array, heights: Floats, point_of_node: Array, method: int) -> Tree:
    if method in _ONE_AT_A_TIME:
        order = np.arange(len(heights))
    else:
        _lift_above_children(children, heights)
        order, heights = rising_order(heights)
    tree = Tree(np.empty_like(order), np.empty_like(order), heights)
    _renumber(children, order, point_of_node, np.empty(len(order), np.int32), tree)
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
        renew_nearest(start, end, clusters, new_stack(), stop, members, scratch(), norm)

    while (alive := n - made) > 1:
        if alive <= placed // _SHRINK:
            clusters, placed = compacted(clusters, alive), alive
        slots = len(clusters.links)
        refit(clusters)
        checkpoint("merging", made / n)
        one_by_one = members is None and alive < _FEW_CLUSTERS
        tasks = 1 if one_by_one else 4 if slots < 1 << 16 else 32
        run_blocks(search, slots, max(WIDTH, slots // tasks))
        checkpoint()
        if not one_by_one and clusters.method not in _ONE_AT_A_TIME:
            merged = merge_mutual(clusters, merges, made, members, scratch())
            made += merged
            # One by one, large clusters are measured in full and on one thread, so they bear poorer rounds.
            if merged * (_POOR_ROUND + (n // alive if members else 0)) >= alive:
                continue
            refit(clusters)
        last = n - (1 if one_by_one else max(1, placed // _SHRINK))
        ranking, winners = np.empty(2 * slots), np.empty(2 * slots, np.uint32)
        made = merge_closest(
            clusters, merges, made, last, ranking, winners, new_stack(), stop, members, scratch(), norm
        )
        checkpoint()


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
