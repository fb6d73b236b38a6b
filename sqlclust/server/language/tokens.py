"""SQL as tokens, with brackets nested.

DuckDB is only given text that `render` wrote: no comments, one spelling of strings and names, and a space
between tokens. So it reads the very tokens that the guard checked, and a value cannot turn into SQL.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sqlclust.features.sql_text import quote_name, quote_text
from sqlclust.server.errors import SYNTAX, PgError


class Kind(Enum):
    WORD = auto()
    NAME = auto()  # in double quotes
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SYMBOL = auto()
    GROUP = auto()  # its text is the opening bracket


class Token(NamedTuple):
    kind: Kind
    text: str
    items: "Tokens" = []  # noqa: RUF012 (never changed in place)

    @property
    def key(self) -> str:
        """What to match keywords, symbols and brackets by."""
        return self.text.lower() if self.kind in (Kind.WORD, Kind.SYMBOL, Kind.GROUP) else ""

    @property
    def name(self) -> str:
        """A word or quoted name as DuckDB matches it."""
        return self.text.lower() if self.kind in (Kind.WORD, Kind.NAME) else ""

    @property
    def identifier(self) -> str:
        """A word or quoted name as PostgreSQL matches it."""
        return self.key or self.text


Tokens = list[Token]
# Edits the list at a position, and returns where to carry on; None is the next token.
Rule = Callable[[Tokens, int], int | None]

_NOTHING = Token(Kind.SYMBOL, "")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TOKEN = re.compile(
    r"""(?P<blank>[\s\ufeff\u200b]+|--[^\n\r]*)
    |(?P<comment>/\*)
    |[eE]'(?P<escaped>(?:[^'\\]++|\\.|'')*+)'
    |[nN]?'(?P<string>(?:[^']++|'')*+)'
    |(?P<bits>[bBxX]'[0-9a-fA-F]*')
    |"(?P<name>(?:[^"]++|"")++)"
    |(?P<tag>\$(?:[^\W\d]\w*)?\$)(?P<dollars>.*?)(?P=tag)
    |\$(?P<parameter>[0-9]{1,9})
    |(?P<number>0[xX][0-9a-fA-F]+|(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    |(?P<word>(?:[A-Za-z_]|[^\x00-\x7f\s])(?:[\w$]|[^\x00-\x7f\s])*)
    |(?P<symbol>::|:=|[()\[\]{},;.:]|-(?!>)|\+|(?:->|(?!/\*)[*/<>=~!@\#%^&|?])+)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    rb"''|\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.S
)
_CONTROLS = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t"}


def tokenize(text: str) -> Tokens:
    levels = [Token(Kind.GROUP, "", [])]
    for token in _scan(text):
        if token.key in _CLOSING:
            levels.append(Token(Kind.GROUP, token.text, []))
            levels[-2].items.append(levels[-1])
        elif token.key in _CLOSING.values():
            if _CLOSING.get(levels.pop().text) != token.key:
                raise PgError(SYNTAX, f'syntax error at or near "{token.text}"')
        elif token.key == ";" and len(levels) > 1:
            break
        else:
            levels[-1].items.append(token)
    if len(levels) > 1:
        raise PgError(SYNTAX, f'syntax error: "{levels[-1].text}" is not closed')
    return levels[0].items


def _scan(text: str) -> Iterator[Token]:
    position = 0
    while position < len(text):
        if not (found := _TOKEN.match(text, position)):
            raise PgError(SYNTAX, f'syntax error at or near "{text[position : position + 30]}"')
        position, kind = found.end(), str(found.lastgroup)
        value = found[kind]
        if kind == "comment":
            position = _comment_end(text, position)
        elif kind in ("string", "escaped"):
            yield string(_unescaped(value) if kind == "escaped" else value.replace("''", "'"))
        elif kind == "dollars":
            yield string(value)
        elif kind == "name":
            yield Token(Kind.NAME, value.replace('""', '"'))
        elif kind == "word":  # DuckDB takes some characters beyond ASCII for spaces, unless they are quoted
            yield Token(Kind.WORD if value.isascii() and "$" not in value else Kind.NAME, value)
        elif kind != "blank":
            yield Token(Kind.NUMBER if kind == "bits" else Kind[kind.upper()], value)


def _comment_end(text: str, position: int) -> int:
    depth = 1
    for mark in re.compile(r"/\*|\*/").finditer(text, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise PgError(SYNTAX, "unterminated /* comment")


def _unescaped(text: str) -> str:
    def meaning(found: re.Match[bytes]) -> bytes:
        octal, byte, short, long, other = found.groups()
        if octal or byte:
            return bytes([int(octal, 8) % 256 if octal else int(byte, 16)])
        if short or long:
            return int(short or long, 16).to_bytes(4).decode("utf-32-be").encode()
        return _CONTROLS.get(other, other or b"'")

    return _ESCAPE.sub(meaning, text.encode()).decode()


def string(text: str) -> Token:
    if "\0" in text:
        raise PgError("22021", "text cannot hold the byte 0x00")
    return Token(Kind.STRING, text)


def render(tokens: Tokens) -> str:
    return " ".join([_rendered(token) for token in tokens])


def _rendered(token: Token) -> str:
    match token.kind:
        case Kind.STRING:
            return quote_text(token.text)
        case Kind.NAME:
            return quote_name(token.text)
        case Kind.PARAMETER:
            return f"${token.text}"
        case Kind.GROUP:
            return f"{token.text}{render(token.items)}{_CLOSING[token.text]}"
    return token.text


def statements_of(text: str) -> list[Tokens]:
    return [statement for statement in split(tokenize(text), ";") if statement]


def sql(template: str, *parts: Tokens) -> Tokens:
    """Our own SQL, with $1, $2, ... standing for the parts."""
    return substituted(_template_tokens(template) if parts else tokenize(template), parts)


_template_tokens = lru_cache(maxsize=256)(tokenize)


def substituted(tokens: Tokens, parts: Sequence[Tokens]) -> Tokens:
    result: Tokens = []
    for token in tokens:
        if token.kind is Kind.PARAMETER and 0 < int(token.text) <= len(parts):
            result += parts[int(token.text) - 1]
        else:
            result.append(token._replace(items=substituted(token.items, parts)) if token.items else token)
    return result


def rewritten(tokens: Tokens, rules: Mapping[str, Rule]) -> Tokens:
    """Applies the rule for each token's key or name, innermost brackets first."""
    tokens = [
        token._replace(items=rewritten(token.items, rules)) if token.items else token for token in tokens
    ]
    position = 0
    while position < len(tokens):
        rule = rules.get(tokens[position].key or tokens[position].name)
        following = rule(tokens, position) if rule else None
        position = position + 1 if following is None else following
    return tokens


def replace(tokens: Tokens, start: int, stop: int, new: Tokens) -> int:
    tokens[start:stop] = new
    return start + len(new)


def at(tokens: Tokens, position: int) -> Token:
    return tokens[position] if 0 <= position < len(tokens) else _NOTHING


def keys(tokens: Tokens) -> list[str]:
    return [token.key for token in tokens]


def split(tokens: Tokens, separator: str = ",") -> list[Tokens]:
    parts: list[Tokens] = [[]]
    for token in tokens:
        if token.key == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts if tokens else []


def joined(parts: Sequence[Tokens], separator: str = ",") -> Tokens:
    return [token for part in parts for token in (Token(Kind.SYMBOL, separator), *part)][1:]


def levels(tokens: Tokens) -> Iterator[Tokens]:
    """The list, and the contents of every bracket within it."""
    yield tokens
    for token in tokens:
        if token.items:
            yield from levels(token.items)


def flattened(tokens: Tokens) -> Iterator[Token]:
    return (token for level in levels(tokens) for token in level)


def lone_string(tokens: Tokens) -> str | None:
    """The text of a string that stands alone, or with a cast."""
    is_alone = len(tokens) == 1 or (at(tokens, 1).key == "::" and all(token.name for token in tokens[2:]))
    if len(tokens) == 1 and tokens[0].key == "(":
        return lone_string(tokens[0].items)
    return tokens[0].text if is_alone and tokens[0].kind is Kind.STRING else None
