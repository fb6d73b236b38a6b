"""Rows over the wire, beside a PostgreSQL that holds the same table. Needs PostgreSQL and psycopg."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import psutil

import sqlclust
from benchmarks.harness import compare, seconds
from benchmarks.sweep_inputs import create_table

ROWS = 1_000_000
TABLE = f"""
CREATE TABLE t AS
SELECT range::INTEGER AS id, 'place ' || hash(range) % 100000 AS name, hash(range, 1) / 1e17 - 90 AS lat,
    hash(range, 2) / 5e16 - 180 AS lon, TIMESTAMP '2020-01-01' + to_seconds(range * 61) AS seen,
    (hash(range, 3) % 10000000 / 100)::DECIMAL(12, 2) AS amount
FROM range({ROWS})
"""
WIDE_CALL = "SELECT * FROM hclust('wide_100000', 'lat, lon', k => 8)"


def _narrow(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(TABLE)


def store_wide(connection: duckdb.DuckDBPyConnection) -> None:
    """100,000 rows of 44 numbers and 2 KB of text, and as `t` their clustering."""
    create_table(connection, "wide", 100_000)
    connection.execute(f"CREATE TABLE t AS {WIDE_CALL}")


@contextmanager
def both_servers(fill: Callable[[duckdb.DuckDBPyConnection], None]) -> Iterator[tuple[int, Any, Any]]:
    """Our server's process id, and a client of each. Both hold the table `t` that `fill` stores."""
    import psycopg

    from tests.postgres import running_postgres
    from tests.server.serving import serving

    with TemporaryDirectory() as folder, running_postgres() as postgres:
        path, csv = Path(folder, "bench.duckdb"), Path(folder, "t.csv")
        with sqlclust.connect(path) as connection:
            fill(connection.execute("SET enable_progress_bar = false"))
            connection.table("t").to_csv(str(csv), header=False)
            described = connection.execute("DESCRIBE t").fetchall()
        columns = ", ".join(f"{name} {kind.replace('DOUBLE', 'float8')}" for name, kind, *_ in described)
        with (
            serving(path) as served,
            psycopg.connect(served.url, autocommit=True) as ours,
            psycopg.connect(postgres.url, autocommit=True) as theirs,
        ):
            # Uncompressed, so that PostgreSQL only has to send it.
            theirs.execute(f"CREATE TABLE t ({columns}) WITH (toast_tuple_target = 8160)")
            with theirs.cursor().copy("COPY t FROM STDIN (FORMAT csv)") as copy:
                copy.write(csv.read_bytes())
            theirs.execute("VACUUM ANALYZE t")
            yield served.pid, ours, theirs


def growth_megabytes(pid: int, work: Any) -> float:
    """How far a process's resident memory rises during the work."""
    process, worker = psutil.Process(pid), threading.Thread(target=work)
    readings = [process.memory_info().rss]
    worker.start()
    while worker.is_alive():
        readings.append(process.memory_info().rss)
        time.sleep(0.005)
    return (max(readings) - readings[0]) / 1e6


def _receive(connection: Any, query: str = "SELECT * FROM t", binary: bool = False) -> None:
    connection.execute(query, binary=binary)


def _fetch(connection: Any, query: str = "SELECT * FROM t") -> None:
    connection.execute(query).fetchall()


def rows() -> None:
    def small(connection: Any) -> None:
        for number in range(1000):
            connection.execute("SELECT %s + 1", [number]).fetchone()

    works = {
        "1,000,000 x 6 into libpq, text": _receive,
        "1,000,000 x 6 into libpq, binary": partial(_receive, binary=True),
        "1,000,000 x 6 into Python tuples, text": _fetch,
        "1,000 one-row queries": small,
    }
    with both_servers(_narrow) as (_, ours, theirs):
        for name, work in works.items():
            compare(name, seconds(partial(work, ours)), "PostgreSQL", seconds(partial(work, theirs)))


def wide() -> None:
    with both_servers(store_wide) as (_, ours, theirs):
        for name, work in {"libpq": _receive, "Python tuples": _fetch}.items():
            stored, peer = (seconds(partial(work, connection), 3) for connection in (ours, theirs))
            note = f"clustered on the way: {seconds(partial(work, ours, WIDE_CALL), 3, 5):.2f} s"
            compare(f"100,000 x 48 with 2 KB of text into {name}", stored, "PostgreSQL", peer, note)


def memory() -> None:
    def read(connection: Any, copies: int) -> None:
        with connection.transaction():
            connection.execute(f"DECLARE c CURSOR FOR SELECT t.* FROM t, range({copies})")
            while connection.execute("FETCH 500000 c").rowcount:
                pass

    with both_servers(_narrow) as (pid, connection, _):
        connection.execute("SELECT 1")
        for copies in (1, 10):
            start = time.perf_counter()
            growth = growth_megabytes(pid, partial(read, connection, copies))
            resident = psutil.Process(pid).memory_info().rss / 1e6
            note = f"the server grows by {growth:.0f} MB at most, and ends at {resident:.0f} MB"
            compare(f"{copies * ROWS:,} x 6", time.perf_counter() - start, note=note)


CASES = {"rows": rows, "wide": wide, "memory": memory}
