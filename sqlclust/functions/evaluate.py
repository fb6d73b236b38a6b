"""Running a declared function on a table, group by group. Every engine that we bind to calls this."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from sqlclust.features.arrow import from_lists, from_numpy, from_text
from sqlclust.features.points import GroupsDifferError
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.declaration import Function, Output, Result, Shape
from sqlclust.runtime.arrays import Array, Ints
from sqlclust.runtime.parallel import map_groups

# In a summary, a row of each result row's group. A function that takes all groups at once returns it itself.
GROUP_ROW = Output("__sqlclust_group", "BIGINT", "", lookup=("partition_by",))

_DTYPES = {"INTEGER": np.int32, "BIGINT": np.int64, "DOUBLE": np.float64, "BOOLEAN": np.bool_}


def outputs_of(function: Function) -> tuple[Output, ...]:
    is_grouped = function.shape is Shape.SUMMARY and function.parameter("partition_by")
    return (*function.columns, GROUP_ROW) if is_grouped else function.columns


def evaluate(function: Function, table: Table, args: Arguments) -> list[pa.Array]:
    """One array for each of `outputs_of(function)`. A lookup holds row indices counted from 1."""
    if args.get("partition_by") and table.size:
        table = table.grouped_by(args.partition_by)
    if table.groups is None or function.takes_all_groups:
        with suppress(GroupsDifferError):
            result = dict(function.run(table, args))
            result.setdefault(GROUP_ROW.name, np.zeros(len(result[function.columns[0].name]), np.int64))
            return to_arrays(function, result)
    return to_arrays(function, _run_groups(function, table, args))


def to_arrays(function: Function, result: Result) -> list[pa.Array]:
    return [_to_arrow(output, result[output.name]) for output in outputs_of(function)]


def _run_groups(function: Function, table: Table, args: Arguments) -> dict[str, Any]:
    groups = list(table.group_rows())
    results = map_groups(lambda rows: function.run(table.take(rows), args), groups, len(groups))
    counts = [len(result[function.columns[0].name]) for result in results]
    merged: dict[str, Any] = {GROUP_ROW.name: np.repeat([rows[0] for rows in groups], counts)}
    for output in function.columns:
        parts = [result[output.name] for result in results]
        if output.lookup:
            parts = [
                _in_whole_table(part, rows, table.size) for part, rows in zip(parts, groups, strict=True)
            ]
        if all(isinstance(part, np.ndarray) and part.ndim == 1 for part in parts):
            # An empty part may be of any type, and would turn the others' integers into floats.
            merged[output.name] = np.concatenate([part for part in parts if len(part)] or parts)
        else:
            merged[output.name] = pa.concat_arrays([_to_arrow(output, part) for part in parts])
    if function.shape is Shape.PER_ROW:
        source_order = np.empty(table.size, np.int64)
        source_order[np.concatenate(groups)] = np.arange(table.size)
        for name, values in merged.items():
            merged[name] = values.take(
                from_numpy(source_order) if isinstance(values, pa.Array) else source_order
            )
    return merged


def _in_whole_table(indices: Ints, rows: Ints, size: int) -> Ints:
    expression, row = np.divmod(np.asarray(indices, np.int64), len(rows))
    return np.where(expression < 0, -1, expression * size + rows[row])


def _to_arrow(output: Output, values: Any) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if output.sql_type == "VARCHAR":
        return from_text(values)
    values = np.asarray(values)
    if not output.sql_type.endswith("[]"):
        return from_numpy((values + bool(output.lookup)).astype(_DTYPES[output.sql_type]), _nulls(values))
    offsets = np.arange(len(values) + 1) * values.shape[1]
    elements = from_numpy(values.ravel().astype(_DTYPES[output.sql_type[:-2]]), _nulls(values).ravel())
    return from_lists(offsets, elements, np.asarray(_nulls(values).all(axis=1)))


def _nulls(values: Array) -> Array:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0
