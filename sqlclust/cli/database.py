"""Opening the database that a command names."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import duckdb
import typer
from duckdb import DuckDBPyConnection

from sqlclust.cli.exits import FAILED, UNAVAILABLE, fail
from sqlclust.features.sql_text import quote_name

Database = Annotated[str, typer.Option("--database", "-d", help="A DuckDB file; without it, one in memory.")]
ReadOnly = Annotated[bool, typer.Option("--read-only", help="Open the database read-only.")]
IN_MEMORY = ":memory:"


@contextmanager
def open_database(path: str, read_only: bool = False) -> Iterator[DuckDBPyConnection]:
    from sqlclust.binding.connection import connect

    try:
        connection = connect(path, read_only=read_only)
    except (duckdb.IOException, duckdb.CatalogException) as fault:
        fail(str(fault), UNAVAILABLE)
    with connection:
        connection.execute("SET enable_progress_bar_print = false")  # we draw our own
        yield connection
        _roll_back(connection)
        _complete_files(connection)


def table_names(connection: DuckDBPyConnection) -> set[str]:
    """In lower case, as DuckDB matches them."""
    return {name.lower() for (name,) in connection.execute("SHOW TABLES").fetchall()}


def _roll_back(connection: DuckDBPyConnection) -> bool:
    """Whether a transaction was open."""
    with suppress(duckdb.TransactionException):
        connection.execute("ROLLBACK").fetchall()
        return True
    return False


def refuse_open_transaction(connection: DuckDBPyConnection) -> None:
    """At the end of a script, whose caller would else take its changes to be saved."""
    if _roll_back(connection):
        fail("the SQL ends inside a transaction, which was rolled back. Add COMMIT.", FAILED)


def _complete_files(connection: DuckDBPyConnection) -> None:
    """Closing does the same but hides a failure, and a job would go on to copy or rename a stale file."""
    written = "FROM duckdb_databases() WHERE type = 'duckdb' AND path IS NOT NULL AND NOT readonly"
    for name, path in connection.execute(f"SELECT database_name, path {written}").fetchall():
        try:
            connection.execute(f"CHECKPOINT {quote_name(name)}").fetchall()
        except duckdb.Error as fault:
            fail(
                f"the changes are committed, but only to {path}.wal. Keep it beside {path}, which takes "
                f"them in when it is next opened with room to write. {fault}",
                FAILED,
            )
