"""The centre and spread of each column under each `scale`. Rows carry weights, as if repeated."""

import numpy as np

from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.errors import SqlclustError

SCALES = ("none", "zscore", "minmax", "decimal", "robust")


def centre_and_spread(points: Floats, weights: Floats, scale: str) -> tuple[Floats, Floats]:
    """A constant column gets an infinite spread, so that it scales to zero. Only minmax takes NaN."""
    low, high = np.fmin.reduce(points), np.fmax.reduce(points)
    varies = high > low
    if (high / 2 - low / 2 > np.finfo(np.float64).max / 2).any():
        raise SqlclustError(
            f"cols holds values from {np.nanmin(low):g} to {np.nanmax(high):g}, too wide a range to scale. "
            "If they mark missing data, make them NULL."
        )
    if scale == "minmax":
        centre, spread = np.nan_to_num(low), high - low
    elif scale == "decimal":
        largest = np.where(varies, np.maximum(-low, high), 1)
        centre, spread = np.where(varies, 0, low), 10.0 ** (np.floor(np.log10(largest)) + 1)
    elif scale == "zscore":
        reach = np.where(varies, high - low, 1)  # keeps the squares within range
        shares = (weights / weights.sum())[:, None]
        centre = low + (shares * (points - low)).sum(axis=0)
        variance = (shares * ((points - centre) / reach) ** 2).sum(axis=0)
        spread = reach * np.sqrt(variance * sample_correction(weights))
    else:
        lower, centre, upper = np.transpose([_quartiles(column, weights) for column in points.T])
        # Where the middle half is one value, the rest of the column still has to count.
        deviation = np.average(np.abs(points - centre), axis=0, weights=weights)
        spread = np.where(upper > lower, upper - lower, deviation)
    return centre, np.where(varies, spread, np.inf)


def sample_correction(weights: Floats) -> float:
    """n / (n - 1), as in SQL's stddev; weights that are shares rather than counts get none."""
    total = float(weights.sum())
    return total / (total - 1) if total >= 2 else 1.0


def _quartiles(values: Floats, weights: Floats) -> Floats:
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(weights[order] / min(1, weights.min()))
    position = (ends[-1] - 1) * np.array([0.25, 0.5, 0.75])
    below, above = (
        values[order[np.minimum(np.searchsorted(ends, rank, side="right"), len(ends) - 1)]]
        for rank in (np.floor(position), np.ceil(position))
    )
    return below + (above - below) * (position % 1)
