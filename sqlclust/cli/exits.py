"""Exit codes, which schedulers act on."""

import atexit
import os
import sys
from typing import NoReturn

FAILED = 1
USAGE = 2
UNAVAILABLE = 3  # a database could not be opened or reached; trying again may work
INTERRUPTED = 130


def message_of(fault: Exception) -> str:
    """Without the words that DuckDB puts before each of our errors."""
    return str(fault).removeprefix("Invalid Input Error: ")


def fail(message: str, code: int) -> NoReturn:
    print(f"sqlclust: {message}", file=sys.stderr)
    raise SystemExit(code)


def leave_interrupted() -> NoReturn:
    """Waits for no thread. A statement that is still running has not committed, so nothing is lost."""
    print("sqlclust: interrupted", file=sys.stderr, flush=True)
    atexit._run_exitfuncs()  # which removes drafts and scratch folders
    os._exit(INTERRUPTED)
