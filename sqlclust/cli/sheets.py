"""A result as an Excel workbook."""

from pathlib import Path

import xlsxwriter
from duckdb import DuckDBPyRelation

from sqlclust.runtime.errors import SqlclustError

_MOST_ROWS = 1_048_575
_MOST_CHARACTERS = 32_767


def write_sheet(result: DuckDBPyRelation, path: Path) -> None:
    """What a cell cannot hold exactly as a number or a date goes in as text."""
    pairs = []
    for position, kind in enumerate(result.types, 1):
        column = f"#{position}"
        pairs += [f"CASE WHEN {_fits(column, kind.id)} THEN {column} END", f"{column}::VARCHAR"]
    rows = result.project(", ".join(pairs)).limit(_MOST_ROWS + 1).fetchall()
    if len(rows) > _MOST_ROWS or any(
        len(text or "") > _MOST_CHARACTERS for row in rows for text in row[1::2]
    ):
        raise SqlclustError(
            f"sheets hold {_MOST_ROWS:,} rows and {_MOST_CHARACTERS:,} characters a cell. Use CSV or Parquet."
        )
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula
        sheet.write_row(0, 0, result.columns)
        for index, row in enumerate(rows, 1):
            cells = zip(row[::2], row[1::2], strict=True)
            sheet.write_row(index, 0, [text if value is None else value for value, text in cells])


def _fits(column: str, kind: str) -> str:
    if kind in ("date", "timestamp"):
        return f"year({column}) BETWEEN 1901 AND 9999"
    if kind in ("float", "double"):
        return f"isfinite({column})"
    if kind == "decimal" or kind.endswith(("int", "integer")):
        return f"len(trim(translate({column}::VARCHAR, '-.', ''), '0')) <= 15"
    return str(kind == "boolean")
