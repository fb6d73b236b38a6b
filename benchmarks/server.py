"""Rows over the wire, beside a PostgreSQL that holds the same table. Needs PostgreSQL and psycopg."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import psutil

from benchmarks.harness import compare, seconds
from sqlclust.data import load_samples

ROWS = 1_000_000
TABLE = f"""
CREATE TABLE t AS
SELECT range::INTEGER AS id, 'place ' || hash(range) % 100000 AS name, hash(range, 1) / 1e17 - 90 AS lat,
    hash(range, 2) / 5e16 - 180 AS lon, TIMESTAMP '2020-01-01' + to_seconds(range * 61) AS seen,
    (hash(range, 3) % 10000000 / 100)::DECIMAL(12, 2) AS amount
FROM range({ROWS})
"""
SAME_TABLE = (
    "CREATE TABLE t (id int, name text, lat float8, lon float8, seen timestamp, amount numeric(12, 2))"
)


@contextmanager
def both_servers() -> Iterator[tuple[Any, Any]]:
    import psycopg

    from tests.postgres import running_postgres
    from tests.server.serving import serving

    with TemporaryDirectory() as folder, running_postgres() as postgres:
        path, csv = Path(folder, "bench.duckdb"), Path(folder, "t.csv")
        with duckdb.connect(path) as connection:
            load_samples(connection, ("geodata",))
            connection.execute(TABLE).table("t").to_csv(str(csv), header=False)
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            with connection.execute(SAME_TABLE).copy("COPY t FROM STDIN (FORMAT csv)") as copy:
                copy.write(csv.read_bytes())
            connection.execute("VACUUM ANALYZE t")
        with serving(path) as served:
            yield served, postgres


def growth_megabytes(pid: int, work: Any) -> float:
    """How far a process's resident memory rises during the work."""
    process, worker = psutil.Process(pid), threading.Thread(target=work)
    readings = [process.memory_info().rss]
    worker.start()
    while worker.is_alive():
        readings.append(process.memory_info().rss)
        time.sleep(0.005)
    return (max(readings) - readings[0]) / 1e6


def rows() -> None:
    import psycopg

    def receive(connection: Any, binary: bool) -> None:
        assert connection.execute("SELECT * FROM t", binary=binary).rowcount == ROWS

    def fetch(connection: Any, binary: bool) -> None:
        assert len(connection.execute("SELECT * FROM t", binary=binary).fetchall()) == ROWS

    def small(connection: Any) -> None:
        for number in range(1000):
            connection.execute("SELECT %s + 1", [number]).fetchone()

    with both_servers() as (served, postgres):
        ours, theirs = (psycopg.connect(target.url, autocommit=True) for target in (served, postgres))
        works = {
            "1,000,000 x 6 into libpq, text": partial(receive, binary=False),
            "1,000,000 x 6 into libpq, binary": partial(receive, binary=True),
            "1,000,000 x 6 into Python tuples, text": partial(fetch, binary=False),
            "1,000 one-row queries": small,
        }
        for name, work in works.items():
            compare(name, seconds(partial(work, ours)), "PostgreSQL", seconds(partial(work, theirs)))


def memory() -> None:
    import psycopg

    def read(connection: Any, copies: int) -> None:
        with connection.transaction():
            connection.execute(f"DECLARE c CURSOR FOR SELECT t.* FROM t, range({copies})")
            while connection.execute("FETCH 500000 c").rowcount:
                pass

    with both_servers() as (served, _), psycopg.connect(served.url, autocommit=True) as connection:
        connection.execute("SELECT 1")
        for copies in (1, 10):
            start = time.perf_counter()
            growth = growth_megabytes(served.pid, partial(read, connection, copies))
            resident = psutil.Process(served.pid).memory_info().rss / 1e6
            note = f"the server grows by {growth:.0f} MB at most, and ends at {resident:.0f} MB"
            compare(f"{copies * ROWS:,} x 6", time.perf_counter() - start, note=note)


CASES = {"rows": rows, "memory": memory}
