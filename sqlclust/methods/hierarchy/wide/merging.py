"""The merge loop: it takes clusters by their lower bounds, and merges what the shortlists can prove.

A cluster whose list has run out is *parked* until it has been searched again. A reducible linkage may
go on past it, since two clusters that are each other's nearest will merge whatever happens elsewhere;
so searches gather into batches for all threads. Centroid and median search at once.
"""

from typing import Any, NamedTuple

import numpy as np

from sqlclust.methods.hierarchy.matrix import merged_distance
from sqlclust.methods.hierarchy.tournament import enter
from sqlclust.methods.hierarchy.tree import CENTROID, Tree
from sqlclust.methods.hierarchy.wide.clusters import (
    Clusters,
    absorb,
    centre_distance,
    move_centre,
    own_share,
)
from sqlclust.methods.hierarchy.wide.members import Members, member_distance, pairs_to_measure
from sqlclust.methods.hierarchy.wide.search import search
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, bound, clear, move, offer
from sqlclust.methods.hierarchy.wide.tiles import Tiles, retile
from sqlclust.runtime.arrays import Array, Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.twin import formula, lean

# Places in Progress.tally.
MERGED, PARKED, CREDIT = range(3)
_BLOCKED, _SPENT = 1, 2
_FEW = 4
# Past one pair of members for this many points, a search in lanes is cheaper than measuring a list.
_POINTS_PER_PAIR = 32


class Progress(NamedTuple):
    tally: Ints
    kept: Array  # per merge
    gone: Array
    heights: Floats
    formed: Floats  # per cluster, its own height
    keys: Floats  # a tournament of the clusters' bounds
    winners: Array
    parked: Ints
    reasons: Ints  # per cluster: 0 unless it is parked
    spent: Ints  # the clusters to search again
    sides: Floats  # for joining two shortlists; infinite between uses
    touched: Ints


def start_progress(n: int) -> Progress:
    """Every cluster parked, to enter the tournament with its first shortlist."""
    return Progress(
        np.array([0, n, n // 4]),
        np.empty(n - 1, np.uint32),
        np.empty(n - 1, np.uint32),
        np.empty(n - 1),
        np.zeros(n),
        np.full(2 * n, np.inf),
        np.zeros(2 * n, np.uint32),
        np.arange(n),
        np.zeros(n, np.int64),
        np.empty(n, np.int64),
        np.full((n, 2), np.inf),
        np.empty(n, np.int64),
    )


@kernel(_nrt=False)
def merge_members(
    progress: Progress, clusters: Clusters, lists: Shortlists, members: Members, stop: Bools
) -> int:
    """Merge for a round, and return how many clusters `progress.spent` then lists."""
    return _merge_round(progress, clusters, lists, None, members, stop)


@kernel
def merge_centres(
    progress: Progress, clusters: Clusters, lists: Shortlists, tiles: Tiles, merges: int, stop: Bools
) -> int:
    """The same, but make the searches that are too few to share out, until there are `merges` merges."""
    slots, no_owners = np.empty(_FEW, np.int64), np.empty(len(tiles.panels), np.int64)
    for panel in range(len(no_owners)):
        no_owners[panel] = -1
    while True:
        count = _merge_round(progress, clusters, lists, tiles, None, stop)
        if count > _FEW or progress.tally[MERGED] >= merges or stop[0]:
            return count
        for k in range(count):
            slots[k] = tiles.slots[progress.spent[k]]
        search(np.int64(0), count, slots, no_owners, tiles, clusters, lists, None, stop)


@kernel(_nrt=False)
def merge_as_listed(
    progress: Progress, clusters: Clusters, members: Members, tree: Tree, names: Ints
) -> None:
    """Make the merges of a tree whose leaves are the first `names`. The rest is room for its other nodes."""
    for step in range(len(tree.height)):
        a, b = names[tree.left[step]], names[tree.right[step]]
        if clusters.counts[a] < clusters.counts[b]:
            a, b = b, a
        _record(progress, clusters, a, b, tree.height[step])
        members.covered_share[a] *= own_share(clusters, a, b)
        absorb(clusters, a, b)
        names[len(names) - len(tree.height) + step] = a


def park_all(progress: Progress) -> None:
    """Empty the tournament, which every cluster enters anew in the next round."""
    n = len(progress.parked)
    progress.keys[:], progress.parked[:], progress.tally[PARKED] = np.inf, np.arange(n), n


@formula
def _record(progress: Progress, clusters: Clusters, a: int, b: int, height: float) -> None:
    if clusters.method < CENTROID:
        height = max(height, max(progress.formed[a], progress.formed[b]))  # against rounding
    step = progress.tally[MERGED]
    progress.kept[step], progress.gone[step] = a, b
    progress.heights[step] = progress.formed[a] = height
    progress.tally[MERGED] += 1


@lean
def _merge_round(
    progress: Progress,
    clusters: Clusters,
    lists: Shortlists,
    tiles: Tiles | None,
    members: Members | None,
    stop: Bools,
) -> int:
    tally, keys, winners, reasons = progress.tally, progress.keys, progress.winners, progress.reasons
    for cluster in progress.parked[: tally[PARKED]]:
        reasons[cluster] = 0
        if clusters.counts[cluster]:
            enter(keys, winners, cluster, bound(lists, cluster))
    n, before = len(reasons), tally[MERGED]
    parked = spent = 0
    while keys[1] < np.inf and tally[MERGED] < n - 1 and parked < n and not stop[0]:
        # Searches are paid for by merges, or data that merges in a chain would search everything each round.
        allowed = 1 if clusters.method >= CENTROID else _FEW + 2 * (tally[CREDIT] + tally[MERGED] - before)
        if spent >= allowed or (spent and parked >= 8 * allowed):
            break
        a: Any = np.int64(winners[1])
        value, reason = keys[1], _SPENT
        if lists.lengths[a]:
            target = lists.targets[a, 0]
            b = clusters.owners[target]
            if lists.stamps[a, 0] == clusters.counts[target] and b == target:
                if not reasons[b] or bound(lists, b) >= value:
                    _merge(progress, clusters, lists, tiles, members, a, b, value)
                    continue
                reason = _BLOCKED
            else:
                value = _affordable_distance(clusters, members, a, b, lists.floors[a])
                if value >= 0:
                    _renew(lists, clusters, a, b, value)
                    enter(keys, winners, a, bound(lists, a))
                    continue
        reasons[a], progress.parked[parked] = reason, a
        parked, spent = parked + 1, spent + (reason == _SPENT)
        enter(keys, winners, a, np.inf)
    # A round without a merge needs more searches, and so earns them too.
    tally[PARKED], tally[CREDIT], spent = parked, (tally[MERGED] - before) or spent, 0
    for cluster in progress.parked[:parked]:
        if reasons[cluster] == _SPENT:
            reasons[cluster], progress.spent[spent] = 0, cluster
            spent += 1
    return spent


@formula
def _affordable_distance(clusters: Clusters, members: Members | None, a: int, b: int, limit: float) -> float:
    """The linkage of two clusters, or -1 if it is better left to a search."""
    if members is None:
        return centre_distance(clusters, a, b)
    if pairs_to_measure(clusters, members, b, a) < pairs_to_measure(clusters, members, a, b):
        a, b = b, a
    if pairs_to_measure(clusters, members, a, b) * _POINTS_PER_PAIR > len(clusters.counts):
        return -1.0
    return member_distance(clusters, members, a, b, limit)


@formula
def _renew(lists: Shortlists, clusters: Clusters, a: int, b: int, value: float) -> None:
    """Replace a's entries for the parts of b with one that is fresh."""
    length = 0
    for place in range(lists.lengths[a]):
        if clusters.owners[lists.targets[a, place]] != b:
            move(lists, a, place, length)
            length += 1
    lists.lengths[a] = length
    offer(lists, a, value, b, clusters.counts[b])


@formula
def _merge(
    progress: Progress,
    clusters: Clusters,
    lists: Shortlists,
    tiles: Tiles | None,
    members: Members | None,
    a: int,
    b: int,
    value: float,
) -> None:
    if clusters.counts[a] < clusters.counts[b]:
        a, b = b, a
    if clusters.method >= CENTROID:
        clear(lists, a, 0.0)  # the union may be nearer to anything, and its own search must find out
    else:
        _join_lists(progress.sides, progress.touched, clusters, lists, a, b, value)
    _record(progress, clusters, a, b, value)
    if tiles is not None:
        move_centre(clusters, a, b)
    if members is not None:
        members.covered_share[a] *= own_share(clusters, a, b)
    absorb(clusters, a, b)
    if tiles is not None:
        retile(tiles, clusters, a, b)
    progress.reasons[a] = progress.reasons[b] = 0
    enter(progress.keys, progress.winners, b, np.inf)
    enter(progress.keys, progress.winners, a, bound(lists, a))


@lean
def _join_lists(
    sides: Floats, touched: Ints, clusters: Clusters, lists: Shortlists, a: int, b: int, between: float
) -> None:
    """Give a the lower bounds for its union with b that follow from both shortlists."""
    count = 0
    for side in range(2):
        owner = b if side else a
        for place in range(lists.lengths[owner]):
            other = clusters.owners[lists.targets[owner, place]]
            if other != a and other != b:
                if min(sides[other, 0], sides[other, 1]) == np.inf:
                    touched[count] = other
                    count += 1
                sides[other, side] = min(sides[other, side], lists.values[owner, place])
    method, weights, floor_a, floor_b = clusters.method, clusters.weights, lists.floors[a], lists.floors[b]
    clear(lists, a, merged_distance(method, floor_a, floor_b, between, weights[a], weights[b], 0.0))
    for other in touched[:count]:
        to_a, to_b = min(sides[other, 0], floor_a), min(sides[other, 1], floor_b)
        sides[other, 0] = sides[other, 1] = np.inf
        value = merged_distance(method, to_a, to_b, between, weights[a], weights[b], weights[other])
        offer(lists, a, value, other, np.int64(-1))
