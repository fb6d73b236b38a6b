"""What DuckDB calls: Arrow in, and Arrow or an error message out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from sqlclust.binding.macros import ROW, reply_type, rows_type, udf_name
from sqlclust.binding.sessions import cursor_for, tracked
from sqlclust.features.arrow import from_lists, from_numpy, from_text, native_values
from sqlclust.features.table import Table
from sqlclust.functions import catalogue
from sqlclust.functions.arguments import check_arguments
from sqlclust.functions.declaration import Callback, Function
from sqlclust.functions.evaluate import evaluate, outputs_of
from sqlclust.functions.kinds import SideTable
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import Job

_BYTES = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "PiB": 2**50}
_MOST_THREADS = 256


@cache  # also keeps the callables alive after the connection that registered them has closed
def udfs_of(name: str) -> list[tuple[str, Callable[..., pa.Array], str]]:
    """The name, callable and return type of each UDF that a function's macro calls."""
    function = catalogue()[name]
    whole = Callback("run", rows_type(function), lambda *arrays: _run_calls(function, *arrays))
    return [
        (udf_name(function, callback.name), _replying(function, callback), reply_type(callback.sql_type))
        for callback in (whole, *function.callbacks)
    ]


def _replying(function: Function, callback: Callback) -> Callable[..., pa.Array]:
    def udf(*chunked: Any) -> Any:
        arrays = [array.chunk(0) if array.num_chunks == 1 else array.combine_chunks() for array in chunked]
        count = len(arrays[0])
        try:
            error, value = pa.nulls(count, pa.string()), callback.run(*arrays)
        except SqlclustError as fault:
            error, value = from_text([f"{function.name}: {fault}"] * count), pa.nulls(count)
        except MemoryError:
            message = f"{function.name}: ran out of memory. Use fewer rows or columns, or partition_by."
            error, value = from_text([message] * count), pa.nulls(count)
        return pa.StructArray.from_arrays([error, value], ["error", "value"])

    return udf


def _run_calls(function: Function, rows: pa.Array, calls: pa.Array, columns: pa.Array) -> pa.Array:
    """A lateral join brings several calls at once."""
    results = [_run_call(function, *call) for call in zip(rows, calls, columns, strict=True)]
    values = results[0] if len(results) == 1 else pa.concat_arrays(results)
    return from_lists(np.cumsum([0, *map(len, results)]), values)


def _run_call(function: Function, rows: pa.Scalar, call: pa.Scalar, columns: pa.Scalar) -> pa.Array:
    settings = call["__sqlclust_settings"].as_py()
    if function.external and not settings["external_access"]:
        raise SqlclustError("reaches outside the database, and enable_external_access is off.")
    sql_types = dict(columns.as_py() or [])
    names = [name for name in sql_types if name != ROW]
    for name in names:
        if name.lower().startswith("__sqlclust_"):
            raise SqlclustError(f"column names that start with __sqlclust_ are reserved; rename '{name}'.")
    raw = {name: call[name].as_py() for name in call if " " not in name}
    args = check_arguments(function, raw, names)
    for parameter in function.parameters:
        if isinstance(parameter.kind, SideTable) and args.given(parameter.name):
            args = args.with_values(**{parameter.name: _table(call[f"{parameter.name} rows"], {})})

    with tracked(_job(settings), settings["session"]):
        arrays = evaluate(function, _table(rows, sql_types), args)
    numbers = from_numpy(np.arange(1, len(arrays[0]) + 1))
    return pa.StructArray.from_arrays([numbers, *arrays], [ROW, *(out.name for out in outputs_of(function))])


def _job(settings: dict[str, Any]) -> Job:
    amount, _, unit = settings["memory_limit"].partition(" ")
    return Job(
        threads=min(max(settings["threads"], 1), _MOST_THREADS),
        memory_limit=float(amount) * _BYTES[unit] if unit in _BYTES else np.inf,
        connection=lambda: cursor_for(settings["session"], settings["database"], settings["schema"]),
    )


def _table(rows: pa.Scalar, sql_types: dict[str, str]) -> Table:
    if not isinstance(rows, pa.ListScalar):
        return Table({}, 0)
    table = Table.from_arrow(rows.values if rows.is_valid else pa.nulls(0, rows.type.value_type), sql_types)
    if ROW not in table.columns:
        return table
    numbers = native_values(table.columns[ROW].array)
    if (numbers[1:] > numbers[:-1]).all():
        return table
    # list() gathers its chunks in any order.
    position = np.empty(table.size, np.int64)
    position[numbers - 1] = np.arange(table.size)
    return replace(table, rows=position)
