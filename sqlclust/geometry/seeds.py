"""The five nearest points along straight lines, for a whole leaf at once: a point to each lane.

It is several times faster than neighbours.py, but only for this one count, and only compiled.
"""

from typing import Any

import numpy as np

from sqlclust.geometry.kdtree import KDTree, advance, descend, leaf_range
from sqlclust.geometry.panels import WIDTH
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.lanes import bits, load, store, zeros
from sqlclust.runtime.lanes_across import where
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula

_COUNT = 5
_LANE_NUMBERS = np.arange(WIDTH, dtype=np.float64)


def five_nearest(tree: KDTree, block: int) -> Array:
    """The positions of `nearest_neighbours`, for leaves of up to WIDTH points, `block` to a task."""
    n, columns = tree.points.shape
    positions = np.empty((n, _COUNT), np.uint32)

    def search(start: int, stop: int) -> None:
        _search_leaves(start, stop, tree, np.empty((max(columns, _COUNT), WIDTH)), positions)

    run_blocks(search, len(tree.axis), max(1, block // WIDTH), stage="finding neighbours")
    return positions


@formula
def _insert(new: Any, before: Any, held: Any) -> Any:
    """What a rank holds once `new` is inserted. Each is a pair of keys and positions."""
    position = where(new[0] < before[0], before[1], where(new[0] < held[0], new[1], held[1]))
    return np.minimum(np.maximum(before[0], new[0]), held[0]), position


@kernel(_nrt=False)
def _search_leaves(start: int, stop: int, tree: KDTree, room: Floats, positions: Array) -> None:
    points, leaves, columns = tree.points, len(tree.axis), tree.points.shape[1]
    zero = zeros(room)
    for leaf in range(leaves + start, leaves + stop):
        own_first, own_last = leaf_range(tree, leaf)
        for lane in range(WIDTH):
            for column in range(columns):
                room[column, lane] = points[min(own_first + lane, own_last - 1), column]
        own = np.minimum(load(_LANE_NUMBERS, 0) + own_first, own_last - 1)
        a = b = c = d = e = (zero + np.inf, zero)
        node, trail = leaf, leaves - 1
        while node:
            total, box = zero, np.uint64(node)
            for column in range(columns):
                values = load(room, column * WIDTH)
                low, high = tree.boxes[box, column], tree.boxes[box, np.uint64(columns + column)]
                gaps = values - np.minimum(np.maximum(values, low), high)
                total = total + gaps * gaps
            if bits(total < e[0]):
                if node < leaves:
                    node, trail = descend(tree, node, trail, points, own_first)
                    continue
                first, last = leaf_range(tree, node)
                for j in range(first, last):
                    total = (own == j) * np.inf
                    for column in range(columns):
                        gaps = load(room, column * WIDTH) - points[np.uint64(j), column]
                        total = total + gaps * gaps
                    new = total, zero + j
                    e, d, c, b = (
                        _insert(new, d, e),
                        _insert(new, c, d),
                        _insert(new, b, c),
                        _insert(new, a, b),
                    )
                    a = np.minimum(total, a[0]), where(total < a[0], new[1], a[1])
            node, trail = advance(node, trail)
        for rank, found in enumerate((a, b, c, d, e)):
            store(room, rank * WIDTH, found[1])
        for lane in range(own_last - own_first):
            i = np.uint64(own_first + lane)
            for rank in range(_COUNT):
                positions[i, rank] = room[rank, lane]
