"""Reading a remote result as Arrow batches, without a Python object for each value."""

import ctypes
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyodbc

from sqlclust.features.arrow import from_numpy
from sqlclust.odbc import buffers, handles
from sqlclust.odbc.handles import C_BINARY, C_CHAR, C_DOUBLE, C_FLOAT, C_INT64, C_WCHAR, NO_DATA, NULL_DATA
from sqlclust.odbc.result_types import ResultColumn
from sqlclust.runtime.arrays import Array, Ints
from sqlclust.runtime.errors import SqlclustError

_BLOCK_ROWS = 4096
_BLOCK_BYTES = 32 * 2**20
_COLUMN_BYTES = (
    4_000_000  # NumPy asks for huge pages above this, and clearing them costs more than a small job
)
_PIECE_BYTES = 2**16
_ROW_STATUSES, _ROWS_FETCHED, _ROWS_AT_ONCE = 25, 26, 27  # attributes of a statement
_ROW_FAILED = 5
_UNBIND = 2
_CUT_SHORT = "01004"

_UNITS = {C_CHAR: "u1", C_WCHAR: "u2", C_BINARY: "u1", C_INT64: "i8", C_FLOAT: "f4", C_DOUBLE: "f8"}
_TERMINATOR_BYTES = {C_CHAR: 1, C_WCHAR: 2}


class TooLongError(Exception):
    """A value outgrew its buffer. Microsoft's driver cannot go back for the rest of it."""


def in_blocks(handle: Any, columns: Sequence[ResultColumn]) -> Iterator[list[pa.Array]]:
    """The driver fills thousands of rows in each call, while the block before is decoded."""
    widths = [(column.width + 1) * np.dtype(_UNITS[column.c_type]).itemsize for column in columns]
    rows = max(1, min(_BLOCK_ROWS, _BLOCK_BYTES // sum(widths), _COLUMN_BYTES // max(widths)))
    values = [np.empty((rows, column.width + 1), _UNITS[column.c_type]) for column in columns]
    sizes = np.empty((len(columns), rows), np.intp)
    statuses, fetched = np.zeros(rows, np.uint16), ctypes.c_size_t()
    handles.set_attribute(handle, _ROWS_AT_ONCE, rows)
    handles.set_attribute(handle, _ROW_STATUSES, statuses.ctypes.data)
    handles.set_attribute(handle, _ROWS_FETCHED, ctypes.addressof(fetched))
    for number, (column, room, size) in enumerate(zip(columns, values, sizes, strict=True), 1):
        handles.bind_column(
            handle, number, column.c_type, room.ctypes.data, room.strides[0], size.ctypes.data
        )

    def next_block() -> list[tuple[Array, Ints]]:
        if handles.fetch(handle) == NO_DATA:
            return []
        count = fetched.value
        if (statuses[:count] == _ROW_FAILED).any():
            raise handles.diagnosis(handle)
        return [_copied(c, v[:count], s[:count]) for c, v, s in zip(columns, values, sizes, strict=True)]

    try:
        with ThreadPoolExecutor(1) as fetcher:
            coming = fetcher.submit(next_block)
            while block := coming.result():
                coming = fetcher.submit(next_block)
                yield [_from_block(column, *part) for column, part in zip(columns, block, strict=True)]
    except pyodbc.Error as fault:
        raise (TooLongError() if fault.args[0] == _CUT_SHORT else fault) from None
    finally:  # the buffers go before the statement does
        handles.free(handle, _UNBIND)
        handles.set_attribute(handle, _ROW_STATUSES, 0)
        handles.set_attribute(handle, _ROWS_FETCHED, 0)


def _copied(column: ResultColumn, values: Array, sizes: Ints) -> tuple[Array, Ints]:
    if not column.width:
        return values.copy(), sizes.copy()
    longest = sizes.max(initial=0) // values.itemsize
    if longest > column.width or sizes.min(initial=0) < NULL_DATA:  # a length that the driver does not know
        raise TooLongError
    return values[:, :longest].copy(), sizes.copy()


def _from_block(column: ResultColumn, values: Array, sizes: Ints) -> pa.Array:
    units = buffers.unpadded(values, sizes // values.itemsize) if column.width else values[:, 0]
    return _array(column, units, sizes)


def value_by_value(handle: Any, columns: Sequence[ResultColumn]) -> Iterator[list[pa.Array]]:
    """Slower, but a value may have any length."""
    piece, size = ctypes.create_string_buffer(_PIECE_BYTES), ctypes.c_ssize_t()
    view, size_address = memoryview(piece), ctypes.addressof(size)

    def read(number: int, column: ResultColumn, data: bytearray) -> int:
        start, room = len(data), _PIECE_BYTES - _TERMINATOR_BYTES.get(column.c_type, 0)
        while True:
            handles.get_data(handle, number, column.c_type, piece, _PIECE_BYTES, size_address)
            if not column.width:
                data += view[: 4 if column.c_type == C_FLOAT else 8]
                return size.value
            if size.value == NULL_DATA:
                return NULL_DATA
            if 0 <= size.value <= room:
                data += view[: size.value]
                return len(data) - start
            data += view[:room]

    more = True
    while more:
        datas, sizes = [bytearray() for _ in columns], list[list[int]]()
        while len(sizes) < _BLOCK_ROWS and sum(map(len, datas)) < _BLOCK_BYTES // 4:
            if not (more := handles.fetch(handle) != NO_DATA):
                break
            sizes.append([read(index + 1, column, datas[index]) for index, column in enumerate(columns)])
        by_column = np.array(sizes, np.intp).reshape(-1, len(columns)).T
        yield (
            [
                _array(column, np.frombuffer(data, _UNITS[column.c_type]), its_sizes)
                for column, data, its_sizes in zip(columns, datas, by_column, strict=True)
            ]
        )


def empty_batch(columns: Sequence[ResultColumn]) -> list[pa.Array]:
    return [_array(c, np.zeros(0, _UNITS[c.c_type]), np.zeros(0, np.intp)) for c in columns]


def _array(column: ResultColumn, units: Array, sizes: Ints) -> pa.Array:
    nulls = sizes == NULL_DATA
    if not column.width:
        return from_numpy(units, nulls)
    kind = pa.large_binary() if column.c_type == C_BINARY else pa.large_string()
    try:
        array = buffers.to_arrow(kind, units, sizes.clip(0).astype(np.int64) // units.itemsize, nulls)
        array.validate(full=True)  # half a pair may end one value, and the other half start the next
    except (UnicodeError, pa.ArrowInvalid):
        raise SqlclustError(
            f"column '{column.name}' holds half a surrogate pair, which is not text. "
            "Mend the value, or CAST the column to varbinary(max) in a query."
        ) from None
    return array
