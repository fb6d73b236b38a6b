"""Writes the reference pages from the declarations, and the output under each example in the manual.

    python docs/build.py [PAGE ...]

A page's `sql` blocks run in order in one database that holds the sample tables; a `text` block straight
after one shows its result or its error. In a `console` block, each `$` line runs in a shell, in one
folder per page that holds only `examples`. A block marked `needs=NAME` runs only where the caller has set
that up.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import sqlclust
from sqlclust.cli.output import format_table
from sqlclust.data import load_samples
from sqlclust.functions import catalogue
from sqlclust.functions.declaration import Function, Parameter, Shape

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = re.compile(
    r"^```(?P<language>sql|console)(?: needs=(?P<needs>\w+))?\n(?P<code>.*?)^```\n"
    r"(?P<shown>\n?```text\n.*?^```\n)?",
    re.MULTILINE | re.DOTALL,
)
AFTER_OWN = {Shape.PER_ROW: "One row per source row: these columns, then the source's."}


def reference_path(topic: str) -> Path:
    return ROOT / "docs" / "reference" / f"{topic.lower().replace(' ', '-')}.md"


def pages() -> list[Path]:
    generated = {reference_path(function.topic) for function in catalogue().values()}
    return sorted({ROOT / "README.md", *generated, *(ROOT / "docs").rglob("*.md")})


def fresh_text(page: Path, available: Collection[str] = ()) -> str:
    """The page as it should be."""
    functions = [function for function in catalogue().values() if reference_path(function.topic) == page]
    text = _reference(functions) if functions else page.read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, chdir(folder), sqlclust.connect() as connection:
        load_samples(connection)
        shutil.copytree(ROOT / "examples", "examples")

        def rerun(example: re.Match[str]) -> str:
            if example["needs"] and example["needs"] not in available:
                return example[0]
            start = example[0].partition("\n")[0]
            if example["language"] == "console":
                return f"{start}\n{_shell_output(example['code'])}```\n{example['shown'] or ''}"
            result = _sql_output(connection, example["code"], "Error: " in (example["shown"] or ""))
            return f"{start}\n{example['code']}```\n" + (f"\n```text\n{result}\n```\n" if result else "")

        return EXAMPLE.sub(rerun, text)


def _sql_output(connection: duckdb.DuckDBPyConnection, code: str, should_fail: bool) -> str:
    try:
        result = connection.sql(code)
        # A statement that only writes gives no result in DuckDB 1, and a count in DuckDB 2.
        return "" if result is None or result.columns == ["Count"] else format_table(result)
    except duckdb.Error as fault:
        if not should_fail:
            raise
        return str(fault)


def _shell_output(code: str) -> str:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    transcript = ""
    for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", code, re.MULTILINE):
        done = subprocess.run(command, shell=True, capture_output=True, env=os.environ | {"PATH": path})
        errors = done.stderr if done.returncode else b""  # else only notices, such as that of a first compile
        transcript += f"$ {command}\n{(done.stdout + errors).decode()}"
    return transcript


def _reference(functions: list[Function]) -> str:
    intro = (
        f"# Reference: {functions[0].topic}\n\n"
        "<!-- Written by docs/build.py from the declarations in sqlclust/functions. -->\n\n"
        "The [rules for every function](../rules.md) apply. Parameters are listed in positional order.\n"
    )
    return "\n".join([intro, *map(_section, functions)])


def _section(function: Function) -> str:
    parameters = "".join(map(_parameter_row, function.parameters))
    columns = "".join(
        f"| `{column.name}` | {'as in the source' if column.lookup else column.sql_type} | {column.text} |\n"
        for column in function.columns
    )
    grouped = "The `partition_by` columns follow these." if function.parameter("partition_by") else ""
    needs = f" needs={function.topic.lower()}" if function.external else ""
    parts = [
        f"## {function.name}\n",
        f"{function.summary} {function.details}".strip() + "\n",
        parameters
        and f"| parameter | meaning | allowed | default |\n| --- | --- | --- | --- |\n{parameters}",
        (note := AFTER_OWN.get(function.shape, grouped)) and f"{note}\n",
        f"| column | type | meaning |\n| --- | --- | --- |\n{columns}",
        f"```sql{needs}\n{function.example};\n```\n",
    ]
    return "\n".join(filter(None, parts))


def _parameter_row(parameter: Parameter) -> str:
    name = " or ".join(f"`{name}`" for name in (parameter.name, parameter.alias) if name)
    shown = f"`{parameter.default!r}`".replace("True", "true").replace("False", "false")
    default = "required" if parameter.required else "" if parameter.default is None else shown
    return f"| {name} | {parameter.text} | {parameter.kind.describe()} | {default} |\n"


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or pages():
        page.write_text(fresh_text(page), encoding="utf-8")
