"""The maximal intervals: windows that meet a level, and would not with one more rank on either side."""

import numpy as np

from sqlclust.methods.rank.curve import TOLERANCE, Curve, Level, brief_job
from sqlclust.methods.rank.fits import Fitter, copy_fit, fitting_job, longest, new_fitter
from sqlclust.methods.rank.hulls import empty_hull, slide
from sqlclust.methods.rank.outliers import chords_of
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import run_blocks

_RANKS_PER_BLOCK = 4096
# Each block of a slide builds a hull of its own first, which can be as long as the whole curve.
_SLIDES = 8
_STEPS_PER_RANK = 500


@kernel
def _advance(
    start: int,
    stop: int,
    fitter: Fitter,
    rising: Ints,
    falling: Ints,
    level: Level,
    lasts: Ints,
    fits: Floats,
) -> None:
    """As `slide`, with anomalies. The next window reaches back from the rank that this one could not take."""
    end = len(rising) - 1
    fit = np.zeros(4)
    first = last = max(start - 1, 0)
    while first < stop and not fitter.stop[0]:
        last = longest(fitter, first, rising, last, last + 1, level, fit)
        if first >= start:
            lasts[first] = last
            copy_fit(fit, fits[first])
        if last == end:
            return
        last += 1
        fit[:] = 0.0
        later = falling[: end - first]
        first = later[longest(fitter, last, later, end - last, len(later) - 1, level, fit)]


def _with_anomalies(curve: Curve, level: Level, lasts: Ints, fits: Floats) -> None:
    count = len(curve.y)
    rising, falling = np.arange(count), np.arange(count - 1, -1, -1)

    def advance(start: int, stop: int) -> None:
        _advance(start, stop, new_fitter(curve, chords), rising, falling, level, lasts, fits)

    with fitting_job(curve, 2 * count, level):
        chords = chords_of(curve)
        run_blocks(advance, count, _RANKS_PER_BLOCK, stage="intervals")


def _without_anomalies(curve: Curve, level: Level, lasts: Ints, fits: Floats) -> None:
    count = len(curve.y)

    def advance(start: int, stop: int) -> None:
        slide(start, stop, curve, empty_hull(count), level.delta, lasts, fits)

    with brief_job(count * _STEPS_PER_RANK):
        run_blocks(advance, count, max(_RANKS_PER_BLOCK, count // _SLIDES + 1), stage="intervals")


def maximal_intervals(curve: Curve, level: Level) -> tuple[Ints, Ints, Floats]:
    """First ranks, last ranks and fits. Intervals too short to say anything are left out."""
    lasts, fits = np.full(len(curve.y), -1), np.empty((len(curve.y), 3))
    search = _with_anomalies if level.anomalies else _without_anomalies
    search(curve, level._replace(delta=level.delta + TOLERANCE), lasts, fits)
    checkpoint()
    firsts = np.flatnonzero(lasts >= 0)
    firsts = firsts[lasts[firsts] - firsts + 1 >= max(3, level.anomalies)]
    return firsts, lasts[firsts], fits.take(firsts, axis=0)
