"""Building trees: choosing the path for each group of points."""

from itertools import pairwise

import numpy as np

from sqlclust.geometry.distance import cross_distances, fill_distances, interpreted_steps
from sqlclust.geometry.metric import SQEUCLIDEAN, Metric
from sqlclust.methods.hierarchy.matrix import agglomerate
from sqlclust.methods.hierarchy.tree import CENTROID, MEDIAN, WARD, Tree
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.jit import kernel, small_job
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.memory import require_memory
from sqlclust.runtime.parallel import map_parallel

# Groups up to this size are merged on their matrix, which NumPy can do without a compile.
SMALL_GROUP = 2000
_ON_SQUARES = (WARD, CENTROID, MEDIAN)
_STEPS_PER_MERGE = 80
_TERMS_PER_TASK = 1 << 22


def build_tree(coords: Floats, weights: Floats, metric: Metric, method: int) -> Tree:
    """The tree of one or more points, each standing for `weights` identical rows."""
    return build_forest(coords, weights, np.array([0, len(coords)]), metric, method)


def build_forest(coords: Floats, weights: Floats, offsets: Ints, metric: Metric, method: int) -> Tree:
    """The trees of the groups offsets[g]..offsets[g + 1], each as it would be by itself."""
    sizes = np.diff(offsets)
    forest = _blank_tree(len(coords) - len(sizes))
    _build_small_groups(
        np.flatnonzero(sizes <= SMALL_GROUP), coords, weights, offsets, metric, method, forest
    )
    for group in np.flatnonzero(sizes > SMALL_GROUP):
        first, last = offsets[group : group + 2]
        tree = _large_tree(coords[first:last], weights[first:last], metric, method)
        for whole, part in zip(forest, tree, strict=True):
            whole[first - group : last - group - 1] = part
    return forest


def tree_from_distances(condensed: Floats, weights: Floats, method: int) -> Tree:
    """The tree of len(weights) points, from their finite distances in SciPy's order."""
    n = len(weights)
    require_memory(8 * n * n, f"clustering the pairs of {n:,} keys", "Use fewer keys, or hclust on columns.")
    # A power of two changes no digit, and keeps squares and sums in range.
    exponent = np.frexp(condensed.max(initial=0.0))[1]
    matrix = np.zeros((n, n))
    for i in range(n - 1):
        checkpoint()
        first = i * (2 * n - i - 1) // 2
        row = np.ldexp(condensed[first : first + n - i - 1], -exponent)
        matrix[i, i + 1 :] = matrix[i + 1 :, i] = row * row if method in _ON_SQUARES else row
    tree = _matrix_tree(matrix, weights, method)
    return tree._replace(height=np.ldexp(tree.height, exponent))


def _blank_tree(merges: int) -> Tree:
    return Tree(np.empty(merges, np.int64), np.empty(merges, np.int64), np.empty(merges))


def _matrix_metric(metric: Metric, method: int) -> Metric:
    return metric._replace(kind=SQEUCLIDEAN) if method in _ON_SQUARES else metric


def _matrix_tree(matrix: Floats, weights: Floats, method: int) -> Tree:
    tree = _blank_tree(len(weights) - 1)
    with small_job(_STEPS_PER_MERGE * len(weights)):
        agglomerate(matrix, weights.copy(), method, tree, current_job().stop)
    checkpoint()
    return tree


def _large_tree(coords: Floats, weights: Floats, metric: Metric, method: int) -> Tree:
    n = len(coords)
    require_memory(8 * n * n, f"clustering {n:,} distinct rows", "Use fewer rows.")
    return _matrix_tree(cross_distances(coords, coords, _matrix_metric(metric, method)), weights, method)


def _build_small_groups(
    groups: Ints, coords: Floats, weights: Floats, offsets: Ints, metric: Metric, method: int, forest: Tree
) -> None:
    sizes = np.diff(offsets)[groups]
    columns = coords.shape[1]
    metric = _matrix_metric(metric, method)
    task = np.cumsum(sizes * sizes * (columns + 8)) // _TERMS_PER_TASK
    edges = [*np.flatnonzero(np.diff(task, prepend=-1)), len(groups)]
    arguments = (coords, weights.copy(), offsets, metric, method, forest, current_job().stop)
    steps = _STEPS_PER_MERGE * sizes.sum() + 10 * columns * len(groups)
    with small_job(steps + interpreted_steps(float(sizes @ sizes), columns, metric)):
        batches = [groups[start:stop] for start, stop in pairwise(edges)]
        map_parallel(lambda batch: _merge_groups(batch, *arguments), batches, "merging")
    checkpoint()


@kernel
def _merge_groups(
    groups: Ints,
    coords: Floats,
    weights: Floats,
    offsets: Ints,
    metric: Metric,
    method: int,
    forest: Tree,
    stop: Bools,
) -> None:
    for group in groups:
        first, last = offsets[group], offsets[group + 1]
        matrix = np.empty((last - first, last - first))
        fill_distances(coords[first:last], coords[first:last], metric, matrix)
        merges = slice(first - group, last - group - 1)
        tree = Tree(forest.left[merges], forest.right[merges], forest.height[merges])
        agglomerate(matrix, weights[first:last], method, tree, stop)
