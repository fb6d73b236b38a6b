"""A column that holds an existing clustering."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sqlclust.features.table import Table
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError

_ZERO = re.compile(r"0(\.0*|E-\d+)?|-0\.0")
LARGEST_NUMBER = 2**31 - 1


class Clustering(NamedTuple):
    labels: Ints  # per row: 1..k, rising with the column's values; 0 for noise; -1 for NULL
    rows: Ints  # a row of each cluster, from cluster 1 on


def read_clustering(table: Table, name: str) -> Clustering:
    """Labels may be of any type. The number 0 is noise, also as text."""
    codes = table.codes(name)
    rows = np.zeros(codes.max(initial=-1) + 2, np.int64)
    rows[codes] = np.arange(table.size)
    rows = rows[:-1]
    column = table.columns[name]
    is_noise = np.zeros(len(rows), np.bool_)
    if not (column.is_boolean or pa.types.is_temporal(column.array.type)):
        is_noise[:] = [bool(_ZERO.fullmatch(str(value))) for value in table.python_values(name, rows)]
    numbers = np.where(is_noise, 0, np.cumsum(~is_noise))
    return Clustering(np.append(numbers, -1)[codes], rows[~is_noise])


def read_cluster_numbers(table: Table, name: str, parameter: str) -> Floats:
    """For labels that are passed on as they are. NaN for NULL."""
    advice = "Number the clusters, and join their names to the result."
    try:
        numbers = table.numbers(name)
    except SqlclustError:
        raise SqlclustError(f"{parameter} column '{name}' must hold cluster numbers. {advice}") from None
    if len(bad := numbers[(numbers < 0) | (numbers > LARGEST_NUMBER) | (numbers > np.floor(numbers))]):
        raise SqlclustError(
            f"{parameter} column '{name}' holds {bad[0]:g}; cluster numbers are whole, from 1 to "
            f"{LARGEST_NUMBER:,}, and 0 is noise."
        )
    return numbers
