"""Each metric, written once for numbers, NumPy arrays and lanes."""

import math
from typing import Any

import numpy as np

from sqlclust.geometry.metric import (
    CHEBYSHEV,
    CITYBLOCK,
    COSINE,
    EARTH_DIAMETER_KM,
    GOWER,
    HAMMING,
    HAVERSINE,
    JACCARD,
    MINKOWSKI,
    SQEUCLIDEAN,
    Metric,
)
from sqlclust.runtime.lanes import differing_fields
from sqlclust.runtime.twin import formula, interpreted_as

# For ensembles. A coordinate is a label plus a cost below 1, or NaN. The distance is the weighted mean
# over columns of: p if either is NaN, 1 if they differ, and the cost if they are equal.
COASSOCIATION = GOWER + 1
# Made by packed.py, for compiled code only.
PACKED_HAMMING, PACKED_JACCARD = GOWER + 2, GOWER + 3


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
        return EARTH_DIAMETER_KM * _arcsin(np.minimum(np.sqrt(squared) / EARTH_DIAMETER_KM, 1.0))
    return np.sqrt(squared)


@formula
def _power(base: Any, p: float) -> Any:
    if p > 8 or 2 * p != int(2 * p):
        return np.float_power(base, p)
    result = base if p == int(p) else np.sqrt(base)
    for _ in range(math.ceil(p) - 1):
        result = result * base
    return result


@formula
def add_column(kind: int, total: Any, scale: Any, x: Any, y: Any, metric: Metric, column: int) -> Any:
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
        term = _power(np.minimum(scale, gap) / (largest + (largest == 0)), metric.p)
        return (gap > scale) * (total * term + 1.0) + (gap <= scale) * (total + term), largest
    weight = metric.column_weights[column]
    if kind == HAMMING:
        return total + weight * (x != y), scale + weight
    if kind == JACCARD:
        return total + weight * gap, scale + weight * np.maximum(x, y)
    if kind == COASSOCIATION:
        cost = weight * np.fmax(x - np.floor(x), 0.0)
        return total + (
            (gap > 0) * weight + (gap == 0) * cost + (gap != gap) * (weight * metric.p)
        ), scale + weight
    if kind == PACKED_HAMMING:
        return total + differing_fields(x, y, metric.p), scale + weight
    if kind == PACKED_JACCARD:
        differing = differing_fields(x, y, metric.p)
        ones = differing_fields(1.0, x, metric.p) + differing_fields(1.0, y, metric.p)
        return total + differing, scale + (ones + differing) * 0.5
    if metric.is_category[column]:
        return total + weight * (gap > 0), scale + weight * (gap >= 0)
    return total + weight * np.fmax(gap, 0.0), scale + weight * (gap >= 0)


@formula
def finish(kind: int, total: Any, scale: Any, p: float) -> Any:
    """The distance, once every column is in."""
    if kind <= HAVERSINE:
        return from_squared(kind, total)
    if kind <= CHEBYSHEV:
        return total
    if kind == MINKOWSKI:
        return scale * _power(total, 1 / p)
    if kind == GOWER:
        return (total + (scale == 0)) / (scale + (scale == 0))
    return total / (scale + (scale == 0))
