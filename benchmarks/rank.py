"""The rank functions beside DuckDB's own time to rank the column."""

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


def cities() -> None:
    populations = pq.read_table(shared_file("cities"))["population"].to_numpy()
    for function in FUNCTIONS:
        calls = [RANKING, f"{function}('t', 'c0')", f"{function}('t', 'c0', anomalies => 5)"]
        ranking, ours, five = timed(populations, calls)
        note = f"{ours / ranking:.1f}x its time; {five / ours:.1f}x ours with 5 anomalies"
        compare(f"{function}, {len(populations):,} cities", ours, "row_number()", ranking, note)


def others() -> None:
    values = next(columns(1_000_000))[1]
    halves = "(WITH u AS (SELECT c0, c0 > 3000 AS cluster FROM t) FROM rank_quality('u', 'c0'))"
    judged = "(WITH u AS (FROM rank_clusters('t', 'c0')) FROM {}('u', 'c0'))"
    for work, rows, call in (
        ("rank_clusters, maxclust 10", 1_000_000, "rank_clusters('t', 'c0', maxclust => 10)"),
        ("rank_clusters and rank_quality", 1_000_000, judged.format("rank_quality")),
        ("rank_clusters and rank_distances", 1_000_000, judged.format("rank_distances")),
        ("rank_quality of two halves that do not fit", 1_000_000, halves),
        ("rank_intervals, 20 anomalies", 100_000, "rank_intervals('t', 'c0', anomalies => 20)"),
        ("rank_table", 1000, "rank_table('t', 'c0')"),
        ("rank_table, max_delta 0.1", 1000, "rank_table('t', 'c0', max_delta => 0.1)"),
    ):
        compare(f"{work}, {rows:,}", timed(values[:rows], [call])[0])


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


def groups() -> None:
    rows = np.column_stack([next(columns(100_000))[1], np.random.default_rng(1).random(100_000)])
    for count in (10_000, 1_000):
        connection = connect_with(rows)
        connection.execute(f"""CREATE TABLE u AS
            SELECT c0, floor(c1 * {count}) AS g, 1 + (c0 > 1000)::INT + (c0 > 8000)::INT AS cluster FROM t""")
        for function in (*FUNCTIONS, "rank_quality", "rank_distances"):
            ours = sql_seconds(connection, f"{function}('u', 'c0', partition_by => 'g')", 3, 2)
            compare(f"{function}, 100,000 rows in {count:,} groups", ours)


CASES = {"large": large, "anomalies": anomalies, "cities": cities, "others": others, "groups": groups}
