"""Visiting the leaves around a cluster, from its own outwards, and measuring 16 centres at a time."""

from typing import Any

import numpy as np

from sqlclust.geometry.kdtree import norm_floor
from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import (
    BOX,
    CENTRE,
    LIGHTNESS,
    WIDTH,
    Clusters,
    box_field,
    field,
    leaf_count,
)
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.lanes import bits, load, lowest_bit, store, zeros
from sqlclust.runtime.twin import formula


def new_stack() -> Floats:
    """Room for one vector, and then a key and a node for all that can wait on eight levels."""
    return np.empty(WIDTH + 2 * 8 * WIDTH)


@formula
def _add_gaps(total: Any, largest: Any, gaps: Any, norm: Metric | None) -> Any:
    if norm is None:
        return total + gaps * gaps, largest
    return total + np.abs(gaps), np.maximum(largest, np.abs(gaps))


@formula
def _finish(clusters: Clusters, a: int, total: Any, largest: Any, lightness: Any, norm: Metric | None) -> Any:
    if norm is None:
        return total / (lightness + clusters.slots[field(clusters, a, LIGHTNESS)])
    return norm_floor(total, largest, clusters.columns, norm)


@formula
def centre_keys(clusters: Clusters, a: int, first: int, variances: Any, norm: Metric | None) -> Any:
    """From slot a to the leaf that starts at slot `first`; NaN for an empty slot.

    Along straight lines that is the squared distance plus `variances`, over the sum of the LIGHTNESS.
    """
    slots = clusters.slots
    total = largest = zeros(slots)
    for column in range(clusters.columns):
        centre, rest = CENTRE + 2 * column, CENTRE + 2 * column + 1
        gaps = load(slots, field(clusters, first, centre)) - slots[field(clusters, a, centre)]
        gaps = gaps + (load(slots, field(clusters, first, rest)) - slots[field(clusters, a, rest)])
        total, largest = _add_gaps(total, largest, gaps, norm)
    return _finish(
        clusters, a, total + variances, largest, load(slots, field(clusters, first, LIGHTNESS)), norm
    )


@formula
def _box_keys(clusters: Clusters, a: int, first: int, variance: float, norm: Metric | None) -> Any:
    boxes = clusters.boxes
    total = largest = zeros(boxes)
    for column in range(clusters.columns):
        centre = clusters.slots[field(clusters, a, CENTRE + 2 * column)]
        lows = load(boxes, box_field(clusters, first, BOX + 2 * column))
        highs = load(boxes, box_field(clusters, first, BOX + 2 * column + 1))
        total, largest = _add_gaps(total, largest, np.minimum(np.maximum(lows, centre), highs) - centre, norm)
    lightness = load(boxes, box_field(clusters, first, LIGHTNESS))
    return _finish(clusters, a, total + variance, largest, lightness, norm)


@formula
def next_leaf(
    clusters: Clusters,
    a: int,
    variance: float,
    limit: float,
    done: int,
    waiting: int,
    stack: Floats,
    norm: Metric | None,
) -> tuple[int, int, int]:
    """The first slot of another leaf that may hold a key under `limit`, or -1; and the walk's new state.

    That state is `done`, the highest ancestor of a that is opened, and how many nodes under it are
    `waiting`. It starts as a's leaf and 0.
    """
    leaves = leaf_count(clusters)
    while True:
        if waiting:
            waiting -= 1
            entry = WIDTH + 2 * waiting
            if stack[np.uint64(entry)] >= limit:
                continue
            node, skipped = int(stack[np.uint64(entry + 1)]), 0
            if node >= leaves:
                return (node - leaves) * WIDTH, done, waiting
        elif done > 1:
            node, skipped = done >> 4, 1 << (done & WIDTH - 1)
            done = node
        else:
            return -1, done, waiting
        keys = _box_keys(clusters, a, node * WIDTH, variance, norm)
        due = bits(keys < limit) & ~skipped
        if due:
            store(stack, 0, keys)
            # The nearest child is held back, to go on top.
            lane = lowest_bit(due)
            while True:
                due &= due - 1
                other = lowest_bit(due) if due else lane
                swap = (other - lane) * (stack[np.uint64(other)] < stack[np.uint64(lane)])
                lane, other = lane + swap, other - swap
                entry = WIDTH + 2 * waiting
                stack[np.uint64(entry)], stack[np.uint64(entry + 1)] = (
                    stack[np.uint64(other)],
                    node * WIDTH + other,
                )
                waiting += 1
                if not due:
                    break
