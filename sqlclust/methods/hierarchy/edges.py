"""From merges in any order to a tree in the order of their heights."""

import numpy as np

from sqlclust.geometry.spanning import find_root
from sqlclust.methods.hierarchy.tree import Tree
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


def rising_order(heights: Floats) -> Ints:
    """A stable argsort of non-negative numbers, as two plain sorts, which NumPy does far faster."""
    bits = heights.view(np.uint64)
    positions = np.arange(len(bits), dtype=np.uint64)

    def order_by(halves: Array) -> Ints:
        halves |= positions
        halves.sort()
        halves &= _LOW_HALF
        return halves.view(np.int64)

    by_low = order_by(bits << _HALF)
    high = bits[by_low]
    high &= ~_LOW_HALF
    return by_low[order_by(high)]


def tree_from_edges(a: Array, b: Array, heights: Floats) -> Tree:
    """Single linkage over the n - 1 edges of a spanning tree, whose ends are uint32 point numbers."""
    order = rising_order(heights)
    tree = Tree(np.empty(len(a), np.int64), np.empty(len(a), np.int64), heights[order])
    points = np.arange(len(a) + 1, dtype=np.uint32)
    _link(a[order], b[order], points, points.copy(), tree)
    return tree


@kernel(_nrt=False)
def _link(a: Array, b: Array, parent: Array, node: Array, tree: Tree) -> None:
    for step in range(len(a)):
        i, j = find_root(parent, a[step]), find_root(parent, b[step])
        tree.left[step], tree.right[step] = min(node[i], node[j]), max(node[i], node[j])
        # The later node is mostly the larger, so this keeps paths short without counting sizes.
        kept, dropped = (i, j) if node[i] > node[j] else (j, i)
        parent[dropped], node[kept] = kept, len(parent) + step
