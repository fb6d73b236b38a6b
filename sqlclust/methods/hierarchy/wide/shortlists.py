"""Each cluster's few nearest others, and a floor under all the rest.

An entry is *fresh* while its target has the member count that it was stamped with; then its value is
exact. For a reducible linkage a merge brings nothing nearer than its nearer part, so an entry that is
not fresh is still a lower bound, and the floor holds for ever.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.twin import formula


class Shortlists(NamedTuple):
    values: Floats  # per cluster, rising, and none above its floor
    targets: Array
    stamps: Array
    lengths: Ints
    floors: Floats


def empty_shortlists(clusters: int, room: int) -> Shortlists:
    targets, stamps = np.empty((2, clusters, room), np.int32)
    lengths = np.zeros(clusters, np.int64)
    return Shortlists(np.empty((clusters, room)), targets, stamps, lengths, np.zeros(clusters))


@formula
def clear(lists: Shortlists, owner: int, floor: float) -> None:
    lists.lengths[owner], lists.floors[owner] = 0, floor


@formula
def offer(lists: Shortlists, owner: int, value: float, target: int, stamp: Any) -> None:
    """Add an entry if it belongs. A full list's floor is its last value."""
    row, room = np.uint64(owner), lists.values.shape[1]
    length = lists.lengths[row]
    if value > lists.floors[row] or (length == room and value == lists.floors[row]):
        return
    place = min(length, room - 1)
    while place > 0 and lists.values[row, np.uint64(place - 1)] > value:
        move(lists, owner, place - 1, place)
        place -= 1
    at = np.uint64(place)
    lists.values[row, at], lists.targets[row, at], lists.stamps[row, at] = value, target, stamp
    lists.lengths[row] = min(length + 1, room)
    if length + 1 >= room:
        lists.floors[row] = lists.values[row, room - 1]


@formula
def close(lists: Shortlists, owner: int) -> None:
    """End a search, leaving a finite floor even if there were too few others to fill the list."""
    lists.floors[owner] = lists.values[owner, lists.lengths[owner] - 1]


@formula
def move(lists: Shortlists, owner: int, source: int, place: int) -> None:
    row, old, new = np.uint64(owner), np.uint64(source), np.uint64(place)
    lists.values[row, new] = lists.values[row, old]
    lists.targets[row, new] = lists.targets[row, old]
    lists.stamps[row, new] = lists.stamps[row, old]


@formula
def bound(lists: Shortlists, owner: int) -> float:
    """No other cluster is nearer than this."""
    return lists.values[owner, 0] if lists.lengths[owner] else lists.floors[owner]
