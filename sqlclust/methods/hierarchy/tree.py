"""The result of every linkage."""

from typing import NamedTuple

import numpy as np

from sqlclust.runtime.arrays import Floats, Ints

LINKAGES = ("single", "complete", "average", "weighted", "ward", "centroid", "median", "divisive")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN, DIVISIVE = range(len(LINKAGES))


class Tree(NamedTuple):
    """The n - 1 merges of n points, in the order made. Points are 0..n-1, and merge s makes node n + s.

    A forest is the trees of consecutive groups of points, end to end, each with its own numbering:
    group g has the points offsets[g]..offsets[g + 1] and its merges start at offsets[g] - g.
    """

    left: Ints
    right: Ints
    height: Floats


def joined(forest: Tree, offsets: Ints) -> Tree:
    """The forest in one numbering: its P points are 0..P-1, and its merge s makes node P + s."""
    sizes = np.diff(offsets)
    group = np.repeat(np.arange(len(sizes)), sizes - 1)
    first, size = offsets[group], sizes[group]
    left, right = (
        first + np.where(side < size, side, offsets[-1] - group + side - size)
        for side in (forest.left, forest.right)
    )
    return Tree(left, right, forest.height)
