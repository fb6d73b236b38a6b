"""Complete, average and weighted where no centre gives the distance: rounds on shortlists, and matrices.

No merge below a cluster's bound involves it. So the clusters with the least bounds can merge on a matrix
of their own, up to the least bound of the rest. That ends every tree. It also takes over from rounds that
merge little, as under heavy tails, where every row is nearest to the same few, whose merges empty all lists.
"""

import numpy as np

from sqlclust.geometry.kdtree import keys_to_distances
from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.matrix import matrix_tree
from sqlclust.methods.hierarchy.tree import Tree
from sqlclust.methods.hierarchy.wide.clusters import Clusters
from sqlclust.methods.hierarchy.wide.members import (
    CLUSTERS_PER_TASK,
    Members,
    cluster_matrix,
    renew_shortlists,
    start_members,
)
from sqlclust.methods.hierarchy.wide.merging import (
    MERGED,
    Progress,
    merge_as_listed,
    merge_members,
    park_all,
    start_progress,
)
from sqlclust.methods.hierarchy.wide.search import nearest_points
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, empty_shortlists
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.parallel import thread_count

MATRIX_CLUSTERS = 4000
_ROOM = 32  # shortlists are long, since a new search costs much
_POOR_ROUND = 30  # it merges less than one cluster in this many
_SEARCHES_PER_MERGE = 4  # what poor rounds cost, in points measured against all others


def member_bytes(n: int) -> int:
    """About the most memory that `tree_by_members` takes beyond what every linkage does."""
    per_point = 16 * CLUSTERS_PER_TASK * thread_count() + 8 * _remembered(n)
    return n * per_point + 8 * min(n, MATRIX_CLUSTERS) ** 2


def _remembered(n: int) -> int:
    """How many clusters may keep a row of n distances."""
    return max(128, min(n // 8, MATRIX_CLUSTERS**2 // n))


def tree_by_members(clusters: Clusters, metric: Metric) -> Tree:
    n = len(clusters.counts)
    lists = _first_shortlists(clusters.coords, metric) if n > MATRIX_CLUSTERS else empty_shortlists(n, 1)
    progress, members = start_progress(n), start_members(clusters.coords, metric, _remembered(n))
    merged = matrix_due = 0
    while n - merged > MATRIX_CLUSTERS:
        spent = merge_members(progress, clusters, lists, members, current_job().stop)
        before, merged = merged, progress.tally[MERGED]
        checkpoint("merging", merged / n)
        if n - merged <= MATRIX_CLUSTERS:
            break
        if merged < matrix_due or (merged - before) * _POOR_ROUND >= n - merged:
            renew_shortlists(progress.spent[:spent], clusters, members, lists)
            continue
        searches = _merge_on_a_matrix(progress, clusters, lists, members) // n + 1
        before, merged = merged, progress.tally[MERGED]
        if (merged - before) * _SEARCHES_PER_MERGE < searches:
            matrix_due = merged + searches  # so that matrices in vain add at most one search to a merge
    if merged < n - 1:
        members = members._replace(memory=np.empty((0, 0)))  # makes room
        _merge_on_a_matrix(progress, clusters, lists, members)
    return tree_from_edges(progress.kept, progress.gone, progress.heights)


def _first_shortlists(coords: Floats, metric: Metric) -> Shortlists:
    lists = nearest_points(coords, metric, _ROOM)
    keys_to_distances(lists.values, metric)
    keys_to_distances(lists.floors, metric)
    return lists


def _merge_on_a_matrix(progress: Progress, clusters: Clusters, lists: Shortlists, members: Members) -> int:
    """Returns the cost, in pairs of points."""
    live = np.flatnonzero(clusters.counts)
    bounds = np.where(lists.lengths[live] > 0, lists.values[live, 0], lists.floors[live])
    chosen, rest = np.split(np.argsort(bounds, kind="stable"), [MATRIX_CLUSTERS])
    chosen, ceiling = live[chosen], bounds[rest].min(initial=np.inf)
    chosen = chosen[np.argsort(clusters.counts[chosen], kind="stable")]
    counts = clusters.counts[chosen]
    tree = matrix_tree(cluster_matrix(chosen, clusters, members), clusters.weights[chosen], clusters.method)
    sure = np.count_nonzero(tree.height <= ceiling)
    names = np.append(chosen, np.empty(sure, np.int64))
    merge_as_listed(progress, clusters, members, Tree._make(part[:sure] for part in tree), names)
    lists.lengths[chosen], lists.floors[chosen] = 0, ceiling
    park_all(progress)
    return int(counts.sum() ** 2 - counts @ counts) // 2 + len(chosen) ** 2
