"""A remote table or query into a local table."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from sqlclust.features.sql_text import quote_name
from sqlclust.odbc.browsing import columns_of
from sqlclust.odbc.fetching import InBlocks, TooLongError, ValueByValue, empty_batch
from sqlclust.odbc.link import Link
from sqlclust.odbc.names import Name, parse_name, shown
from sqlclust.odbc.result_types import ResultColumn, describe
from sqlclust.odbc.spool import Spool
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import checkpoint

Chooser = Callable[[list[str]], list[str]]  # from a table's columns, those that are wanted

_QUERY = re.compile(
    r"(?>[\s(;]|--.*\n|/\*[\s\S]*?\*/)*+(select[\s*(]|(with|exec|execute|declare|set)\s)", re.I
)
_SPOOL = "__sqlclust_spool"


def import_table(
    link: Link,
    home: DuckDBPyConnection,
    remote: str,
    local: str | None,
    choose: Chooser | None,
    mode: str | None,
) -> tuple[str, int]:
    """The local table's name and the rows read. `home` writes once, after the last row has arrived."""
    query, name = _query_for(link, remote, choose)
    if local is None and name is None:
        raise SqlclustError("local is required when remote is a query: the name of the table to fill.")
    target = parse_name(local) if local is not None else (name or ())[-1:]
    # In full, or a table of that name further along the search path would be taken for it.
    place = (
        home.execute("SELECT current_database(), current_schema()").fetchall()[0] if len(target) == 1 else ()
    )
    table = ".".join(map(quote_name, (*place, *target)))
    try:
        existing = _existing_types(home, table)
        if existing and not mode and home.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall():
            raise SqlclustError(
                f"local table {shown(target)} holds rows. Give mode => 'replace' or 'append'."
            )
        columns, spool = _download(link, query)
        with closing(spool):
            checkpoint("storing")
            rows = _typed_rows(home, spool, columns)
            if existing and mode != "replace":
                _check_fit(home, spool, rows, existing)
                _on_spool(home, spool, f"INSERT INTO {table} BY NAME FROM ({rows})")
            else:
                _on_spool(
                    home, spool, f"CREATE {'OR REPLACE' if mode == 'replace' else ''} TABLE {table} AS {rows}"
                )
    except duckdb.Error as fault:
        reason = str(fault).partition("\n\nLINE")[0]
        raise SqlclustError(f"could not write local table {shown(target)}: {reason}") from None
    return shown(target), spool.rows


def _query_for(link: Link, remote: str, choose: Chooser | None) -> tuple[str, Name | None]:
    dialect = link.dialect
    if _QUERY.match(remote) and not any(remote == table for _, table, _ in dialect.tables()):
        if choose:
            raise SqlclustError("cols has no effect on a query. Name the columns in it.")
        return remote.strip("; \t\r\n"), None
    name = dialect.resolve(parse_name(remote))
    listed = "*"
    if choose:
        listed = ", ".join(map(dialect.quote, choose([column.name for column in columns_of(link, name)])))
    return f"SELECT {listed} FROM {dialect.quote(*name)}", name


def _download(link: Link, query: str) -> tuple[list[ResultColumn], Spool]:
    columns = None
    if probe := link.dialect.probe(query):
        with link.cursor() as cursor:
            columns = describe(cursor.execute(probe))
        query = link.dialect.exact(query, [column.remote_type for column in columns])
    with suppress(TooLongError):
        return _read(link, query, columns, InBlocks)
    link.connection.rollback()
    return _read(link, query, columns, ValueByValue)


def _read(
    link: Link, query: str, columns: list[ResultColumn] | None, way: type[InBlocks | ValueByValue]
) -> tuple[list[ResultColumn], Spool]:
    checkpoint("reading")
    spool = Spool()
    with closing(link.dialect.pages(query, spool.row_bytes)) as pages:
        first = next(pages)
        columns = columns or describe(first)
        spool.write(empty_batch(columns))  # gives an empty result its columns
        reader = way(columns)
        for cursor in chain([first], pages):
            with closing(reader.batches(cursor.hstmt)) as batches:
                for batch in batches:
                    spool.write(batch)
                    checkpoint(f"{spool.rows:,} rows read")
    return columns, spool


def _on_spool(home: DuckDBPyConnection, spool: Spool, statement: str) -> list[Any]:
    checkpoint()
    home.register(_SPOOL, spool.reader().__arrow_c_stream__())  # a reader would import pandas
    return home.execute(statement).fetchall()


def _existing_types(home: DuckDBPyConnection, table: str) -> dict[str, str]:
    # DESCRIBE alone would take a name that ends in .csv for a file.
    with suppress(duckdb.CatalogException):
        home.execute(f"EXPLAIN DELETE FROM {table}").fetchall()
        return {row[0].lower(): row[1] for row in home.execute(f"DESCRIBE {table}").fetchall()}
    return {}


def _typed_rows(home: DuckDBPyConnection, spool: Spool, columns: Sequence[ResultColumn]) -> str:
    """A query that gives each column the first of its types that holds all its values."""
    # Microsoft's driver writes a space before an offset.
    texts = [
        f"replace(replace(c{index}, ' +', '+'), ' -', '-')"
        if "TIMESTAMPTZ" in column.choices
        else f"c{index}"
        for index, column in enumerate(columns)
    ]
    untried = [list(column.choices) for column in columns]
    doubtful = [index for index, kinds in enumerate(untried) if kinds and columns[index].choices[kinds[0]]]
    while doubtful:
        tests = [_holds(texts[i], untried[i][0], columns[i].choices[untried[i][0]] or "") for i in doubtful]
        (verdicts,) = _on_spool(home, spool, f"SELECT {', '.join(tests)} FROM {_SPOOL}")
        failed = [index for index, holds in zip(doubtful, verdicts, strict=True) if holds is False]
        for index in failed:
            del untried[index][0]
        doubtful = [index for index in failed if untried[index]]
    values = [
        f"{text}::{kinds[0] if kinds else 'VARCHAR'} AS {quote_name(column.name)}"
        for text, kinds, column in zip(texts, untried, columns, strict=True)
    ]
    # Numbering the rows makes DuckDB write them on one thread, as they come: as fast, in half the memory.
    return f"SELECT {', '.join(values)} FROM {_SPOOL} QUALIFY row_number() OVER () > 0"


def _holds(text: str, kind: str, test: str) -> str:
    return f"bool_and({text} IS NULL OR TRY_CAST({text} AS {kind}) IS NOT NULL AND {test.format(text)})"


def _check_fit(home: DuckDBPyConnection, spool: Spool, rows: str, existing: dict[str, str]) -> None:
    """INSERT would round a value that its column cannot hold."""
    for name, kind, *_ in _on_spool(home, spool, f"DESCRIBE FROM ({rows})"):
        if name.lower() not in existing:
            raise SqlclustError(f"the local table has no column '{name}'. Add it, or leave it out with cols.")
        if (wanted := existing[name.lower()]) != kind:
            value = quote_name(name)
            changed = f"TRY_CAST(TRY_CAST({value} AS {wanted}) AS {kind}) IS DISTINCT FROM {value}"
            numbered = f"SELECT row_number() OVER () AS __sqlclust_row, {value} FROM ({rows})"
            for row, _ in _on_spool(home, spool, f"FROM ({numbered}) WHERE {changed} LIMIT 1"):
                raise SqlclustError(f"row {row}, column '{name}': the value does not fit {wanted}.")
