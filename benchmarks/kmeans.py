"""kmeans through SQL against scikit-learn's KMeans, with its defaults, on an array in memory."""

from functools import partial

import numpy as np

from benchmarks.harness import blobs, compare, connect_with, seconds, sql_seconds


def versus_scikit_learn(rows: int, columns: int, k: int, groups: int | None) -> None:
    from sklearn.cluster import KMeans

    data = blobs(rows, columns, groups) if groups else np.random.default_rng(0).normal(size=(rows, columns))
    connection = connect_with(data)
    ours = sql_seconds(connection, f"kmeans('t', '*', {k})")
    [(inertia,)] = connection.execute("SELECT sum(distance * distance) FROM result").fetchall()
    peer = KMeans(k, random_state=0)
    theirs = seconds(lambda: peer.fit(data))
    work = f"{f'{groups} blobs' if groups else 'noise'}, {rows:,} x {columns}, k = {k}"
    compare(work, ours, "scikit-learn", theirs, f"inertia {inertia / peer.inertia_ - 1:+.2%}")


CASES = {
    "million": partial(versus_scikit_learn, 1_000_000, 8, 50, 20),
    "million-separated": partial(versus_scikit_learn, 1_000_000, 8, 50, 50),
    "million-noise": partial(versus_scikit_learn, 1_000_000, 8, 50, None),
    "wide": partial(versus_scikit_learn, 200_000, 128, 50, 20),
    "wide-separated": partial(versus_scikit_learn, 200_000, 128, 50, 50),
    "wide-noise": partial(versus_scikit_learn, 200_000, 128, 50, None),
    "wide-million": partial(versus_scikit_learn, 1_000_000, 128, 50, 20),
    "small": partial(versus_scikit_learn, 10_000, 8, 10, 20),
}
