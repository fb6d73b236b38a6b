"""k-means: greedy k-means++ starts, Lloyd's passes, and moving centres from where they matter least."""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.flat.kmeans_step import (
    Bounds,
    neighbouring_centres,
    own_squares,
    reassign,
    squared_distances,
    tally,
)
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.jit import small_job
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.parallel import map_parallel, run_blocks

# Up to this many points, passes go on by default until no point moves.
SETTLES_FULLY = 50_000
TOLERANCE = 5e-5
_MAX_PASSES = 1000
_START_TOLERANCE = 1e-4
_START_POINTS, _START_POINTS_PER_CENTRE = 8192, 32


class KMeans(NamedTuple):
    labels: Ints  # 0..k-1; a label goes unused only if points coincide
    centres: Floats  # each cluster's weighted mean
    squared: Floats  # each point's squared distance to its centre
    inertia: float


def kmeans(
    coords: Floats,
    weights: Floats,
    k: int,
    seed: int = 0,
    *,
    starts: int = 4,
    relocate: bool = True,
    tolerance: float | None = None,
) -> KMeans:
    """Cluster one or more C-contiguous points with positive weights into min(k, len(coords)) clusters.

    The starts compete on a sample, and the best is finished on all points: until none moves, or a
    pass lowers the inertia by at most `tolerance` of it.
    """
    count, k = len(coords), min(k, len(coords))
    if k == count:
        centres, labels = np.unique(coords, axis=0, return_inverse=True)
        return KMeans(labels, centres, np.zeros(k), 0.0)
    if tolerance is None:
        tolerance = TOLERANCE * (count > SETTLES_FULLY)
    origin = _far_origin(coords)
    coords = coords - origin if origin.any() else coords
    generator, *generators = np.random.default_rng(seed).spawn(starts + 1)
    sample = _sample(coords, weights, max(_START_POINTS, _START_POINTS_PER_CENTRE * k), k, generator)

    def start(generator: np.random.Generator) -> KMeans:
        return lloyd(*sample, plus_plus(*sample, k, generator), max(tolerance, _START_TOLERANCE))

    with small_job((starts + 2 * relocate) * (3000 + coords.size * (k + 4) / 10)):
        best = min(map_parallel(start, generators, "k-means starts"), key=lambda fit: fit.inertia)
        if relocate:
            best = _relocated(*sample, best, _START_TOLERANCE, generator)
        reach, best = best.squared.max(), lloyd(coords, weights, best.centres, tolerance)
        if relocate and len(sample[0]) < count:  # the sample may have missed small, far groups
            best = _relocated(coords, weights, best, tolerance, generator, hope=1, beyond=reach)
    return best._replace(centres=best.centres + origin)


def plus_plus(coords: Floats, weights: Floats, k: int, generator: np.random.Generator) -> Floats:
    """k of the points, each the best of a few drawn by their squared distance from those before."""
    chosen = list(draw(weights, 1, generator))
    squared = squared_distances(coords[chosen], coords)[0]
    while len(chosen) < k:
        drawn = draw(weights * squared, 2 + int(np.log(k)), generator)
        options = _with_each(coords, squared, coords[drawn])
        best = (options * weights).sum(axis=1).argmin()
        chosen.append(drawn[best])
        squared = options[best]
    return coords[chosen]


def lloyd(coords: Floats, weights: Floats, centres: Floats, tolerance: float = 0.0) -> KMeans:
    """Lloyd's passes from these centres. An emptied cluster restarts at the worst-fitting point."""
    bounds, counted = Bounds.unknown(len(coords)), np.full(len(coords), -1)
    labels, (drift, mass), inertia = bounds.labels, np.zeros((2, len(centres))), None
    for _ in range(_MAX_PASSES):
        checkpoint("k-means passes")
        reassign(coords, centres, drift, bounds)
        pull, gained = tally(coords, weights, centres, labels, counted)
        if (mass + gained <= 1e-6 * mass).any():  # too little is left for running sums to be right
            counted[:], mass = -1, np.zeros(len(centres))
            pull, gained = tally(coords, weights, centres, labels, counted)
        mass = mass + gained
        moved = centres + pull / np.where(mass > 0, mass, 1)[:, None]
        refilled = not mass.all() and _refill(coords, weights, moved, labels, np.flatnonzero(mass == 0))
        drift, centres = np.sqrt(np.square(moved - centres).sum(axis=1)), moved
        gain = (mass * drift * drift).sum()
        if tolerance and gain and (inertia is None or gain <= tolerance * inertia):
            inertia = (weights * own_squares(coords, centres, labels)).sum()
        if not refilled and gain <= tolerance * (inertia or 0):
            break
    pull, mass = tally(coords, weights, centres, labels, np.full(len(coords), -1))
    centres = centres + pull / np.where(mass > 0, mass, 1)[:, None]
    squared = own_squares(coords, centres, labels)
    return KMeans(labels, centres, squared, float((weights * squared).sum()))


def _refill(coords: Floats, weights: Floats, centres: Floats, labels: Ints, empty: Ints) -> bool:
    costs = weights * own_squares(coords, centres, labels)
    worst = np.argsort(-costs, kind="stable")[: len(empty)]
    # Equal points lie a rounding error from their mean, and cannot be parted.
    worst = worst[[(coords[labels == labels[point]] != coords[point]).any() for point in worst]]
    centres[empty[: len(worst)]] = coords[worst]
    return len(worst) > 0


def _relocated(
    coords: Floats,
    weights: Floats,
    fit: KMeans,
    tolerance: float,
    generator: np.random.Generator,
    hope: float = 3,
    beyond: float = 0,
) -> KMeans:
    """Join the two clusters that cost least to join and use the freed centre elsewhere, while that pays.

    A move is tried if the new centre at once wins back 1 / `hope` of what joining costs, and
    the points whose squared distance is above `beyond` could pay for that.
    """

    def inertias_with(start: int, stop: int, candidates: Floats) -> Floats:
        rows = slice(start, stop)
        return np.einsum("ij,j->i", _with_each(coords[rows], fit.squared[rows], candidates), weights[rows])

    k = len(fit.centres)
    for _ in range(k if k > 1 else 0):
        mass = np.bincount(fit.labels, weights, k)
        if not mass.all() or not fit.inertia:
            break
        neighbours, gaps = neighbouring_centres(fit.centres)
        neighbours, gaps = neighbours[:, 1:], gaps[:, 1:]
        share = mass[neighbours] / (mass[:, None] + mass[neighbours])
        costs = mass[:, None] * share * gaps * gaps
        kept, place = np.unravel_index(costs.argmin(), costs.shape)
        far = np.flatnonzero(fit.squared > beyond)
        if hope * (weights[far] * fit.squared[far]).sum() <= costs[kept, place]:
            break
        candidates = coords[draw(weights * fit.squared, 8, generator)]
        inertias = sum(run_blocks(inertias_with, len(coords), 8192, candidates), np.zeros(len(candidates)))
        if hope * (fit.inertia - inertias.min()) <= costs[kept, place]:
            break
        centres, freed = fit.centres.copy(), neighbours[kept, place]
        centres[kept] += share[kept, place] * (centres[freed] - centres[kept])
        centres[freed] = candidates[inertias.argmin()]
        trial = lloyd(coords, weights, centres, tolerance)
        if trial.inertia >= fit.inertia * (1 - 1e-9):
            break
        fit = trial
    return fit


def _with_each(coords: Floats, squared: Floats, candidates: Floats) -> Floats:
    """For each candidate, the points' squared distances to their centres if it became one."""
    if coords.shape[1] > 24:  # the second block is transposed first, which costs more than the distances
        return np.minimum(squared_distances(coords, candidates).T, squared, order="C")
    options = squared_distances(candidates, coords)
    return np.minimum(options, squared, out=options)


def draw(odds: Floats, count: int, generator: np.random.Generator) -> Ints:
    running = odds.cumsum()
    return np.minimum(running.searchsorted(generator.random(count) * running[-1], "right"), len(odds) - 1)


def _sample(
    coords: Floats, weights: Floats, size: int, least: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    if len(coords) > 2 * size:
        points, times = np.unique(draw(weights, size, generator), return_counts=True)
        if len(points) > 2 * least:  # else a few heavy points took all the draws
            return coords[points], times.astype(np.float64)
    return coords, weights


def _far_origin(coords: Floats) -> Floats:
    """A point to count from in columns so far from zero that a mean would lose digits."""
    some = coords[:: max(1, len(coords) // 256)]
    return np.where(np.abs(some[0]) > 1e4 * np.ptp(some, axis=0), some[0], 0.0)
