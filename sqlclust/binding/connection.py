"""Giving a DuckDB connection the functions."""

from contextlib import suppress
from threading import Lock
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

from sqlclust.binding.macros import helpers_sql, macro_sql
from sqlclust.binding.sessions import session_of
from sqlclust.binding.udfs import udfs_of
from sqlclust.functions import catalogue

_registering = Lock()


def connect(*args: Any, **kwargs: Any) -> DuckDBPyConnection:
    """`duckdb.connect`, with the functions registered."""
    return register(duckdb.connect(*args, **kwargs))


def register(connection: DuckDBPyConnection, *, external: bool = True) -> DuckDBPyConnection:
    """Add the functions to a connection or cursor. Safe to repeat, and writes nothing to the database.

    With `external=False`, the functions that reach outside the database (ODBC) are left out.
    """
    names = [name for name, function in catalogue().items() if external or not function.external]
    # UDFs belong to the database, so another cursor can add them, outside the caller's transaction.
    with _registering, connection.cursor() as cursor:
        for name in names:
            for udf, run, returns in udfs_of(name):
                with suppress(duckdb.CatalogException):  # it is there already
                    options: Any = {"type": "arrow", "null_handling": "special", "side_effects": True}
                    cursor.create_function(udf, run, None, cursor.sqltype(returns), **options)
    connection.execute(";".join([helpers_sql(session_of(connection)), *map(macro_sql, names)]))
    return connection
