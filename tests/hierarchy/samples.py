"""Seeded points for every metric."""

import numpy as np

from sqlclust.geometry import metric as kinds
from sqlclust.geometry.metric import plain_metric

KINDS = range(kinds.GOWER + 1)


def sample(kind, n, columns=5, seed=0):
    """Prepared points and their metric."""
    rng = np.random.default_rng(seed)
    columns = 3 if kind == kinds.HAVERSINE else columns
    coords = rng.normal(size=(n, columns)) + 2 * rng.normal(size=(6, columns))[rng.integers(6, size=n)]
    metric = plain_metric(kind, columns, 2.5)
    if kind in (kinds.COSINE, kinds.HAVERSINE):
        radius = kinds.EARTH_RADIUS_KM if kind == kinds.HAVERSINE else 1
        coords *= radius / np.linalg.norm(coords, axis=1, keepdims=True)
    if kind >= kinds.HAMMING:
        metric = metric._replace(column_weights=rng.integers(1, 4, columns).astype(float))
    if kind == kinds.HAMMING:
        coords = np.round(coords / 2)
    if kind == kinds.JACCARD:
        coords = (coords > 0.5).astype(float)
    if kind == kinds.GOWER:
        is_category = np.arange(columns) % 3 == 0
        coords = np.where(
            is_category, np.round(coords), (coords - coords.min(0)) / (np.ptp(coords, 0) + 1e-9)
        )
        coords[rng.random(coords.shape) < 0.1] = np.nan
        metric = metric._replace(is_category=is_category)
    return coords, metric


def uneven_weights(n, seed=0):
    return np.random.default_rng(seed).choice([0.25, 1, 1, 1, 2, 7], n)
