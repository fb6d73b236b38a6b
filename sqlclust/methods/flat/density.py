"""DBSCAN, and the tree of mutual reachability that HDBSCAN cuts, in linear memory.

Both are single linkage: of the core points, or with each edge at least as long as its ends' cores.
"""

import math

import numpy as np

from sqlclust.geometry.distance import cross_distances
from sqlclust.geometry.kdtree import build_kdtree, has_boxes
from sqlclust.geometry.metric import (
    COSINE,
    EARTH_DIAMETER_KM,
    EUCLIDEAN,
    HAVERSINE,
    MINKOWSKI,
    SQEUCLIDEAN,
    Metric,
)
from sqlclust.geometry.nearest import Nearest
from sqlclust.geometry.spanning import spanning_tree
from sqlclust.methods.flat.cores import cores_by_scan, cores_by_tiles, cores_by_tree, points_needed
from sqlclust.methods.hierarchy.build import SMALL_GROUP, STEPS_PER_MERGE, build_tree
from sqlclust.methods.hierarchy.cut import cut_forest
from sqlclust.methods.hierarchy.edges import tree_from_edges
from sqlclust.methods.hierarchy.matrix import matrix_tree
from sqlclust.methods.hierarchy.tree import SINGLE, Tree
from sqlclust.methods.segments import owners
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.jit import small_job
from sqlclust.runtime.memory import require_memory

_MOST_TREE_COLUMNS = 6
_TREE_BEATS_A_SCAN = 32  # columns
_LONGEST_LIST = 64
# Ten weights of 0.1 make one point.
TOLERANCE = 1 - 1e-12


def dbscan(
    coords: Floats, weights: Floats, metric: Metric, eps: float, min_points: float
) -> tuple[Ints, Bools]:
    """Labels (0 is noise), and which points are core. A border point joins its nearest core point."""
    reach, keyed = _key_of(eps, metric), _keyed(metric)
    is_core = _cores(coords, weights, keyed, min_points, reach) <= reach
    labels, core = np.zeros(len(coords), np.int64), coords[is_core]
    if len(core):
        ones = np.ones(len(core))
        tree = build_tree(core, ones, keyed, SINGLE)
        labels[is_core] = of_core = cut_forest(tree, ones, np.array([0, len(core)]), cutoff=reach)
        if len(core) < len(coords):
            nearest, keys = Nearest(core, keyed).find(coords[~is_core])
            labels[~is_core] = np.where(keys <= reach, of_core[nearest], 0)
    return labels, is_core


def side_by_side(coords: Floats, offsets: Ints, metric: Metric, eps: float) -> Floats | None:
    """The groups as one set of points, with a last column that keeps them more than `eps` apart.

    It adds exactly 0 to a distance within a group. None where that would be slower than one by one.
    """
    if len(offsets) == 2:
        return coords
    reach = _key_of(eps, metric)
    gap = 2 * (math.sqrt(reach) if metric.kind <= HAVERSINE else reach)
    if metric.kind >= MINKOWSKI or coords.shape[1] >= _MOST_TREE_COLUMNS or not 1e-100 < gap < 1e100:
        return None
    gap = max(gap, float(np.ptp(coords)))  # so that the tree parts the groups first
    return np.column_stack([coords, gap * owners(offsets)])


def reachability_tree(
    coords: Floats, weights: Floats, metric: Metric, min_points: float
) -> tuple[Tree, Floats]:
    """The tree and each point's core, both as keys. The points must weigh `min_points` or more."""
    keyed = _keyed(metric)
    if _suits_a_tree(coords, metric):
        _require_room(coords)
        tree = build_kdtree(coords)
        in_order = cores_by_tree(tree, weights[tree.order], keyed, min_points * TOLERANCE, np.inf)
        a, b, keys = spanning_tree(tree, keyed, in_order)
        cores = np.empty(len(coords))
        cores[tree.order] = in_order
        return tree_from_edges(a, b, keys, tree.order), cores
    cores = _cores(coords, weights, keyed, min_points, np.inf)
    if len(coords) <= SMALL_GROUP:
        matrix = np.maximum(cross_distances(coords, coords, keyed), np.maximum.outer(cores, cores))
        np.fill_diagonal(matrix, 0)
        with small_job(STEPS_PER_MERGE * len(coords)):
            return matrix_tree(matrix, weights, SINGLE), cores

    from sqlclust.methods.hierarchy.wide.single import single_tree

    return single_tree(coords, keyed, cores), cores


def _keyed(metric: Metric) -> Metric:
    """The metric whose distances are this one's keys."""
    return metric._replace(kind=SQEUCLIDEAN) if metric.kind <= HAVERSINE else metric


def _key_of(distance: float, metric: Metric) -> float:
    if metric.kind == HAVERSINE:
        angle = distance / EARTH_DIAMETER_KM
        distance = EARTH_DIAMETER_KM * (math.sin(angle) if angle < math.pi / 2 else 2)
    key = distance * distance if metric.kind in (EUCLIDEAN, HAVERSINE) else distance
    return min(2 * key if metric.kind == COSINE else key, 1e300)


def _suits_a_tree(coords: Floats, metric: Metric) -> bool:
    return len(coords) > SMALL_GROUP and has_boxes(metric) and coords.shape[1] <= _MOST_TREE_COLUMNS


def _require_room(coords: Floats, listed: int = 0) -> None:
    needed = len(coords) * (260 + 50 * coords.shape[1] + 34 * listed)
    require_memory(needed, f"clustering {len(coords):,} distinct rows", "Use fewer rows, or partition_by.")


def _cores(coords: Floats, weights: Floats, keyed: Metric, min_points: float, enough: float) -> Floats:
    needed = min_points * TOLERANCE
    is_small, listed = len(coords) <= SMALL_GROUP, points_needed(weights, needed)
    if not is_small and listed <= _LONGEST_LIST and not _suits_a_tree(coords, keyed):
        _require_room(coords, listed)
        return cores_by_tiles(coords, weights, keyed, needed)
    _require_room(coords)
    if is_small or not has_boxes(keyed) or coords.shape[1] > _TREE_BEATS_A_SCAN:
        return cores_by_scan(coords, weights, keyed, needed)
    tree, cores = build_kdtree(coords), np.empty(len(coords))
    cores[tree.order] = cores_by_tree(tree, weights[tree.order], keyed, needed, enough)
    return cores
