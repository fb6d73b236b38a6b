"""The agglomerative linkages as rounds of searching and merging."""

import numpy as np

from sqlclust.geometry.kdtree import keys_to_distances, norm_of
from sqlclust.geometry.metric import COSINE, HAVERSINE, SQEUCLIDEAN, Metric
from sqlclust.geometry.packed import packed_if_faster
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.matrix import matrix_tree
from sqlclust.methods.hierarchy.tree import CENTROID, COMPLETE, SINGLE, WARD, Tree
from sqlclust.methods.hierarchy.wide.clusters import Clusters, singletons
from sqlclust.methods.hierarchy.wide.members import (
    CLUSTERS_PER_TASK,
    cluster_matrix,
    renew_shortlists,
    start_members,
)
from sqlclust.methods.hierarchy.wide.merging import (
    MERGED,
    Progress,
    merge_centres,
    merge_members,
    start_progress,
)
from sqlclust.methods.hierarchy.wide.search import search_all
from sqlclust.methods.hierarchy.wide.shortlists import empty_shortlists
from sqlclust.methods.hierarchy.wide.single import single_tree
from sqlclust.methods.hierarchy.wide.tiles import build_tiles
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.parallel import thread_count

MATRIX_CLUSTERS = 4000  # complete, average and weighted finish on a matrix of this many
# Shortlist lengths: longer where a new search costs more.
_MEMBER_ROOM = 32
_CENTRE_ROOM = 8
_INVERTING_ROOM = 2
_MERGES_PER_REPORT = 2048
_RETILE_AT = 0.4  # of the tiled clusters merged away


def wide_bytes(n: int, columns: int, metric: Metric, method: int) -> int:
    """About the most memory that `wide_tree` takes."""
    per_point = 32 * columns + 16 * _MEMBER_ROOM + 256
    if method == SINGLE or _has_centres(metric, method):
        return n * per_point
    per_point += 16 * CLUSTERS_PER_TASK * thread_count()
    return n * per_point + 8 * max(n * _remembered(n), min(n, MATRIX_CLUSTERS) ** 2)


def wide_tree(coords: Floats, weights: Floats, metric: Metric, method: int) -> Tree:
    """The tree of two or more points."""
    if method == SINGLE:
        tree = single_tree(coords, metric)
    elif _has_centres(metric, method):
        tree = _tree_of_centres(singletons(coords, weights, method))
    elif method == COMPLETE and metric.kind <= HAVERSINE:
        tree = _tree_of_members(singletons(coords, weights, method), metric._replace(kind=SQEUCLIDEAN))
    else:
        coords, metric = packed_if_faster(coords, metric)
        return _tree_of_members(singletons(coords, weights, method), metric)
    return tree._replace(
        height=np.sqrt(tree.height) if method >= WARD else keys_to_distances(tree.height, metric)
    )


def _remembered(n: int) -> int:
    """How many clusters keep a row of n distances. They borrow the room that the matrix takes later."""
    return max(128, min(n // 8, MATRIX_CLUSTERS**2 // n))


def _has_centres(metric: Metric, method: int) -> bool:
    # A mean of squared distances is that of the centres plus both spreads.
    return method >= WARD or (method != COMPLETE and metric.kind in (SQEUCLIDEAN, COSINE))


def _tree_of_centres(clusters: Clusters) -> Tree:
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


def _tree_of_members(clusters: Clusters, metric: Metric) -> Tree:
    progress = _merge_down_to_a_matrix(clusters, metric)
    merged = progress.tally[MERGED]
    if merged < len(progress.heights):
        live, matrix = cluster_matrix(clusters, metric)
        rest = matrix_tree(matrix, clusters.weights[live], clusters.method)
        names, formed = live.tolist(), progress.formed[live].tolist()
        for left, right, height in zip(*(part.tolist() for part in rest), strict=True):
            names.append(names[left])
            formed.append(max(height, formed[left], formed[right]))  # against rounding
        progress.kept[merged:], progress.gone[merged:] = np.array(names)[[rest.left, rest.right]]
        progress.heights[merged:] = formed[len(live) :]
    return tree_from_edges(progress.kept, progress.gone, progress.heights)


def _merge_down_to_a_matrix(clusters: Clusters, metric: Metric) -> Progress:
    n, norm = len(clusters.counts), norm_of(metric)
    lists, progress = empty_shortlists(n, min(_MEMBER_ROOM, n - 1)), start_progress(n)
    search_all(np.arange(n), build_tiles(clusters, norm), clusters, lists, norm, "finding neighbours")
    keys_to_distances(lists.values, metric)
    keys_to_distances(lists.floors, metric)
    members = start_members(clusters.coords, metric, _remembered(n))
    while True:
        spent = merge_members(progress, clusters, lists, members, current_job().stop)
        checkpoint("merging", progress.tally[MERGED] / n)
        if n - progress.tally[MERGED] <= MATRIX_CLUSTERS:
            return progress
        renew_shortlists(progress.spent[:spent], clusters, members, lists)
