"""Single linkage: Boruvka's spanning tree over shortlists of points in other components."""

import numpy as np

from sqlclust.geometry.kdtree import norm_of
from sqlclust.geometry.metric import Metric
from sqlclust.geometry.packed import packed_if_faster
from sqlclust.geometry.spanning import find_root
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.tree import SINGLE, Tree
from sqlclust.methods.hierarchy.wide.clusters import singletons
from sqlclust.methods.hierarchy.wide.search import search_all
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, empty_shortlists
from sqlclust.methods.hierarchy.wide.tiles import build_tiles
from sqlclust.runtime.arrays import Array, Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint

_ROOM = 4


def single_tree(coords: Floats, metric: Metric, core: Floats | None = None) -> Tree:
    """Heights are keys: squared for straight lines.

    `core` holds a key per point. An edge then counts as no shorter than the core of either end.
    """
    coords, metric = packed_if_faster(coords, metric)
    n, norm = len(coords), norm_of(metric)
    clusters, lists = singletons(coords, np.ones(n), SINGLE), empty_shortlists(n, _ROOM)
    if core is not None:
        clusters.cores[:] = core
    tiles = build_tiles(clusters, norm)
    ends, heights = np.empty((2, n - 1), np.uint32), np.empty(n - 1)
    parents, doubtful = np.arange(n, dtype=np.uint32), np.ones(n, np.bool_)
    search_all(np.arange(n), tiles, clusters, lists, norm, "finding neighbours")
    edges = 0
    while edges < n - 1:
        checkpoint("merging", edges / n)
        before = edges
        edges = _join_components(lists, clusters.owners, parents, doubtful, ends, heights, edges)
        if 8 * (edges - before) < n - before and edges < n - 1:
            queries = np.flatnonzero(doubtful)
            owners = clusters.owners[queries]
            # The others will find their way to the component that has most to search.
            queries = queries[owners != np.bincount(owners, minlength=1).argmax()]
            search_all(queries, tiles, clusters, lists, norm)
    return tree_from_edges(ends[0], ends[1], heights)


@kernel
def _join_components(
    lists: Shortlists, owners: Ints, parents: Array, doubtful: Bools, ends: Array, heights: Floats, edges: int
) -> int:
    """Take each component's lightest edge, unless a point with a spent list may have a lighter one."""
    n = len(owners)
    lightest, sources, targets = np.empty(n), np.empty(n, np.int64), np.empty(n, np.int64)
    for point in range(n):
        lightest[point], sources[point] = np.inf, -1
    for point in range(n):
        owner, place = owners[point], 0
        while place < lists.lengths[point] and owners[lists.targets[point, place]] == owner:
            place += 1
        doubtful[point] = place == lists.lengths[point]
        if not doubtful[point] and lists.values[point, place] < lightest[owner]:
            lightest[owner] = lists.values[point, place]
            sources[owner], targets[owner] = point, lists.targets[point, place]
    for point in range(n):
        doubtful[point] &= lists.floors[point] < lightest[owners[point]]
        if doubtful[point]:
            sources[owners[point]] = -1
    for owner in range(n):
        if sources[owner] >= 0:
            source, target = sources[owner], targets[owner]
            a, b = find_root(parents, source), find_root(parents, target)
            if a != b:
                parents[a] = b
                ends[0, edges], ends[1, edges], heights[edges] = source, target, lightest[owner]
                edges += 1
    for point in range(n):
        owners[point] = find_root(parents, point)
    return edges
