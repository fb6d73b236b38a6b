"""The SQL that a command is given: as an argument, on standard input or in a file, with its parameters."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sqlclust.cli.exits import USAGE, fail

Query = Annotated[str | None, typer.Argument(help="One or more statements; - reads standard input.")]
ScriptFile = Annotated[
    Path | None, typer.Option("--file", "-f", exists=True, dir_okay=False, help="A UTF-8 file of statements.")
]
Params = Annotated[list[str] | None, typer.Option("--param", "-p", help="NAME=VALUE, for $NAME.")]


def read_script(query: str | None, file: Path | None, param: list[str] | None) -> tuple[str, dict[str, str]]:
    if (query is None) == (file is None):
        fail("give either a query or --file.", USAGE)
    pairs = [pair.partition("=") for pair in param or []]
    values = {name.lower(): value for name, _, value in pairs}
    if not all(name.isidentifier() and equals for name, equals, _ in pairs) or len(values) < len(pairs):
        fail("--param takes NAME=VALUE, once for each name.", USAGE)
    if query is not None and query != "-":
        return query, values
    return _decoded(file.read_bytes() if file else sys.stdin.buffer.read()), values


def _decoded(script: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if b"\0" not in script:  # which UTF-16 is full of, and where DuckDB would stop reading
            return script.decode("utf-8-sig")
    fail("the SQL is not UTF-8. Save it as UTF-8.", USAGE)
