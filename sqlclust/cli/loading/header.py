"""Finding the header below a title, notes or blank rows."""

import re
from collections.abc import Sequence

from sqlclust.features.text_numbers import readings
from sqlclust.runtime.errors import SqlclustError

SAMPLE_ROWS = 200
_YEAR = re.compile(r"(19|20)\d\d")


def header_position(rows: Sequence[Sequence[str]], given: int | None) -> int:
    """The header's row, counted from 1, or 0 if the caller says that there is none."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise SqlclustError("the file is empty.")
    if given is not None:
        if given > len(rows):
            raise SqlclustError(f"--header {given} is past the last row, {len(rows)}.")
        return given
    first_data = next((index for index, row in enumerate(rows) if any(map(_is_measurement, row))), len(rows))
    above = filled[:first_data]
    if 2 * max(above, default=0) <= max(filled):
        raise SqlclustError(
            f"row {first_data + 1} holds numbers, and no header stands above it. Give the header's row with "
            "--header (0 for none), or the separator with --delimiter."
        )
    fullest = above.index(max(above))
    # A header with a blank cell looks like a title, and a title of several cells like a header.
    rivals = [
        index
        for index in range(fullest)
        if 2 * above[index] > max(filled)
        and len(rows[index]) >= len(rows[fullest])
        and all(above[index:fullest])
    ]
    if first_data < len(rows) and above[fullest + 1 : fullest + 2] == [0]:
        rivals += [index for index in range(fullest + 1, first_data) if above[index] == above[fullest]]
    if rivals:
        one, other = sorted([rivals[0] + 1, fullest + 1])
        raise SqlclustError(f"row {one} or row {other} could be the header. Give its row with --header.")
    return fullest + 1


def _is_measurement(cell: str) -> bool:
    """Years often head columns; other numbers do not."""
    return bool(readings(cell)) and not _YEAR.fullmatch(cell.strip())
