"""hclust on many columns, on metrics without a k-d tree, and on many groups."""

import time
from functools import partial

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from scipy.cluster.hierarchy import fcluster, linkage

from benchmarks.harness import blobs, compare, connect_with, peak_megabytes, seconds, shared_file, sql_seconds
from benchmarks.hierarchy import LINKAGES, fastcluster_seconds


def shared_columns(name: str, columns: list[str] | None = None) -> np.ndarray:
    frame = pq.read_table(shared_file(name), columns=columns).to_pandas()
    return np.ascontiguousarray(frame.drop(columns="id", errors="ignore").select_dtypes("number"), float)


def call(method: str, options: str = "") -> str:
    return f"hclust('t', '*', '{method}', maxclust => 20{options})"


def beside_fastcluster(
    name: str, array: np.ndarray, methods: tuple[str, ...] = LINKAGES, metric: str = "euclidean"
) -> None:
    connection = connect_with(array)
    for method in methods:
        ours = sql_seconds(connection, call(method, f", metric => '{metric}'"), repeats=3, budget=60)
        theirs = fastcluster_seconds(array, method, metric)
        compare(f"{name}, {method}" + f", {metric}" * (metric != "euclidean"), ours, "fastcluster", theirs)


def letter() -> None:
    beside_fastcluster("letter, 20,000 x 16", shared_columns("letter"))


def embeddings() -> None:
    beside_fastcluster("blobs, 10,000 x 128", blobs(10_000, 128))
    beside_fastcluster("blobs, 10,000 x 128", blobs(10_000, 128), ("average",), "cosine")


def noise() -> None:
    """No groups at all, so that no box rules anything out."""
    array = np.random.default_rng(0).normal(size=(10_000, 128))
    beside_fastcluster("noise, 10,000 x 128", array, ("single", "average", "ward", "median"))


def long_embeddings() -> None:
    array = np.random.default_rng(0).normal(size=(5_000, 768))
    beside_fastcluster("noise, 5,000 x 768", array, ("ward",))
    beside_fastcluster("noise, 5,000 x 768", array, ("average",), "cosine")


def heavy_tails() -> None:
    """Every row is nearest to the same few, so that clusters grow a row at a time."""
    rng = np.random.default_rng(0)
    array = rng.normal(size=(10_000, 128)) / rng.normal(size=(10_000, 1))
    beside_fastcluster("heavy tails, 10,000 x 128", array, ("complete", "average", "ward"))


def groups() -> None:
    array = np.column_stack([blobs(500_000, 2), np.random.default_rng(1).permutation(500_000) // 50])
    connection, frame = connect_with(array), pd.DataFrame(array, columns=["x", "y", "group"])
    for method in ("ward", "average"):

        def with_pandas(method: str = method) -> None:
            labels, values = np.empty(len(frame), int), frame[["x", "y"]].to_numpy()
            for rows in frame.groupby("group").indices.values():
                labels[rows] = fcluster(linkage(values[rows], method), 3, "maxclust")

        query = f"hclust('t', 'c0, c1', '{method}', maxclust => 3, partition_by => 'c2')"
        ours = sql_seconds(connection, query, repeats=3, budget=60)
        compare(f"10,000 groups of 50 rows, {method}", ours, "pandas and SciPy", seconds(with_pandas, 2))


def diamonds() -> None:
    array = shared_columns("diamonds")
    real, made = connect_with(array), connect_with(blobs(*array.shape))
    for method in LINKAGES:
        ours, plain = (sql_seconds(each, call(method), repeats=2, budget=60) for each in (real, made))
        compare(f"diamonds, 53,940 x 7, {method}", ours, "ours on blobs", plain)


def other_metrics() -> None:
    """Sizes whose matrix would take 20 GB."""
    array = blobs(70_000, 24)
    tables = {
        "cityblock": array,
        "gower": array[:, :10],
        "hamming": array // 4,
        "jaccard": 1.0 * (array % 4 < 1),
    }
    for metric, table in tables.items():
        connection, query = connect_with(table), call("complete", f", metric => '{metric}'")
        connection.execute("CREATE TABLE few AS FROM t LIMIT 9000")
        sql_seconds(connection, query.replace("'t'", "'few'"), repeats=1)  # loads the kernels
        start = time.perf_counter()
        memory = peak_megabytes(partial(sql_seconds, connection, query, repeats=1))
        work = f"70,000 x {table.shape[1]}, complete, {metric}"
        compare(work, time.perf_counter() - start, note=f"{memory:.0f} MB")


def divisive() -> None:
    compare(
        "blobs, 10,000 x 16, divisive", sql_seconds(connect_with(blobs(10_000, 16)), call("divisive"), 2, 60)
    )


CASES = {
    case.__name__: case
    for case in (
        letter,
        embeddings,
        noise,
        long_embeddings,
        heavy_tails,
        groups,
        diamonds,
        other_metrics,
        divisive,
    )
}
