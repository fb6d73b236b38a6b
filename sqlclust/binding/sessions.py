"""The jobs that a connection is running. DuckDB's interrupt does not reach a UDF, so we keep our own list."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from weakref import WeakKeyDictionary

from duckdb import DuckDBPyConnection

from sqlclust.features.sql_text import quote_name
from sqlclust.runtime.job import Job

_session_of: WeakKeyDictionary[DuckDBPyConnection, str] = WeakKeyDictionary()
_kept: WeakKeyDictionary[DuckDBPyConnection, list[tuple[int, object]]] = WeakKeyDictionary()
_keeping = Lock()
_running: dict[Job, str] = {}


def session_of(connection: DuckDBPyConnection) -> str:
    return _session_of.setdefault(connection, os.urandom(16).hex())


def keep_for_query(session: str, query: int, state: object) -> None:
    """Keep `state` alive until a later query keeps its own. Nothing tells a UDF that its query has ended."""
    with _keeping:
        kept = _kept.setdefault(_connection_of(session), [])
        kept[:] = [*(entry for entry in kept if entry[0] == query), (query, state)]


def _connection_of(session: str) -> DuckDBPyConnection:
    return next(owner for owner, its in list(_session_of.items()) if its == session)


def cursor_for(session: str, database: str, schema: str) -> DuckDBPyConnection:
    return _connection_of(session).cursor().execute(f"USE {quote_name(database)}.{quote_name(schema)}")


@contextmanager
def tracked(job: Job, session: str) -> Iterator[None]:
    _running[job] = session
    try:
        with job.running():
            yield
    finally:
        del _running[job]


def running_jobs(connection: DuckDBPyConnection) -> list[Job]:
    session = session_of(connection)
    return [job for job, owner in _running.copy().items() if owner == session]


def interrupt(connection: DuckDBPyConnection) -> None:
    """Stop the connection's query from another thread, with any clustering that it is running."""
    connection.interrupt()
    for job in running_jobs(connection):
        job.cancel()
