"""Distances from clusters to all others, for linkages that need every pair of members."""

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.geometry.panels import WIDTH, fill_four, pack, panels_at_once
from sqlclust.methods.hierarchy.tree import COMPLETE
from sqlclust.methods.hierarchy.wide.clusters import Clusters
from sqlclust.methods.hierarchy.wide.shortlists import Shortlists, clear, close, offer
from sqlclust.runtime.arrays import Bools, Floats, Ints
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.job import checkpoint, current_job
from sqlclust.runtime.lanes import load, store
from sqlclust.runtime.parallel import map_parallel, run_blocks

# At most this many large clusters remember their distance to every point.
REMEMBERED = 128
CLUSTERS_PER_TASK = 16
_BAND = 64


class MemberSearch:
    """Renews shortlists. A large cluster is measured again only for the members that it has gained."""

    def __init__(self, clusters: Clusters, lists: Shortlists, metric: Metric) -> None:
        self._clusters, self._lists, self._metric = clusters, lists, metric
        self._panels = pack(clusters.coords)
        self._remembered: dict[int, tuple[int, Floats]] = {}

    def renew(self, queries: Ints) -> None:
        clusters, counts = self._clusters, self._clusters.counts
        n, stop = len(counts), current_job().stop
        live, places, shares = _numbering(clusters)
        self._remembered = {cluster: known for cluster, known in self._remembered.items() if counts[cluster]}
        large = counts[queries] * REMEMBERED >= n
        tasks = [(queries[i : i + 1], True) for i in np.flatnonzero(large)]
        small = queries[~large]
        step = CLUSTERS_PER_TASK if len(small) > 4 * CLUSTERS_PER_TASK else 4
        tasks += [(small[i : i + step], False) for i in range(0, len(small), step)]

        def run(task: tuple[Ints, bool]) -> None:
            batch, remember = task
            known = self._remembered.get(batch[0]) if remember else None
            covered, to_points = known or (0, np.zeros((len(batch), len(self._panels) * WIDTH)))
            rows = np.zeros((len(batch), len(live)))
            _measure(batch, covered, clusters, self._panels, self._metric, to_points, stop)
            _gather(clusters.method, to_points, places, shares, rows)
            _keep_nearest(batch, rows, live, places, counts, self._lists)
            if remember:
                self._remembered[batch[0]] = (counts[batch[0]], to_points)

        map_parallel(run, tasks)
        checkpoint()


def cluster_matrix(clusters: Clusters, metric: Metric) -> tuple[Ints, Floats]:
    """The live clusters, and the square matrix of their distances."""
    live, places, shares = _numbering(clusters)
    matrix, stop = np.zeros((len(live), len(live))), current_job().stop
    # A band of clusters needs only its own points and those of later bands.
    order = np.argsort(places // _BAND, kind="stable")
    panels, places, shares = pack(clusters.coords[order]), places[order], shares[order]
    first_panels = np.searchsorted(places // _BAND, np.arange(len(live) // _BAND + 1)) // WIDTH

    def fill(start: int, end: int) -> None:
        first = first_panels[start // _BAND]
        to_points = np.zeros((end - start, (len(panels) - first) * WIDTH))
        _measure(live[start:end], 0, clusters, panels[first:], metric, to_points, stop)
        _gather(
            clusters.method, to_points, places[first * WIDTH :], shares[first * WIDTH :], matrix[start:end]
        )

    def mirror(start: int, end: int) -> None:
        corner = np.triu(matrix[start:end, start:end], 1)
        matrix[start:end, start:end] = corner + corner.T
        matrix[start:end, :start] = matrix[:start, start:end].T

    run_blocks(fill, len(live), CLUSTERS_PER_TASK, stage="measuring clusters")
    run_blocks(mirror, len(live), _BAND)
    return live, matrix


def _numbering(clusters: Clusters) -> tuple[Ints, Ints, Floats]:
    """The live clusters; and for each point, its cluster's place among them and its share of that cluster."""
    live = np.flatnonzero(clusters.counts)
    places = np.empty(len(clusters.counts), np.int64)
    places[live] = np.arange(len(live))
    return live, places[clusters.owners], clusters.masses / clusters.weights[clusters.owners]


@kernel
def _measure(
    batch: Ints,
    covered: int,
    clusters: Clusters,
    panels: Floats,
    metric: Metric,
    to_points: Floats,
    stop: Bools,
) -> None:
    """Complete each cluster's row of distances to the points, which holds its first `covered` members."""
    room = 0
    for cluster in batch:
        room += clusters.counts[cluster]
    points, rows, shares = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    count, farthest = 0, clusters.method == COMPLETE
    for row in range(len(batch)):
        member, covered_share = batch[row], 0.0
        for index in range(clusters.counts[batch[row]]):
            share = clusters.masses[member] / clusters.weights[batch[row]]
            if index < covered:
                covered_share += share
            else:
                points[count], rows[count], shares[count] = member, row, share
                count += 1
            member = clusters.following[member]
        if covered and not farthest:
            for j in range(to_points.shape[1]):
                to_points[row, j] *= covered_share
    step, last = panels_at_once(panels.shape[1]), count - 1
    block = np.empty((4, step * WIDTH))
    for first in range(0, len(panels), step):
        if stop[0]:
            return
        part = panels[first : first + step]
        for i in range(0, count, 4):
            four = (points[i], points[min(i + 1, last)], points[min(i + 2, last)], points[min(i + 3, last)])
            fill_four(clusters.coords, four, part, metric, np.bool_(True), block)
            for k in range(min(4, count - i)):
                row, share = rows[i + k], shares[i + k]
                for j in range(0, len(part) * WIDTH, WIDTH):
                    place = row * to_points.shape[1] + first * WIDTH + j
                    old, new = load(to_points, place), load(block, k * step * WIDTH + j)
                    store(to_points, place, np.maximum(old, new) if farthest else old + share * new)


@kernel(_nrt=False)
def _gather(method: int, to_points: Floats, places: Ints, shares: Floats, rows: Floats) -> None:
    """From distances to points, distances to their clusters."""
    for row in range(len(rows)):
        if method == COMPLETE:
            for j in range(len(places)):
                place = np.uint64(places[j])
                rows[row, place] = max(rows[row, place], to_points[row, j])
        else:
            for j in range(len(places)):
                rows[row, np.uint64(places[j])] += shares[j] * to_points[row, j]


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
