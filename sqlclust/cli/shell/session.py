"""Running what the user types."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Event
from typing import Any, TypeVar

import duckdb
from duckdb import DuckDBPyConnection

from sqlclust.binding.sessions import interrupt
from sqlclust.cli.output import format_table
from sqlclust.cli.progress import run_watched

T = TypeVar("T")


@dataclass
class Session:
    connection: DuckDBPyConnection
    is_timed: bool = True
    most_rows: int = 40
    statements: list[tuple[str, bool]] = field(default_factory=list)  # that ran, and whether each is a query

    def run_sql(self, text: str) -> None:
        for statement in self.connection.extract_statements(text):
            start = time.perf_counter()
            shown = self.watch(partial(self._result, statement))
            elapsed = time.perf_counter() - start
            self.statements.append((statement.query, statement.type == duckdb.StatementType.SELECT))
            if lines := [*filter(None, [shown]), *[f"Time: {elapsed:.3f} s"] * self.is_timed]:
                print("\n".join(lines))

    def _result(self, statement: Any) -> str:
        result = self.connection.sql(statement)
        return "" if result is None else format_table(result, self.most_rows, ".rows N shows more")

    def watch(self, work: Callable[[], T]) -> T:
        """With progress. After Ctrl-C it returns only once the connection is free again."""
        ended, outcome = Event(), []

        def run() -> T:
            try:
                outcome.append(work())
                return outcome[0]
            finally:
                ended.set()

        try:
            return run_watched(self.connection, run)
        except KeyboardInterrupt:
            if not ended.is_set():
                print(
                    "\rCancelling: a step that cannot be stopped, such as a compile, ends first.",
                    file=sys.stderr,
                )
            while not ended.is_set():
                try:
                    interrupt(self.connection)
                    ended.wait(0.1)
                except KeyboardInterrupt:
                    continue
            if outcome:  # it had finished, and may have changed a table: it must not be called cancelled
                return outcome[0]
            raise
