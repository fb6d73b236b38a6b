"""Choosing the number of clusters."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sqlclust.methods.hierarchy.leaves import node_totals
from sqlclust.methods.hierarchy.tree import Tree
from sqlclust.runtime.arrays import Floats

Fit = TypeVar("Fit")

_MOST = 50
_ALWAYS_TRIED = 20
_PATIENCE = 5


def most_clusters(distinct: int, total_weight: float) -> int:
    """The largest k worth choosing. Every score flatters clusters of a row or two, or of one value."""
    rows = max(round(total_weight), distinct)
    most = min(_MOST, math.isqrt(4 * rows), rows // 2, max(5, distinct // 2))
    return min(distinct, max(2, most))


def best_fit(most: int, fit: Callable[[int], Fit], score: Callable[[Fit], float]) -> Fit:
    """The fit with the highest score from k = 2 on. Past 20, it goes on only while the score rises."""
    if most <= 2:
        return fit(most)
    best_k, best = 2, fit(2)
    highest = np.nan_to_num(score(best), nan=-np.inf)
    for k in range(3, most + 1):
        if k > max(_ALWAYS_TRIED, best_k + _PATIENCE):
            break
        if (value := score(trial := fit(k))) > highest:
            best_k, best, highest = k, trial, value
    return best


def height_ratios(tree: Tree, weights: Floats, min_size: float | None = None) -> Floats:
    """From k = 2 on: the height of the merge that ends k clusters, over that of the one that made them.

    It reads only merges above height 0, so a tree of rows and a tree of their distinct points agree.
    """
    heights = np.maximum.accumulate(tree.height)  # an inversion is no gap
    splits = heights > 0
    if min_size:
        sizes = node_totals(tree, weights)
        splits &= np.minimum(sizes[tree.left], sizes[tree.right]) >= min_size
    if not splits.any():
        return np.zeros(0)
    # The lowest split has none below it. Half its height stands in, or else the merge before it.
    lowest = int(splits.argmax())
    below = min(heights[lowest] / 2, (lowest and heights[lowest - 1]) or np.inf)
    falling = np.append(heights[splits][::-1], below)
    with np.errstate(over="ignore", divide="ignore"):
        return np.asarray(falling[:-1] / falling[1:])


def best_cut(tree: Tree, weights: Floats, min_size: float | None = None) -> int:
    most = most_clusters(int(np.count_nonzero(tree.height)) + 1, float(weights.sum()))
    ratios = height_ratios(tree, weights, min_size)[: most - 1]
    return 2 + int(ratios.argmax()) if len(ratios) else 1
