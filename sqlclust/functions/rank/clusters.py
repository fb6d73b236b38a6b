"""rank_clusters, rank_intervals and rank_table: finding where a column's power law changes."""

import math

import numpy as np

from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import PARTITION_BY
from sqlclust.functions.declaration import Function, Output, Parameter, Result, Shape, all_null
from sqlclust.functions.evaluate import GROUP_ROW
from sqlclust.functions.kinds import Integer
from sqlclust.functions.rank.inputs import (
    COLUMN,
    DELTA_MIN,
    FIRST_RANK,
    GAMMA,
    LAST_RANK,
    LEVEL,
    NU_MIN,
    SIZE,
    C,
    check_level,
    check_search_level,
    level_of,
    ranked_curve,
    run_columns,
    usable_values,
)
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.memory import require_memory

# The result in NumPy, in Arrow and twice in DuckDB.
_BYTES_PER_TABLE_ROW = 250

_CLUSTER_COLUMNS = (
    Output("cluster", "INTEGER", "1..k by ascending value; NULL for a zero, negative or NULL value."),
    Output("rank", "BIGINT", "1 for the smallest value. Equal values take their ranks in source order."),
    GAMMA,
    C,
    Output("deviation", "DOUBLE", "How far ln(value) lies from the cluster's line."),
    Output("is_anomaly", "BOOLEAN", "Whether that is further than `delta`."),
    Output(
        "is_trivial", "BOOLEAN", "Whether the cluster has at most `anomalies` + 2 rows, too few to judge."
    ),
)


def _sort(values: Floats) -> tuple[Ints, Floats, Ints]:
    """The stable order, the sorted values, and the last rank of each distinct value."""
    order = np.argsort(values)
    ascending = values[order]
    rises = ascending[1:] > ascending[:-1]
    if not rises.all():  # two vectorised sorts beat a stable one
        offsets = np.concatenate([[0], np.cumsum(rises)]) * len(values)
        order = np.sort(offsets + order) - offsets
    return order, ascending, np.append(np.flatnonzero(rises), len(values) - 1)


def check_clusters(args: Arguments) -> None:
    check_search_level(args)
    if args.given("maxclust"):
        args.refuse("delta", because="with maxclust, which finds the least delta itself")


def run_rank_clusters(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.rank.curve import TOLERANCE, deviations, intercepts
    from sqlclust.methods.rank.partition import best_split

    rows, values = usable_values(table, args.col)
    if not len(rows):
        return all_null(_CLUSTER_COLUMNS, table.size)
    order, ascending, distinct = _sort(values)
    curve = ranked_curve(ascending, args)
    firsts, lasts, fits = best_split(curve, distinct, level_of(args), args.maxclust)
    sizes, (reached, gamma, height) = lasts - firsts + 1, fits.T
    off = deviations(curve, *(np.repeat(column, sizes) for column in (firsts, gamma, height)))
    delta = max(reached.max(), 0 if args.maxclust else args.delta)

    rank = np.full(table.size, -1)
    rank[rows[order]] = np.arange(len(rows))

    def spread(known: Array, index: Ints) -> Array:
        """Index -1 gives NULL."""
        return np.append(known, known.dtype.type(np.nan if known.dtype.kind == "f" else -1))[index]

    cluster = spread(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), rank)
    deviation, unusable = spread(off, rank), rank < 0
    return {
        "cluster": cluster + ~unusable,
        "rank": rank + ~unusable,
        "gamma": spread(gamma, cluster),
        "c": spread(intercepts(curve, firsts, fits), cluster),
        "deviation": deviation,
        "is_anomaly": (deviation > delta + TOLERANCE).view(np.int8) - unusable,
        "is_trivial": spread((sizes <= args.anomalies + 2).view(np.int8), cluster),
    }


def run_rank_intervals(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.rank.intervals import maximal_intervals

    ascending = np.sort(usable_values(table, args.col)[1])
    curve = ranked_curve(ascending, args)
    firsts, lasts, fits = maximal_intervals(curve, level_of(args))
    return run_columns(curve, firsts, lasts, fits) | {
        "min_value": ascending[firsts],
        "max_value": ascending[lasts],
    }


def run_rank_table(table: Table, args: Arguments) -> Result:
    groups = list(table.group_rows())
    columns = [np.sort(usable_values(table.take(rows), args.col)[1]) for rows in groups]
    windows = [math.comb(max(len(ascending) - 1, 0), 2) for ascending in columns]
    require_memory(
        sum(windows) * _BYTES_PER_TABLE_ROW,
        f"the table for {sum(map(len, columns)):,} values would have {sum(windows):,} rows, and",
        "Use rank_intervals for the maximal intervals, or rank_quality for chosen ones.",
    )
    parts = [_table_of(ascending, args) for ascending in columns]
    result = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return result | {GROUP_ROW.name: np.repeat([rows.max(initial=0) for rows in groups], windows)}


def _table_of(ascending: Floats, args: Arguments) -> dict[str, Array]:
    from sqlclust.methods.rank.table import all_fewest_anomalies, all_fits, all_windows

    checkpoint()
    curve, level = ranked_curve(ascending, args), level_of(args)
    firsts, lasts = all_windows(len(ascending))
    return run_columns(curve, firsts, lasts, all_fits(curve, firsts, lasts, level)) | {
        "nu_min": all_fewest_anomalies(curve, firsts, lasts, level)
    }


FUNCTIONS = (
    Function(
        name="rank_clusters",
        topic="Rank",
        summary="Splits a column's sorted values into the fewest runs that each follow a power law.",
        details="Among the splits with that many clusters, it returns one with the least worst deviation. "
        "Equal values always share a cluster.",
        parameters=(
            *COLUMN,
            *LEVEL,
            Parameter(
                "maxclust",
                Integer(),
                "Use the least `delta` that needs at most this many clusters.",
                alias="k",
            ),
            PARTITION_BY,
        ),
        columns=_CLUSTER_COLUMNS,
        example="SELECT cluster, count(*) AS countries, min(population), max(population)\n"
        "FROM rank_clusters('countries', 'population', maxclust => 4)\n"
        "GROUP BY cluster ORDER BY cluster",
        run=run_rank_clusters,
        check=check_clusters,
        warmup=("FROM rank_clusters('t', 'id', delta => 0.0001)",),
    ),
    Function(
        name="rank_intervals",
        topic="Rank",
        summary="Lists the maximal intervals: runs that follow a power law, and cannot take one more rank.",
        details="Intervals overlap, and a rank can lie in none. Those with fewer than 3 rows, or fewer than "
        "`anomalies`, are left out.",
        parameters=(*COLUMN, *LEVEL, PARTITION_BY),
        columns=(
            FIRST_RANK,
            LAST_RANK,
            SIZE,
            Output("min_value", "DOUBLE", "The value at its first rank."),
            Output("max_value", "DOUBLE", "The value at its last rank."),
            DELTA_MIN,
            GAMMA,
            C,
        ),
        example="SELECT first_rank, last_rank, min_value, max_value, round(gamma, 2) AS gamma\n"
        "FROM rank_intervals('countries', 'population', delta => 0.1)\n"
        "ORDER BY size DESC, first_rank LIMIT 3",
        run=run_rank_intervals,
        shape=Shape.SUMMARY,
        check=check_search_level,
        warmup=("FROM rank_intervals('t', 'id')", "FROM rank_intervals('t', 'id', anomalies => 1)"),
    ),
    Function(
        name="rank_table",
        topic="Rank",
        summary="Gives the fit of every interval of three or more ranks.",
        details="n values make (n - 1)(n - 2) / 2 rows. The figures are NULL where no line keeps within "
        "`max_delta`.",
        parameters=(*COLUMN, *LEVEL, PARTITION_BY),
        columns=(FIRST_RANK, LAST_RANK, DELTA_MIN, NU_MIN, GAMMA, C),
        example="WITH oceania AS (FROM countries WHERE continent = 'OC')\n"
        "SELECT first_rank, last_rank, round(delta_min, 3) AS delta_min, nu_min\n"
        "FROM rank_table('oceania', 'population', delta => 0.1)\n"
        "WHERE first_rank = 10 AND last_rank <= 16",
        run=run_rank_table,
        shape=Shape.SUMMARY,
        check=check_level,
        takes_all_groups=True,
        warmup=tuple(
            f"WITH few AS (FROM t LIMIT 400) FROM rank_table('few', 'id', max_delta => {bound})"
            for bound in ("NULL", 0.05)
        ),
    ),
)
