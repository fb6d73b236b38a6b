"""Centres laid out for searching: panels of near ones, each with its bounding box.

Under straight-line metrics the panels are centred float32 copies. They only screen: whatever they
cannot rule out, allowing for every rounding, is then measured exactly.
"""

from typing import NamedTuple

import numpy as np

from sqlclust.geometry.formulas import PACKED_HAMMING
from sqlclust.geometry.metric import Metric
from sqlclust.geometry.panels import pack
from sqlclust.methods.hierarchy.tree import WARD
from sqlclust.methods.hierarchy.wide.clusters import Clusters
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.lanes import LANE_BYTES
from sqlclust.runtime.twin import formula

_LARGEST_EXPONENT = 48  # squares of this size, summed over any number of columns, fit a float32
_SAMPLE = 32


class Tiles(NamedTuple):
    rows: Array  # the screening coordinates, by slot
    panels: Array
    lows: Array  # the boxes of the panels, as panels themselves
    highs: Array
    leeway: Array  # per slot, what its weight or spread adds to a search's reach; NaN if it is empty
    box_leeway: Array  # the most in each panel
    clusters: Ints  # by slot
    slots: Ints  # by cluster
    origin: Floats
    scale: float
    lightest: float


def build_tiles(clusters: Clusters, norm: Metric | None) -> Tiles:
    """The tiles of the live clusters. `norm` is None for straight lines."""
    live = np.flatnonzero(clusters.counts)
    origin, scale, rows = np.zeros(0), 1.0, clusters.coords
    if norm is None:
        origin = np.median(rows[live[:: 1 + len(live) // 64]], axis=0)
        exponent = max(-900, np.frexp(_extent(clusters, live, origin))[1])
        scale = float(np.ldexp(1.0, _LARGEST_EXPONENT - exponent))
        rows = np.empty((len(live), rows.shape[1]), np.float32)
    width = LANE_BYTES // rows.itemsize
    leeway = np.full(-(-len(live) // width**2) * width**2, np.nan, rows.dtype)
    lightest = float(clusters.weights[live].min())
    if norm is None:
        _screen(clusters, live, origin, scale, lightest, rows, leeway)
    else:
        leeway[: len(live)] = 0
    order = _split_order(rows, width)
    checkpoint()
    rows, live, leeway[: len(live)] = rows[order], live[order], leeway[order]
    slots = np.empty(len(clusters.counts), np.int64)
    slots[live] = np.arange(len(live))
    panels = pack(rows)
    box_leeway = np.fmax.reduce(leeway.reshape(-1, width), axis=1)
    lows, highs = map(pack, _boxes(rows, width))
    if norm is not None and norm.kind >= PACKED_HAMMING:
        lows[:], highs[:] = -np.inf, np.inf
    return Tiles(rows, panels, lows, highs, leeway, box_leeway, live, slots, origin, scale, lightest)


@formula
def _screened(clusters: Clusters, cluster: int, column: int, origin: Floats, scale: float) -> float:
    return ((clusters.coords[cluster, column] - origin[column]) + clusters.shifts[cluster, column]) * scale


@formula
def _leeway(clusters: Clusters, cluster: int, scale: float, lightest: float) -> float:
    if clusters.method == WARD:
        return max(lightest / clusters.weights[cluster], 1e-30)
    return -clusters.spreads[cluster] * scale * scale


@kernel
def _extent(clusters: Clusters, live: Ints, origin: Floats) -> float:
    """No centre is farther from the origin in any column, and no merge will make one that is."""
    farthest = np.zeros(len(origin))
    for cluster in live:
        for column in range(len(origin)):
            farthest[column] = max(farthest[column], abs(_screened(clusters, cluster, column, origin, 1.0)))
    return farthest.max()


@kernel(_nrt=False)
def _screen(
    clusters: Clusters, live: Ints, origin: Floats, scale: float, lightest: float, rows: Array, leeway: Array
) -> None:
    for slot in range(len(live)):
        leeway[slot] = _leeway(clusters, live[slot], scale, lightest)
        for column in range(rows.shape[1]):
            rows[slot, column] = _screened(clusters, live[slot], column, origin, scale)


@formula
def retile(tiles: Tiles, clusters: Clusters, kept: int, gone: int) -> None:
    """Follow a merge of two centres."""
    width, slot = tiles.panels.shape[2], tiles.slots[kept]
    panel, lane = slot // width, slot % width
    group, box = panel // width, panel % width
    for column in range(tiles.rows.shape[1]):
        value = np.float32(_screened(clusters, kept, column, tiles.origin, tiles.scale))
        tiles.rows[slot, column] = tiles.panels[panel, column, lane] = value
        tiles.lows[group, column, box] = min(tiles.lows[group, column, box], value)
        tiles.highs[group, column, box] = max(tiles.highs[group, column, box], value)
    tiles.leeway[tiles.slots[gone]] = np.nan
    tiles.leeway[slot] = _leeway(clusters, kept, tiles.scale, tiles.lightest)
    tiles.box_leeway[panel] = max(tiles.box_leeway[panel], tiles.leeway[slot])


@kernel
def _boxes(rows: Array, width: int) -> tuple[Array, Array]:
    shape = ((len(rows) + width - 1) // width, rows.shape[1])
    lows, highs = np.empty(shape, rows.dtype), np.empty(shape, rows.dtype)
    for slot in range(len(rows)):
        box, first = np.uint64(slot // width), slot % width == 0
        for column in range(rows.shape[1]):
            low = high = rows[slot, column]
            if low != low:  # a missing value is no distance from anything
                low, high = np.float32(-np.inf), np.float32(np.inf)
            lows[box, column] = low if first else min(low, lows[box, column])
            highs[box, column] = high if first else max(high, highs[box, column])
    return lows, highs


@kernel
def _split_order(rows: Array, width: int) -> Ints:
    """An order in which each aligned run of `width` times a power of two is a cell of a k-d tree."""
    n, columns = rows.shape
    order, keys, variation = np.empty(n, np.int64), np.empty(n), np.empty(columns)
    for i in range(n):
        order[i] = i
    half = width
    while 2 * half < n:
        half *= 2
    while half >= width:
        for start in range(0, n - half, 2 * half):
            stop = min(start + 2 * half, n)
            axis = _most_varied(rows, order[start:stop], variation)
            for i in range(start, stop):
                key = rows[order[i], axis]
                keys[i] = key if key == key else -np.inf
            _select(keys, order, start, stop - 1, start + half)
        half //= 2
    return order


@formula
def _most_varied(rows: Array, members: Ints, variation: Floats) -> int:
    half = len(members) // 2
    for column in range(len(variation)):
        variation[column] = 0.0
    for i in range(0, half, 1 + half // (2 * _SAMPLE + 1)):
        a, b = np.uint64(members[i]), np.uint64(members[i + half])
        for column in range(len(variation)):
            gap = np.float64(rows[a, column] - rows[b, column])
            variation[column] += gap * gap if gap == gap else 0.0
    axis = 0
    for column in range(len(variation)):
        if variation[column] > variation[axis]:
            axis = column
    return axis


@formula
def _select(keys: Floats, order: Ints, low: int, high: int, place: int) -> None:
    """Hoare's selection: no key before `place` is above any from there on."""
    while low < high:
        pivot, i, j = keys[place], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                i, j = i + 1, j - 1
        if j < place:
            low = i
        if place < i:
            high = j
