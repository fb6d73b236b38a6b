"""Distances of clusters under the linkages that need every pair of members."""

from typing import NamedTuple

import numpy as np

from sqlclust.geometry.distance import point_distance
from sqlclust.geometry.formulas import from_squared
from sqlclust.geometry.metric import HAVERSINE, Metric
from sqlclust.geometry.panels import WIDTH, fill_four, pack, panels_at_once
from sqlclust.methods.hierarchy.tree import COMPLETE
from sqlclust.methods.hierarchy.wide.clusters import Clusters, add_in_any_order
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, clear, close, offer
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.lanes import load, store
from sqlclust.runtime.parallel import map_parallel, run_blocks
from sqlclust.runtime.twin import formula, lean

CLUSTERS_PER_TASK = 16
_POINTS_PER_TASK = 256
_BAND = 64


class Members(NamedTuple):
    """Each large cluster keeps a row of `memory`: its distance to every point, as last measured.

    One that grows a few points at a time would otherwise be measured whole again and again.
    """

    metric: Metric
    panels: Floats
    memory: Floats
    rows: Ints  # per cluster, its row of `memory`, or -1
    covered: Ints  # how many of its first members that row covers
    last_covered: Ints
    covered_share: Floats  # of its weight


def start_members(coords: Floats, metric: Metric, remembered: int) -> Members:
    n, panels = len(coords), pack(coords)
    memory = np.empty((remembered, len(panels) * WIDTH))
    return Members(metric, panels, memory, np.full(n, -1), np.zeros(n, np.int64), np.full(n, -1), np.zeros(n))


@formula
def _first_uncovered(clusters: Clusters, members: Members, cluster: int) -> int:
    return clusters.following[members.last_covered[cluster]] if members.covered[cluster] else cluster


@formula
def pairs_to_measure(clusters: Clusters, members: Members, a: int, b: int) -> int:
    """The cost of `member_distance`, which recalls what it can of a."""
    return (clusters.counts[a] - members.covered[a]) * clusters.counts[b]


@formula
def _pair_distance(coords: Floats, i: int, j: int, metric: Metric) -> float:
    if metric.kind > HAVERSINE:
        return point_distance(coords, i, coords, j, metric)
    total = 0.0
    for column in range(coords.shape[1]):
        gap = coords[np.uint64(i), column] - coords[np.uint64(j), column]
        total = add_in_any_order(total, gap * gap)
    return from_squared(metric.kind, total)


@lean
def member_distance(clusters: Clusters, members: Members, a: int, b: int, limit: float) -> float:
    """The linkage of two clusters, or infinity as soon as it is sure to exceed `limit`."""
    farthest, first = clusters.method == COMPLETE, _first_uncovered(clusters, members, a)
    total, j = 0.0, b
    while j >= 0:
        recalled = members.memory[members.rows[a], j] if members.covered[a] else 0.0
        most, mass, i = recalled, 0.0, first
        while i >= 0:
            distance = _pair_distance(clusters.coords, i, j, members.metric)
            most, mass, i = max(most, distance), mass + clusters.masses[i] * distance, clusters.following[i]
        if farthest:
            total = max(total, most)
        else:
            mean = members.covered_share[a] * recalled + mass / clusters.weights[a]
            total += clusters.masses[j] / clusters.weights[b] * mean
        if total > limit:
            return np.inf
        j = clusters.following[j]
    return total


def renew_shortlists(queries: Ints, clusters: Clusters, members: Members, lists: Shortlists) -> None:
    """Measure each of these clusters against all others."""
    counts, stop = clusters.counts, current_job().stop
    live = np.flatnonzero(counts)
    places, shares = _places_and_shares(clusters, live)
    large = queries[counts[queries] * len(members.memory) >= len(counts)]
    if len(new := large[members.rows[large] < 0]):
        members.rows[new] = np.setdiff1d(np.arange(len(members.memory)), members.rows[live])[: len(new)]

    def renew(batch: Ints) -> None:
        to_points, rows = np.zeros((len(batch), members.memory.shape[1])), np.zeros((len(batch), len(live)))
        known, kept = members.covered[batch] > 0, members.rows[batch] >= 0
        to_points[known] = members.memory[members.rows[batch[known]]]
        _measure(batch, clusters, members, to_points, stop)
        members.memory[members.rows[batch[kept]]] = to_points[kept]
        _gather(clusters.method, to_points, places, shares, rows)
        _keep_nearest(batch, rows, live, places, counts, lists)

    step = CLUSTERS_PER_TASK if len(queries) > 4 * CLUSTERS_PER_TASK else 4
    map_parallel(renew, _tasks(queries, counts[queries] - members.covered[queries], step))
    checkpoint()
    members.covered[large], members.last_covered[large] = counts[large], clusters.lasts[large]
    members.covered_share[large] = 1


def cluster_matrix(chosen: Ints, clusters: Clusters, members: Members) -> Floats:
    """The distances of these clusters. Each is measured against those after it, so put large ones last."""
    places, shares = _places_and_shares(clusters, chosen)
    points = np.argsort(places, kind="stable")[: clusters.counts[chosen].sum()]
    panels, places, shares = pack(clusters.coords[points]), places[points], shares[points]
    uncovered = members._replace(covered=np.zeros_like(members.covered))
    matrix, stop = np.zeros((len(chosen), len(chosen))), current_job().stop

    def fill(rows: Ints) -> None:
        first = np.searchsorted(places, rows[0] + 1) // WIDTH
        later = uncovered._replace(panels=panels[first:])
        to_points = np.zeros((len(rows), len(later.panels) * WIDTH))
        _measure(chosen[rows], clusters, later, to_points, stop)
        band = matrix[rows[0] : rows[-1] + 1]
        _gather(clusters.method, to_points, places[first * WIDTH :], shares[first * WIDTH :], band)

    def mirror(start: int, end: int) -> None:
        corner = np.triu(matrix[start:end, start:end], 1)
        matrix[start:end, start:end] = corner + corner.T
        matrix[start:end, :start] = matrix[:start, start:end].T

    tasks = _tasks(np.arange(len(chosen) - 1), clusters.counts[chosen[:-1]], CLUSTERS_PER_TASK)
    map_parallel(fill, tasks, "measuring clusters")
    run_blocks(mirror, len(chosen), _BAND)
    return matrix


def _tasks(items: Ints, points: Ints, most_items: int) -> list[Ints]:
    task = np.arange(len(items)) // most_items + np.cumsum(points) // _POINTS_PER_TASK
    return np.split(items, np.flatnonzero(np.diff(task)) + 1) if len(items) else []


def _places_and_shares(clusters: Clusters, chosen: Ints) -> tuple[Ints, Floats]:
    """For each point, its cluster's place among the chosen, or past them; and its share of that cluster."""
    places = np.full(len(clusters.counts), len(chosen))
    places[chosen] = np.arange(len(chosen))
    return places[clusters.owners], clusters.masses / clusters.weights[clusters.owners]


@kernel
def _measure(batch: Ints, clusters: Clusters, members: Members, to_points: Floats, stop: Bools) -> None:
    """Take each cluster's uncovered members into its row of distances to the points of the panels."""
    room = 0
    for cluster in batch:
        room += clusters.counts[cluster] - members.covered[cluster]
    points, rows, shares = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    count, farthest = 0, clusters.method == COMPLETE
    for row in range(len(batch)):
        cluster = batch[row]
        member = _first_uncovered(clusters, members, cluster)
        while member >= 0:
            points[count], rows[count] = member, row
            shares[count] = clusters.masses[member] / clusters.weights[cluster]
            count, member = count + 1, clusters.following[member]
        if members.covered[cluster] and not farthest:
            share = members.covered_share[cluster]
            for j in range(to_points.shape[1]):
                to_points[row, j] *= share
    step, last = panels_at_once(clusters.coords.shape[1]), count - 1
    block = np.empty((4, step * WIDTH))
    for first in range(0, len(members.panels), step):
        if stop[0]:
            return
        part = members.panels[first : first + step]
        for i in range(0, count, 4):
            four = (points[i], points[min(i + 1, last)], points[min(i + 2, last)], points[min(i + 3, last)])
            fill_four(clusters.coords, four, part, members.metric, np.bool_(True), block)
            for k in range(min(4, count - i)):
                row, share = rows[i + k], shares[i + k]
                for j in range(0, len(part) * WIDTH, WIDTH):
                    place = row * to_points.shape[1] + first * WIDTH + j
                    old, new = load(to_points, place), load(block, k * step * WIDTH + j)
                    store(to_points, place, np.maximum(old, new) if farthest else old + share * new)


@kernel(_nrt=False)
def _gather(method: int, to_points: Floats, places: Ints, shares: Floats, rows: Floats) -> None:
    """From distances to points, distances to their clusters."""
    # Rows take turns, or the points of one cluster would each wait for the sum before.
    for first in range(0, len(rows), 4):
        for j in range(len(places)):
            place, share = np.uint64(places[j]), shares[j]
            for k in range(4):
                row = np.uint64(first + k)
                if first + k < len(rows):
                    old, new = rows[row, place], to_points[row, j]
                    rows[row, place] = max(old, new) if method == COMPLETE else old + share * new


@kernel(_nrt=False)
def _keep_nearest(
    batch: Ints, rows: Floats, live: Ints, places: Ints, counts: Ints, lists: Shortlists
) -> None:
    for row in range(len(batch)):
        cluster, floor = batch[row], np.inf
        clear(lists, cluster, floor)
        # From the cluster's own place round, so that ties do not send every list to the same few.
        for turn in range(places[cluster] + 1, places[cluster] + len(live)):
            place = np.uint64(turn if turn < len(live) else turn - len(live))
            if rows[row, place] < floor:
                offer(lists, cluster, rows[row, place], live[place], counts[live[place]])
                floor = lists.floors[cluster]
        close(lists, cluster)
