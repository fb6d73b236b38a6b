"""sqlclust sql"""

from pathlib import Path

import typer
from duckdb import DuckDBPyConnection

from sqlclust.cli.database import IN_MEMORY, Database, ReadOnly, open_database, refuse_open_transaction
from sqlclust.cli.exits import FAILED, USAGE, fail
from sqlclust.cli.output import Format, FormatOption, OutputOption, write_result
from sqlclust.cli.progress import run_watched
from sqlclust.cli.scripts import Params, Query, ScriptFile, read_script
from sqlclust.cli.statements import failing_safely, has_rows


def add_to(app: typer.Typer) -> None:
    app.command()(sql)


def sql(
    query: Query = None,
    file: ScriptFile = None,
    database: Database = IN_MEMORY,
    param: Params = None,
    kind: FormatOption = None,
    output: OutputOption = None,
    read_only: ReadOnly = False,
) -> None:
    """Run SQL, stopping at the first error, and show the last statement's result.

    Exit codes: 0 done; 1 a statement failed; 2 wrong usage, and nothing ran; 3 a database could not be
    reached or timed out, and trying again may work; 130 interrupted.
    """
    text, values = read_script(query, file, param)
    inputs = [Path(database), *([file] if file else [])]
    if output and output.resolve() in [path.resolve() for path in inputs]:
        fail(f"-o would replace {output}, which this command reads. Name another file.", USAGE)
    with open_database(database, read_only) as connection:
        run_watched(connection, lambda: run_script(connection, text, values, kind, output))


def run_script(
    connection: DuckDBPyConnection,
    text: str,
    values: dict[str, str],
    kind: Format | None,
    output: Path | None,
) -> None:
    # What can be checked is checked before anything runs, so that a slip cannot leave a job half done.
    with failing_safely(text):
        statements = connection.extract_statements(text)
    if not statements:
        fail("the SQL has no statement.", USAGE)
    wanted = {name.lower() for statement in statements for name in statement.named_parameters}
    for name in sorted(wanted ^ set(values)):
        if name.isdigit():
            fail("the SQL has a ? or $1. Name it, as in $day, and give --param day=VALUE.", USAGE)
        fail(f"the SQL needs --param {name}=VALUE." if name in wanted else f"the SQL has no ${name}.", USAGE)
    if output and not output.resolve().parent.is_dir():
        fail(f"there is no folder {output.parent}.", USAGE)

    for position, statement in enumerate(statements, 1):
        bound = {name: values[name.lower()] for name in statement.named_parameters} or None
        with failing_safely(text, f"statement {position} of {len(statements)}: " * (len(statements) > 1)):
            if position < len(statements):
                connection.execute(statement, bound).fetchall()
            elif has_rows(statement, result := connection.sql(statement, params=bound)):
                write_result(result, kind, output)
            elif output:
                fail(f"the SQL ran, but its last statement has no result to write to {output}.", FAILED)
    refuse_open_transaction(connection)
