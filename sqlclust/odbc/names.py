"""Table names as users write them: schema.table, with [brackets] or "quotes" where a part holds a dot."""

import re

from sqlclust.runtime.errors import SqlclustError

Name = tuple[str, ...]

_PART = re.compile(r'(?:\[((?:[^\]]|\]\])+)\]|"((?:[^"]|"")+)"|([^.]+))(?:\.(?!\Z)|\Z)')


def parse_name(text: str) -> Name:
    """Text that is not up to three such parts is one name, as it stands."""
    if not text.strip() or "\0" in text:
        raise SqlclustError("a table's name cannot be empty or hold a NUL character.")
    found = list(_PART.finditer(text))
    if len(found) > 3 or "".join(part[0] for part in found) != text:
        return (text,)
    return tuple(
        part[3] or (part[2] or "").replace('""', '"') or part[1].replace("]]", "]") for part in found
    )


def quoted(name: str, marks: str) -> str:
    return marks[0] + name.replace(marks[1], marks[1] * 2) + marks[1]


def shown(name: Name) -> str:
    return ".".join(name)
