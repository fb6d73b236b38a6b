"""Merging one closest pair at a time."""

from typing import Any

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import (
    HIGH,
    LOW,
    Clusters,
    Merges,
    knows_nearest,
    prefetch_around,
    refit_above,
)
from sqlclust.methods.hierarchy.spatial.members import Members, Scratch
from sqlclust.methods.hierarchy.spatial.rounds import merge
from sqlclust.methods.hierarchy.spatial.search import nearest_by_centre, nearest_by_members
from sqlclust.methods.hierarchy.tournament import enter
from sqlclust.runtime.arrays import Array, Bools, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.lanes_across import prefetch
from sqlclust.runtime.twin import formula

_CACHED_SLOTS = 1 << 15
_REGIONS = 16


@formula
def _prefetch_successor(clusters: Clusters, ranking: Floats, winners: Array, slot: int) -> None:
    """Closest pairs lie all over memory. The one that now leads this slot's region is due in a few steps."""
    slots = len(clusters.keys)
    leader: Any = np.int64(winners[(slots + slot) // (slots // _REGIONS)])
    prefetch_around(clusters, leader)
    for level in range(8):
        prefetch(ranking, (slots + leader) >> level)
        prefetch(winners, (slots + leader) >> level)


@kernel(_nrt=False)
def merge_closest(
    clusters: Clusters,
    merges: Merges,
    step: int,
    last: int,
    ranking: Floats,
    winners: Array,
    stack: Floats,
    stop: Bools,
    members: Members | None,
    scratch: Scratch,
    norm: Metric | None,
) -> int:
    """Merge closest pairs until `last` merges are made. A cluster searches anew only when it ranks first."""
    keys, slots = clusters.keys, len(clusters.keys)
    for i in range(slots):
        ranking[slots + i], winners[slots + i] = keys[i, LOW], i
    for entry in range(slots - 1, 0, -1):
        better = 2 * entry + (ranking[2 * entry + 1] < ranking[2 * entry])
        ranking[entry], winners[entry] = ranking[better], winners[better]
    while step < last and not stop[0]:
        slot: Any = np.int64(winners[1])
        if knows_nearest(clusters, slot) and keys[slot, LOW] == keys[slot, HIGH]:
            slot, emptied = merge(clusters, slot, merges, step, members, scratch)
            step += 1
            if step == len(merges.keys):
                break
            refit_above(clusters, slot, emptied)
            enter(ranking, winners, emptied, np.inf)
        if members is None:
            nearest_by_centre(clusters, slot, stack)
        else:
            nearest_by_members(clusters, members, slot, True, stack, scratch, norm)
        enter(ranking, winners, slot, keys[slot, LOW])
        if slots > _CACHED_SLOTS:
            _prefetch_successor(clusters, ranking, winners, slot)
    return step
