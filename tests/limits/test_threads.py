"""Eight threads that query different functions at once get what each gets alone."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import duckdb
import pytest

import sqlclust

CALLS = [
    "hclust('t', 'x, y', 'average', k => 3, partition_by => 'a')",
    "kmeans('t', 'x, y', 3)",
    "dbscan('t', 'x, y', 0.4)",
    "gmm('t', 'x, y', 2)",
    "consensus('t', 'a, b', 'ivc', k => 2)",
    "rank_clusters('t', 'w', delta => 0.05)",
    "cluster_rules('t', 'x, y', labels => 'b')",
    "hclust('t', 'x, missing', k => 2)",
]
TABLE = (
    "CREATE TABLE t AS SELECT sin(i) x, cos(i * i) y, i + 1 w, i % 2 + 1 a, i % 3 + 1 b FROM range({}) r(i)"
)


def outcome(connection, query):
    try:
        return connection.execute(query).fetchall()
    except duckdb.InvalidInputException as fault:
        return str(fault)


@pytest.mark.parametrize("rows", [40, 30_000], ids=["interpreted", "compiled"])
@pytest.mark.parametrize("is_shared", [True, False], ids=["cursors", "connections"])
def test_eight_functions_at_once(tmp_path, is_shared, rows):
    start = Barrier(len(CALLS), timeout=120)

    def work(number):
        start.wait()
        with sqlclust.register(first.cursor()) if is_shared else sqlclust.connect(path) as connection:
            start.wait()
            outcome(connection, f"CREATE TABLE result{number} AS FROM {CALLS[number]}")
            return outcome(connection, f"FROM {CALLS[number]}")

    with sqlclust.connect(path := tmp_path / "db.duckdb") as first:
        first.execute(TABLE.format(rows))
        with ThreadPoolExecutor(len(CALLS)) as pool:
            together = list(pool.map(work, range(len(CALLS))))
        alone = [outcome(first, f"FROM {call}") for call in CALLS]
        assert together == alone
        assert [isinstance(result, str) for result in alone] == [False] * 7 + [True]
        assert [outcome(first, f"FROM result{number}") for number in range(7)] == alone[:7]
