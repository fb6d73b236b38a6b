"""Reading SQL that is still being typed, which a parser would refuse."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# A string, name or comment that is still open runs to the end of the text.
_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)
      | (?P<string>[eE]'(?:[^'\\]|\\.|'')*+'|'(?:[^']|'')*+'|\$(?P<tag>[^\W\d]*)\$.*?\$(?P=tag)\$)
      | (?P<name>"(?:[^"]|"")*+")
      | (?P<open>(?:[eE]?'|"|/\*|\$[^\W\d]*\$).*)
      | (?P<word>\w[\w$]*)
      | (?P<sign>=>|:=|\S)""",
    re.DOTALL | re.VERBOSE,
)


class Token(NamedTuple):
    kind: str
    text: str
    end: int

    @property
    def value(self) -> str:
        """Without its quotes."""
        if self.kind not in ("string", "name", "open"):
            return self.text
        quote = self.text[0]
        return self.text[1 : None if self.kind == "open" else -1].replace(quote * 2, quote)


def tokens_of(text: str) -> list[Token]:
    found = (Token(match.lastgroup or "", match[0], match.end()) for match in _TOKEN.finditer(text))
    return [token for token in found if token.kind != "comment"]


def is_complete(text: str) -> bool:
    """Whether Enter should run the text, and not start a new line."""
    tokens = tokens_of(text)
    return not tokens or text.lstrip().startswith(".") or tokens[-1].text == ";"


def first_statement(lines: Iterable[str]) -> str:
    """Reads no further than the line that completes it."""
    taken, tail = [], ""
    for line in lines:
        taken.append(line)
        if is_complete(tail := tail + line):
            break
        # Only the last two tokens can still matter. The word in place of the rest is no dot command.
        if earlier := tokens_of(tail)[:-2]:
            tail = f"rest {tail[earlier[-1].end :]}"
    return "".join(taken)
