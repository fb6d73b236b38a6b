"""A round: every cluster finds its nearest, and those that are each other's nearest merge."""

import numpy as np

from sqlclust.geometry.metric import Metric
from sqlclust.methods.hierarchy.spatial.clusters import (
    EMPTY,
    HIGH,
    LOW,
    NEAREST,
    NODE,
    VARIANCE,
    Clusters,
    Merges,
    field,
    knows_nearest,
    merge_slots,
)
from sqlclust.methods.hierarchy.spatial.farfield import MOST_TERMS, add_grid
from sqlclust.methods.hierarchy.spatial.members import (
    TERMS,
    Members,
    Scratch,
    add_node,
)
from sqlclust.methods.hierarchy.spatial.search import nearest_by_centre, nearest_by_members
from sqlclust.runtime.arrays import Bools, Floats
from sqlclust.runtime.jit import kernel
from sqlclust.runtime.twin import formula


@formula
def merge(
    clusters: Clusters, slot: int, merges: Merges, step: int, members: Members | None, scratch: Scratch
) -> tuple[int, int]:
    kept, emptied, share = merge_slots(clusters, slot, merges, step)
    if members is not None:
        node, left, right = members.points + step, merges.children[step, 0], merges.children[step, 1]
        add_node(members, node, left, right, share, clusters.slots[field(clusters, kept, VARIANCE)])
        if len(members.grids) and members.family[node, TERMS] > MOST_TERMS:
            add_grid(members, node, scratch)
    return kept, emptied


@kernel(_nrt=False)
def renew_nearest(
    start: int,
    end: int,
    clusters: Clusters,
    stack: Floats,
    stop: Bools,
    members: Members | None,
    scratch: Scratch,
    norm: Metric | None,
) -> None:
    for slot in range(start, end):
        if clusters.links[slot, NODE] != EMPTY and not knows_nearest(clusters, slot) and not stop[0]:
            if members is None:
                nearest_by_centre(clusters, slot, stack)
            else:
                nearest_by_members(clusters, members, slot, False, stack, scratch, norm)


@kernel(_nrt=False)
def merge_mutual(
    clusters: Clusters, merges: Merges, made: int, members: Members | None, scratch: Scratch
) -> int:
    """Merge each cluster with its nearest if that has none nearer, and return how many merges that made."""
    links, keys, step = clusters.links, clusters.keys, made
    for a in range(len(links)):
        b = np.uint32(links[a, NEAREST])
        if knows_nearest(clusters, a) & ((links[b, NEAREST] == a) | (keys[a, HIGH] <= keys[b, LOW])):
            merge(clusters, a, merges, step, members, scratch)
            step += 1
    return step - made
