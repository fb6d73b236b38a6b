"""PostgreSQL, through psqlODBC."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from sqlclust.features.sql_text import quote_name
from sqlclust.odbc import fitting
from sqlclust.odbc.dialects.base import RemoteColumn, Writable
from sqlclust.odbc.names import Name

_FIRST_PAGE_ROWS = 256
_PAGE_BYTES = 2**21

_FIXED: dict[str, fitting.Fit] = {
    "bool": fitting.Bit(),
    "int2": fitting.Whole.of_bits(16),
    "int4": fitting.Whole.of_bits(32),
    "int8": fitting.Whole.of_bits(64),
    "money": fitting.Exact(19, 2),
    # The driver would write a double out as text anyway, and more slowly.
    "float4": fitting.Floating("FLOAT", as_text=True),
    "float8": fitting.Floating("DOUBLE", as_text=True),
    "date": fitting.Day(),
    "time": fitting.TimeOfDay(),
    "timestamp": fitting.Moment(),
    "timestamptz": fitting.Moment(zone="+00:00"),
    "uuid": fitting.Guid(),
    "bytea": fitting.Binary(),
    "name": fitting.Text(63, "utf-8", takes_nul=False),
    "char": fitting.Text(1, "utf-8", takes_nul=False),
}


class Postgres(Writable):
    STAGE = "pg_temp.sqlclust_stage"
    LONGEST_NAME = (63, "utf-8", "63 bytes")
    TYPES: ClassVar = {
        **{same: same for same in ("BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "DATE", "TIME", "UUID")},
        **dict.fromkeys(["TINYINT", "UTINYINT"], "smallint"),
        "USMALLINT": "integer",
        "UINTEGER": "bigint",
        "UBIGINT": "numeric(20,0)",
        **dict.fromkeys(["HUGEINT", "UHUGEINT"], "numeric(38,0)"),
        "FLOAT": "real",
        "DOUBLE": "double precision",
        "TIME_NS": "time",
        "TIME WITH TIME ZONE": "timetz",
        **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS"], "timestamp"),
        "TIMESTAMP WITH TIME ZONE": "timestamptz",
        "INTERVAL": "interval",
        "BLOB": "bytea",
    }

    def quote(self, *parts: str) -> str:
        return ".".join(map(quote_name, parts))

    def databases(self) -> list[str]:
        query = (
            "SELECT datname FROM pg_database "
            "WHERE NOT datistemplate AND has_database_privilege(oid, 'CONNECT')"
        )
        return [name for (name,) in self.link.run(query)]

    def tables(self) -> list[Sequence[str]]:
        return self.link.run(
            "SELECT nspname, relname, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END "
            "FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p', 'f', 'v', 'm') AND nspname !~ '^(pg_|information_schema$)'"
        )

    def resolve(self, name: Name) -> Name:
        folded = tuple(part.lower() for part in name)  # as the server reads a name without quotes
        return folded if folded != name and not self.columns(name) and self.columns(folded) else name

    def columns(self, name: Name) -> list[RemoteColumn]:
        query = (
            "SELECT attname AS name, format_type(atttypid, atttypmod) AS shown, b.typname AS type, "
            "greatest(atttypmod, t.typtypmod) - 4 AS size, (NOT attnotnull)::int AS nullable, "
            "(attidentity <> '')::int AS identity, (attgenerated <> '')::int AS computed "
            "FROM pg_attribute JOIN pg_type t ON t.oid = atttypid "
            "JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid) "
            "WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )
        return [
            RemoteColumn(row.name, row.shown, bool(row.nullable), _fit(row), row.identity, row.computed)
            for row in self.link.run(query, self.quote(*name))
        ]

    def cascades(self, name: Name) -> list[str]:
        query = (
            "SELECT conrelid::regclass::text FROM pg_constraint "
            "WHERE confrelid = to_regclass(?) AND conrelid <> confrelid AND confdeltype IN ('c', 'n', 'd')"
        )
        return [child for (child,) in self.link.run(query, self.quote(*name))]

    def probe(self, query: str) -> str:
        return f"SELECT * FROM ({query}\n) q LIMIT 0"

    def exact(self, query: str, types: Sequence[str]) -> str:
        # The driver turns infinite, BC and five-digit years into other dates, and money into a double.
        casts = {"money": "::numeric", "date": "::text", "timestamp": "::text", "timestamptz": "::text"}
        names = [f"c{index}" for index in range(len(types))]
        values = [
            name + casts.get(kind.partition(" ")[0], "") for name, kind in zip(names, types, strict=True)
        ]
        return f"SELECT {', '.join(values)} FROM ({query}\n) q ({', '.join(names)})"

    def pages(self, query: str, row_bytes: Callable[[], float]) -> Generator[Any, None, None]:
        # The driver holds a whole result in memory, and its own paging crashes if the connection breaks.
        self.link.run(f"DECLARE sqlclust_pages NO SCROLL CURSOR FOR {query}")

        def fetch(cursor: Any) -> bool:
            rows = int(_PAGE_BYTES / row_bytes()) + 1 if row_bytes() else _FIRST_PAGE_ROWS
            return bool(cursor.execute(f"FETCH {rows} FROM sqlclust_pages").rowcount == rows)

        with self.link.cursor() as ready, self.link.cursor() as spare, ThreadPoolExecutor(1) as ahead:
            more = fetch(ready)
            while more:
                coming = ahead.submit(fetch, spare)
                yield ready
                more, ready, spare = coming.result(), spare, ready
            yield ready

    def text_type(self, longest: int, text_keys: int) -> str:
        return "text"

    def create_stage(self, table: str, columns: str) -> str:
        return f"CREATE TEMP TABLE {self.STAGE} AS SELECT {columns} FROM {table} LIMIT 0"

    def lock(self, table: str, appending: bool) -> None:
        if not appending:  # which needs neither the lock nor the right to take it
            self.link.run(f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE")

    def first_row(self, query: str) -> str:
        return f"{query} LIMIT 1"

    def update(self, table: str, assignments: str, matching: str) -> str:
        return f"UPDATE {table} AS t SET {assignments} FROM {self.STAGE} AS s WHERE {matching}"

    def insert(self, table: str, columns: str, rows: str, identity: bool) -> str:
        return f"INSERT INTO {table} ({columns}){' OVERRIDING SYSTEM VALUE' * identity} {rows}"


def _fit(row: Any) -> fitting.Fit:
    size = row.size if row.size > 0 else None
    if row.type in ("text", "varchar", "bpchar"):
        return fitting.Text(size, takes_nul=False)
    if row.type == "numeric":
        # The scale is a signed number of 11 bits.
        return fitting.Exact(size >> 16, ((size & 2047) ^ 1024) - 1024) if size else fitting.Exact(1000, 500)
    return _FIXED.get(row.type, fitting.Fit())
