"""OPTICS by scikit-learn: its reachability order, and the clusters between steep slopes of that."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import cluster_optics_xi, compute_optics_graph

from sqlclust.geometry.distance import cross_distances
from sqlclust.geometry.kdtree import has_boxes, keys_to_distances
from sqlclust.geometry.metric import CHEBYSHEV, CITYBLOCK, HAVERSINE, MINKOWSKI, Metric
from sqlclust.methods.flat.repeats import repeated_points
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.jit import small_job
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.memory import require_memory

MOST_ROWS = 100_000
_INSTEAD = "Use hdbscan, which finds clusters of any density far faster."
# The library rounds distances to 15 decimal places, so the data's range is put far above 1.
_RANGE_EXPONENT = 100


class Reachability(NamedTuple):
    labels: Ints  # 0 is noise
    distances: Floats  # infinite where the order starts
    positions: Ints  # from 0


class _Cancelling(dict[str, Any]):
    """The library copies its metric's parameters for each row, which is our only chance to stop it."""

    def copy(self) -> dict[str, Any]:
        checkpoint()
        return dict(self)


def optics(
    coords: Floats, weights: Floats, metric: Metric, min_points: int, xi: float, min_size: int
) -> Reachability:
    if weights.sum() > MOST_ROWS:
        raise SqlclustError(
            f"takes at most {MOST_ROWS:,} rows, as its time grows with their square; got "
            f"{weights.sum():,.0f}. {_INSTEAD}"
        )
    rows = repeated_points(weights, 24 * coords.shape[1] + 32 * min_points, _INSTEAD)
    if len(rows) < max(min_points, min_size) or len(coords) == 1:
        is_cluster = len(rows) >= max(min_points, min_size)
        return Reachability(
            np.full(len(coords), int(is_cluster)), np.full(len(coords), np.inf), np.arange(len(coords))
        )
    ordering, distances, predecessors = _graph(coords[rows], metric, min_points)
    with np.errstate(divide="ignore", invalid="ignore"):  # identical rows are 0 apart
        labels, _ = cluster_optics_xi(
            reachability=distances,
            predecessor=predecessors,
            ordering=ordering,
            min_samples=min_points,
            min_cluster_size=min_size,
            xi=xi,
        )
    # Identical rows share the place of the first that was reached, and a cluster if any of them has one.
    first = ordering[np.unique(rows[ordering], return_index=True)[1]]
    positions = ordering.argsort()[first].argsort().argsort()
    shared = np.maximum.reduceat(labels + 1, np.flatnonzero(np.diff(rows, prepend=-1)))
    return Reachability(shared, distances[first], positions)


def _graph(rows: Floats, metric: Metric, min_points: int) -> tuple[Ints, Floats, Ints]:
    checkpoint("ordering rows")
    is_norm = has_boxes(metric) and (metric.kind != MINKOWSKI or metric.p >= 1)
    if is_norm:
        data = rows - rows[len(rows) // 2]
    else:
        require_memory(16 * len(rows) ** 2, f"the distances of {len(rows):,} rows", _INSTEAD)
        data = cross_distances(rows, rows, metric)
    exponent = _RANGE_EXPONENT // (metric.p if metric.kind == MINKOWSKI and is_norm else 2)
    shift = int(exponent) - int(np.frexp(max(data.max(), -data.min()))[1])
    ordering, _, distances, predecessors = compute_optics_graph(
        np.ldexp(data, shift, out=data),
        min_samples=min_points,
        max_eps=np.inf,
        metric="minkowski" if is_norm else "precomputed",
        p={CITYBLOCK: 1, CHEBYSHEV: np.inf, MINKOWSKI: metric.p}.get(metric.kind, 2) if is_norm else 2,
        metric_params=_Cancelling(),
        algorithm="kd_tree" if is_norm else "brute",  # by brute force, straight lines would lose digits
        leaf_size=30,
        n_jobs=None,
    )
    distances = np.ldexp(distances, -shift)
    if metric.kind <= HAVERSINE:
        with small_job(len(distances)):
            distances = keys_to_distances(distances * distances, metric)
    return ordering, distances, predecessors
