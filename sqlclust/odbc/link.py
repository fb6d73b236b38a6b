"""One open ODBC connection: a transaction that can be cancelled, and whose errors users can read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from types import ModuleType
from typing import Any

from sqlclust.odbc.addresses import connection_string, passwords_in
from sqlclust.odbc.dialects import dialect_of
from sqlclust.odbc.faults import NO_LIBRARY, explain
from sqlclust.odbc.secrets import MASK, mask_secrets
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import Job, checkpoint, current_job

LOGIN_SECONDS = 15


def driver_manager() -> ModuleType:
    try:
        import pyodbc
    except ImportError as fault:
        raise SqlclustError(f"{NO_LIBRARY} ({fault})") from None
    return pyodbc


class Link:
    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.dialect = dialect_of(self)
        self._active: Any = None
        self._lock = Lock()

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        checkpoint()
        self._active = cursor = self.connection.cursor()
        try:
            yield cursor
        finally:
            with self._lock, suppress(driver_manager().Error):
                self._active = None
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
                if job.stop[0] and self._active:
                    self._active.cancel()


@contextmanager
def linked(connection: str, timeout: int | None = None) -> Iterator[Link]:
    """Whatever has not been committed by the end is rolled back."""
    pyodbc = driver_manager()
    text, opened, finished = "", None, Event()
    try:
        text = connection_string(connection, pyodbc.drivers())
        opened = pyodbc.connect(text, timeout=timeout or LOGIN_SECONDS, autocommit=True)
        if timeout:
            opened.timeout = timeout
        link = Link(opened)
        Thread(target=link.cancel_with, args=(current_job(), finished), daemon=True).start()
        link.dialect.set_up()
        opened.autocommit = False
        yield link
    except pyodbc.Error as fault:
        checkpoint()
        message = str(fault.args[-1])
        for password in passwords_in(text):
            message = message.replace(password, MASK)
        raise SqlclustError(explain(fault.args[0], mask_secrets(message), pyodbc.drivers())) from None
    except SqlclustError as fault:
        fault.args = (mask_secrets(str(fault)),)  # a connection given in another argument's place
        raise
    finally:
        finished.set()
        if opened:
            with suppress(pyodbc.Error):
                opened.close()
