"""Label columns as the votes that the consensus methods work on."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sqlclust.features.duplicates import collapse
from sqlclust.features.points import read_row_weights
from sqlclust.features.table import Table, without_gaps
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import COLS
from sqlclust.runtime.arrays import Array, Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.memory import require_memory
from sqlclust.runtime.parallel import map_parallel

if TYPE_CHECKING:
    from sqlclust.methods.consensus.votes import Votes

LABEL_COLS = replace(COLS, text="Label columns of any type, or a list column of labels. NULL abstains.")


@dataclass(frozen=True)
class Ballots:
    votes: "Votes"
    point_of_row: Ints  # the row of `votes`; -1 for a row that takes no part
    columns: Ints  # where each clustering of `votes` stood in the call


def read_labels(table: Table, names: list[str]) -> list[Array]:
    """One array for each clustering: labels from 0 without gaps, and -1 for NULL."""
    parts = map_parallel(lambda name: _clusterings(table, name), names)
    return [labels for part in parts for labels in part]


def given_weights(args: Arguments, clusterings: int) -> Floats:
    """Each clustering's weight: 1 unless the call lists them."""
    weights = np.array(args.weights) if isinstance(args.weights, tuple) else np.ones(clusterings)
    if len(weights) != clusterings:
        raise SqlclustError(f"weights has {len(weights)} numbers, but cols has {clusterings} clusterings.")
    return weights


def read_ballots(table: Table, args: Arguments, clusterings: list[Array]) -> Ballots | None:
    """None if no row has a label. A clustering of weight 0 is left out."""
    from sqlclust.methods.consensus.canonical import canonical

    counts = [int(labels.max(initial=-1)) + 1 for labels in clusterings]
    if not any(counts):
        return None
    weights = given_weights(args, len(clusterings))
    multiplicities = read_row_weights(table, args.get("row_weights"))
    usable = np.zeros(table.size, np.bool_)
    for column in np.flatnonzero(weights):
        usable |= clusterings[column] >= 0
    if multiplicities is not None:
        usable &= multiplicities > 0
        multiplicities = multiplicities[usable]
    if not usable.any():
        return None
    if not usable.all():
        clusterings = [without_gaps(labels[usable]).astype(np.int32) for labels in clusterings]
    columns = np.flatnonzero(
        [weight and labels.max() >= 0 for weight, labels in zip(weights, clusterings, strict=True)]
    )
    clusterings = [clusterings[column] for column in columns]

    rows, distinct, totals = collapse(_packed(clusterings), multiplicities)
    codes = np.array(clusterings).T.take(rows, axis=0)
    votes, order, column_order = canonical(codes, totals, weights[columns])
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order))
    point_of_row = np.full(table.size, -1)
    point_of_row[usable] = place[distinct]
    return Ballots(votes, point_of_row, columns[column_order])


def _clusterings(table: Table, name: str) -> list[Array]:
    column = table.columns[name]
    if not column.is_list:
        return [table.codes(name).astype(np.int32)]
    elements, offsets = column.elements
    starts = table.pick(offsets[:-1])
    ends = offsets[1:] if table.rows is None else offsets[table.rows + 1]
    lengths = (ends - starts) * ~table.pick(column.nulls)
    width = int(lengths.max(initial=0))
    if len(odd := lengths[(lengths != width) & (lengths > 0)]):
        raise SqlclustError(
            f"column '{name}' holds lists of {width} and of {odd[0]} labels. All must have one length; "
            "put NULL where a clustering lacks the row."
        )
    require_memory(48 * table.size * width, f"reading {width:,} labels of {table.size:,} rows", "Use fewer.")
    codes, absent = elements.categories[0], lengths == 0

    def clustering(place: int) -> Array:
        labels = codes.take(starts + place, mode="clip")
        labels[absent] = -1
        return without_gaps(labels).astype(np.int32)

    return map_parallel(clustering, range(width))


def _packed(clusterings: list[Array]) -> Ints:
    """Many labels to an integer, so that finding equal rows takes a few sorts and not one a column."""
    keys, room = [], 0
    for labels in clusterings:
        count = int(labels.max()) + 2
        if room < count:
            keys.append(np.zeros(len(labels), np.int64))
            room = 2**62
        keys[-1] *= count
        keys[-1] += labels
        room //= count
    return np.array(keys).T
