"""The served file, opened so that SQL can reach nothing else, and opened again when it is replaced."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any
from uuid import uuid4

import duckdb
from duckdb import DuckDBPyConnection

from sqlclust.binding.connection import register
from sqlclust.features.sql_text import quote_name, quote_text
from sqlclust.server.catalog import Catalog
from sqlclust.server.errors import log
from sqlclust.server.language.guard import Guard, hide_file_readers

_CONFIG: dict[str, Any] = {
    "allow_persistent_secrets": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "http_proxy": "",  # DuckDB copies it, with any password, from the environment
    "python_enable_replacements": False,
}
_RESERVED_NAMES = {"main", "memory", "public", "system", "temp", "pg_catalog", "information_schema"}


class Database:
    def __init__(self, path: Path, writable: bool) -> None:
        self.path, self.writable = path.absolute(), writable
        self.name = f"{path.stem}_db" if path.stem.lower() in _RESERVED_NAMES else path.stem
        self.commits = 0
        self._lock = Lock()
        self._spill = TemporaryDirectory(prefix="sqlclust-serve-", ignore_cleanup_errors=True)
        self._stamp = self._file_stamp()
        self._instance = self._open()
        catalog = self._new_instance()
        self.guard = Guard(catalog)
        self.time_zone: str = catalog.execute("SELECT current_setting('TimeZone')").fetchall()[0][0]
        self.catalog = Catalog(catalog, self.name)
        _lock_down(hide_file_readers(catalog, temporary=False))

    def current(self) -> DuckDBPyConnection:
        """The instance that has the file now at the path. An older one closes with its last cursor."""
        with self._lock:
            if not self.writable and (stamp := self._file_stamp()) not in (self._stamp, None):
                self._stamp = stamp
                try:
                    self._instance = self._open()
                    log.info("%s was replaced; serving the new file", self.path)
                except duckdb.Error as fault:
                    log.warning("%s was replaced, but the old file is still served: %s", self.path, fault)
            return self._instance

    def cursor(self, instance: DuckDBPyConnection) -> DuckDBPyConnection:
        with self._lock:  # a connection takes one call at a time
            cursor = instance.cursor()
        cursor.execute(f"USE {quote_name(self.name)}")
        return register(hide_file_readers(cursor, temporary=True), external=False)

    def count_commit(self) -> None:
        with self._lock:
            self.commits += 1

    def close(self) -> None:
        self._instance.close()
        self._spill.cleanup()

    def _file_stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            status = os.stat(self.path)
            return status.st_ino, status.st_mtime_ns
        return None

    def _new_instance(self, writable: bool = False) -> DuckDBPyConnection:
        # Where there is nothing to corrupt, a fault in one query need not stop every other.
        own: dict[str, Any] = {
            "temp_directory": str(Path(self._spill.name, uuid4().hex)),
            "disable_database_invalidation": not writable,
        }
        return duckdb.connect(config=_CONFIG | own)

    def _open(self) -> DuckDBPyConnection:
        # Connecting to the path would return the instance that holds the file it replaced.
        instance, name = self._new_instance(self.writable), quote_name(self.name)
        options = "TYPE duckdb" if self.writable else "TYPE duckdb, READ_ONLY"
        instance.execute(f"ATTACH {quote_text(str(self.path))} AS {name} ({options})")
        instance.execute(f"USE {name}; DETACH memory")
        _lock_down(instance)
        return register(instance, external=False)


def _lock_down(instance: DuckDBPyConnection) -> None:
    instance.execute("SET enable_external_access = false")
    # DuckDB 1.4 cannot lock all settings but one; no client's SET reaches DuckDB in any case.
    with suppress(duckdb.CatalogException):
        instance.execute("SET allowed_configs = ['TimeZone']; SET lock_configuration = true")
