"""The split into the fewest runs, with the least worst deviation.

Taking the longest run again and again gives the fewest runs for a delta, and that number never rises with
delta. So the best split is the greedy one at the least delta that needs no more runs.
"""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.rank.curve import DEVIATION, TOLERANCE, Curve, Level
from sqlclust.methods.rank.fits import BEYOND, Fitter, fit_windows, fitting_job, longest, new_fitter
from sqlclust.methods.rank.outliers import chords_of
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint


class Runs(NamedTuple):
    """Runs start and end with whole blocks of equal values. This is what earlier passes found."""

    lasts: Ints  # each block's last rank
    reached: Ints  # by a run's first block: its last one
    fits: Floats  # by a run's first block: the run is the longest for deltas from DEVIATION up to BEYOND
    lengths: Ints  # by a run's number: its blocks, less one


@kernel
def _greedy(fitter: Fitter, runs: Runs, level: Level, most: int) -> tuple[int, float, float]:
    """How many runs (`most + 1` if more), their worst deviation, and a delta below which none grows."""
    lasts, reached, fits, lengths = runs
    block, count, worst, beyond = 0, 0, 0.0, np.inf
    while block < len(lasts) and count < most:
        fit = fits[block]
        if not fit[DEVIATION] <= level.delta < fit[BEYOND]:
            guess = reached[block] if fit[BEYOND] else block + lengths[count]
            probe = min(max(guess, block + 1), len(lasts) - 1)
            fit[DEVIATION] = 0.0
            first = lasts[block - 1] + 1 if block else 0
            reached[block] = longest(fitter, first, lasts, block, probe, level, fit)
        worst, beyond = max(worst, fit[DEVIATION]), min(beyond, fit[BEYOND])
        lengths[count] = reached[block] - block
        block, count = reached[block] + 1, count + 1
    return count + (block < len(lasts)), worst, beyond


def best_split(curve: Curve, lasts: Ints, level: Level, most: int | None) -> tuple[Ints, Ints, Floats]:
    """First ranks, last ranks and fits. A run may end only at `lasts`. `most` replaces `level.delta`."""
    blocks = len(lasts)
    runs = Runs(lasts, np.zeros(blocks, np.int64), np.zeros((blocks, 4)), np.zeros(blocks, np.int64))
    ceiling = (level.bound if most else level.delta) + TOLERANCE
    with fitting_job(curve, 5 * blocks, level):
        fitter = new_fitter(curve, chords_of(curve))

        def greedy(delta: float, most: int) -> tuple[int, float, float]:
            result = _greedy(fitter, runs, level._replace(delta=float(delta)), int(most))
            checkpoint("splitting")
            return result

        count, enough, _ = greedy(ceiling, blocks)
        if most and count > most:
            raise SqlclustError(
                f"max_delta {level.bound:g} needs {count:,} clusters at least, and maxclust is {most:,}. "
                "Raise one of them."
            )
        allowed = most or count
        # With many runs, a slightly smaller delta already needs one more.
        needed, step = 0.0, 2 / count
        while enough - needed > TOLERANCE:
            count, worst, beyond = greedy(max((needed + enough) / 2, enough * (1 - step)), allowed)
            needed, enough = (needed, worst) if count <= allowed else (beyond, enough)
            step *= 2
        count = greedy(min(enough + TOLERANCE, ceiling), blocks)[0]
    ends = lasts[np.cumsum(runs.lengths[:count] + 1) - 1]
    firsts = np.concatenate([[0], ends[:-1] + 1])
    return firsts, ends, fit_windows(curve, firsts, ends, level, fitter.chords)
