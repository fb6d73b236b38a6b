"""Exact silhouettes of weighted points, in linear memory.

The mean distance to a cluster is at least the distance to its mean, so most clusters need no visit.
"""

from typing import NamedTuple

import numpy as np

from sqlclust.geometry.distance import cross_distances, interpreted_steps
from sqlclust.geometry.metric import CHEBYSHEV, COSINE, MINKOWSKI, SQEUCLIDEAN, Metric
from sqlclust.geometry.panels import WIDTH, fill_four
from sqlclust.methods.quality.dispersion import dispersion
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.jit import SMALL_JOB_STEPS, kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.lanes import load, store
from sqlclust.runtime.parallel import run_blocks

EXACT_UP_TO = 50_000  # points
SAMPLE = 4_000
_RUN = 4 * WIDTH
_CELLS_AT_ONCE = 1 << 20
_TERMS_PER_TASK = 1 << 25
_WIDEST_MATRIX = 1500


class Estimate(NamedTuple):
    value: float
    error: float  # the standard error
    is_sampled: bool = False


class _Clusters(NamedTuple):
    """The points by cluster: cluster c has starts[c]..starts[c + 1]."""

    coords: Floats
    weights: Floats
    starts: Ints


def mean_silhouette(
    coords: Floats, weights: Floats, labels: Ints, metric: Metric, sample: int | None = None
) -> Estimate:
    """Of more than `sample` points, that many rows are drawn, and each is measured against all points."""
    if sample is None:
        sample = SAMPLE if len(coords) > EXACT_UP_TO and not _has_closed_form(metric) else len(coords)
    if not len(coords) or labels.min() == labels.max():
        return Estimate(np.nan, np.nan)
    if len(coords) <= sample:
        return Estimate(float(np.average(silhouettes(coords, weights, labels, metric), weights=weights)), 0.0)
    running = weights.cumsum()
    drawn = running.searchsorted(np.random.default_rng(0).random(sample) * running[-1])
    values = silhouettes(coords, weights, labels, metric, np.sort(drawn))
    return Estimate(float(values.mean()), float(values.std(ddof=1)) / sample**0.5, True)


def silhouettes(
    coords: Floats, weights: Floats, labels: Ints, metric: Metric, wanted: Ints | None = None
) -> Floats:
    """Of the `wanted` points, or all. Labels are 0 or more. NaN if there are not two clusters."""
    wanted = np.arange(len(coords)) if wanted is None else wanted
    sizes = totals_by(labels, weights)
    sizes, labels = sizes[sizes > 0], (np.cumsum(sizes > 0) - 1)[labels]
    if len(sizes) < 2:
        return np.full(len(wanted), np.nan)
    order = np.argsort(labels.astype(np.min_scalar_type(len(sizes))), kind="stable")
    starts = np.append(0, np.bincount(labels).cumsum())
    clusters = _Clusters(coords.take(order, axis=0), weights[order], starts)
    steps = interpreted_steps(len(coords) ** 2, coords.shape[1], metric)
    # Chosen by size alone, so that a result does not depend on what is compiled by now.
    is_small = len(coords) <= _WIDEST_MATRIX and steps <= SMALL_JOB_STEPS
    own, other = (_from_matrix if is_small else _from_bounds)(
        clusters, sizes, coords.take(wanted, axis=0), labels[wanted], metric
    )
    size = sizes[labels[wanted]]
    peers = size - np.minimum(weights[wanted], 1)
    has_peers = peers > 1e-12 * size
    own = own * size / np.where(has_peers, peers, 1)
    larger = np.maximum(own, other)
    return np.divide(other - own, larger, out=np.zeros(len(own)), where=has_peers & (larger > 0))


def _has_closed_form(metric: Metric) -> bool:
    return metric.kind in (SQEUCLIDEAN, COSINE)


def _own_and_nearest(means: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """From mean distances by cluster and query, which it uses up."""
    own = means[labels, np.arange(len(labels))]
    means[labels, np.arange(len(labels))] = np.inf
    return own, means.min(axis=0)


def _from_matrix(
    clusters: _Clusters, sizes: Floats, queries: Floats, labels: Ints, metric: Metric
) -> tuple[Floats, Floats]:
    distances = cross_distances(queries, clusters.coords, metric)
    distances *= clusters.weights
    return _own_and_nearest((np.add.reduceat(distances, clusters.starts[:-1], axis=1) / sizes).T, labels)


def _from_bounds(
    clusters: _Clusters, sizes: Floats, queries: Floats, labels: Ints, metric: Metric
) -> tuple[Floats, Floats]:
    """Each query's mean distance to its own cluster, and to the nearest other."""
    is_convex = metric.kind <= CHEBYSHEV or (metric.kind == MINKOWSKI and metric.p >= 1)
    if is_convex:
        by_cluster = np.repeat(np.arange(len(sizes)), np.diff(clusters.starts))
        shape = dispersion(clusters.coords, clusters.weights, by_cluster)
    own, other = np.empty((2, len(queries)))
    order = np.argsort(labels, kind="stable")  # the queries of one cluster visit the same others
    step = max(_RUN, min(_CELLS_AT_ONCE // len(sizes), len(queries) // 8 + 16 * _RUN))
    for start in range(0, len(queries), step):
        checkpoint("silhouettes", start / len(queries))
        block = order[start : start + step]
        points, home = queries[block], (labels[block], np.arange(len(block)))
        if is_convex:
            least = cross_distances(shape.means, points - shape.origin, metric)
        else:
            least = np.zeros((len(sizes), len(block)))
        if _has_closed_form(metric):
            means = least + (shape.squares / sizes / (2 if metric.kind == COSINE else 1))[:, None]
        else:
            means = _needed_means(clusters, sizes, points, home, least, metric)
        own[block], other[block] = _own_and_nearest(means, labels[block])
    return own, other


def _needed_means(
    clusters: _Clusters,
    sizes: Floats,
    queries: Floats,
    home: tuple[Ints, Ints],
    least: Floats,
    metric: Metric,
) -> Floats:
    """Mean distances by cluster and query; infinite where `least` shows that another cluster is nearer."""
    means = np.full(least.shape, np.inf)

    def measure(needed: Bools) -> None:
        cluster, query = np.divmod(np.flatnonzero(needed), len(queries))
        sums, longest = np.empty(len(query)), np.diff(clusters.starts)[cluster].max(initial=1)
        task = _RUN * max(1, _TERMS_PER_TASK // (_RUN * int(longest) * (queries.shape[1] + 4)))
        run_blocks(_sum_distances, len(sums), task, clusters, queries, cluster, query, metric, sums)
        means[cluster, query] = sums / sizes[cluster]

    least[home] = np.inf
    likeliest = least.argmin(axis=0), home[1]
    first = np.zeros(least.shape, np.bool_)
    first[home] = first[likeliest] = True
    measure(first)
    measure((least < means[likeliest]) & ~first)
    return means


@kernel
def _sum_distances(
    start: int,
    stop: int,
    clusters: _Clusters,
    queries: Floats,
    cluster: Ints,
    query: Ints,
    metric: Metric,
    sums: Floats,
) -> None:
    """For each pair, the weighted sum of the query's distances to the cluster's points."""
    columns = queries.shape[1]
    panels, distances = np.empty((_RUN // WIDTH, columns, WIDTH)), np.empty((4, _RUN))
    totals = np.empty(_RUN)
    while start < stop:
        count = 1
        while count < min(_RUN, stop - start) and cluster[start + count] == cluster[start]:
            count += 1
        used = (count + WIDTH - 1) // WIDTH
        for lane in range(used * WIDTH):
            totals[lane], row = 0, query[start + min(lane, count - 1)]
            for column in range(columns):
                panels[lane // WIDTH, column, lane % WIDTH] = queries[row, column]
        filled, last = panels[:used], clusters.starts[cluster[start] + 1] - 1
        for i in range(clusters.starts[cluster[start]], last + 1, 4):
            rows = (i, min(i + 1, last), min(i + 2, last), min(i + 3, last))
            fill_four(clusters.coords, rows, filled, metric, np.bool_(True), distances)
            for lane in range(0, used * WIDTH, WIDTH):
                total = load(totals, lane)
                for k in range(min(4, last + 1 - i)):
                    total = total + clusters.weights[i + k] * load(distances, k * _RUN + lane)
                store(totals, lane, total)
        for lane in range(count):
            sums[start + lane] = totals[lane]
        start += count
