"""What the benchmark suites share: data, timing through SQL, memory, and one way to print a result.

A suite is a module here with CASES, a dict from a name to a function that prints rows with `compare`.
"""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
from duckdb import DuckDBPyConnection

import sqlclust


def blobs(rows: int, columns: int, groups: int = 20, seed: int = 0) -> np.ndarray:
    """Gaussian groups of spread 1, with centres between -10 and 10."""
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-10, 10, (groups, columns))
    return centres[rng.integers(groups, size=rows)] + rng.normal(size=(rows, columns))


def shared_file(name: str) -> str:
    if not os.environ.get("SQLCLUST_TEST_DATA"):
        raise SystemExit(f"this case needs {name}.parquet in the folder that SQLCLUST_TEST_DATA names")
    return str(Path(os.environ["SQLCLUST_TEST_DATA"], f"{name}.parquet"))


def connect_with(array: np.ndarray) -> DuckDBPyConnection:
    """A connection whose stored table `t` has the array as columns c0, c1, ..."""
    connection = sqlclust.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.from_arrow(pa.table({f"c{index}": column for index, column in enumerate(array.T)})).create("t")
    return connection


def seconds(work: Callable[[], object], repeats: int = 5, budget: float = 3.0) -> float:
    """The best of up to `repeats` runs, stopping once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def sql_seconds(connection: DuckDBPyConnection, call: str, repeats: int = 5, budget: float = 3.0) -> float:
    """Table in and table out: the call's whole result is stored as `result`."""
    statement = f"CREATE OR REPLACE TABLE result AS FROM {call}"
    return seconds(lambda: connection.execute(statement), repeats, budget)


def peak_megabytes(work: Callable[[], object]) -> float:
    """How far this process's resident memory rises during the work."""
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            readings.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    work()
    done.set()
    return (max(readings) - readings[0]) / 1e6


def run_watched(command: list) -> tuple[float, float]:
    """A new process's seconds and peak megabytes. The system's own count would include this process's."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


def compare(work: str, ours: float, peer: str = "", theirs: float | None = None, note: str = "") -> None:
    """One row of the Markdown table that the runner starts."""
    versus = f"{theirs:.3f} | {theirs / ours:.2f}x" if theirs else " | "
    print(f"| {work} | {ours:.3f} | {peer} | {versus} | {note} |", flush=True)
