"""The clusters of the moment, and their merging.

A cluster goes by the number of one of its points. It is held either as a centre, where the linkage
allows that, or as the list of its members.
"""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.hierarchy.matrix import ward_factor
from sqlclust.methods.hierarchy.tree import AVERAGE, MEDIAN, WARD, WEIGHTED
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.twin import formula

_HEAVIEST = 2.0**32


class Clusters(NamedTuple):
    method: int
    coords: Floats
    shifts: Floats  # from a cluster's own point to its centre; apart, so that a far origin costs no digits
    spreads: Floats  # the members' mean squared distance from the centre, for average and weighted
    weights: Floats
    counts: Ints  # members; 0 for a point that no longer names a cluster
    owners: Ints  # each point's cluster
    following: Ints  # the next member, or -1
    lasts: Ints  # a cluster's last member
    masses: Floats  # each point's part of its cluster's weight
    cores: Floats  # searches take no point as nearer to anything than this


def singletons(coords: Floats, weights: Floats, method: int) -> Clusters:
    n = len(coords)
    masses = np.ones(n) if method in (WEIGHTED, MEDIAN) else weights.copy()
    numbers = (np.ones(n, np.int64), np.arange(n), np.full(n, -1), np.arange(n))
    return Clusters(
        method, coords, np.zeros(coords.shape), np.zeros(n), masses.copy(), *numbers, masses, np.zeros(n)
    )


@formula(fastmath={"reassoc"})
def add_in_any_order(total: float, term: float) -> float:
    """Lets this one sum run in vectors, and nothing else be rearranged."""
    return total + term


@formula
def _centre_gap(clusters: Clusters, a: int, b: int, column: int) -> float:
    i, j = np.uint64(a), np.uint64(b)
    coords, shifts = clusters.coords, clusters.shifts
    return (coords[i, column] - coords[j, column]) + (shifts[i, column] - shifts[j, column])


@formula
def centre_distance(clusters: Clusters, a: int, b: int) -> float:
    """The linkage of two centres, in squared straight lines."""
    squared = 0.0
    for column in range(clusters.coords.shape[1]):
        gap = _centre_gap(clusters, a, b, column)
        squared = add_in_any_order(squared, gap * gap)
    if clusters.method == WARD:
        return squared * ward_factor(clusters.weights[a], clusters.weights[b])
    return squared + (clusters.spreads[a] + clusters.spreads[b])


@formula
def own_share(clusters: Clusters, a: int, b: int) -> float:
    """How much a counts in its union with b."""
    if clusters.method == WEIGHTED or clusters.method == MEDIAN:
        return 0.5
    return clusters.weights[a] / (clusters.weights[a] + clusters.weights[b])


@formula
def move_centre(clusters: Clusters, a: int, b: int) -> None:
    """Give a the centre of its union with b."""
    share_a, share_b = own_share(clusters, a, b), own_share(clusters, b, a)
    squared = 0.0
    for column in range(clusters.coords.shape[1]):
        gap = _centre_gap(clusters, b, a, column)
        clusters.shifts[a, column] += share_b * gap
        squared += gap * gap
    if clusters.method == AVERAGE or clusters.method == WEIGHTED:
        spreads = clusters.spreads
        spreads[a] = share_a * spreads[a] + share_b * spreads[b] + share_a * share_b * squared


@formula
def _scale_masses(clusters: Clusters, cluster: int, weight: float) -> None:
    factor, member = weight / clusters.weights[cluster], cluster
    clusters.weights[cluster] = weight
    while member >= 0:
        clusters.masses[member] *= factor
        member = clusters.following[member]


@formula
def absorb(clusters: Clusters, a: int, b: int) -> None:
    """Put b's members after a's. It takes time for b's alone, so b should be the smaller."""
    if clusters.method == WEIGHTED:
        if clusters.weights[a] > _HEAVIEST:
            _scale_masses(clusters, a, 1.0)
        _scale_masses(clusters, b, clusters.weights[a])
    member = b
    while member >= 0:
        clusters.owners[member] = a
        member = clusters.following[member]
    clusters.following[clusters.lasts[a]] = b
    clusters.lasts[a] = clusters.lasts[b]
    clusters.weights[a] += clusters.weights[b]
    clusters.counts[a] += clusters.counts[b]
    clusters.counts[b] = 0
