"""rank_quality and rank_distances: judging a given split of a column."""

import numpy as np

from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import LABELS, PARTITION_BY
from sqlclust.functions.declaration import Function, Output, Parameter, Result, Shape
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
    given_runs,
    level_of,
    ranked_curve,
    run_columns,
)
from sqlclust.runtime.parallel import map_parallel

_LABEL = Output("cluster", "BIGINT", "The given label.", lookup=("labels",))
_GIVEN = (
    "Each cluster must be a run of ranks. Rows labelled 0 or NULL take their ranks and belong to no cluster."
)


def run_rank_quality(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.rank.curve import DEVIATION, TOLERANCE, Level
    from sqlclust.methods.rank.fits import fit_windows
    from sqlclust.methods.rank.gates import fewest_anomalies

    values, firsts, lasts, rows = given_runs(table, args)
    curve, level = ranked_curve(values, args), level_of(args)
    fits = fit_windows(curve, firsts, lasts, level)
    strict = fit_windows(curve, firsts, lasts, Level(0.0, 0, level.bound)) if level.anomalies else fits
    fewest = np.where(np.isnan(strict[:, DEVIATION]), -1, 0)
    rough = np.flatnonzero(strict[:, DEVIATION] > level.delta + TOLERANCE).tolist()
    fewest[rough] = map_parallel(
        lambda run: fewest_anomalies(curve, firsts[run], lasts[run], level), rough, "counting anomalies"
    )
    return run_columns(curve, firsts, lasts, fits) | {"cluster": rows, "nu_min": fewest}


def run_rank_distances(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.rank.gates import nearest_approach, points_lost

    values, firsts, lasts, rows = given_runs(table, args)
    curve, level = ranked_curve(values, args), level_of(args)
    pairs = [
        (run, rank)
        for run, (first, last) in enumerate(zip(firsts.tolist(), lasts.tolist(), strict=True))
        for rank in (
            *range(max(first - args.neighbours, 0), first),
            *range(last + 1, min(last + 1 + args.neighbours, len(values))),
        )
    ]

    def measure(pair: tuple[int, int]) -> tuple[float, int]:
        place = (curve, firsts[pair[0]], lasts[pair[0]], pair[1])
        return nearest_approach(*place, level), points_lost(*place, level.delta)

    runs, ranks = np.array(pairs, np.int64).reshape(-1, 2).T
    deviation, points = np.array(map_parallel(measure, pairs, "measuring")).reshape(-1, 2).T
    return {
        "cluster": rows[runs],
        "rank": ranks + 1,
        "value": values[ranks],
        "deviation": deviation,
        "points": points,
    }


FUNCTIONS = (
    Function(
        name="rank_quality",
        topic="Rank",
        summary="Says how well each cluster of a given split follows a power law.",
        details=f"{_GIVEN} The figures are NULL where no line keeps within `max_delta`.",
        parameters=(*COLUMN, LABELS, *LEVEL, PARTITION_BY),
        columns=(_LABEL, FIRST_RANK, LAST_RANK, SIZE, DELTA_MIN, NU_MIN, GAMMA, C),
        example="WITH bands AS (SELECT *, if(population < 1e7, 'small', 'large') AS band FROM countries)\n"
        "SELECT cluster, size, round(delta_min, 2) AS delta_min, nu_min, round(gamma, 2) AS gamma\n"
        "FROM rank_quality('bands', 'population', labels => 'band', delta => 0.2)",
        run=run_rank_quality,
        shape=Shape.SUMMARY,
        check=check_level,
        warmup=("WITH whole AS (SELECT id, 1 AS cluster FROM t) FROM rank_quality('whole', 'id')",),
    ),
    Function(
        name="rank_distances",
        topic="Rank",
        summary="Says how far the ranks on each side of a given cluster are from joining it.",
        details=_GIVEN,
        parameters=(
            *COLUMN,
            LABELS,
            Parameter("neighbours", Integer(), "How many ranks to measure on each side.", 3),
            *LEVEL,
            PARTITION_BY,
        ),
        columns=(
            _LABEL,
            Output("rank", "BIGINT", "A rank outside the cluster."),
            Output("value", "DOUBLE", "The value at that rank."),
            Output(
                "deviation",
                "DOUBLE",
                "Its least deviation from any line on which the cluster meets the level; NULL if none does.",
            ),
            Output(
                "points",
                "BIGINT",
                "The fewest of the cluster's rows that lie beyond `delta` of a line within `delta` of it.",
            ),
        ),
        example="WITH split AS (FROM rank_clusters('countries', 'population', delta => 0.2))\n"
        "SELECT cluster, rank, value, round(deviation, 3) AS deviation, points\n"
        "FROM rank_distances('split', 'population', neighbours => 2, delta => 0.2) WHERE cluster = 3",
        run=run_rank_distances,
        shape=Shape.SUMMARY,
        check=check_search_level,
    ),
)
