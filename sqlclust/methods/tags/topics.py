"""The tags that set each cluster apart."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sqlclust.methods.segments import owners
from sqlclust.methods.tags.tagging import Tagging, places_in_rows
from sqlclust.runtime.arrays import Floats, Ints


class Topics(NamedTuple):
    cluster: Ints
    position: Ints
    tag: Ints
    score: Floats
    items: Ints
    share: Floats


def topics(tagging: Tagging, clusters: Ints, most: int) -> Topics:
    """A tag on a share p of a cluster's items and q of all scores p ln(p / q). Cluster 0 gets no topic."""
    count = len(clusters)
    members = csr_array((np.ones(count), (clusters.astype(np.int32), np.arange(count, dtype=np.int32))))
    tallies = members @ tagging.matrix
    cluster = owners(tallies.indptr)
    share = tallies.data / np.bincount(clusters)[cluster]
    score = share * np.log(share / (tagging.counts[tallies.indices] / count))
    position = places_in_rows(tallies.indptr) + 1
    kept = (position <= most) & (cluster > 0)
    best = np.lexsort((tallies.indices, -score, cluster))[kept]
    items = tallies.data[best].astype(np.int64)
    return Topics(cluster[kept], position[kept], tallies.indices[best], score[best], items, share[best])
