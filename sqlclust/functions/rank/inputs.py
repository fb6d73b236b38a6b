"""What the rank functions share: their level, and their column as ranks."""

import math
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sqlclust.features.clustering import read_clustering
from sqlclust.features.column import Column
from sqlclust.features.matrix import Encoding, read_matrix
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import SOURCE
from sqlclust.functions.declaration import Output, Parameter
from sqlclust.functions.kinds import ColumnName, Integer, Number
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.memory import require_memory

if TYPE_CHECKING:
    from sqlclust.methods.rank.curve import Curve, Level

COLUMN = (SOURCE, Parameter("col", ColumnName(), "The column of positive numbers to rank.", required=True))
LEVEL = (
    Parameter("delta", Number(), "How far ln(value) may lie from its line; 0.03 is about 3%.", 0.03),
    Parameter("anomalies", Integer(0, 100), "How many rows of a run may lie further than `delta`.", 0),
    Parameter("max_delta", Number(infinite=True), "How far an anomaly may lie; without it, any distance."),
    Parameter("law", Integer(1, 2), "Ranks are measured against N = `law` * n + 1.", 2),
)

FIRST_RANK = Output("first_rank", "BIGINT", "The run's lowest rank; the smallest value has rank 1.")
LAST_RANK = Output("last_rank", "BIGINT", "Its highest rank.")
SIZE = Output("size", "BIGINT", "Its number of rows.")
DELTA_MIN = Output("delta_min", "DOUBLE", "The least `delta` that it meets, given `anomalies`.")
NU_MIN = Output("nu_min", "BIGINT", "The fewest `anomalies` that it needs, given `delta`.")
GAMMA = Output("gamma", "DOUBLE", "The exponent of the best line, ln(value) = c - gamma * ln((N - r) / r).")
C = Output("c", "DOUBLE", "The intercept of that line.")

_BYTES_PER_ROW = 200
_POSITIVE: WeakKeyDictionary[Column, bool] = WeakKeyDictionary()


def check_level(args: Arguments) -> None:
    if args.given("max_delta") and args.max_delta < args.delta and not args.get("maxclust"):
        raise SqlclustError(f"max_delta must be at least delta, {args.delta:g}; got {args.max_delta:g}.")


def check_search_level(args: Arguments) -> None:
    """For functions in which `max_delta` bounds nothing but the allowed anomalies."""
    check_level(args)
    if not args.given("anomalies"):
        args.refuse("max_delta", because="without anomalies")


def level_of(args: Arguments) -> "Level":
    from sqlclust.methods.rank.curve import Level

    return Level(args.delta, args.anomalies, math.inf if args.max_delta is None else args.max_delta)


def _has_positive(column: Column) -> bool:
    if column not in _POSITIVE:  # once, however many groups ask
        _POSITIVE[column] = bool((column.numbers > 0).any())
    return _POSITIVE[column]


def usable_values(table: Table, name: str) -> tuple[Ints, Floats]:
    """The rows whose value has a logarithm, and those values."""
    if table.columns[name].is_list:
        raise SqlclustError(f"column '{name}' holds lists. Give a column with one number in each row.")
    require_memory(_BYTES_PER_ROW * table.size, f"ranking {table.size:,} rows", "Use fewer, or partition_by.")
    values = read_matrix(table, [Encoding(name)])[:, 0]
    rows = np.flatnonzero(values > 0)
    # One group without values does not spoil the others.
    if table.size and not len(rows) and not _has_positive(table.columns[name]):
        raise SqlclustError(
            f"column '{name}' has no usable value: all are zero, negative or NULL, and rank clustering "
            "takes logarithms. Give a column of positive numbers."
        )
    return rows, values if len(rows) == len(values) else values[rows]


def ranked_curve(ascending: Floats, args: Arguments) -> "Curve":
    from sqlclust.methods.rank.curve import curve_of

    return curve_of(ascending, args.law)


def run_columns(curve: "Curve", firsts: Ints, lasts: Ints, fits: Floats) -> dict[str, Array]:
    from sqlclust.methods.rank.curve import DEVIATION, SLOPE, intercepts

    return {
        "first_rank": firsts + 1,
        "last_rank": lasts + 1,
        "size": lasts - firsts + 1,
        "delta_min": fits[:, DEVIATION],
        "gamma": fits[:, SLOPE],
        "c": intercepts(curve, firsts, fits),
    }


class GivenRuns(NamedTuple):
    values: Floats  # ascending
    firsts: Ints
    lasts: Ints
    rows: Ints  # one of each run, for its label


def given_runs(table: Table, args: Arguments) -> GivenRuns:
    """The clusters of `labels` as runs of ranks. Noise and unlabelled rows have ranks but no cluster."""
    rows, values = usable_values(table, args.col)
    labels, label_rows = read_clustering(table, args.labels)
    codes = np.maximum(labels[rows], 0) - 1
    slots = len(label_rows) + 1  # the last one serves code -1
    least, greatest = np.full(slots, np.inf), np.zeros(slots)
    np.minimum.at(least, codes, values)
    np.maximum.at(greatest, codes, values)
    # Among equal values, the cluster that comes from below goes first and the one that goes on goes last.
    side = np.where(codes < 0, 0, (greatest[codes] > values).astype(np.int8) - (least[codes] < values))
    order = np.lexsort((side * slots + codes, values))
    codes, values = codes[order], values[order]
    firsts = np.flatnonzero(np.diff(codes, prepend=-2))
    lasts = np.flatnonzero(np.diff(codes, append=-2))
    firsts, lasts = firsts[codes[firsts] >= 0], lasts[codes[lasts] >= 0]
    if len(broken := lasts[np.bincount(codes[firsts])[codes[lasts]] > 1]):
        code = codes[broken[0]]
        (label,) = table.python_values(args.labels, label_rows[[code]])
        raise SqlclustError(
            f"the clusters of '{args.labels}' are not runs of ranks: cluster {label} has {args.col} "
            f"from {least[code]:.15g} to {greatest[code]:.15g}, but a row with {values[broken[0] + 1]:.15g} "
            "is not in it. Each cluster must be one range of values; cluster_quality judges others."
        )
    return GivenRuns(values, firsts, lasts, label_rows[codes[firsts]])
