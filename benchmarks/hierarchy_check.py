"""The million-row trees against references that share no code with them. A difference stops the run."""

import time
from functools import partial

import numba
import numpy as np
from scipy.spatial import KDTree

from benchmarks.harness import blobs, compare, connect_with
from benchmarks.hierarchy import LINKAGES

ROWS = 1_000_000
TOLERANCE = 1e-9
# Below this many clusters, the linkages that need every pair of members would take minutes.
FEWEST = {"complete": 20, "average": 20, "weighted": 20}


@numba.njit
def lay_out(left, right):
    """Each node's depth, and the start and size of its run in the dendrogram's order of leaves."""
    n = len(left) + 1
    depth, start, size = np.zeros(2 * n - 1), np.zeros(2 * n - 1, np.int64), np.ones(2 * n - 1, np.int64)
    for step in range(n - 1):
        size[n + step] = size[left[step]] + size[right[step]]
    for step in range(n - 2, -1, -1):
        depth[left[step]] = depth[right[step]] = depth[n + step] + 1
        start[left[step]], start[right[step]] = start[n + step], start[n + step] + size[left[step]]
    return depth, start, size


@numba.njit(fastmath=True)
def over_all_pairs(x, y, shares, edges, pairs, farthest, enough):
    """The mean or the greatest distance of each two runs. The greatest may stop once it exceeds `enough`."""
    results = np.zeros(len(pairs))
    for k, (a, b) in enumerate(pairs):
        xs, ys, weights = (
            x[edges[b] : edges[b + 1]],
            y[edges[b] : edges[b + 1]],
            shares[edges[b] : edges[b + 1]],
        )
        for i in range(edges[a], edges[a + 1]):
            total = 0.0
            if not farthest:
                for j in range(len(xs)):
                    total += weights[j] * np.sqrt((xs[j] - x[i]) ** 2 + (ys[j] - y[i]) ** 2)
                results[k] += shares[i] * total
            elif results[k] <= enough:
                for j in range(len(xs)):
                    total = max(total, (xs[j] - x[i]) ** 2 + (ys[j] - y[i]) ** 2)
                results[k] = max(results[k], np.sqrt(total))
    return results


class Dendrogram:
    """What `linkage` returns, with the rows in the order of its leaves, so that every cluster is a run."""

    def __init__(self, connection, array, method):
        steps = connection.sql(f"FROM linkage('t', '*', '{method}') ORDER BY step").fetchnumpy()
        left, self.right, self.height = steps["left_id"] - 1, steps["right_id"] - 1, steps["height"]
        depth, self.start, self.size = lay_out(left, self.right)
        self.method, self.place = method, self.start[:ROWS]
        order = np.argsort(self.place)
        self.points = array[order]
        self.masses = 0.5 ** depth[order] if method in ("weighted", "median") else np.ones(ROWS)

    def edges_before(self, step):
        return np.sort(np.concatenate([[0, ROWS], self.start[self.right[step:]]]))

    def error_at(self, step):
        """How far the height is from its pair's distance, and from the least of any two clusters then."""
        edges, height = self.edges_before(step), self.height[step]
        sizes = np.diff(edges)
        shares = self.masses / np.repeat(np.add.reduceat(self.masses, edges[:-1]), sizes)
        centres = np.add.reduceat(shares[:, None] * self.points, edges[:-1])
        # No linkage is below the distance of the centres; Ward's is the root of the lesser size times that.
        reach = 1.001 * height / (np.sqrt(sizes) if self.method == "ward" else 1)
        tree = KDTree(centres)
        crowded = np.flatnonzero(tree.query(centres, [2])[0][:, 0] <= reach)
        near = tree.query_ball_point(centres[crowded], np.broadcast_to(reach, len(sizes))[crowded])
        pairs = np.column_stack([np.repeat(crowded, [len(each) for each in near]), np.concatenate(near)])
        pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0)
        a, b = pairs.T
        if self.method in FEWEST:
            columns = self.points.T.copy()
            values = over_all_pairs(*columns, shares, edges, pairs, self.method == "complete", reach)
        else:
            factor = 2 * sizes[a] * sizes[b] / (sizes[a] + sizes[b]) if self.method == "ward" else 1
            values = np.sqrt(factor) * np.linalg.norm(centres[a] - centres[b], axis=1)
        (merged,) = values[(edges[b] == self.start[self.right[step]]) & (a == b - 1)]
        return max(abs(merged / height - 1), 1 - values.min() / height)

    def compare_with_spanning_tree(self, array):
        """The largest error of a height. Edge s of the sorted tree must join the two sides of merge s."""
        import quitefastmst

        lengths, ends = quitefastmst.mst_euclid(array)
        first, second = np.sort(self.place[ends]).T
        start, middle = self.start[ROWS:], self.start[self.right]
        assert ((start <= first) & (first < middle) & (middle <= second)).all()
        assert (second < start + self.size[ROWS:]).all()
        return np.abs(self.height / lengths - 1).max()


def check(method):
    began, array = time.perf_counter(), blobs(ROWS, 2)
    connection = connect_with(array)
    tree = Dendrogram(connection, array, method)
    if method == "single":
        error, what = tree.compare_with_spanning_tree(array), "every merge, against quitefastmst"
    else:
        counts = np.unique(np.geomspace(FEWEST.get(method, 2), ROWS / 2, 16).round().astype(int))
        error = max(tree.error_at(ROWS - count) for count in counts)
        what = f"{len(counts)} merges, from {counts[-1]:,} clusters down to {counts[0]}"
    assert error < TOLERANCE, error
    for count in (5, 10_000):
        labels = connection.sql(
            f"SELECT cluster FROM hclust('t', '*', '{method}', k => {count})"
        ).fetchnumpy()
        runs = np.searchsorted(tree.edges_before(ROWS - count), tree.place, side="right")
        assert labels["cluster"].max() == len(np.unique(runs * ROWS + labels["cluster"])) == count
    compare(f"checking {method}", time.perf_counter() - began, note=f"{what}: off by at most {error:.0e}")


CASES = {method: partial(check, method) for method in LINKAGES}
