"""One open ODBC connection: a transaction that can be cancelled, and whose errors users can read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from types import ModuleType
from typing import Any

from sqlclust.odbc.addresses import connection_string, passwords_in
from sqlclust.odbc.dialects import dialect_of
from sqlclust.odbc.faults import NO_LIBRARY, explain
from sqlclust.odbc.secrets import mask_secrets
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import Job, checkpoint, current_job

LOGIN_SECONDS = 15
_QUERY_TIMEOUT = 0  # an attribute of a statement


def driver_manager() -> ModuleType:
    try:
        import pyodbc
    except ImportError as fault:
        raise SqlclustError(f"{NO_LIBRARY} ({fault})") from None
    return pyodbc


class Link:
    def __init__(self, connection: Any, timeout: int | None) -> None:
        self._timeout = timeout
        self.connection = connection
        self.dialect = dialect_of(self)
        self._open: list[Any] = []
        self._lock = Lock()

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        from sqlclust.odbc.handles import set_attribute

        checkpoint()
        cursor = self.connection.cursor()
        self._open.append(cursor)
        try:
            if self._timeout:  # pyodbc's own setting needs an attribute that psqlODBC lacks
                set_attribute(cursor.hstmt, _QUERY_TIMEOUT, self._timeout)
            yield cursor
        finally:
            with self._lock, suppress(driver_manager().Error):
                self._open.remove(cursor)
                cursor.close()

    def run(self, statement: str, *parameters: Any) -> list[Any]:
        """The rows of the first result. Reads every result, since a later one may be an error."""
        with self.cursor() as cursor:
            rows = cursor.fetchall() if cursor.execute(statement, *parameters).description else []
            while cursor.nextset():
                pass
        return rows

    def cancel_with(self, job: Job, finished: Event) -> None:
        """A statement that waits on the server passes no checkpoint."""
        while not finished.wait(0.1):
            with self._lock, suppress(driver_manager().Error):
                for cursor in self._open if job.stop[0] else ():
                    cursor.cancel()


@contextmanager
def linked(connection: str, timeout: int | None = None) -> Iterator[Link]:
    """Whatever has not been committed by the end is rolled back."""
    pyodbc = driver_manager()
    text, opened, finished = "", None, Event()
    try:
        text = connection_string(connection, pyodbc.drivers())
        opened = pyodbc.connect(text, timeout=timeout or LOGIN_SECONDS, autocommit=True)
        link = Link(opened, timeout)
        Thread(target=link.cancel_with, args=(current_job(), finished), daemon=True).start()
        link.dialect.set_up()
        opened.autocommit = False
        yield link
    except pyodbc.Error as fault:
        checkpoint()
        raise SqlclustError(explain(fault, pyodbc.drivers(), passwords_in(text))) from None
    except SqlclustError as fault:
        fault.args = (mask_secrets(str(fault)),)  # a connection given in another argument's place
        raise
    finally:
        finished.set()
        if opened:
            with suppress(pyodbc.Error):
                opened.close()
