"""What the functions that take an existing clustering share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import COLS
from sqlclust.functions.declaration import Output
from sqlclust.functions.kinds import ColumnList

TOPIC = "Judging"


class _Starred(list[str]):
    """Column names of which some come from a '*'."""


class _ColumnsBesideLabels(ColumnList):
    def read(self, value: Any, columns: Sequence[str]) -> Any:
        names = super().read(value, columns)
        given = value.split(",") if isinstance(value, str) else value
        return _Starred(names) if names and "*" in map(str.strip, given) else names


JUDGED_COLS = replace(COLS, kind=_ColumnsBesideLabels(), text=f"{COLS.text} `*` leaves out `labels`.")
GIVEN_CLUSTER = Output("cluster", "BIGINT", "The label, in its own type.", lookup=("labels",))


def without_labels(args: Arguments) -> Arguments:
    """A clustering judged by its own numbers would look perfect."""
    if not isinstance(args.cols, _Starred):
        return args
    return args.with_values(cols=[name for name in args.cols if name != args.labels] or args.cols)
