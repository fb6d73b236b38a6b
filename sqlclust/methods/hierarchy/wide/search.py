"""Filling shortlists with the nearest centres, a block of them at a time."""

from typing import Any

import numpy as np

from sqlclust.geometry.kdtree import norm_of
from sqlclust.geometry.metric import Metric
from sqlclust.geometry.packed import packed_if_faster
from sqlclust.geometry.panels import add_squares, box_distances, fill_four
from sqlclust.methods.hierarchy.tree import SINGLE, WARD
from sqlclust.methods.hierarchy.wide.clusters import Clusters, centre_distance, singletons
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, clear, close, empty_shortlists, offer
from sqlclust.methods.hierarchy.wide.tiles import Tiles, build_tiles
from sqlclust.runtime.arrays import Array, Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.lanes import bits, load, lowest_bit, store, zeros
from sqlclust.runtime.parallel import run_blocks
from sqlclust.runtime.twin import formula, lean

_BLOCK = 64
_COLUMNS_PER_LOOK = 32  # between two looks at whether anything is still in reach
_TERMS_PER_TASK = 1 << 24
# (s + e)^2 <= (1 + _SLACK) s^2 + (1 + 1 / _SLACK) e^2, for a distance s and an error e in the coordinates.
_SLACK = 2.0**-9
_EPSILON = 2.0**-23  # twice the rounding of a float32
_UNDERFLOW = 2.0**-100


def nearest_points(
    coords: Floats, metric: Metric, count: int, stage: str = "finding neighbours"
) -> Shortlists:
    """Each point's `count` nearest others, fewer than there are points. Values are keys; see kdtree.py."""
    coords, metric = packed_if_faster(coords, metric)
    n, norm = len(coords), norm_of(metric)
    points, lists = singletons(coords, np.ones(n), SINGLE), empty_shortlists(n, count)
    search_all(np.arange(n), build_tiles(points, norm), points, lists, norm, stage)
    return lists


def search_all(
    queries: Ints,
    tiles: Tiles,
    clusters: Clusters,
    lists: Shortlists,
    norm: Metric | None,
    stage: str | None = None,
) -> None:
    """Renew the queries' shortlists with the nearest points or centres that have another owner."""
    slots = np.sort(tiles.slots[queries])
    # Panels within one cluster are of no use to its own points.
    owners = clusters.owners[tiles.clusters]
    starts = np.arange(0, len(owners), tiles.panels.shape[2])
    least, most = np.minimum.reduceat(owners, starts), np.maximum.reduceat(owners, starts)
    sole_owners = np.where(least == most, least, -1)
    task = _BLOCK * max(1, min(_TERMS_PER_TASK // tiles.rows.size, len(slots) // (8 * _BLOCK)))
    arguments = (slots, sole_owners, tiles, clusters, lists, norm, current_job().stop)
    run_blocks(search, len(slots), task, *arguments, stage=stage)
    checkpoint()


@kernel
def search(
    start: Any,
    end: int,
    slots: Ints,
    sole_owners: Ints,
    tiles: Tiles,
    clusters: Clusters,
    lists: Shortlists,
    norm: Metric | None,
    stop: Bools,
) -> None:
    numbers = np.empty((_BLOCK + 4, tiles.panels.shape[2]), tiles.rows.dtype)
    reach, picked = np.empty((_BLOCK, 3), tiles.rows.dtype), np.empty(_BLOCK + 1, np.int64)
    for first in range(start, end, _BLOCK):
        block = slots[first : min(first + _BLOCK, end)]
        _search_block(block, sole_owners, tiles, clusters, lists, norm, numbers, reach, picked, stop)


@formula
def _narrow(reach: Array, k: int, limit: float, query: int, tiles: Tiles, clusters: Clusters) -> None:
    """A centre can be within `limit` only if it screens below reach[k, 0] + reach[k, 1] * its leeway."""
    stretch = 1 + _SLACK + (tiles.rows.shape[1] + 16) * _EPSILON
    limit = limit * tiles.scale * tiles.scale
    if clusters.method == WARD:
        base, slope = limit / (2 * clusters.weights[query]), limit / (2 * tiles.lightest)
    else:
        base, slope = limit * (1 + 8 * _EPSILON) - clusters.spreads[query] * tiles.scale * tiles.scale, 1.0
    reach[k, 0], reach[k, 1] = stretch * (base + reach[k, 2]), stretch * slope


@formula
def _coordinate_error(rows: Array, slot: int) -> float:
    """What rounding the coordinates of this centre and a near one can add to their squared distance."""
    squared = 0.0
    for column in range(rows.shape[1]):
        squared += np.float64(rows[slot, column]) * rows[slot, column]
    return (1 + 1 / _SLACK) * 4 * _EPSILON * _EPSILON * squared + _UNDERFLOW


@formula
def _within(reach: Array, k: int, leeway: Any) -> Any:
    return reach[np.uint64(k), 0] + reach[np.uint64(k), 1] * leeway


@lean
def _search_block(
    slots: Ints,
    sole_owners: Ints,
    tiles: Tiles,
    clusters: Clusters,
    lists: Shortlists,
    norm: Metric | None,
    numbers: Array,
    reach: Array,
    picked: Ints,
    stop: Bools,
) -> None:
    """`numbers` has four rows for a panel's distances, then one per query for a group's boxes."""
    width, groups = tiles.panels.shape[2], len(tiles.lows)
    for k in range(len(slots)):
        clear(lists, tiles.clusters[slots[k]], np.inf)
        reach[k, 0], reach[k, 1], reach[k, 2] = np.inf, 0, _coordinate_error(tiles.rows, slots[k])
    span = 1
    while span < groups:
        span *= 2
    # Each query takes its own group of panels first. Exclusive-or then walks the k-d tree outwards.
    area = width * width
    for turn in range(2 * span):
        group = (slots[0] // area) ^ (turn & (span - 1))
        if stop[0]:
            return
        if group >= groups:
            continue
        wanted, home = 0, 0
        for k in range(len(slots) - 1, -1, -1):
            at_home = group * area <= slots[k] < (group + 1) * area
            if at_home == (turn < span):
                gaps = box_distances(tiles.rows, slots[k], tiles.lows, tiles.highs, group, norm)
                wanted |= bits(gaps < _within(reach, k, load(tiles.box_leeway, group * width)))
                store(numbers, (4 + k) * width, gaps)
                home = slots[k] // width % width if at_home else home
            else:
                store(numbers, (4 + k) * width, load(tiles.box_leeway, 0) + np.inf)
        for step in range(width if wanted else 0):
            box = home ^ step
            if not wanted >> box & 1:
                continue
            panel, count = group * width + box, 0
            leeway, sole_owner = tiles.box_leeway[panel], sole_owners[panel]
            for k in range(len(slots)):
                picked[np.uint64(count)] = k
                near = numbers[4 + k, np.uint64(box)] < _within(reach, k, leeway)
                count += near & (sole_owner < 0 or sole_owner != clusters.owners[tiles.clusters[slots[k]]])
            for first in range(0, count, 4):
                _measure(slots, picked, first, count - 1, panel, tiles, norm, reach, numbers)
                for row in range(min(4, count - first)):
                    k = picked[np.uint64(first + row)]
                    hits = bits(
                        load(numbers, row * width) < _within(reach, k, load(tiles.leeway, panel * width))
                    )
                    if hits:
                        _confirm(hits, slots[k], panel, numbers[row], reach, k, tiles, clusters, lists, norm)
    for slot in slots:
        close(lists, tiles.clusters[slot])


@formula
def _measure(
    slots: Ints,
    picked: Ints,
    first: int,
    last: int,
    panel: int,
    tiles: Tiles,
    norm: Metric | None,
    reach: Array,
    out: Array,
) -> None:
    """From four of the picked queries to a panel. A sum may stop short once it is out of reach."""
    a, b = picked[np.uint64(first)], picked[np.uint64(min(first + 1, last))]
    c, d = picked[np.uint64(min(first + 2, last))], picked[np.uint64(min(first + 3, last))]
    rows = (slots[np.uint64(a)], slots[np.uint64(b)], slots[np.uint64(c)], slots[np.uint64(d)])
    if norm is not None:
        fill_four(tiles.rows, rows, tiles.panels[panel : panel + 1], norm, np.bool_(False), out)
    elif first == last:
        store(out, 0, box_distances(tiles.rows, rows[0], tiles.panels, tiles.panels, panel, norm))
    else:
        _, columns, width = tiles.panels.shape
        zero, leeway, end = zeros(out), load(tiles.leeway, panel * width), 0
        sums = (zero, zero, zero, zero)
        while True:
            start, end = end, min(end + _COLUMNS_PER_LOOK, columns)
            sums = add_squares(sums, tiles.rows, rows, tiles.panels, panel, start, end)
            if end == columns or not (
                bits(sums[0] < _within(reach, a, leeway))
                or bits(sums[1] < _within(reach, b, leeway))
                or bits(sums[2] < _within(reach, c, leeway))
                or bits(sums[3] < _within(reach, d, leeway))
            ):
                break
        for row in range(4):
            store(out, row * width, sums[row])


@formula
def _confirm(
    hits: int,
    slot: int,
    panel: int,
    screened: Array,
    reach: Array,
    k: int,
    tiles: Tiles,
    clusters: Clusters,
    lists: Shortlists,
    norm: Metric | None,
) -> None:
    query = tiles.clusters[slot]
    while hits:
        lane = lowest_bit(hits)
        hits &= hits - 1
        other = np.uint64(panel * len(screened) + lane)
        target = tiles.clusters[other]
        if screened[lane] >= _within(reach, k, tiles.leeway[other]):
            continue
        core = max(clusters.cores[query], clusters.cores[target])
        if clusters.owners[target] == clusters.owners[query] or core >= lists.floors[query]:
            continue
        value = centre_distance(clusters, query, target) if norm is None else screened[lane]
        offer(lists, query, max(value, core), target, clusters.counts[target])
        if lists.floors[query] <= clusters.cores[query]:
            reach[k, 0] = -np.inf
        elif norm is None:
            _narrow(reach, k, lists.floors[query], query, tiles, clusters)
        else:
            reach[k, 0] = lists.floors[query]
