"""Distances under every metric: of two points, of two blocks, and of all pairs.

Columns are summed in order, so all three give the same bits, compiled or not.
"""

import math
from typing import Any

import numpy as np

from sqlclust.geometry.metric import (
    CHEBYSHEV,
    CITYBLOCK,
    COSINE,
    EARTH_RADIUS_KM,
    EUCLIDEAN,
    GOWER,
    HAMMING,
    HAVERSINE,
    JACCARD,
    MINKOWSKI,
    SQEUCLIDEAN,
    Metric,
)
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.jit import inner, kernel, small_job
from sqlclust.runtime.memory import require_memory
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula, interpreted_as, lean

_DIAMETER_KM = 2 * EARTH_RADIUS_KM
_NUMPY_BLOCK = 1 << 14  # temporaries of this many numbers stay in the cache
_TERMS_PER_TASK = 1 << 22


# NumPy's own arcsin differs from the C library's in the last bit on some processors.
@interpreted_as(np.vectorize(math.asin, otypes=[float]))
@formula
def _arcsin(sine: Any) -> Any:
    return math.asin(sine)


@formula
def from_squared(kind: int, squared: Any) -> Any:
    """The distance of points at this squared straight-line distance, for kinds up to HAVERSINE."""
    if kind == SQEUCLIDEAN:
        return squared
    if kind == COSINE:
        return squared * 0.5
    if kind == HAVERSINE:
        return _DIAMETER_KM * _arcsin(np.minimum(np.sqrt(squared) / _DIAMETER_KM, 1.0))
    return np.sqrt(squared)


@formula
def _add_column(kind: int, total: Any, scale: Any, x: Any, y: Any, metric: Metric, column: int) -> Any:
    """Take one more column into the running total, and into the scale that it is relative to."""
    if kind <= HAVERSINE:
        gap = x - y
        return total + gap * gap, scale
    gap = np.abs(x - y)
    if kind == CITYBLOCK:
        return total + gap, scale
    if kind == CHEBYSHEV:
        return np.maximum(total, gap), scale
    if kind == MINKOWSKI:
        # Relative to the largest gap so far, so that no power overflows or vanishes.
        largest = np.maximum(scale, gap)
        term = np.float_power(np.minimum(scale, gap) / (largest + (largest == 0)), metric.p)
        return (gap > scale) * (total * term + 1.0) + (gap <= scale) * (total + term), largest
    weight = metric.column_weights[column]
    if kind == HAMMING:
        return total + weight * (x != y), scale + weight
    if kind == JACCARD:
        return total + weight * gap, scale + weight * np.maximum(x, y)
    if metric.is_category[column]:
        return total + weight * (gap > 0), scale + weight * (gap >= 0)
    return total + weight * np.fmax(gap, 0.0), scale + weight * (gap >= 0)


@formula
def _finish(kind: int, total: Any, scale: Any, p: float) -> Any:
    if kind <= HAVERSINE:
        return from_squared(kind, total)
    if kind <= CHEBYSHEV:
        return total
    if kind == MINKOWSKI:
        return scale * np.float_power(total, 1 / p)
    if kind == GOWER:
        return (total + (scale == 0)) / (scale + (scale == 0))
    return total / (scale + (scale == 0))


@lean
def point_distance(a: Floats, i: int, b: Floats, j: int, metric: Metric) -> float:
    """The distance of a[i] and b[j]."""
    total = scale = 0.0
    for column in range(a.shape[1]):
        total, scale = _add_column(metric.kind, total, scale, a[i, column], b[j, column], metric, column)
    return _finish(metric.kind, total, scale, metric.p)


def _fill_with_numpy(a: Floats, b: Floats, metric: Metric, out: Floats) -> None:
    columns = np.ascontiguousarray(b.T)
    step = max(1, _NUMPY_BLOCK // max(1, len(b)))
    for start in range(0, len(a), step):
        total = scale = 0.0
        for column, y in enumerate(columns):
            x = a[start : start + step, column, None]
            total, scale = _add_column(metric.kind, total, scale, x, y, metric, column)
        out[start : start + step] = _finish(metric.kind, total, scale, metric.p)


@interpreted_as(_fill_with_numpy)
@inner
def fill_distances(a: Floats, b: Floats, metric: Metric, out: Floats) -> None:
    """Set out[i, j] to the distance of a[i] and b[j]."""
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = point_distance(a, i, b, j, metric)


@kernel
def _fill_rows(start: int, stop: int, a: Floats, b: Floats, metric: Metric, out: Floats) -> None:
    fill_distances(a[start:stop], b, metric, out[start:stop])


def interpreted_steps(pairs: float, columns: int, metric: Metric) -> float:
    """What this many distances cost in NumPy, in the steps that `small_job` counts."""
    nanoseconds = {EUCLIDEAN: 1, SQEUCLIDEAN: 1, COSINE: 1, MINKOWSKI: 20, GOWER: 4}.get(metric.kind, 2)
    return pairs * ((columns + 1) * nanoseconds + 60 * (metric.kind == HAVERSINE)) / 400


def cross_distances(a: Floats, b: Floats, metric: Metric) -> Floats:
    """The len(a) x len(b) distances of two C-contiguous blocks of points, on the job's threads."""
    with small_job(interpreted_steps(len(a) * len(b), a.shape[1], metric)):
        return _cross_distances(a, b, metric)


def _cross_distances(a: Floats, b: Floats, metric: Metric) -> Floats:
    out = np.empty((len(a), len(b)))
    run_blocks(_fill_rows, len(a), max(64, _TERMS_PER_TASK // max(1, b.size)), a, b, metric, out)
    return out


def pair_distances(coords: Floats, metric: Metric) -> Floats:
    """Each pair once, in SciPy's order: (0, 1), (0, 2), ... (1, 2), ..."""
    n, columns = coords.shape
    pairs = n * (n - 1) // 2
    require_memory(8 * pairs, f"listing the distances of {n:,} rows", "Use fewer rows.")
    condensed = np.empty(pairs)

    def fill(start: int, stop: int) -> None:
        block = _cross_distances(coords[start:stop], coords[start:], metric)
        for i in range(start, stop):
            first = i * (2 * n - i - 1) // 2
            condensed[first : first + n - i - 1] = block[i - start, i - start + 1 :]

    with small_job(interpreted_steps(pairs, columns, metric)):
        run_blocks(fill, n, 64, stage="distances")
    return condensed
