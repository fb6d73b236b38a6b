"""Giving columns of text the type that all of their values have."""

from collections.abc import Mapping

from duckdb import DuckDBPyRelation

from sqlclust.cli.loading.grids import Grid
from sqlclust.cli.loading.header import SAMPLE_ROWS
from sqlclust.features.sql_text import quote_text
from sqlclust.features.text_numbers import GROUP_MARKS, PATTERNS
from sqlclust.runtime.errors import SqlclustError

# NULL only among numbers, dates or booleans: in a column of text, NA may be Namibia.
_SHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "–", "—", "?", *_SHEET_ERRORS)
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = rf"{_DATE}([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?"
_OTHER_TYPES = {
    "BOOLEAN": "(?i)true|false",
    "DATE": _DATE,
    "TIMESTAMP": _TIME,
    "TIMESTAMPTZ": rf"{_TIME}(Z|[+-]\d\d(:?\d\d)?)",
}
_CODE = r"0\d+|\d{19,}"  # a leading zero, or more digits than a number keeps


def trimmed(column: str) -> str:
    return f"trim({column}, ' \t\u00a0')"


def typed_columns(grid: Grid, names: Mapping[str, str], decimal: str | None) -> dict[str, str]:
    """An expression for each text column of the grid that `names` maps to its name."""
    cells = grid.cells
    fits = {column: _fitting_types(cells, column) for column in names}
    expressions = {}
    for column in fits.keys() & grid.pointed:
        fit = fits.pop(column)
        has_commas = cells.filter(f"contains({column}, ',')").limit(1).fetchall()
        expressions[column] = fit["."] if "." in fit and (decimal == "." or not has_commas) else column
    # A column that only one decimal mark explains speaks for the file.
    marks = {mark for fit in fits.values() if len(only := fit.keys() & PATTERNS) == 1 for mark in only}
    decimal = decimal or (marks.pop() if len(marks) == 1 else None)
    for column, fit in fits.items():
        if fit.keys() >= PATTERNS.keys():
            expressions[column] = fit[decimal or _settle(cells, column, names[column], grid.delimiter)]
        else:
            expressions[column] = next(iter(fit.values()), column)
    return expressions


def _value(column: str) -> str:
    return f"CASE WHEN lower({trimmed(column)}) NOT IN {_MISSING} THEN {trimmed(column)} END"


def _without_unit(cells: DuckDBPyRelation, value: str) -> str:
    """Takes off the sign of a column that is all percentages, or all in one currency."""
    values = cells.project(f"{value} AS v").filter("v IS NOT NULL")
    signs = values.project(r"regexp_extract(v, '[\p{Sc}%]')").limit(SAMPLE_ROWS).fetchall()
    sign = max(signs, default=("",))[0]
    if not sign:
        return value
    space = "[ \u00a0\u202f]*"
    if sign == "%":
        is_mixed = values.filter("NOT ends_with(v, '%')").limit(1).fetchall()
        return value if is_mixed else f"regexp_replace({value}, '{space}%$', 'e-2')"
    bare = rf"regexp_replace({value}, '^([(+−-]?)[{sign}]{space}|{space}[{sign}](\)?)$', '\1\2')"
    # Accountants write (5) for -5, and a dash for 0.
    return rf"regexp_replace(regexp_replace({bare}, '^\((.*)\)$', '-\1'), '^-$', '0')"


def _fitting_types(cells: DuckDBPyRelation, column: str) -> dict[str, str]:
    """The cast for each type, or each decimal mark, that fits the whole column."""
    values = cells.project(f"{_value(column)} AS v").filter("v IS NOT NULL")

    def any_value(test: str) -> bool:
        return bool(values.filter(test).limit(1).fetchall())

    def all_match(pattern: str) -> bool:
        return not any_value(f"NOT regexp_full_match(v, {quote_text(pattern)})")

    if not any_value("true"):
        return {}
    for kind, pattern in _OTHER_TYPES.items():
        if all_match(pattern) and not any_value(f"TRY_CAST(v AS {kind}) IS NULL"):
            return {kind: f"({_value(column)})::{kind}"}
    number = _without_unit(cells, _value(column))
    values = cells.project(f"{number} AS v").filter("v IS NOT NULL")
    casts = {}
    for mark in filter(lambda mark: all_match(PATTERNS[mark]), PATTERNS):
        kind = "DOUBLE" if any_value(f"regexp_matches(v, '[{mark}eE]')") else "BIGINT"
        if not any_value(f"regexp_full_match(v, '[+-]?({_CODE})')"):
            casts[mark] = f"translate({number}, {quote_text(mark + '−' + GROUP_MARKS[mark])}, '.-')::{kind}"
    return casts


def _settle(cells: DuckDBPyRelation, column: str, name: str, delimiter: str) -> str:
    """The decimal mark of a column that both explain, where nothing else in the file tells."""
    doubtful = "[.,]" if delimiter == ";" else ","  # semicolons suggest a country that groups with points
    for (value,) in (
        cells.filter(f"regexp_matches({column}, '{doubtful}')").project(column).limit(1).fetchall()
    ):
        raise SqlclustError(
            f"column '{name}' holds '{value}', whose mark could part decimals or thousands. "
            "Say which is the decimal mark: --decimal . or --decimal ,"
        )
    return "."
