"""Weighted points for libraries that take only plain rows."""

import numpy as np

from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.memory import require_memory


def repeated_points(weights: Floats, bytes_per_row: float, instead: str) -> Ints:
    """Each point's number, as often as its weight says."""
    if len(broken := weights[weights > np.floor(weights)]):
        raise SqlclustError(
            f"repeats rows by weight, so row_weights must be whole numbers; got {broken[0]:g}. {instead}"
        )
    require_memory(bytes_per_row * weights.sum(), f"fitting {weights.sum():,.0f} rows", instead)
    return np.repeat(np.arange(len(weights)), weights.astype(np.int64))
