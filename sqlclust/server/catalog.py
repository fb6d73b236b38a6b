"""pg_catalog and information_schema: a second, in-memory DuckDB that describes the first.

Its views (sql/server) stand on a few plain tables. Each session fills temporary copies of those from its own
cursor, so it sees its temporary tables and uncommitted changes, and nobody else's.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from threading import Lock
from typing import Any

from duckdb import DuckDBPyConnection

from sqlclust.binding.macros import SQL_FOLDER
from sqlclust.features.sql_text import quote_name
from sqlclust.functions import catalogue
from sqlclust.server.engine import Engine, Result
from sqlclust.server.errors import PgError
from sqlclust.server.language.catalog_dialect import OBJECT_TYPES, SMALL_VECTORS
from sqlclust.server.language.tokens import Tokens, at, levels, tokenize
from sqlclust.server.settings import USER
from sqlclust.server.values.types import BY_OID, INT2VECTOR, TEXT, column_of

Row = dict[str, Any]

_FIRST_OID = 16_384
_SYSTEM_SCHEMAS = {"pg_catalog": 11, "information_schema": 13_000}
_SYSTEM_TABLES = {
    **{"pg_class": 1259, "pg_type": 1247, "pg_attribute": 1249, "pg_proc": 1255, "pg_database": 1262},
    **{"pg_namespace": 2615, "pg_constraint": 2606},
}
_TEMPORARY = "pg_temp_1"
_CONSTRAINTS = {"PRIMARY KEY": "p", "UNIQUE": "u", "FOREIGN KEY": "f", "CHECK": "c"}
_OURS = "database_name IN (current_database(), 'temp')"
_OWNER = "database_name = 'temp', schema_name"


class Catalog:
    def __init__(self, instance: DuckDBPyConnection, database: str) -> None:
        self._instance = instance
        self._lock = Lock()
        self._oids: dict[tuple[str, ...], int] = {}
        for name in ("base", "pg_catalog", "functions", "information_schema"):
            instance.execute((SQL_FOLDER / "server" / f"{name}.sql").read_text(encoding="utf-8"))
        self._tables = self._names(
            "SELECT table_name FROM information_schema.tables WHERE table_name ^@ 'pg_'"
        )
        self._functions = self._names("SELECT function_name FROM duckdb_functions() WHERE NOT internal")
        self._functions.remove("quote_ident")  # no sign of a catalog query
        functions = [(f.name, f.summary) for f in catalogue().values() if not f.external]
        fixed: dict[str, list[tuple[Any, ...]]] = {
            "_server": [(database, USER)],
            "_functions": [(self.oid("function", name), name, summary) for name, summary in functions],
            "_types": [
                (
                    t.oid,
                    t.name,
                    t.sql_name,
                    t.size,
                    t.category,
                    t.element.oid if t.element else 0,
                    t.array_oid,
                )
                for t in BY_OID.values()
            ],
        }
        for table, rows in fixed.items():
            instance.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)

    def _names(self, query: str) -> set[str]:
        return {name for (name,) in self._instance.execute(query).fetchall()}

    def oid(self, *name: str) -> int:
        """The same for as long as the server runs, also when a table or the whole file is replaced."""
        with self._lock:
            return self._oids.setdefault(name, _FIRST_OID + len(self._oids))

    def view(self) -> "CatalogView":
        with self._lock:
            return CatalogView(Engine(self._instance.cursor()), self.oid)

    def is_named_in(self, statement: Tokens) -> bool:
        for level in levels(statement):
            for position, token in enumerate(level):
                before, after = at(level, position - 1).key, at(level, position + 1).key
                is_qualified = before == "." and at(level, position - 2).name == "pg_catalog"
                if (
                    (token.name in self._tables and (is_qualified or before in ("from", "join")))
                    or (token.name in self._functions and after == "(")
                    or (token.name == "information_schema" and after == ".")
                    or (token.name in OBJECT_TYPES and (is_qualified or before in ("::", "as")))
                ):
                    return True
        return False


class CatalogView:
    def __init__(self, engine: Engine, oid: Callable[..., int]) -> None:
        self.engine, self._oid = engine, oid
        self._state: object = None
        self._tables: dict[str, list[Row]] = {}

    def follow(
        self, data: Engine, main: str, path: list[str], settings: dict[str, str], state: object
    ) -> None:
        if state == self._state:
            return
        tables = _Survey(data, self._oid, main, path).tables()
        tables["_settings"] = [{"set_name": name, "set_value": value} for name, value in settings.items()]
        for table, rows in tables.items():
            if rows != self._tables.get(table):
                shape = [{name: kind for name, kind, *_ in self.engine.execute(f"DESCRIBE {table}")}]
                self.engine.execute(
                    f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT unnest(from_json(?, ?), max_depth := 2)",
                    [json.dumps(rows), json.dumps(shape)],
                )
                self._tables[table] = rows
        self._state = state

    def query(self, sql: str) -> Result:
        result = self.engine.query(sql)
        # psqlODBC crashes if these have another type.
        result.columns = [
            column._replace(type=INT2VECTOR)
            if column.name in SMALL_VECTORS and column.type is TEXT
            else column
            for column in result.columns
        ]
        return result

    def oid_of(self, kind: str, name: str) -> int:
        """What 'name'::regclass and its kin stand for."""
        if kind == "regclass" and (table := name.removeprefix("pg_catalog.")).startswith("pg_"):
            return _SYSTEM_TABLES.get(table) or self._oid("system", table)
        if (oid := self.engine.execute(f"SELECT to_{kind}(?)", [name])[0][0]) is None:
            what, code = ("relation", "42P01") if kind == "regclass" else (kind.removeprefix("reg"), "42704")
            raise PgError(code, f'{what} "{name}" does not exist')
        return int(oid)


class _Survey:
    """The rows of the base tables, from what one cursor sees."""

    def __init__(self, data: Engine, oid: Callable[..., int], main: str, path: list[str]) -> None:
        self._data, self._oid, self._main = data, oid, main
        self._path = [_TEMPORARY, *path]
        self._numbers: dict[tuple[int, str], int] = {}

    def tables(self) -> dict[str, list[Row]]:
        columns, constraints = list(self._columns()), list(self._constraints())
        indexes = list(self._indexes(constraints))
        relations = [*self._relations(), *(index.pop("relation") for index in indexes)]
        widths = Counter(column["col_table"] for column in columns)
        on_path = [row for schema in self._path for row in relations if row["rel_schema_name"] == schema]
        visible = {row["rel_name"].lower(): row["rel_id"] for row in reversed(on_path)}
        for row in relations:
            row["rel_visible"] = visible.get(row["rel_name"].lower()) == row["rel_id"]
            row["rel_width"] = widths[row["rel_id"]]
        return {
            "_schemas": list(self._schemas(any(row["rel_schema_name"] == _TEMPORARY for row in relations))),
            "_relations": relations,
            "_columns": columns,
            "_constraints": constraints,
            "_indexes": indexes,
        }

    def _rows(self, source: str, columns: str, where: str = "true") -> Iterator[tuple[Any, ...]]:
        """Each row starts with its schema, by the name that clients know."""
        query = f"SELECT {_OWNER}, {columns} FROM duckdb_{source}() WHERE {_OURS} AND {where}"
        for temporary, schema, *rest in self._data.execute(query):
            yield _TEMPORARY if temporary else self._main if schema == "main" else schema, *rest

    def _schemas(self, has_temporary: bool) -> Iterator[Row]:
        yield from ({"ns_id": oid, "ns_name": name} for name, oid in _SYSTEM_SCHEMAS.items())
        for name, comment in self._rows("schemas", "comment"):
            if name not in _SYSTEM_SCHEMAS and (has_temporary or name != _TEMPORARY):
                yield {"ns_id": self._oid(name), "ns_name": name, "ns_comment": comment}

    def _relation(self, schema: str, name: str, kind: str, **more: Any) -> Row:
        place = {"rel_schema": self._oid(schema), "rel_schema_name": schema}
        return {"rel_id": self._oid(schema, name), "rel_name": name, "rel_kind": kind, **place, **more}

    def _relations(self) -> Iterator[Row]:
        for schema, name, comment, rows in self._rows("tables", "table_name, comment, estimated_size"):
            yield self._relation(schema, name, "r", rel_comment=comment, rel_rows=rows)
        for schema, name, comment, sql in self._rows("views", "view_name, comment, sql", "NOT internal"):
            query = re.sub(r'^CREATE (?:"[^"]*"|[^"])*? AS ', "", sql)
            yield self._relation(schema, name, "v", rel_comment=comment, rel_definition=query)

    def _columns(self) -> Iterator[Row]:
        wanted = "table_name, column_name, column_index, data_type, is_nullable, column_default, comment"
        for schema, table, name, number, kind, nullable, default, comment in self._rows(
            "columns", wanted, "NOT internal"
        ):
            column, owner = column_of(name, kind or ""), self._oid(schema, table)
            self._numbers[owner, name.lower()] = number
            yield {
                **{"col_table": owner, "col_name": name, "col_number": number, "col_comment": comment},
                **{"col_type": column.type.oid, "col_modifier": column.modifier},
                **{"col_required": not nullable, "col_default": default},
            }

    def _constraints(self) -> Iterator[Row]:
        wanted = (
            "table_name, constraint_name, constraint_type, constraint_text, constraint_column_names, "
            "referenced_table, referenced_column_names"
        )
        for schema, table, name, kind, text, columns, parent, parent_columns in self._rows(
            "constraints", wanted
        ):
            if kind not in _CONSTRAINTS:
                continue
            owner, target = self._oid(schema, table), self._oid(schema, parent) if parent else 0
            if kind == "PRIMARY KEY":
                name = f"{table}_pkey"
            text = (
                f"CHECK {text.removeprefix('CHECK')}" if kind == "CHECK" else f"{kind} ({_listed(columns)})"
            )
            if parent:
                qualified = _listed([parent] if schema in self._path else [schema, parent], ".")
                text += f" REFERENCES {qualified}({_listed(parent_columns)})"
            yield {
                **{
                    "con_id": self._oid(schema, table, name),
                    "con_name": name,
                    "con_kind": _CONSTRAINTS[kind],
                },
                **{"con_schema": self._oid(schema), "con_table": owner, "con_parent": target},
                "con_columns": self._numbered(owner, columns),
                "con_parent_columns": self._numbered(target, parent_columns) or None,
                "con_definition": text,
                "index": (schema, table, name, columns) if kind in ("PRIMARY KEY", "UNIQUE") else None,
            }

    def _indexes(self, constraints: list[Row]) -> Iterator[Row]:
        for row in constraints:
            if source := row.pop("index"):
                schema, table, name, columns = source
                index = self._index(schema, table, name, list(map(quote_name, columns)), unique=True)
                row["con_index"] = index["idx_id"]
                yield index | {"idx_primary": row["con_kind"] == "p"}
        wanted = "table_name, index_name, expressions::VARCHAR[], is_unique"
        for schema, table, name, expressions, unique in self._rows("indexes", wanted):
            yield self._index(schema, table, name, expressions, unique) | {"idx_primary": False}

    def _index(self, schema: str, table: str, name: str, parts: list[str], unique: bool) -> Row:
        owner = self._oid(schema, table)
        names = ["" if (token := tokenize(part)[0]).items else token.text for part in parts]
        parts = [_listed([column]) if column else part for column, part in zip(names, parts, strict=True)]
        target = f"{_listed([name])} ON {_listed([schema, table], '.')}"
        return {
            **{
                "idx_id": self._oid(schema, name),
                "idx_table": owner,
                "idx_unique": unique,
                "idx_parts": parts,
            },
            "idx_columns": self._numbered(owner, names),
            "idx_definition": f"CREATE {'UNIQUE ' * unique}INDEX {target} USING btree ({', '.join(parts)})",
            "relation": self._relation(schema, name, "i"),
        }

    def _numbered(self, table: int, columns: list[str]) -> list[int]:
        return [self._numbers.get((table, name.lower()), 0) for name in columns]


def _listed(names: list[str], separator: str = ", ") -> str:
    return separator.join(n if re.fullmatch(r"[a-z_][a-z0-9_]*", n) else quote_name(n) for n in names)
