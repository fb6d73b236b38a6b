"""Scores from each cluster's mean and its scatter around it, along straight lines."""

from typing import NamedTuple

import numpy as np

from sqlclust.geometry.distance import cross_distances
from sqlclust.geometry.metric import EUCLIDEAN, plain_metric
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.job import checkpoint

_CELLS_AT_ONCE = 1 << 22


class Dispersion(NamedTuple):
    """One entry for each cluster that has points."""

    sizes: Floats
    origin: Floats  # one of the points
    means: Floats  # from the origin
    radii: Floats  # the mean distance to the mean
    squares: Floats  # the sum of squared distances to the mean


def dispersion(coords: Floats, weights: Floats, labels: Ints) -> Dispersion:
    """A point counts `weights` times. Labels are small integers, and a negative one leaves its point out."""
    if (labels < 0).any():
        coords, weights, labels = coords[labels >= 0], weights[labels >= 0], labels[labels >= 0]
    sizes = totals_by(labels, weights)
    if not sizes.all():
        sizes, labels = sizes[sizes > 0], (np.cumsum(sizes > 0) - 1)[labels]
    # Measured from one of its own points, a cluster far from zero keeps its digits.
    anchors = np.zeros(len(sizes), np.int64)
    anchors[labels] = np.arange(len(labels))
    means, squared = np.empty((len(sizes), coords.shape[1])), np.zeros(len(labels))
    for column, values in enumerate(coords.T):
        checkpoint()
        origins = values[anchors]
        gaps = values - origins[labels]
        shifts = totals_by(labels, weights * gaps) / sizes
        means[:, column] = origins - origins[:1] + shifts
        gaps -= shifts[labels]
        squared += gaps * gaps
    radii = totals_by(labels, weights * np.sqrt(squared)) / sizes
    return Dispersion(sizes, coords[anchors[:1]], means, radii, totals_by(labels, weights * squared))


def davies_bouldin(clusters: Dispersion) -> float:
    """Lower is better; NaN for fewer than two clusters. As in scikit-learn, equal means are not compared."""
    count, columns = clusters.means.shape
    if count < 2:
        return np.nan
    worst = np.empty(count)
    step = max(1, _CELLS_AT_ONCE // count)
    for start in range(0, count, step):
        block = slice(start, start + step)
        apart = cross_distances(clusters.means[block], clusters.means, plain_metric(EUCLIDEAN, columns))
        apart[apart == 0] = np.inf
        worst[block] = ((clusters.radii[block, None] + clusters.radii) / apart).max(axis=1)
    return float(worst.mean())


def calinski_harabasz(clusters: Dispersion) -> float:
    """Higher is better; NaN for fewer than two clusters, or if none has any scatter."""
    count, total, within = len(clusters.sizes), clusters.sizes.sum(), clusters.squares.sum()
    if not 1 < count < total or not within:
        return np.nan
    gaps = clusters.means - np.average(clusters.means, axis=0, weights=clusters.sizes)
    between = clusters.sizes @ (gaps * gaps).sum(axis=1)
    return float(between / within * (total - count) / (count - 1))
