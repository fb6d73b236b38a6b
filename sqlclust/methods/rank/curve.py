"""Sorted values as points on which a power law is a straight line.

Ranks count from 0 here. A fit is a row of three numbers: the deviation that it reaches, its slope, and
its height above the window's first point. An intercept would lose digits to a steep slope.
"""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.jit import SMALL_JOB_STEPS, small_job

# Deviations this close count as equal.
TOLERANCE = 1e-12
DEVIATION, SLOPE, HEIGHT = range(3)


class Curve(NamedTuple):
    u: Floats  # -ln((N - r) / r), which rises strictly, so that the slope is gamma itself
    y: Floats  # ln value, which never falls


class Level(NamedTuple):
    """A line serves a window if at most `anomalies` points are beyond `delta`, and none beyond `bound`."""

    delta: float
    anomalies: int = 0
    bound: float = math.inf


def curve_of(ascending: Floats, law: int) -> Curve:
    ranks = np.arange(1.0, len(ascending) + 1)
    ranks /= law * len(ascending) + 1 - ranks
    return Curve(np.log(ranks, out=ranks), np.log(ascending))


def intercepts(curve: Curve, firsts: Ints, fits: Floats) -> Floats:
    return curve.y[firsts] + fits[:, HEIGHT] - fits[:, SLOPE] * curve.u[firsts]


def deviations(curve: Curve, first: Ints, slope: Floats, height: Floats) -> Floats:
    """Of every point, from the fit given for it."""
    return np.abs(curve.y - curve.y[first] - slope * (curve.u - curve.u[first]) - height)


def brief_job(steps: float) -> AbstractContextManager[None]:
    """These kernels take long to compile, so ten times the usual work is still better interpreted."""
    return small_job(steps / 10 if steps <= 10 * SMALL_JOB_STEPS else steps)
