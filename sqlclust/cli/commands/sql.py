"""sqlclust sql"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from duckdb import DuckDBPyConnection

from sqlclust.cli.database import IN_MEMORY, Database, open_database
from sqlclust.cli.exits import USAGE, fail
from sqlclust.cli.output import Format, FormatOption, OutputOption, write_result
from sqlclust.cli.progress import run_watched


def add_to(app: typer.Typer) -> None:
    app.command()(sql)


def sql(
    query: Annotated[
        str | None, typer.Argument(help="One or more statements; - reads standard input.")
    ] = None,
    file: Annotated[Path | None, typer.Option("--file", "-f", help="A UTF-8 file of statements.")] = None,
    database: Database = IN_MEMORY,
    param: Annotated[list[str] | None, typer.Option("--param", "-p", help="NAME=VALUE, for $NAME.")] = None,
    kind: FormatOption = None,
    output: OutputOption = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Open the database read-only.")] = False,
) -> None:
    """Run SQL, stopping at the first error, and show the last statement's result."""
    if (query is None) == (file is None):
        fail("give either a query or --file.", USAGE)
    if any("=" not in pair for pair in param or []):
        fail("--param takes NAME=VALUE.", USAGE)
    try:
        text = file.read_text(encoding="utf-8-sig") if file else sys.stdin.read() if query == "-" else query
    except UnicodeDecodeError:
        fail(f"{file} is not UTF-8. Save it as UTF-8.", USAGE)
    values = {name.lower(): value for name, _, value in (pair.partition("=") for pair in param or [])}
    connection = open_database(database, read_only)
    run_watched(connection, lambda: run_script(connection, text or "", values, kind, output))
    connection.close()


def run_script(
    connection: DuckDBPyConnection,
    text: str,
    values: dict[str, str],
    kind: Format | None,
    output: Path | None,
) -> None:
    statements = connection.extract_statements(text)
    # Before anything runs, so that a slip cannot leave a job half done.
    wanted = {name.lower() for statement in statements for name in statement.named_parameters}
    for name in sorted(wanted ^ set(values)):
        fault = f"needs --param {name}=VALUE" if name in wanted else f"has no ${name}"
        fail(f"the SQL {fault}.", USAGE)
    for position, statement in enumerate(statements, 1):
        bound = {name: values[name.lower()] for name in statement.named_parameters} or None
        if position < len(statements):
            connection.execute(statement, bound).fetchall()
        elif (result := connection.sql(statement, params=bound)) is not None:
            write_result(result, kind, output)
