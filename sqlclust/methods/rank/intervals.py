"""The maximal intervals: windows that meet a level, and would not with one more rank on either side."""

import numpy as np

from sqlclust.methods.rank.curve import TOLERANCE, Curve, Level, brief_job
from sqlclust.methods.rank.fits import Fitter, copy_fit, longest, new_fitter, steps_per_fit, with_tolerance
from sqlclust.methods.rank.hulls import empty_hull, slide
from sqlclust.methods.rank.outliers import chords_of
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import run_blocks

_RANKS_PER_BLOCK = 4096
# Each block of a slide builds a hull of its own first, which can be as long as the whole curve.
_SLIDES = 8
_STEPS_PER_SLIDE = 100


@kernel
def _advance(
    start: int, stop: int, fitter: Fitter, rising: Ints, falling: Ints, level: Level, lasts: Ints, fits: Floats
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


def maximal_intervals(curve: Curve, level: Level, shortest: int = 1) -> tuple[Ints, Ints, Floats]:
    """First ranks, last ranks and fits."""
    count = len(curve.y)
    lasts, fits = np.full(count, -1), np.empty((count, 3))
    if level.anomalies:
        with brief_job(2 * count * steps_per_fit(level)):
            chords, rising, falling = chords_of(curve), np.arange(count), np.arange(count - 1, -1, -1)

            def advance(start: int, stop: int) -> None:
                _advance(start, stop, new_fitter(curve, chords), rising, falling, with_tolerance(level), lasts, fits)

            run_blocks(advance, count, _RANKS_PER_BLOCK, stage="intervals")
    else:
        with brief_job(count * _STEPS_PER_SLIDE * 5):

            def advance(start: int, stop: int) -> None:
                slide(start, stop, curve, empty_hull(count), level.delta + TOLERANCE, lasts, fits)

            run_blocks(advance, count, max(_RANKS_PER_BLOCK, count // _SLIDES + 1), stage="intervals")
    checkpoint()
    firsts = np.flatnonzero(lasts >= 0)
    firsts = firsts[lasts[firsts] - firsts + 1 >= shortest]
    return firsts, lasts[firsts], fits.take(firsts, axis=0)
