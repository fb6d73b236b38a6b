"""Sums by label."""

import numpy as np

from sqlclust.runtime.arrays import Floats, Ints


def totals_by(labels: Ints, values: Floats | None, count: int = 0) -> Floats:
    """The sum of the values of each label from 0 up, at least `count` of them; without values, the rows."""
    return np.bincount(labels, values, count).astype(np.float64, copy=False)
