"""PostgreSQL's transaction states, over DuckDB's transactions.

DuckDB's begins at the first write, or at the first read under REPEATABLE READ. Until then each statement
sees the latest commit, as under READ COMMITTED, and an idle client holds nothing back.
"""

from contextlib import suppress

import duckdb

from sqlclust.server.engine import Engine
from sqlclust.server.errors import NOT_SUPPORTED, PgError


class Transaction:
    def __init__(self) -> None:
        self.is_explicit = False
        self.has_failed = False
        self.writes = 0
        self._engine: Engine | None = None
        self._savepoints: list[tuple[str, int]] = []

    @property
    def status(self) -> bytes:
        return b"E" if self.has_failed else b"T" if self.is_explicit else b"I"

    @property
    def has_snapshot(self) -> bool:
        return self._engine is not None

    def take_snapshot(self, engine: Engine) -> None:
        if not self._engine:
            engine.execute("BEGIN")
            self._engine = engine

    def commit(self) -> None:
        if self._engine:
            self._engine.execute("COMMIT")
            self._engine = None

    def roll_back(self) -> None:
        engine, self._engine, self.writes = self._engine, None, 0
        if engine:
            if engine.streaming:
                engine.streaming.abandon()
            with suppress(duckdb.TransactionException):  # a failed commit has rolled back already
                engine.execute("ROLLBACK")

    def save(self, name: str) -> None:
        if not self.is_explicit:
            raise PgError("25P01", "SAVEPOINT can only be used in transaction blocks")
        self._savepoints.append((name, self.writes))

    def release(self, name: str) -> None:
        del self._savepoints[self._position(name) :]

    def return_to(self, name: str) -> None:
        """DuckDB has no savepoints, so this works where it means undoing everything or nothing."""
        del self._savepoints[self._position(name) + 1 :]
        writes_before = self._savepoints[-1][1]
        if not writes_before and (self.writes or self.has_failed):
            self.roll_back()
        elif self.writes > writes_before or not self._is_alive():
            message = "cannot undo part of a transaction's writes: roll all of it back"
            raise PgError(NOT_SUPPORTED, message)
        self.has_failed = False

    def _position(self, name: str) -> int:
        positions = [index for index, (saved, _) in enumerate(self._savepoints) if saved == name]
        if not positions:
            raise PgError("3B001", f'savepoint "{name}" does not exist')
        return positions[-1]

    def _is_alive(self) -> bool:
        with suppress(duckdb.Error):
            return not self._engine or bool(self._engine.execute("SELECT 1"))
        return False
