"""What a user waits for: a new process, the first compile, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

import sqlclust
from benchmarks.harness import compare, seconds
from benchmarks.server import WIDE_CALL, store_wide

_ROWS = "WITH t AS (SELECT random() AS x, random() AS y FROM range({}))"


def _query(rows, method="ward"):
    return f"{_ROWS.format(rows)} SELECT max(cluster) FROM hclust('t', 'x, y', '{method}', k => 5)"


def _process(*arguments, **environment):
    command = [sys.executable, *arguments]
    environment = os.environ | environment
    return lambda: subprocess.run(command, check=True, capture_output=True, env=environment)


def _python(query, **environment):
    return _process("-c", f"import sqlclust; sqlclust.connect().execute({query!r}).fetchall()", **environment)


def small():
    imports = seconds(_process("-c", "import duckdb, scipy.cluster.hierarchy"), 7, 9)
    with TemporaryDirectory() as empty:
        for work, run in [
            ("Python", _python(_query(150), NUMBA_CACHE_DIR=empty)),
            ("command line", _process("-m", "sqlclust", "sql", _query(150), NUMBA_CACHE_DIR=empty)),
        ]:
            peer = "importing DuckDB and SciPy"
            compare(f"150 rows in a new process, nothing compiled, {work}", seconds(run, 7, 9), peer, imports)


def exporting():
    with TemporaryDirectory() as folder:
        path, csv = f"{folder}/wide.duckdb", f"{folder}/out.csv"
        with sqlclust.connect(path) as connection:
            store_wide(connection.execute("SET enable_progress_bar = false"))
        copy = f"import duckdb; duckdb.connect({path!r}).execute({f'COPY t TO {csv!r}'!r}).fetchall()"
        stored, clustered = (
            seconds(_process("-m", "sqlclust", "sql", "-d", path, query, "-o", csv), 3, 7)
            for query in ("FROM t", WIDE_CALL)
        )
        peer, note = seconds(_process("-c", copy), 3, 7), f"clustered on the way: {clustered:.2f} s"
        compare("100,000 x 48 with 2 KB of text into CSV, in a new process", stored, "DuckDB", peer, note)


def compiling():
    for method in ("single", "ward", "average"):
        with TemporaryDirectory() as cache:
            run = _python(_query(100_000, method), NUMBA_CACHE_DIR=cache)
            first = seconds(run, 1)
            compare(
                f"first large query ever, {method}", first, note=f"the next process: {seconds(run, 1):.1f} s"
            )


def interrupting():
    command = [sys.executable, "-m", "sqlclust", "sql", _query(5_000_000, "average")]
    waits = []
    for delay in (1, 2, 3, 5):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            time.sleep(delay)
            process.send_signal(signal.SIGINT)
            waits.append(seconds(process.wait, 1))
    compare("Ctrl-C to exit, the slowest of four moments", max(waits))


CASES = {"small": small, "exporting": exporting, "compiling": compiling, "interrupting": interrupting}
