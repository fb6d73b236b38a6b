"""What a user waits for: a new process, the first compile, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.harness import compare, seconds

_ROWS = "WITH t AS (SELECT random() AS x, random() AS y FROM range({}))"


def _query(rows, method="ward"):
    return f"{_ROWS.format(rows)} SELECT max(cluster) FROM hclust('t', 'x, y', '{method}', k => 5)"


def _process(*arguments, **environment):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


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


CASES = {"small": small, "compiling": compiling, "interrupting": interrupting}
