"""hclust_approx: quality against exact Ward and Birch, and time and memory against rows."""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import Birch
from sklearn.metrics import adjusted_rand_score

import sqlclust
from benchmarks.harness import compare, connect_with, run_watched, seconds, shared_file, sql_seconds


def _labels(connection, call):
    return connection.execute(f"SELECT cluster FROM {call}").fetchnumpy()["cluster"]


def separated():
    """Twenty groups at least 12 spreads apart, and a far group of 50 rows."""
    rng = np.random.default_rng(0)
    centres = np.array(np.unravel_index(rng.choice(5**4, 20, replace=False), (5,) * 4)).T * 12.0
    truth = np.append(rng.integers(20, size=999_950), np.full(50, 20))
    data = np.vstack([centres, np.full(4, 2000.0)])[truth] + rng.normal(size=(len(truth), 4))
    connection = connect_with(data)
    exact = _labels(connection, "hclust('t', '*', 'ward', k => 21)")
    call = "hclust_approx('t', '*', 'ward', k => 21, points => 20000)"
    ours, labels = sql_seconds(connection, call), _labels(connection, call)
    found = set(np.flatnonzero(labels == labels[-1])) == set(range(999_950, 1_000_000))
    # A threshold as wide as the groups is the fast setting: it leaves few subclusters.
    birch = Birch(threshold=2, n_clusters=21)
    theirs = seconds(lambda: birch.fit(data), repeats=1)
    scores = [adjusted_rand_score(exact, result) for result in (labels, birch.labels_)]
    note = f"ARI to exact Ward {scores[0]:.4f}, Birch's {scores[1]:.4f}; far group found: {found}"
    compare("hclust_approx, 1,000,000 x 4, 20,000 points", ours, "Birch", theirs, note)


def places():
    connection = sqlclust.connect()
    connection.execute(f"CREATE TABLE t AS FROM '{shared_file('cities')}'")
    for count in (5, 20, 100):
        arguments = f"'t', 'latitude, longitude', 'ward', k => {count}, metric => 'haversine'"
        call = f"hclust_approx({arguments}, points => 20000)"
        score = adjusted_rand_score(_labels(connection, f"hclust({arguments})"), _labels(connection, call))
        compare(
            f"hclust_approx, places, k = {count}", sql_seconds(connection, call, 2), note=f"ARI {score:.3f}"
        )


def _write_groups(folder, rows):
    """Twenty groups in four columns, as Parquet files in `folder`/in."""
    columns = ", ".join(
        f"(hash(range % 20, {i}) / 2e17 + random() + random() + random())::FLOAT AS c{i}" for i in range(4)
    )
    sqlclust.connect().execute(
        f"COPY (SELECT {columns} FROM range({rows})) TO '{folder}/in' (FORMAT parquet, PER_THREAD_OUTPUT)"
    )


def parquet(rows):
    """Parquet in and Parquet out, in a process of its own so that its peak memory can be read."""
    with TemporaryDirectory() as folder:
        _write_groups(folder, rows)
        query = f"FROM hclust_approx('{folder}/in/*.parquet', '*', 'ward', k => 20)"
        command = [sys.executable, "-m", "sqlclust", "sql", query, "-o", Path(folder, "out.parquet")]
        elapsed, peak = run_watched(command)
    compare(f"hclust_approx, {rows:,} x 4 in Parquet", elapsed, note=f"peak {peak:,.0f} MB")


def spark(rows=2_000_000, grouped=200_000):
    """Parquet to Parquet in DuckDB and in Spark on the same cores: the better of two runs, once started."""
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    session = SparkSession.builder.master("local[*]").config(map=quiet).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    sqlclust.spark.register(session)
    connection = sqlclust.connect()

    def race(work, call, make_frame):
        ours = seconds(lambda: connection.execute(f"COPY (FROM {call}) TO '{folder}/out.parquet'"), 2, 99)
        theirs = seconds(lambda: make_frame().write.mode("overwrite").parquet(f"{folder}/out"), 2, 99)
        compare(work, ours, "the same in Spark", theirs)

    with TemporaryDirectory() as folder:
        _write_groups(folder, rows)
        race(
            f"hclust_approx, {rows:,} x 4",
            f"hclust_approx('{folder}/in/*.parquet', '*', k => 20)",
            lambda: sqlclust.spark.hclust_approx(session.read.parquet(f"{folder}/in"), "*", k=20),
        )
        shops = (
            f"SELECT c0, c1, row_number() OVER () % 100 AS shop FROM '{folder}/in/*.parquet' LIMIT {grouped}"
        )
        connection.execute(f"COPY ({shops}) TO '{folder}/shops.parquet'")
        session.read.parquet(f"{folder}/shops.parquet").createTempView("shops")
        options = "cols => 'c0, c1', k => 5, partition_by => 'shop'"
        race(
            f"hclust, {grouped:,} x 2 in 100 groups",
            f"hclust('{folder}/shops.parquet', {options})",
            lambda: session.sql(f"SELECT * FROM hclust(TABLE(shops), {options})"),
        )
    session.stop()


CASES = {
    "separated": separated,
    "places": places,
    "parquet": partial(parquet, 10_000_000),
    "parquet-100m": partial(parquet, 100_000_000),
    "spark": spark,
}
