"""Cells: a column's values as an Arrow array of bytes, NULL where the value is."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqlclust.features.arrow import byte_offsets, list_offsets, nulls_of
from sqlclust.runtime.arrays import Array, Bools, Ints

BYTES = pa.large_binary()


def as_cells(array: pa.Array) -> pa.Array:
    return array.cast(BYTES)


def ragged(offsets: Ints, data: Array) -> pa.Array:
    return pa.Array.from_buffers(BYTES, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def packed(*fields: tuple[str, Any]) -> pa.Array:
    """A fixed-width record for each row, from (NumPy type, values) pairs."""
    records = np.empty(
        max(len(values) for _, values in fields if np.ndim(values)), [("", t) for t, _ in fields]
    )
    for name, (_, values) in zip(records.dtype.names or (), fields, strict=True):
        records[name] = values
    return ragged(np.arange(len(records) + 1) * records.itemsize, records.view(np.uint8))


def concatenated(*parts: pa.Array | bytes) -> pa.Array:
    """Row by row; NULL counts as empty."""
    arrays = [pa.scalar(part, BYTES) if isinstance(part, bytes) else part for part in (*parts, b"")]
    return pc.binary_join_element_wise(*arrays, null_handling="replace")


def sizes_of(cells: pa.Array) -> Ints:
    """As the protocol gives them: -1 for NULL."""
    sizes = np.diff(byte_offsets(cells))
    return np.where(nulls_of(cells), -1, sizes) if cells.null_count else sizes


def null_where(source: pa.Array, cells: pa.Array) -> pa.Array:
    return pc.if_else(source.is_valid(), cells, None) if source.null_count else cells


def each(convert: Callable[[Any], bytes], array: pa.Array) -> pa.Array:
    """The slow way, for rare types."""
    return pa.array([None if value is None else convert(value) for value in array.to_pylist()], BYTES)


def patched(cells: pa.Array, rare: Bools, values: Array, convert: Callable[[Any], str]) -> pa.Array:
    """Redoes the few values for which the fast way is wrong."""
    if not rare.any():
        return cells
    return pc.replace_with_mask(cells, pa.array(rare), pa.array([convert(v) for v in values[rare]], BYTES))


def elements_of(lists: pa.Array) -> tuple[Ints, pa.Array]:
    offsets = list_offsets(lists)
    return offsets - offsets[0], lists.values[offsets[0] : offsets[-1]]


def joined_lists(offsets: Ints, cells: pa.Array, separator: bytes) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, cells), pa.scalar(separator, BYTES))
