"""Spooled rows into a remote table, in one transaction.

The rows go to a temporary table first. So the target is locked only for one last copy on the server,
and a driver that hides a failed row cannot lead to a partial commit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlclust.odbc.dialects.base import RemoteColumn, Writable, is_text
from sqlclust.odbc.link import Link, driver_manager
from sqlclust.odbc.names import Name, parse_name, shown
from sqlclust.odbc.spool import Spool
from sqlclust.odbc.staging import SourceColumn, fill_stage, longest_texts
from sqlclust.runtime.errors import SqlclustError, suggestion
from sqlclust.runtime.job import checkpoint

MOST_COLUMNS = 1023  # SQL Server's limit, less the stage's row number


@dataclass
class Export:
    spool: Spool
    columns: Sequence[SourceColumn]
    mode: str | None
    key: Sequence[str]
    allow_empty: bool


def export_table(link: Link, remote: str, export: Export) -> str:
    """Returns the remote table's name."""
    dialect = link.dialect
    if not isinstance(dialect, Writable):
        raise SqlclustError(
            "writes to SQL Server and PostgreSQL only, where it is sure to be all or nothing."
        )
    if len(export.columns) > MOST_COLUMNS:
        raise SqlclustError(f"takes up to {MOST_COLUMNS:,} columns; got {len(export.columns):,}. Give cols.")
    name = parse_name(remote)
    for part in name:
        dialect.check_name(part)
    name = dialect.resolve(name)
    table = dialect.quote(*name)
    if not (existing := dialect.columns(name)):
        link.run(_create_table(dialect, table, export))
        existing = dialect.columns(name)
    targets = [_target(column, existing, name, column.name in export.key) for column in export.columns]
    _check_mode(dialect, name, export)  # before the long part, and again under the lock

    listed = [f"{dialect.quote(target.name)} AS c{index}" for index, target in enumerate(targets)]
    link.run(dialect.create_stage(table, ", ".join(["CAST(0 AS bigint) AS n", *listed])))
    fill_stage(link, dialect.STAGE, export.spool, list(zip(export.columns, targets, strict=True)))
    checkpoint("storing")
    keys = [index for index, column in enumerate(export.columns) if column.name in export.key]
    if keys:
        _check_unique(dialect, keys, export.key)
    dialect.lock(table, export.mode == "append")
    _check_mode(dialect, name, export)
    for statement in _copy_statements(dialect, table, targets, keys, export.mode):
        link.run(statement)
    link.run(f"DROP TABLE {dialect.STAGE}")  # a pooled connection would keep it
    _commit(link, name)
    return shown(name)


def _create_table(dialect: Writable, table: str, export: Export) -> str:
    texts = [column for column in export.columns if is_text(column.type)]
    longest = dict(zip(texts, longest_texts(export.spool, texts), strict=True))
    text_keys = sum(column.name in export.key for column in texts)
    definitions = []
    for column in export.columns:
        dialect.check_name(column.name)
        is_key = column.name in export.key
        kind = dialect.type_for(column.type, dialect.text_type(longest.get(column, 0), text_keys * is_key))
        if kind is None:
            raise SqlclustError(
                f"column '{column.name}' has the type {column.type}, which the server lacks. "
                "Leave it out with cols, or make it text with to_json() or ::VARCHAR."
            )
        definitions.append(f"{dialect.quote(column.name)} {kind} {'NOT NULL' if is_key else 'NULL'}")
    if export.key:
        definitions.append(f"PRIMARY KEY ({', '.join(map(dialect.quote, export.key))})")
    return f"CREATE TABLE {table} ({', '.join(definitions)})"


def _target(source: SourceColumn, existing: Sequence[RemoteColumn], name: Name, is_key: bool) -> RemoteColumn:
    found = [column for column in existing if column.name == source.name]
    found = found or [column for column in existing if column.name.lower() == source.name.lower()]
    if len(found) != 1:
        names = [column.name for column in existing]
        raise SqlclustError(
            f"{shown(name)} has no column '{source.name}' ({', '.join(names[:30])})."
            f"{suggestion(source.name, names)} Rename it in the source, or leave it out with cols."
        )
    if found[0].computed:
        raise SqlclustError(f"the server computes column '{source.name}'. Leave it out with cols.")
    return replace(found[0], nullable=False) if is_key else found[0]


def _check_mode(dialect: Writable, name: Name, export: Export) -> None:
    if export.mode in ("append", "upsert"):
        return
    if not dialect.link.run(dialect.first_row(f"SELECT 1 FROM {dialect.quote(*name)}")):
        return
    if export.mode is None:
        raise SqlclustError(f"{shown(name)} holds rows. Give mode => 'append', 'replace' or 'upsert'.")
    if not (export.spool.rows or export.allow_empty):
        raise SqlclustError(f"the source is empty. To empty {shown(name)} too, give allow_empty => true.")
    if children := dialect.cascades(name):
        raise SqlclustError(
            f"replacing the rows of {shown(name)} would delete or change rows of {', '.join(children)}, "
            "through a foreign key. Use mode => 'upsert'."
        )


def _check_unique(dialect: Writable, keys: Sequence[int], names: Sequence[str]) -> None:
    """On the server, whose collation says which values are equal."""
    grouped = f"FROM {dialect.STAGE} GROUP BY {', '.join(f'c{index}' for index in keys)} HAVING COUNT(*) > 1"
    for first, last in dialect.link.run(dialect.first_row(f"SELECT MIN(n), MAX(n) {grouped} ORDER BY 1")):
        raise SqlclustError(f"rows {first} and {last} have the same key ({', '.join(names)}).")


def _copy_statements(
    dialect: Writable, table: str, targets: Sequence[RemoteColumn], keys: Sequence[int], mode: str | None
) -> list[str]:
    names = [dialect.quote(target.name) for target in targets]
    rows = f"SELECT {', '.join(f's.c{index}' for index in range(len(names)))} FROM {dialect.STAGE} AS s"
    statements = [f"DELETE FROM {table}"] if mode == "replace" else []
    if mode == "upsert":
        matching = " AND ".join(f"t.{names[index]} = s.c{index}" for index in keys)
        changing = [
            index for index, target in enumerate(targets) if index not in keys and not target.identity
        ]
        if changing:
            assignments = ", ".join(f"{names[index]} = s.c{index}" for index in changing)
            statements.append(dialect.update(table, assignments, matching))
        rows += f" WHERE NOT EXISTS (SELECT 1 FROM {table} AS t WHERE {matching})"
    identity = any(target.identity for target in targets)
    return [*statements, dialect.insert(table, ", ".join(names), f"{rows} ORDER BY s.n", identity)]


def _commit(link: Link, name: Name) -> None:
    checkpoint()
    try:
        link.connection.commit()
    except driver_manager().Error as fault:
        if str(fault.args[0]).startswith(("23", "40")):  # a refusal, such as a deferred constraint's
            raise
        raise SqlclustError(
            f"the server did not confirm the commit ({fault.args[0]}). {shown(name)} has either all the "
            "old rows or all the new: look before you append again."
        ) from None
