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
    opens_an_operand,
    operand_start,
    replace,
    rewritten,
    sql,
)

_DATE_PARTS = ("extract", "date_part")
_NUMERIC = "NULL::DECIMAL(38, 0)"
_WIDEST = f"replace_type(replace_type($1, NULL::HUGEINT, {_NUMERIC}), NULL::UBIGINT, {_NUMERIC})"
# A sum of integers is a bigint, and one of bigints is numeric. $2 has the type of what is summed.
_SUM = (
    "replace_type(replace_type($1, NULL::HUGEINT, "
    f"coalesce(replace_type($2, NULL::BIGINT, NULL::HUGEINT), NULL::BIGINT)), NULL::HUGEINT, {_NUMERIC})"
)


def with_postgres_division(statement: Tokens) -> Tokens:
    """A statement that uses `//` itself is written for DuckDB, and is left alone."""
    words = set(keys(list(flattened(statement))))
    return rewritten(statement, _RULES) if "/" in words and "//" not in words else statement


def _division(tokens: Tokens, position: int) -> int | None:
    factor = product = operand_start(tokens, position)
    while at(tokens, product - 1).key in ("*", "%") and product > 1:
        product = operand_start(tokens, product - 1)
    end = position + 2
    while at(tokens, end).key == ".":
        end += 2
    end += at(tokens, end).key == "(" and tokens[end - 1].kind is not Kind.GROUP
    if _has_interval(tokens[product:end]):  # which `//` does not take
        return None
    tokens[position] = Token(Kind.SYMBOL, "//")
    is_whole = at(tokens, end).key not in ("[", "over", "filter", "within")
    if is_whole and at(tokens, position + 1).key not in ("case", *_RULES):
        _widen(tokens, position + 1, end)
    for start in (product, factor):
        binds_tighter = start != factor and at(tokens, start - 1).key in ("//", "/", "^", "**")
        follows_distinct_on = keys(tokens[start : start + 2]) == ["(", "("]
        if opens_an_operand(tokens, start) and not (binds_tighter or follows_distinct_on):
            return _widen(tokens, start, position) + 1
    return None


def _widen(tokens: Tokens, start: int, end: int) -> int:
    """Clients see the widest integers, such as a stored sum, as numeric."""
    operand = tokens[start:end]
    has_column = any(token.name for token in flattened(operand))
    return replace(tokens, start, end, sql(_WIDEST, operand) if has_column else operand)


def _has_interval(tokens: Tokens) -> bool:
    return any(
        token.key in ("interval", "age")
        or (at(tokens, position - 1).key not in _DATE_PARTS and _has_interval(token.items))
        for position, token in enumerate(tokens)
    )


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


_RULES: dict[str, Rule] = {"/": _division, "sum": _sum, **dict.fromkeys(_DATE_PARTS, _date_part)}
