"""Numbers that arrive as text."""

import re
from collections.abc import Sequence

from sqlclust.runtime.errors import SqlclustError

_GROUP_SPACES = " \u00a0\u202f'’"
_SQL_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE | re.ASCII)


def _written_with(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group}{_GROUP_SPACES}]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?", re.ASCII)


_STYLES = {".": _written_with(".", ","), ",": _written_with(",", ".")}
_DROP_GROUPS = {
    ".": str.maketrans("", "", "," + _GROUP_SPACES),
    ",": str.maketrans(",", ".", "." + _GROUP_SPACES),
}


def readings(text: str) -> dict[str, str]:
    """The text as a SQL number under each decimal mark that can explain it."""
    text = text.strip().replace("−", "-")
    return {mark: text.translate(_DROP_GROUPS[mark]) for mark in _STYLES if _STYLES[mark].fullmatch(text)}


def read_numbers(column: str, texts: Sequence[str]) -> list[float]:
    """Each text's one reading as a number; NaN for a blank."""
    texts = [text.strip() or "nan" for text in texts]
    if all(map(_SQL_NUMBER.fullmatch, texts)):
        return [float(text) for text in texts]
    # What is no number at all is the better example to show, so look for that first.
    found = [{float(number) for number in readings(text).values()} for text in texts]
    for text, numbers in zip(texts, found, strict=True):
        if not numbers and not _SQL_NUMBER.fullmatch(text):
            raise SqlclustError(
                f"column '{column}' holds text that is not a number, such as '{text[:60]}'. Leave the column "
                "out of cols, convert it with TRY_CAST, or use metric => 'gower' to treat it as a category."
            )
    for text, numbers in zip(texts, found, strict=True):
        if len(numbers) > 1:
            raise SqlclustError(
                f"column '{column}' holds '{text}', which could be {min(numbers):g} or {max(numbers):g}. "
                "Convert the column with replace() and CAST, or load its file with `sqlclust load --decimal`."
            )
    return [numbers.pop() if numbers else float(text) for text, numbers in zip(texts, found, strict=True)]
