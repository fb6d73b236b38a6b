"""The command line. A module in `commands` joins it by defining `add_to(app)`."""

import gc
from importlib import import_module
from pkgutil import iter_modules

import duckdb
import typer

from sqlclust.cli import commands
from sqlclust.cli.exits import FAILED, INTERRUPTED, fail, leave_interrupted, message_of
from sqlclust.runtime.errors import SqlclustError


def make_app() -> typer.Typer:
    app = typer.Typer(
        help="Clustering for people who live in SQL.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for module in iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").add_to(app)
    return app


def main() -> None:
    try:
        make_app()(prog_name="sqlclust")
    except (SqlclustError, duckdb.Error, OSError) as fault:
        fail(message_of(fault), FAILED)
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        leave_interrupted()
    finally:
        gc.freeze()  # or Python spends up to 0.3 s at exit on freeing Numba's objects
