"""The rank functions beside DuckDB's own time to rank the column. No other library has the method."""

from collections.abc import Iterator

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import compare, connect_with, shared_file, sql_seconds

RANKING = "(SELECT c0, row_number() OVER (ORDER BY c0) AS rank FROM t)"
FUNCTIONS = ("rank_intervals", "rank_clusters")


def columns(rows: int) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    yield "lognormal", rng.lognormal(8, 2, rows)
    yield "Pareto", 1 + rng.pareto(1.1, rows)
    ranks = rng.permutation(rows) + 1.0
    law = (ranks / (2 * rows + 1 - ranks)) ** 0.8 * rng.uniform(0.99, 1.01, rows)
    yield "one long cluster", np.where(ranks > rows - 50, law * rng.uniform(1, 9, rows), law)
    # With no noise, every point is a vertex of the hull.
    yield "smooth", np.exp(5 * ranks / rows)
    populations = pq.read_table(shared_file("cities"))["population"].to_numpy()
    yield "city populations", rng.choice(populations[populations > 0], rows).astype(float)


def timed(values: np.ndarray, calls: list[str]) -> list[float]:
    with connect_with(values[:, None]) as connection:
        for call in calls:  # loads the kernels
            sql_seconds(connection, call, repeats=1)
        return [sql_seconds(connection, call, budget=1.5) for call in calls]


def large() -> None:
    calls = [f"{function}('t', 'c0')" for function in FUNCTIONS]
    for (name, values), (_, tenth) in zip(columns(1_000_000), columns(100_000), strict=True):
        ranking, *times = timed(values, [RANKING, *calls])
        for function, ours, small in zip(FUNCTIONS, times, timed(tenth, calls), strict=True):
            note = f"{ours / ranking:.1f}x its time; {ours / small:.1f}x our time for a tenth"
            compare(f"{function}, 1,000,000, {name}", ours, "row_number()", ranking, note)


def anomalies() -> None:
    options = ("anomalies => 1", "anomalies => 5", "anomalies => 5, max_delta => 0.06")
    for name, values in columns(100_000):
        for function in FUNCTIONS:
            none, *times = timed(
                values, [f"{function}('t', 'c0', {o})" for o in ("anomalies => 0", *options)]
            )
            ratios = ", ".join(f"{time / none:.1f}x" for time in times)
            note = f"{ratios} with 1, 5, and 5 within max_delta"
            compare(f"{function}, 100,000, {name}, 5 anomalies", times[1], "none", none, note)


CASES = {"large": large, "anomalies": anomalies}
