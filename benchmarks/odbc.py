"""Import and export beside pandas and pyodbc, through one driver and one connection string.

The server is the one that SQLCLUST_TEST_MSSQL names, or else a private PostgreSQL.
"""

import os
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from tempfile import TemporaryDirectory

import sqlclust
from benchmarks.harness import compare, seconds
from tests.postgres import running_postgres

MIXED = """SELECT range AS id, 'place ' || hash(range) % 1000000 AS name, sin(range) * 90 AS lat,
    cos(range) * 180 AS lon, (range % 100000 / 100)::DECIMAL(12, 2) AS sales,
    TIMESTAMP '2020-01-01' + to_seconds(range * 61) AS seen FROM range({rows})"""
LABELS = "SELECT 'Łódź ' || range AS ClusterData, (range % 20)::INTEGER AS ClusterIndex FROM range({rows})"
NUMBERS = f"SELECT {', '.join(f'sin(range + {i}) AS x{i}' for i in range(32))} FROM range({{rows}})"
TABLE = "sqlclust_benchmark"

# The call in a new process, which then prints its peak resident memory.
PEAK = """import re, sys, sqlclust
sqlclust.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""


@contextmanager
def server():
    """A plain pyodbc connection. Ours reach the same server as 'bench'."""
    import pyodbc

    with ExitStack() as stack:
        text = os.environ.get("SQLCLUST_TEST_MSSQL") or stack.enter_context(running_postgres()).odbc
        os.environ["SQLCLUST_ODBC_BENCH"] = text
        peer = stack.enter_context(closing(pyodbc.connect(text)))
        yield peer
        drop(peer)


def drop(peer) -> None:
    peer.execute(f"DROP TABLE IF EXISTS {TABLE}").commit()


def filled(peer, query: str, rows: int, database: str = ":memory:"):
    drop(peer)
    home = sqlclust.connect(database)
    home.execute(f"SET enable_progress_bar = false; CREATE OR REPLACE TABLE t AS {query.format(rows=rows)}")
    home.execute(f"CALL odbc_export('t', 'bench', '{TABLE}')").fetchall()
    return home


def call(home, statement: str) -> None:
    home.execute(f"CALL {statement}").fetchall()


def imports() -> None:
    import pandas

    warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")
    shapes = (
        ("6 mixed", MIXED, 500_000),
        ("2 (ClusterData)", LABELS, 500_000),
        ("32 doubles", NUMBERS, 100_000),
    )
    with server() as peer:
        for name, query, rows in (*shapes, ("6 mixed", MIXED, 1000)):
            home = filled(peer, query, rows)
            ours = seconds(
                partial(call, home, f"odbc_import('bench', '{TABLE}', 'u', mode => 'replace')"), 3, 6
            )
            theirs = seconds(partial(pandas.read_sql, f"SELECT * FROM {TABLE}", peer), 3, 6)
            compare(f"import {rows:,} x {name}", ours, "pandas `read_sql`", theirs)


def insert_many(peer, rows: list[tuple], fast: bool) -> None:
    cursor = peer.cursor()
    cursor.fast_executemany = fast
    cursor.executemany(f"INSERT INTO {TABLE} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    peer.commit()


def exports() -> None:
    shapes = (
        ("6 mixed", MIXED, 100_000),
        ("2 (ClusterData)", LABELS, 100_000),
        ("32 doubles", NUMBERS, 20_000),
    )
    with server() as peer:
        for name, query, rows in (*shapes, ("6 mixed", MIXED, 1000)):
            home = filled(peer, query, rows)
            ours = seconds(partial(call, home, f"odbc_export('t', 'bench', '{TABLE}', mode => 'append')"), 3)
            ready = home.execute("FROM t").fetchall()  # not counted in the peers' times
            for label, fast in (("`executemany`", False), ("`fast_executemany`", True)):
                theirs = seconds(partial(insert_many, peer, ready, fast), 3, 2)
                compare(f"export {rows:,} x {name}", ours, label, theirs)


def peak_row(work: str, database: str, statement: str) -> None:
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", PEAK, database, statement])
    compare(work, time.perf_counter() - start, note=f"peak {int(printed.split()[-1]) / 1024:.0f} MB")


def memory() -> None:
    """Linux only."""
    pull = f"CALL odbc_import('bench', '{TABLE}', 'u', mode => 'replace')"
    with server() as peer, TemporaryDirectory() as folder:
        for rows in (500_000, 5_000_000):
            database = f"{folder}/{rows}.duckdb"
            with sqlclust.connect(database) as home:
                home.execute(f"CREATE VIEW t AS {MIXED.format(rows=rows)}")
            drop(peer)
            peak_row(f"export {rows:,} x 6", database, f"CALL odbc_export('t', 'bench', '{TABLE}')")
            peak_row(f"import {rows:,} x 6", database, pull)
            peak_row("the same, memory_limit 100 MB", database, f"SET memory_limit = '100MB'; {pull}")


CASES = {"import": imports, "export": exports, "memory": memory}
