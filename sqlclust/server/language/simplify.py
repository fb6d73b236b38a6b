"""The first step for every statement: PostgreSQL's column names, and fewer ways to say one thing."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from sqlclust.server.language.literals import literal
from sqlclust.server.language.tokens import (
    Kind,
    Rule,
    Token,
    Tokens,
    at,
    flattened,
    joined,
    keys,
    lone_string,
    replace,
    rewritten,
    split,
    sql,
    string,
)
from sqlclust.server.settings import USER, VERSION, Settings

_VERSION_TEXT = f"PostgreSQL {VERSION} (sqlclust {version('sqlclust')})"
_KEYWORD_FUNCTIONS = (
    *("current_user", "session_user", "current_role", "current_catalog", "current_schema"),
    *("current_date", "current_timestamp"),
)
_ENDS_SELECT_LIST = {"from", "where", "group", "having", "order", "limit", "union", "except", "intersect"}
_NOT_CALLS = ("unnest", "distinct", "all", "not", "cast")


@dataclass(frozen=True)
class Context:
    database: str
    path: list[str]
    main: str  # what the client calls DuckDB's default schema
    settings: Settings
    session_number: int


def simplified(statement: Tokens, context: Context) -> Tokens:
    """Still PostgreSQL's SQL, with one way to write a cast, and the facts about the session filled in."""
    if statement[0].key == "call":
        statement = sql("FROM $1", statement[1:])
    if keys(statement[:2]) == ["create", "local"]:
        statement = [statement[0], *statement[2:]]
    if keys(statement[-3:]) == ["for", "read", "only"]:
        statement = statement[:-3]
    statement = with_select_items(rewritten(statement, {"pg_catalog": _drop_qualifier}), _named)
    facts: dict[str, Callable[[Tokens], Tokens | None]] = {
        **dict.fromkeys(("current_user", "session_user", "current_role"), lambda _: [string(USER)]),
        **dict.fromkeys(("current_database", "current_catalog"), lambda _: [string(context.database)]),
        "version": lambda _: [string(_VERSION_TEXT)],
        "current_schema": lambda _: [string(context.path[0])],
        "current_schemas": lambda flag: literal(
            [*["pg_catalog"] * (keys(flag) == ["true"]), *context.path], 0
        ),
        "pg_backend_pid": lambda _: sql(f"({context.session_number})"),
        "current_setting": partial(_setting, context.settings),
    }
    rules: dict[str, Rule] = {name: partial(_fact, fact) for name, fact in facts.items()}
    return rewritten(
        statement, rules | {"cast": _cast_as_operator, "operator": _operator, "collate": _collate}
    )


def _drop_qualifier(tokens: Tokens, position: int) -> int | None:
    return replace(tokens, position, position + 2, []) if at(tokens, position + 1).key == "." else None


def with_select_items(statement: Tokens, change: Callable[[Tokens], Tokens]) -> Tokens:
    """Changes each item of the select list that names the result's columns."""
    words = keys(statement)
    if "select" not in words or words[0] not in ("select", "with", "create"):
        return statement
    start = words.index("select") + 1
    end = next((n for n in range(start, len(words)) if words[n] in _ENDS_SELECT_LIST), len(words))
    return [
        *statement[:start],
        *joined([change(item) for item in split(statement[start:end])]),
        *statement[end:],
    ]


def _named(item: Tokens) -> Tokens:
    """A call is named after its function (`count`, not `count_star()`), and a cast after its column."""
    if column := _cast_column(item):
        return sql("$1 AS $2", item, [column._replace(kind=Kind.NAME)])
    is_call = keys(item[1:]) in (["("], ["(", "over", "("], ["(", "filter", "("]) and item[0].name
    if not (is_call or (len(item) == 1 and item[0].key in _KEYWORD_FUNCTIONS)):
        return item
    if item[0].key in _NOT_CALLS or "columns" in keys(list(flattened(item))):
        return item
    return sql("$1 AS $2", item, [Token(Kind.NAME, item[0].name)])


def _cast_column(item: Tokens) -> Token | None:
    if keys(item) == ["cast", "("] and item[1].items:
        item = joined(split(item[1].items, "as"), "::")
    column, *casts = split(item, "::") or [[]]
    is_cast = casts and all(keys(cast[1:]) in ([], ["("]) for cast in casts)
    return (
        column[-1]
        if is_cast and (len(column), at(column, 1).key) in ((1, ""), (3, ".")) and at(column[-1:], 0).name
        else None
    )


def _fact(fact: Callable[[Tokens], Tokens | None], tokens: Tokens, position: int) -> int | None:
    is_call = at(tokens, position + 1).key == "("
    if at(tokens, position - 1).key in (".", "as") or not (
        is_call or tokens[position].key in _KEYWORD_FUNCTIONS
    ):
        return None
    value = fact(tokens[position + 1].items if is_call else [])
    return replace(tokens, position, position + 1 + is_call, value) if value else None


def _setting(settings: Settings, arguments: Tokens) -> Tokens | None:
    name = lone_string(split(arguments)[0]) if arguments else None
    return [string(settings[name])] if name and name in settings else None


def _cast_as_operator(tokens: Tokens, position: int) -> int | None:
    parts = split(at(tokens, position + 1).items, "as")
    if len(parts) != 2:
        return None
    template = "($1::$2)" if len(parts[0]) == 1 else "(($1)::$2)"
    return replace(tokens, position, position + 2, sql(template, *parts))


def _operator(tokens: Tokens, position: int) -> int | None:
    inside = at(tokens, position + 1).items
    is_operator = len(inside) == 1 and inside[0].kind is Kind.SYMBOL
    return replace(tokens, position, position + 2, inside) if is_operator else None


def _collate(tokens: Tokens, position: int) -> int | None:
    is_plain = at(tokens, position + 1).name in ("default", "c", "posix")
    return replace(tokens, position, position + 2, []) if is_plain else None
