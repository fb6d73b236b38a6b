"""sqlclust shell"""

from typing import Annotated

import typer

from sqlclust.cli.database import IN_MEMORY, ReadOnly, open_database
from sqlclust.cli.exits import USAGE, fail


def add_to(app: typer.Typer) -> None:
    app.command()(shell)


def shell(
    file: Annotated[
        str | None, typer.Argument(metavar="[DB]", help="A DuckDB file; without it, one in memory.")
    ] = None,
    database: Annotated[str | None, typer.Option("--database", "-d", help="The same as DB.")] = None,
    read_only: ReadOnly = False,
) -> None:
    """An interactive SQL prompt, with history, completion and help."""
    from sqlclust.cli.shell.loop import run_shell

    if file and database:
        fail("name the database once.", USAGE)
    path = file or database or IN_MEMORY
    with open_database(path, read_only) as connection:
        run_shell(connection, path)
