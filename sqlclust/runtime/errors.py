"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SqlclustError(Exception):
    """A fault in the call or its data. The binding puts the function's name before the message."""


class CancelledError(SqlclustError):
    """The user stopped the query."""

    def __init__(self) -> None:
        super().__init__("cancelled")


def suggestion(given: str, allowed: Iterable[str]) -> str:
    """A sentence to append for a near miss, or nothing."""
    from difflib import get_close_matches

    by_lower_case = {name.lower(): name for name in allowed}
    close = get_close_matches(given.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[close[0]]}'?" if close else ""


@contextmanager
def named(function: str) -> Iterator[None]:
    """Put a function's name before the message of any error inside."""
    try:
        yield
    except SqlclustError as fault:
        raise SqlclustError(f"{function}: {fault}") from None
