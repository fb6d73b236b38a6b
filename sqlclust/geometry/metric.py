"""What a distance between two prepared points means."""

from typing import NamedTuple

import numpy as np

from sqlclust.runtime.arrays import Bools, Floats

# The first four rise with the straight-line distance s between the coordinates.
EUCLIDEAN = 0  # s; Mahalanobis arrives whitened
SQEUCLIDEAN = 1  # s^2
COSINE = 2  # s^2 / 2 on unit vectors; correlation arrives centred
HAVERSINE = 3  # 2 R asin(s / 2 R) on (x, y, z) in kilometres
CITYBLOCK = 4
CHEBYSHEV = 5
MINKOWSKI = 6  # any p > 0 but 1 and 2
# The last three weigh columns by `column_weights`; the others have weights in their coordinates.
HAMMING = 7  # the share of columns that differ
JACCARD = 8  # on 0 and 1: the share that differ among columns set in either; 0 if there is none
GOWER = 9  # mean over columns that both have (not NaN): |a - b|, or a != b for a category; 1 if none

EARTH_RADIUS_KM = 6371.0088
EARTH_DIAMETER_KM = 2 * EARTH_RADIUS_KM


class Metric(NamedTuple):
    kind: int
    p: float
    column_weights: Floats
    is_category: Bools


def plain_metric(kind: int, columns: int, p: float = 2.0) -> Metric:
    """A metric with equal weights and no categories."""
    return Metric(kind, p, np.ones(columns), np.zeros(columns, np.bool_))
