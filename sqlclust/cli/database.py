"""Opening the database that a command names."""

from typing import Annotated

import duckdb
import typer
from duckdb import DuckDBPyConnection

from sqlclust.cli.exits import UNAVAILABLE, fail

Database = Annotated[str, typer.Option("--database", "-d", help="A DuckDB file; without it, one in memory.")]
IN_MEMORY = ":memory:"


def open_database(path: str, read_only: bool = False) -> DuckDBPyConnection:
    from sqlclust.binding.connection import connect

    try:
        connection = connect(path, read_only=read_only)
    except (duckdb.IOException, duckdb.CatalogException) as fault:
        fail(str(fault), UNAVAILABLE)
    connection.execute("SET enable_progress_bar_print = false")  # we draw our own
    return connection
