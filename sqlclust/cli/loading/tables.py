"""From a file to the rows of its table."""

from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from sqlclust.cli.loading.column_types import trimmed, typed_columns
from sqlclust.cli.loading.grids import Grid, csv_grid, sheet_grid
from sqlclust.features.sql_text import quote_name, quote_text
from sqlclust.runtime.errors import SqlclustError

_TOTAL = r"(?i)\s*((grand |sub)?totals?|sum|summe|gesamt|σύνολο|итого|всего):?\s*"
_CELLS = "__sqlclust_cells"


@dataclass(frozen=True)
class FileOptions:
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    header: int | None = None
    footer: int | None = None


def read_file(
    connection: DuckDBPyConnection, path: Path, options: FileOptions, scratch: Path
) -> DuckDBPyRelation:
    ending = path.suffix.lower()
    # DuckDB reads * ? and [ in a path as a pattern.
    literal = quote_text("".join(f"[{c}]" if c in "*?[" else c for c in str(path.resolve())))
    if ending in (".parquet", ".pq"):
        return connection.sql(f"FROM read_parquet({literal}, hive_partitioning = false)")
    if ending in (".json", ".jsonl", ".ndjson"):
        return connection.sql(f"FROM read_json({literal}, sample_size = -1, hive_partitioning = false)")
    if ending in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        grid = sheet_grid(connection, path, options.sheet, options.header)
    else:
        grid = csv_grid(
            connection, path, scratch / "text", options.encoding, options.delimiter, options.header
        )
    return _tidy(connection, grid, options)


def _tidy(connection: DuckDBPyConnection, grid: Grid, options: FileOptions) -> DuckDBPyRelation:
    filled = {column: f"{trimmed(f'{column}::VARCHAR')} <> ''" for column in grid.cells.columns}
    grid.cells.filter(" OR ".join(filled.values())).query(
        "__sqlclust_grid", f"CREATE OR REPLACE TEMP TABLE {_CELLS} AS FROM __sqlclust_grid"
    )
    connection.execute(
        f"DELETE FROM {_CELLS} WHERE rowid >= (SELECT count(*) FROM {_CELLS}) - {options.footer or 0}"
    )
    cells = connection.table(_CELLS)
    if options.footer is None:
        _refuse_totals(connection, cells.columns[:2])
    names = {
        column: " ".join(name.split()) or f"column{index + 1}"
        for index, (column, name) in enumerate(zip(cells.columns, grid.names, strict=True))
        if name.strip() or cells.filter(filled[column]).limit(1).fetchall()
    }
    texts = [column for column, kind in zip(cells.columns, cells.types, strict=True) if kind.id == "varchar"]
    casts = typed_columns(
        grid._replace(cells=cells), {c: names[c] for c in texts if c in names}, options.decimal
    )
    # Renamed in a second step, so that a name such as c1 cannot shadow one of ours.
    typed = cells.project(", ".join(f"{casts.get(column, column)} AS {column}" for column in names))
    return typed.project(", ".join(f"#{i} AS {quote_name(name)}" for i, name in enumerate(names.values(), 1)))


def _refuse_totals(connection: DuckDBPyConnection, leading: list[str]) -> None:
    is_total = " OR ".join(f"regexp_full_match({column}::VARCHAR, '{_TOTAL}')" for column in leading)
    query = f"SELECT count(*) - min(rowid) FILTER ({is_total}) FROM {_CELLS}"
    from_end = connection.execute(query).fetchall()[0][0]
    if from_end and from_end <= 5:
        raise SqlclustError(
            f"the file ends with totals. Leave them out with --footer {from_end}; --footer 0 keeps them."
        )
