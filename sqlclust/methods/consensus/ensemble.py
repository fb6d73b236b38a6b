"""Many varied clusterings of the same points, for a consensus to combine."""

from dataclasses import dataclass

import numpy as np

from sqlclust.geometry.metric import EUCLIDEAN, plain_metric
from sqlclust.methods.flat.kmeans import kmeans
from sqlclust.methods.flat.kmeans_step import lloyd_step
from sqlclust.methods.hierarchy.tree import LINKAGES
from sqlclust.runtime.arrays import Floats, Ints

_MOST_CLUSTERS = 400
_TOLERANCE = 1e-2  # runs should differ, so polishing each would be wasted


@dataclass(frozen=True)
class Variation:
    """How one run differs from the next."""

    method: str = "kmeans"  # or a linkage
    sample: float | None = None  # the share of points that a run is fitted on
    subset: int | None = None  # how many columns it sees
    project: int | None = None  # how many random directions it sees


def usual_range(points: int) -> tuple[int, int]:
    """Clusters small enough to follow a curved shape, and large enough to overlap from run to run."""
    most = max(2, min(round(5 * points**0.5), points // 3, _MOST_CLUSTERS))
    return max(2, min(round(points**0.5), most // 3)), most


def cluster_counts(least: int, most: int, runs: int, generator: np.random.Generator) -> list[int]:
    """Each run's k: drawn on a logarithmic scale, one from each equal part of the range."""
    places = (generator.permutation(runs) + generator.random(runs)) / runs
    return [min(int(least * ((most + 1) / least) ** place), most) for place in places]


def one_run(
    coords: Floats, weights: Floats, k: int, variation: Variation, generator: np.random.Generator
) -> Ints:
    """A label of 0 or more for every point, sampled or not."""
    if variation.subset:
        coords = coords.take(np.sort(generator.permutation(coords.shape[1])[: variation.subset]), axis=1)
    if variation.project:
        axes = generator.normal(size=(coords.shape[1], variation.project))
        coords = (coords - coords[0]) @ (axes / np.linalg.norm(axes, axis=0))
    rows: Ints | slice = slice(None)
    if variation.sample:
        rows = np.sort(generator.permutation(len(coords))[: max(k, round(variation.sample * len(coords)))])
    if variation.method != "kmeans":
        return _cut_tree(coords, rows, weights[rows], k, LINKAGES.index(variation.method))
    seed = int(generator.integers(2**32))
    fit = kmeans(coords[rows], weights[rows], k, seed, starts=1, relocate=False, tolerance=_TOLERANCE)
    return lloyd_step(coords, weights, fit.centres).labels if variation.sample else fit.labels


def _cut_tree(coords: Floats, rows: Ints | slice, weights: Floats, k: int, linkage: int) -> Ints:
    """Points outside `rows` take the label of the nearest one inside."""
    from sqlclust.geometry.kdtree import build_kdtree
    from sqlclust.geometry.neighbours import nearest_neighbours
    from sqlclust.methods.hierarchy.build import build_tree
    from sqlclust.methods.hierarchy.cut import cut_forest

    metric = plain_metric(EUCLIDEAN, coords.shape[1])
    tree = build_tree(coords[rows], weights, metric, linkage)
    labels = cut_forest(tree, weights, np.array([0, len(weights)]), maxclust=k)
    if isinstance(rows, slice):
        return labels
    boxes = build_kdtree(coords[rows])
    return labels[boxes.order[nearest_neighbours(boxes, 1, metric, coords)[0][:, 0]]]
