"""A result as an Excel workbook."""

from io import BytesIO
from pathlib import Path

import xlsxwriter
from duckdb import DuckDBPyRelation
from xlsxwriter.exceptions import FileCreateError

from sqlclust.runtime.errors import SqlclustError

_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767


def write_sheet(result: DuckDBPyRelation, path: Path) -> None:
    """What a cell cannot hold exactly as a number or a date goes in as text."""
    if len(result.columns) > _MOST_COLUMNS:
        raise SqlclustError(f"sheets hold {_MOST_COLUMNS:,} columns. Use CSV or Parquet.")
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
    # Its scratch files go beside the draft, and so are removed with it.
    options = {"constant_memory": True, "tmpdir": path.parent, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    packed = BytesIO()
    book = xlsxwriter.Workbook(packed, options)
    sheet = book.add_worksheet()
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula
    sheet.write_row(0, 0, result.columns)
    for index, row in enumerate(rows, 1):
        cells = zip(row[::2], row[1::2], strict=True)
        sheet.write_row(index, 0, [text if value is None else value for value, text in cells])
    try:
        book.close()
    except FileCreateError as fault:
        raise OSError(str(fault)) from None
    path.write_bytes(packed.getbuffer())


def _fits(column: str, kind: str) -> str:
    if kind in ("date", "timestamp"):
        return f"year({column}) BETWEEN 1901 AND 9999"
    if kind in ("float", "double"):
        return f"isfinite({column})"
    if kind == "decimal" or kind.endswith(("int", "integer")):
        return f"len(trim(translate({column}::VARCHAR, '-.', ''), '0')) <= 15"
    return str(kind == "boolean")
