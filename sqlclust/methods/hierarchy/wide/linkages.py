"""The agglomerative linkages as rounds of searching and merging."""

import numpy as np

from sqlclust.geometry.kdtree import keys_to_distances
from sqlclust.geometry.metric import COSINE, HAVERSINE, SQEUCLIDEAN, Metric
from sqlclust.geometry.packed import packed_if_faster
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.tree import CENTROID, COMPLETE, SINGLE, WARD, Tree
from sqlclust.methods.hierarchy.wide.by_members import member_bytes, tree_by_members
from sqlclust.methods.hierarchy.wide.clusters import Clusters, singletons
from sqlclust.methods.hierarchy.wide.merging import MERGED, merge_centres, start_progress
from sqlclust.methods.hierarchy.wide.search import search_all
from sqlclust.methods.hierarchy.wide.shortlists import empty_shortlists
from sqlclust.methods.hierarchy.wide.single import single_tree
from sqlclust.methods.hierarchy.wide.tiles import build_tiles
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.job import checkpoint, current_job

# Shortlist lengths. Centroid and median start anew after each merge, so theirs are short.
_CENTRE_ROOM = 8
_INVERTING_ROOM = 2
_MERGES_PER_REPORT = 2048
_RETILE_AT = 0.4  # of the tiled clusters merged away


def wide_bytes(n: int, columns: int, metric: Metric, method: int) -> int:
    """About the most memory that `wide_tree` takes."""
    by_members = method != SINGLE and not _has_centres(metric, method)
    return n * (32 * columns + 768) + (member_bytes(n) if by_members else 0)


def wide_tree(coords: Floats, weights: Floats, metric: Metric, method: int) -> Tree:
    """The tree of two or more points."""
    if method == SINGLE:
        tree = single_tree(coords, metric)
    elif _has_centres(metric, method):
        tree = _tree_by_centres(singletons(coords, weights, method))
    elif method == COMPLETE and metric.kind <= HAVERSINE:
        tree = tree_by_members(singletons(coords, weights, method), metric._replace(kind=SQEUCLIDEAN))
    else:
        coords, metric = packed_if_faster(coords, metric)
        return tree_by_members(singletons(coords, weights, method), metric)
    return tree._replace(
        height=np.sqrt(tree.height) if method >= WARD else keys_to_distances(tree.height, metric)
    )


def _has_centres(metric: Metric, method: int) -> bool:
    # A mean of squared distances is that of the centres plus both spreads.
    return method >= WARD or (method != COMPLETE and metric.kind in (SQEUCLIDEAN, COSINE))


def _tree_by_centres(clusters: Clusters) -> Tree:
    n = len(clusters.counts)
    lists = empty_shortlists(n, _INVERTING_ROOM if clusters.method >= CENTROID else _CENTRE_ROOM)
    progress, tiles = start_progress(n), build_tiles(clusters, None)
    search_all(np.arange(n), tiles, clusters, lists, None, "finding neighbours")
    while True:
        retile_at = min(n - 1, n - len(tiles.clusters) + max(256, int(_RETILE_AT * len(tiles.clusters))))
        pause_at = min(retile_at, progress.tally[MERGED] + _MERGES_PER_REPORT)
        spent = merge_centres(progress, clusters, lists, tiles, pause_at, current_job().stop)
        merged = progress.tally[MERGED]
        checkpoint("merging", merged / n)
        if merged == n - 1:
            break
        if merged >= retile_at:
            tiles = build_tiles(clusters, None)
        search_all(progress.spent[:spent], tiles, clusters, lists, None)
    if clusters.method >= CENTROID:
        # These merged in their final order, which is not that of their heights.
        tree = tree_from_edges(progress.kept, progress.gone, np.arange(n - 1.0))
        return tree._replace(height=progress.heights)
    return tree_from_edges(progress.kept, progress.gone, progress.heights)
