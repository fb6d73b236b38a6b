"""Division as in PostgreSQL: integers give an integer, and all else keeps its fraction.

DuckDB's `//` does just that, but its sums and date parts are integers where PostgreSQL's are not. So they get
PostgreSQL's types, which follow them through aliases and subqueries.
"""

from sqlclust.server.language.tokens import (
    Kind,
    Rule,
    Token,
    Tokens,
    at,
    flattened,
    keys,
    operand_start,
    replace,
    rewritten,
    sql,
)

_DATE_PARTS = ("extract", "date_part")
_NUMERIC = "NULL::DECIMAL(38, 0)"
# A sum of integers is a bigint, and one of bigints is numeric. $2 has the type of what is summed.
_SUM = (
    "replace_type(replace_type($1, NULL::HUGEINT, "
    f"coalesce(replace_type($2, NULL::BIGINT, NULL::HUGEINT), NULL::BIGINT)), NULL::HUGEINT, {_NUMERIC})"
)


def by_operand_types(tokens: Tokens, position: int) -> None:
    start = operand_start(tokens, position)
    while at(tokens, start - 1).key in ("*", "%") and start > 1:
        start = operand_start(tokens, start - 1)
    end = position + (3 if at(tokens, position + 2).key == "(" else 2)
    if not _has_interval(tokens[start:end]):  # which `//` does not take
        tokens[position] = Token(Kind.SYMBOL, "//")


def _has_interval(tokens: Tokens) -> bool:
    return any(
        token.key in ("interval", "age")
        or (at(tokens, position - 1).key not in _DATE_PARTS and _has_interval(token.items))
        for position, token in enumerate(tokens)
    )


def with_postgres_types(statement: Tokens) -> Tokens:
    divides = any(token.key == "//" for token in flattened(statement))
    return rewritten(statement, _RULES) if divides else statement


def _sum(tokens: Tokens, position: int) -> int | None:
    if not _is_call(tokens, position):
        return None
    end = position + 2
    for clause in ("filter", "over"):
        end += 2 * (at(tokens, end).key == clause)
    is_pivoted = bool({"pivot", "for"} & set(keys(tokens)))  # PIVOT allows only one aggregate
    summed = sql("NULL::BIGINT") if is_pivoted else sql("max $1", tokens[position + 1 : end])
    return replace(tokens, position, end, sql(_SUM, tokens[position:end], summed))


def _date_part(tokens: Tokens, position: int) -> int | None:
    if not _is_call(tokens, position):
        return None
    call = tokens[position : position + 2]
    return replace(tokens, position, position + 2, sql(f"replace_type($1, NULL::BIGINT, {_NUMERIC})", call))


def _is_call(tokens: Tokens, position: int) -> bool:
    return at(tokens, position + 1).key == "(" and at(tokens, position - 1).key not in (".", "as")


_RULES: dict[str, Rule] = {"sum": _sum, **dict.fromkeys(_DATE_PARTS, _date_part)}
