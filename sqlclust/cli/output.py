"""A query's result as a text table, or as a file."""

import re
import shutil
import sys
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from duckdb import DuckDBPyRelation

from sqlclust.features.sql_text import quote_name, quote_text
from sqlclust.runtime.files import replacing

SHOWN_ROWS = 1000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"u?(tiny|small|big|huge)int|u?integer|float|double|decimal")


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"
    XLSX = "xlsx"


FormatOption = Annotated[
    Format | None, typer.Option("--format", help="Default: by the ending of --output, else table.")
]
OutputOption = Annotated[Path | None, typer.Option("--output", "-o", help="Write the result to this file.")]


def format_table(
    result: DuckDBPyRelation,
    most_rows: int | None = SHOWN_ROWS,
    more: str = "--format csv or -o FILE gives all",
) -> str:
    from rich.cells import cell_len

    as_text = result.project("COLUMNS(*)::VARCHAR")
    rows = (as_text if most_rows is None else as_text.limit(most_rows + 1)).fetchall()
    # Control characters are shown, not obeyed.
    cells = [
        ["NULL" if cell is None else _CONTROL.sub(lambda found: repr(found[0])[1:-1], cell) for cell in row]
        for row in [result.columns, *rows[:most_rows]]
    ]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    to_right = [bool(_NUMERIC.fullmatch(kind.id)) for kind in result.types]

    def padded(cell: str, width: int, right: bool) -> str:
        return " " * (width - cell_len(cell)) + cell if right else cell + " " * (width - cell_len(cell))

    lines = ["  ".join(map(padded, row, widths, to_right)).rstrip() for row in cells]
    if most_rows is not None and len(rows) > most_rows:
        lines.append(f"(the first {most_rows:,} rows; {more})")
    return "\n".join(lines)


def write_result(result: DuckDBPyRelation, kind: Format | None = None, path: Path | None = None) -> None:
    """To `path`, or to standard output. Nothing is written unless the whole query succeeds."""
    kind = kind or next((f for f in Format if path and path.suffix.lower() == f".{f}"), Format.TABLE)
    if path:
        with replacing(path) as draft:
            _write(result, kind, draft)
    elif kind is Format.TABLE:
        print(format_table(result))
    else:
        with TemporaryDirectory() as folder:
            _write(result, kind, Path(folder, "result"))
            with Path(folder, "result").open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.flush()


def _write(result: DuckDBPyRelation, kind: Format, path: Path) -> None:
    if kind is Format.TABLE:
        path.write_text(format_table(result, None) + "\n", encoding="utf-8")
    elif kind is Format.XLSX:
        from sqlclust.cli.sheets import write_sheet

        write_sheet(result, path)
    else:
        options = {Format.CSV: ", HEADER", Format.JSON: ", ARRAY true"}.get(kind, "")
        result = _with_valid_json(result) if kind is Format.JSON else result
        result.query(
            "__sqlclust_output", f"COPY __sqlclust_output TO {quote_text(str(path))} (FORMAT {kind}{options})"
        )


def _with_valid_json(result: DuckDBPyRelation) -> DuckDBPyRelation:
    """JSON has no NaN or infinity, so they go in as text."""
    columns = []
    for position, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        value = f"#{position}"
        if kind.id in ("float", "double"):
            value = f"CASE WHEN isfinite({value}) THEN to_json({value}) ELSE to_json({value}::VARCHAR) END"
        columns.append(f"{value} AS {quote_name(name)}")
    return result.project(", ".join(columns))
