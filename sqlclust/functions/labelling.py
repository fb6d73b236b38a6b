"""Declaring a method that labels the points of one group."""

from collections.abc import Callable
from typing import Any

from sqlclust.features.points import Points
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import CLUSTER, COLS, SOURCE, points_of
from sqlclust.functions.declaration import Function, Output, Parameter, Result, all_null
from sqlclust.runtime.arrays import Array

OTHER_METHODS = "Other methods"


def labelling(
    method: Callable[[Points, Arguments], tuple[Array, ...]],
    parameters: tuple[Parameter, ...],
    columns: tuple[Output, ...] = (),
    **declaration: Any,
) -> Function:
    """`method` gets one or more points. It gives each a label (0 is noise) and a value of each column."""

    def run(table: Table, args: Arguments) -> Result:
        points = points_of(table, args)
        if not len(points):
            return all_null((CLUSTER, *columns), table.size)
        labels, *others = method(points, args)
        result = {column.name: points.per_row(values) for column, values in zip(columns, others, strict=True)}
        return result | {"cluster": points.labels(labels)}

    return Function(
        topic=OTHER_METHODS,
        parameters=(SOURCE, COLS, *parameters),
        columns=(CLUSTER, *columns),
        run=run,
        **declaration,
    )
