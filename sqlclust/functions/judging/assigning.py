"""assign_clusters: labels for new rows, from a table that has them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sqlclust.features.clustering import read_cluster_numbers
from sqlclust.features.column import Column
from sqlclust.features.duplicates import collapse
from sqlclust.features.matrix import CATEGORY_METRICS, Encoding
from sqlclust.features.points import Points
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import COLS, DISTANCE_OPTIONS, SOURCE, points_of
from sqlclust.functions.declaration import Function, Output, Parameter, Result
from sqlclust.functions.judging.inputs import TOPIC
from sqlclust.functions.kinds import Choice, ColumnList, Number, SideTable, Text, find_column
from sqlclust.functions.streaming import Plan, Streamed
from sqlclust.geometry.metric import COSINE, EARTH_RADIUS_KM, HAVERSINE
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError


class _Assigner:
    """Labels any rows by the labelled rows of one group of the reference."""

    def __init__(self, reference: Table, numbers: Floats, args: Arguments) -> None:
        from sqlclust.geometry.nearest import Nearest

        points = points_of(reference, args)
        rows = points.usable_rows
        weights = None if points.row_weights is None else points.row_weights[rows]
        pairs = np.column_stack([points.point_of_row[rows], numbers[rows].astype(np.int64)])
        first, _, weights = collapse(pairs, weights)
        choose = _centres if args.method == "centroid" else _rows
        targets, self._labels = choose(points, pairs[first, 0], pairs[first, 1], weights)
        self._nearest = Nearest(targets, points.metric) if len(targets) else None
        self._space = replace(points, coords=np.zeros((0, 0)), point_of_row=np.zeros(0, np.int64))
        self._kinds = [reference.columns[name].array.type for name in args.cols]
        self._limit = np.inf if args.max_distance is None else args.max_distance

    def __call__(self, rows: Table) -> tuple[Ints, Floats]:
        if self._nearest is None or not rows.size:
            return np.full(rows.size, -1), np.full(rows.size, np.nan)
        for kind, encoding in zip(self._kinds, self._space.encodings, strict=True):
            _require_alike(rows.columns[encoding.name], kind, encoding)
        targets, distances = self._nearest.find(self._space.place(rows))
        distances *= self._space.distance_unit
        return np.where(distances > self._limit, 0, np.append(self._labels, -1)[targets]), distances


def _rows(points: Points, point: Ints, labels: Ints, weights: Floats) -> tuple[Floats, Ints]:
    """Identical rows with different labels go by the commonest, and then by the lowest."""
    if len(point) > len(points):
        labels = labels[np.lexsort((-weights, point))[np.flatnonzero(np.diff(point, prepend=-1))]]
    return points.coords, labels


def _centres(points: Points, point: Ints, labels: Ints, weights: Floats) -> tuple[Floats, Ints]:
    from sqlclust.methods.quality.dispersion import dispersion

    kept = labels > 0
    numbers, labels = np.unique(labels[kept], return_inverse=True)
    shape = dispersion(points.coords[point[kept]], weights[kept], labels)
    centres = shape.origin + shape.means
    if points.metric.kind in (COSINE, HAVERSINE):  # the mean of points on a sphere lies inside it
        lengths = np.linalg.norm(centres, axis=1, keepdims=True)
        centres *= (EARTH_RADIUS_KM if points.metric.kind == HAVERSINE else 1) / np.where(
            lengths > 0, lengths, 1
        )
    return centres, numbers


def check_assign(args: Arguments) -> None:
    if args.method == "centroid" and args.metric in CATEGORY_METRICS:
        raise SqlclustError(
            f"method 'centroid' averages rows, which metric '{args.metric}' does not allow. Use 'nearest'."
        )


def _under_the_sources_names(reference: Table, args: Arguments) -> Table:
    columns = {}
    for parameter, names in (
        ("cols", args.cols),
        ("partition_by", args.partition_by or []),
        ("labels", [args.labels]),
        ("row_weights", [args.row_weights] if args.row_weights else []),
    ):
        for name in names:
            try:
                column = reference.columns[find_column(name, list(reference.columns))]
            except SqlclustError as fault:
                raise SqlclustError(
                    f"{parameter} {fault}".replace("of the source", "of the reference")
                ) from None
            columns[name] = Column(name, column.array, column.sql_type)
    return replace(reference, columns=columns)


def _require_alike(column: Column, kind: pa.DataType, encoding: Encoding) -> None:
    """Types may differ only where their values mean the same, and `kind` is the reference's."""
    kinds = (column.array.type, kind)
    if kinds[0] == kinds[1] or column.nulls.all():
        return
    if encoding.origin or encoding.ordinal or any(map(pa.types.is_temporal, kinds)):
        is_alike = False
    elif encoding.categories is not None:
        is_alike = all(map(pa.types.is_signed_integer, kinds)) or all(
            pa.types.is_dictionary(each) or each in (pa.string(), pa.large_string()) for each in kinds
        )
    else:
        is_alike = encoding.width == 1 or column.is_list
    if not is_alike:
        raise SqlclustError(
            f"column '{column.name}' is {column.sql_type} in the source, and has another type in the "
            "reference. Cast one of them."
        )


def _groups(table: Table, names: list[str] | None) -> dict[tuple[object, ...], Ints]:
    """The rows of each group, by its values. NaN is NULL."""
    if not names or not table.size:
        return {(): np.arange(table.size)}
    groups = list(table.grouped_by(names).group_rows())
    columns = [table.python_values(name, np.array([rows[0] for rows in groups])) for name in names]
    keys = (tuple(value if value == value else None for value in key) for key in zip(*columns, strict=True))
    return dict(zip(keys, groups, strict=True))


def plan_assign(args: Arguments) -> Plan:
    yield from ()
    reference = _under_the_sources_names(args.reference, args)
    numbers = read_cluster_numbers(reference, args.labels, "labels")
    labelled = np.flatnonzero(numbers >= 0)
    if not len(labelled):
        raise SqlclustError(f"reference has no row with a label in column '{args.labels}'.")
    reference, numbers, names = reference.take(labelled), numbers[labelled], args.partition_by
    assigners = {
        key: _Assigner(reference.take(rows), numbers[rows], args)
        for key, rows in _groups(reference, names).items()
    }

    def finish(chunk: Table) -> Result:
        clusters, distances = np.full(chunk.size, -1), np.full(chunk.size, np.nan)
        for key, rows in _groups(chunk, names).items():
            if key in assigners:
                clusters[rows], distances[rows] = assigners[key](chunk.take(rows) if names else chunk)
        return {"cluster": clusters, "distance": distances}

    return finish


FUNCTIONS = (
    Function(
        name="assign_clusters",
        topic=TOPIC,
        summary="Labels new rows by a table that is already clustered, streaming them in flat memory.",
        details="Give the `metric`, `scale` and `weights` that the clustering used: new rows are scaled by "
        "the reference's figures, not their own. `nearest` takes the label of the nearest reference row, "
        "noise included, and so follows clusters of any shape. `centroid` takes the cluster with the "
        "nearest mean, as k-means does.",
        parameters=(
            SOURCE,
            COLS,
            Parameter("reference", SideTable(), "The labelled rows, with the same `cols`.", required=True),
            Parameter("labels", Text(), "The reference's column of cluster numbers.", "cluster"),
            Parameter("method", Choice("nearest", "centroid"), "What a row is compared with.", "nearest"),
            Parameter("max_distance", Number(), "A row that is farther away is noise."),
            *DISTANCE_OPTIONS,
            Parameter("row_weights", Text(), "The reference's column of multiplicities."),
            Parameter(
                "partition_by", ColumnList(), "Columns of both tables; a row looks only in its own group."
            ),
        ),
        columns=(
            Output(
                "cluster", "INTEGER", "The reference's number; NULL for a missing value or an unknown group."
            ),
            Output("distance", "DOUBLE", "To the reference row or the mean."),
        ),
        example="WITH known AS (FROM hclust('iris', 'petal_length, petal_width', k => 3)),\n"
        "fresh(petal_length, petal_width) AS (VALUES (1.4, 0.2), (6.0, 2.2), (12.0, 5.0))\n"
        "SELECT cluster, round(distance, 2) AS distance, petal_length\n"
        "FROM assign_clusters('fresh', 'petal_length, petal_width', 'known', max_distance => 1)",
        run=Streamed(plan_assign, passes=0),
        check=check_assign,
        warmup=("FROM assign_clusters('t', 'x, y', 't', labels => 'label')",),
    ),
)
