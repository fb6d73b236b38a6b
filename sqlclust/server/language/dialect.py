"""The PostgreSQL idioms that DuckDB lacks or reads differently.

They are rewritten in the client's text, not switched on in DuckDB, so that stored views keep their meaning.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from sqlclust.functions import catalogue
from sqlclust.server.language import datetime_formats
from sqlclust.server.language.literals import literal, looks_like_array, parsed_array
from sqlclust.server.language.statements import object_of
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
    operand_start,
    replace,
    rewritten,
    split,
    sql,
    string,
)
from sqlclust.server.settings import USER, VERSION, Settings
from sqlclust.server.values import types

_VERSION_TEXT = f"PostgreSQL {VERSION} (sqlclust {version('sqlclust')})"
_KEYWORD_FUNCTIONS = (
    *("current_user", "session_user", "current_role", "current_catalog", "current_schema"),
    *("current_date", "current_timestamp"),
)
_ENDS_SELECT_LIST = {"from", "where", "group", "having", "order", "limit", "union", "except", "intersect"}
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_NOT_CALLS = ("unnest", "distinct", "all", "not", "cast")
_TYPES = {
    "float": "DOUBLE",
    "numeric": types.NUMERIC.duckdb,
    "decimal": types.NUMERIC.duckdb,
    "name": "VARCHAR",
    "unknown": "VARCHAR",
    "jsonb": "JSON",
}
_FUNCTIONS = {
    "btrim": "trim($1)",
    "json_build_object": "json_object($1)",
    "json_agg": "to_json(list($1))",
    "array_lower": "if(array_length($1) > 0, 1, NULL)",
    "array_upper": "nullif(array_length($1), 0)",
    "pg_partition_ancestors": "unnest([($1)::BIGINT])",
    "statement_timestamp": "now()",
    "clock_timestamp": "now()",
    "pg_is_in_recovery": "false",
    "pg_advisory_unlock_all": "''",
    "initcap": "array_to_string(list_transform(regexp_extract_all(lower($1), '[\\pL\\pN]+|[^\\pL\\pN]+'), "
    "lambda word: upper(word[1]) || word[2:]), '')",
}


@dataclass(frozen=True)
class Context:
    database: str
    path: list[str]
    main: str  # what the client calls DuckDB's default schema
    settings: Settings
    session_number: int


def translated(statement: Tokens, context: Context) -> Tokens:
    return in_duckdb_terms(simplified(statement, context), context)


def simplified(statement: Tokens, context: Context) -> Tokens:
    """Still PostgreSQL's SQL, with one way to write a cast, and the facts about the session filled in."""
    if statement[0].key == "call":
        statement = sql("FROM $1", statement[1:])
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


def in_duckdb_terms(statement: Tokens, context: Context) -> Tokens:
    rules = _RULES | dict.fromkeys(catalogue(), partial(_our_function, context.main))
    if context.main == "public":
        rules["public"] = _default_schema
    if statement[0].key == "create" and object_of(statement) == "table" and "as" not in keys(statement):
        statement = [_with_column_types(token) for token in statement]
    return rewritten(statement, rules)


def _drop_qualifier(tokens: Tokens, position: int) -> int | None:
    return replace(tokens, position, position + 2, []) if at(tokens, position + 1).key == "." else None


def with_select_items(statement: Tokens, change: Callable[[Tokens], Tokens]) -> Tokens:
    """Changes each item of the select list that names the result's columns."""
    words = keys(statement)
    if "select" not in words or words[0] not in ("select", "with"):
        return statement
    start = words.index("select") + 1
    end = next((n for n in range(start, len(words)) if words[n] in _ENDS_SELECT_LIST), len(words))
    return [
        *statement[:start],
        *joined([change(item) for item in split(statement[start:end])]),
        *statement[end:],
    ]


def _named(item: Tokens) -> Tokens:
    """PostgreSQL names a bare call after its function: `count`, where DuckDB has `count_star()`."""
    is_call = keys(item[1:]) in (["("], ["(", "over", "("], ["(", "filter", "("]) and item[0].name
    if not (is_call or (len(item) == 1 and item[0].key in _KEYWORD_FUNCTIONS)):
        return item
    if item[0].key in _NOT_CALLS or "columns" in keys(list(flattened(item))):
        return item
    return sql("$1 AS $2", item, [Token(Kind.NAME, item[0].name)])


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


def _default_schema(tokens: Tokens, position: int) -> None:
    if at(tokens, position + 1).key == ".":
        tokens[position] = Token(Kind.NAME, "main")


def _our_function(main: str, tokens: Tokens, position: int) -> None:
    """Its arguments can be arrays, and can name a table of the default schema."""
    if at(tokens, position + 1).key != "(":
        return
    arguments = list(tokens[position + 1].items)
    for index, token in enumerate(arguments):
        if token.kind is Kind.STRING and looks_like_array(token.text):
            arguments[index] = literal(parsed_array(token.text), 0)[0]
        elif token.kind is Kind.STRING and index == 0 and token.text.lower().startswith(f"{main}."):
            arguments[index] = string(f"main{token.text[len(main) :]}")
    tokens[position + 1] = tokens[position + 1]._replace(items=arguments)


def _cast(tokens: Tokens, position: int) -> int | None:
    value, kind = at(tokens, position - 1), at(tokens, position + 1).name
    following = at(tokens, position + 2).key
    if value.kind is Kind.STRING and following not in ("(", "[") and kind in ("bytea", "numeric", "decimal"):
        oid = (types.BYTEA if kind == "bytea" else types.NUMERIC).oid
        return replace(tokens, position - 1, position + 2, literal(value.text, oid))
    if (
        value.kind is Kind.STRING
        and looks_like_array(value.text)
        and "[" in keys(tokens[position : position + 4])
    ):
        tokens[position - 1] = literal(parsed_array(value.text), 0)[0]
    return _map_type(tokens, position + 1)


def _map_type(tokens: Tokens, position: int) -> int | None:
    if (kind := at(tokens, position).name) in _TYPES and at(tokens, position + 1).key != "(":
        return replace(tokens, position, position + 1, sql(_TYPES[kind]))
    return None


def _with_column_types(token: Token) -> Token:
    definitions = split(token.items)
    for definition in definitions:
        _map_type(definition, 1)
    return token._replace(items=joined(definitions))


def _any(tokens: Tokens, position: int) -> int | None:
    text = lone_string(at(tokens, position + 1).items)
    if text is None or not looks_like_array(text):
        return None
    array = literal(parsed_array(text), 0)
    # IN fits each string to the other side's type, as PostgreSQL does.
    membership = {("=", "any"): "IN", ("<>", "all"): "NOT IN", ("!=", "all"): "NOT IN"}
    if array[0].items and (words := membership.get((at(tokens, position - 1).key, tokens[position].key))):
        return replace(tokens, position - 1, position + 2, sql(f"{words} ($1)", array[0].items))
    return replace(tokens, position + 1, position + 2, sql("($1)", array))


def _arithmetic(tokens: Tokens, position: int) -> None:
    """ODBC sends numbers as untyped text, which DuckDB will not compute with."""
    for side in (position - 1, position + 1):
        operand = at(tokens, side)
        is_bare = (
            at(tokens, side - 1).key not in ("interval", "->", "->>") and at(tokens, side + 1).key != "::"
        )
        if operand.kind is Kind.STRING and is_bare and _NUMBER.fullmatch(operand.text):
            tokens[side] = sql(f"({operand.text})")[0]


def _division(tokens: Tokens, position: int) -> None:
    """Integers divide to an integer. A sum is numeric to a client, and an interval has no such operator."""
    _arithmetic(tokens, position)
    left = tokens[operand_start(tokens, position) : position]
    if tokens[position - 1].kind is Kind.STRING or at(left, 0).key in ("over", "filter"):
        left = tokens[max(position - 4, 0) : position]
    right = tokens[position + 1 : position + (3 if at(tokens, position + 2).key == "(" else 2)]
    if not {"sum", "interval", "age"} & set(keys(list(flattened(left + right)))):
        tokens[position] = Token(Kind.SYMBOL, "//")


def _descending(tokens: Tokens, position: int) -> int | None:
    """NULL sorts as the largest value."""
    is_keyword = tokens[position].key and at(tokens, position - 1).key not in (".", "as")
    if is_keyword and "order" in keys(tokens[:position]) and at(tokens, position + 1).key != "nulls":
        return replace(tokens, position + 1, position + 1, sql("NULLS FIRST"))
    return None


def _like(tokens: Tokens, position: int) -> int | None:
    """A backslash escapes, unless the statement says otherwise."""
    end = position + 2
    while at(tokens, end).key in ("||", "::", ".", "("):
        end += 1 if tokens[end].key == "(" else 2
    strings = [token.text for token in flattened(tokens[position:end]) if token.kind is Kind.STRING]
    if any("\\" in text for text in strings) and at(tokens, end).key != "escape":
        tokens[end:end] = sql("ESCAPE '\\'")
    return None


def _function(template: str, tokens: Tokens, position: int) -> int | None:
    if at(tokens, position + 1).key != "(":
        return None
    return replace(tokens, position, position + 2, sql(template, tokens[position + 1].items))


_RULES: dict[str, Rule] = {
    "::": _cast,
    **dict.fromkeys("+-*%", _arithmetic),
    "/": _division,
    "desc": _descending,
    **dict.fromkeys(("any", "all"), _any),
    **dict.fromkeys(("like", "ilike"), _like),
    "to_char": datetime_formats.to_char,
    **dict.fromkeys(("to_date", "to_timestamp"), datetime_formats.from_text),
    **{name: partial(_function, template) for name, template in _FUNCTIONS.items()},
}
