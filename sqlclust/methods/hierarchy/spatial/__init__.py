"""Exact trees for few columns, in linear memory, on a k-d tree. docs/engine.md explains the method."""

import numpy as np

from sqlclust.geometry.kdtree import build_kdtree, has_boxes, keys_to_distances
from sqlclust.geometry.metric import MINKOWSKI, Metric
from sqlclust.geometry.spanning import spanning_tree
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.spatial.merging import merged_tree
from sqlclust.methods.hierarchy.tree import AVERAGE, COMPLETE, DIVISIVE, SINGLE, WEIGHTED, Tree
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.memory import require_memory

_MOST_POINTS = 1 << 30  # node numbers have 31 bits
_BY_MEMBERS = (COMPLETE, AVERAGE, WEIGHTED)


def suits(n: int, columns: int, metric: Metric, method: int) -> bool:
    """Whether `spatial_tree` can build this tree, and should."""
    if method == DIVISIVE or not has_boxes(metric) or not 2 <= n <= _MOST_POINTS:
        return False
    # Below p = 1 distance is not convex, so the centres of two clusters bound nothing.
    if metric.kind == MINKOWSKI and metric.p < 1 and method != SINGLE:
        return False
    # The limits are where the many-column path was measured to take over. Its time is quadratic for
    # these three linkages, so theirs rises with the rows.
    if method not in _BY_MEMBERS:
        return columns <= 7
    if metric.kind == MINKOWSKI and method != COMPLETE:
        return columns <= 2
    return columns <= max(5, int(n).bit_length() - 9)


def spatial_tree(
    coords: Floats, weights: Floats, metric: Metric, method: int, exact_below: float = np.inf
) -> Tree:
    """The tree of two or more points, each standing for `weights` identical rows.

    The merges and their order are always exact. A height above `exact_below` may be given as a lower
    bound that is still above it: all that a cut needs, and far cheaper for average and weighted.
    """
    n, columns = coords.shape
    fixed, per_column = (140, 12) if method == SINGLE else (330, 100) if method in _BY_MEMBERS else (240, 52)
    require_memory(
        n * (fixed + per_column * columns),
        f"clustering {n:,} distinct rows",
        "Use fewer rows, or hclust_approx.",
    )
    if method != SINGLE:
        return merged_tree(coords, weights, metric, method, exact_below)
    return tree_from_edges(*_spanning_edges(coords, metric))


def _spanning_edges(coords: Floats, metric: Metric) -> tuple[Array, Array, Floats, Array]:
    """A function of its own, so that the k-d tree's memory is free again by the next step."""
    tree = build_kdtree(coords)
    a, b, keys = spanning_tree(tree, metric)
    return a, b, keys_to_distances(keys, metric), tree.order
