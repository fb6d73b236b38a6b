"""Gaussian mixtures by scikit-learn, started from k-means."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.mixture import GaussianMixture

from sqlclust.methods.flat.kmeans import kmeans
from sqlclust.methods.flat.repeats import repeated_points
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.memory import require_memory

_FLOOR = 1e-6  # added to each variance, as a share of the column's variance within the k-means clusters
_TOLERANCE = 1e-3
_MOST_ROUNDS = 1000


class Mixture(NamedTuple):
    labels: Ints
    probability: Floats  # that the point comes from its own component
    bic: float


class _Cancellable(GaussianMixture):
    def _m_step(self, *args: Any, **kwargs: Any) -> None:
        checkpoint("fitting the mixture")
        super()._m_step(*args, **kwargs)


def gaussian_mixture(coords: Floats, weights: Floats, covariance: str, seed: int, k: int) -> Mixture:
    """`covariance` is 'full' or 'diag'; k is at most the number of points."""
    if len(coords) == 1:
        return Mixture(np.zeros(1, np.int64), np.ones(1), np.nan)
    coords = np.ascontiguousarray(coords[:, (coords != coords[0]).any(axis=0)])
    columns, is_full = coords.shape[1], covariance == "full"
    rows = repeated_points(weights, 8 * (7 * k + 4 * columns), "Use kmeans.")
    if is_full:
        require_memory(
            40 * k * columns**2, f"{k} covariances of {columns:,} columns", "Use covariance => 'diag'."
        )
    start = kmeans(coords, weights, k, seed)
    gaps = coords - start.centres[start.labels]
    # The model ignores each column's unit and origin, but the library's floor and its sums do not.
    reach = np.ptp(coords, axis=0)
    unit = reach * np.sqrt(np.average(np.square(gaps / reach), axis=0, weights=weights))
    least = reach * (1e-12 if is_full else 1e-4)  # for 'diag' it takes squares before differences
    is_blurred, unit = unit < least, np.maximum(unit, least)
    if is_blurred.any() and (pdist(start.centres / unit, "chebyshev") < 10 * _FLOOR**0.5).any():
        raise SqlclustError(
            "some clusters are too close for a mixture to tell apart, given how far away others are. "
            + ("Use kmeans." if is_full else "Use covariance => 'full'.")
        )
    scaled, gaps = (coords - start.centres[0]) / unit, gaps / unit

    components, sizes, precisions = np.unique(start.labels), [], []
    for component in components:
        members = np.flatnonzero(start.labels == component)
        sizes.append(weights[members].sum())
        spread = gaps[members] * np.sqrt(weights[members] / sizes[-1])[:, None]
        if is_full:
            inverse = np.linalg.inv(spread.T @ spread + _FLOOR * np.eye(columns))
            precisions.append((inverse + inverse.T) / 2)
        else:
            precisions.append(1 / (np.square(spread).sum(axis=0) + _FLOOR))
    model = _Cancellable(
        len(components),
        covariance_type=covariance,
        tol=_TOLERANCE,
        reg_covar=_FLOOR,
        max_iter=_MOST_ROUNDS,
        weights_init=np.array(sizes) / weights.sum(),
        means_init=(start.centres[components] - start.centres[0]) / unit,
        precisions_init=np.array(precisions),
        init_params="random_from_data",  # unused
        random_state=seed,
    ).fit(scaled if len(rows) == len(scaled) else scaled[rows])
    chances = model.predict_proba(scaled)
    labels = chances.argmax(axis=1)
    parameters = len(components) * (1 + columns + (columns * (columns + 1) // 2 if is_full else columns)) - 1
    log_likelihood = len(rows) * (model.lower_bound_ - np.log(unit).sum())
    bic = parameters * np.log(len(rows)) - 2 * log_likelihood
    return Mixture(labels, chances[np.arange(len(labels)), labels], float(bic))
