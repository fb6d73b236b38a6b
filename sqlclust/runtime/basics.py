"""NumPy's one-liners for drivers. Numba's own take seconds each to compile, or sum in another order."""

import numpy as np

from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import inner
from sqlclust.runtime.twin import interpreted_as


@interpreted_as(lambda values, out: np.copyto(out[: len(values)], values))
@inner
def copy_into(values: Array, out: Array) -> None:
    for i in range(len(values)):
        out[i] = values[i]


@interpreted_as(lambda matrix, rows: matrix[rows])
@inner
def rows_of(matrix: Floats, rows: Ints) -> Floats:
    out = np.empty((len(rows), matrix.shape[1]))
    for i in range(len(rows)):
        copy_into(matrix[rows[i]], out[i])
    return out


@interpreted_as(np.add)
@inner
def shifted(matrix: Floats, step: Floats) -> Floats:
    out = np.empty(matrix.shape)
    for i in range(len(matrix)):
        for column in range(len(step)):
            out[i, column] = matrix[i, column] + step[column]
    return out


@interpreted_as(lambda rows, weights: (rows * weights).cumsum(axis=1)[:, -1])
@inner
def weighted_sums(rows: Floats, weights: Floats) -> Floats:
    totals = np.zeros(len(rows))
    for row in range(len(rows)):
        for i in range(len(weights)):
            totals[row] += rows[row, i] * weights[i]
    return totals


@interpreted_as(np.bincount)
@inner
def masses(labels: Ints, weights: Floats, count: int) -> Floats:
    totals = np.zeros(count)
    for i in range(len(labels)):
        totals[labels[i]] += weights[i]
    return totals


def _pick_with_numpy(odds: Floats, chances: Floats) -> Ints:
    running = odds.cumsum()
    return running[:-1].searchsorted(chances * running[-1], "right")


@interpreted_as(_pick_with_numpy)
@inner
def pick(odds: Floats, chances: Floats) -> Ints:
    """An index for each uniform random number, as likely as its odds."""
    running, picked = odds.cumsum(), np.zeros(len(chances), np.int64)
    for draw in range(len(chances)):
        for i in range(len(odds) - 1):
            picked[draw] += running[i] <= chances[draw] * running[-1]
    return picked
