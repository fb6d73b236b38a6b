"""The SQL text of a function's macro, from its declaration and a template in sql/macros."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from string import Template

from sqlclust.features.sql_text import quote_name, quote_text
from sqlclust.functions import catalogue
from sqlclust.functions.declaration import Function, Output, Parameter
from sqlclust.functions.evaluate import GROUP_ROW, outputs_of
from sqlclust.functions.kinds import BLANKS, ColumnList, ColumnName, SideTable
from sqlclust.functions.streaming import Streamed

ROW = "__sqlclust_row"

# The wheel has sql/ inside the package, and a checkout has it alongside.
SQL_FOLDER = next(p / "sql" for p in Path(__file__).parents[1:3] if (p / "sql").is_dir())


def udf_name(function: Function, callback: str = "run") -> str:
    return f"__sqlclust_{function.name}_{callback}"


def reply_type(value_type: str) -> str:
    return f"STRUCT(error VARCHAR, value {value_type})"


def rows_type(function: Function) -> str:
    return struct_type([Output(ROW, "BIGINT", ""), *outputs_of(function)]) + "[]"


def struct_type(outputs: Sequence[Output]) -> str:
    return f"STRUCT({', '.join(f'{quote_name(output.name)} {output.sql_type}' for output in outputs)})"


@cache
def macro_sql(name: str) -> str:
    function = catalogue()[name]
    parts = {
        "source": quote_name(function.parameters[0].name) if function.parameters else "",
        "run": udf_name(function),
        "call": _call(function),
        "source_columns": "(SELECT list([column_name, column_type]) FROM (DESCRIBE FROM __sqlclust_source))",
        "named_columns": _named_columns(function),
        "own_columns": ", ".join(f"__sqlclust_o.{quote_name(output.name)}" for output in function.columns),
        **{callback.name: udf_name(function, callback.name) for callback in function.callbacks},
        **_lookups(function),
    }
    template = function.template or function.shape.value
    if isinstance(function.run, Streamed):
        template = f"streamed_{template}"
        parts |= _passes(function, function.run.passes, parts)
    body = _render(template, parts)
    # Every default is NULL, so that the function can tell what was given.
    signature = ", ".join(f"{quote_name(name)} := NULL" for name in _parameter_names(function))
    return f"CREATE OR REPLACE TEMP MACRO {function.name}({signature}) AS TABLE {body}"


def _passes(function: Function, count: int, parts: dict[str, str]) -> dict[str, str]:
    steps = {step: udf_name(function, step) for step in ("open", "feed", "advance", "label", "summary")}
    parts = parts | steps
    parts["checked"] = (
        "CASE WHEN __sqlclust_reply.error IS NULL THEN __sqlclust_reply.value "
        "ELSE error(__sqlclust_reply.error) END"
    )
    passes = [_template("pass").substitute(parts, number=done + 1, previous=done) for done in range(count)]
    opening = _template("passes").substitute(parts)
    return steps | {"passes": opening + "".join(passes), "last_pass": f"__sqlclust_pass{count}"}


def _render(name: str, parts: dict[str, str]) -> str:
    """A placeholder that is not among the parts names another template."""
    template = _template(name)
    included = {other: _render(other, parts) for other in template.get_identifiers() if other not in parts}
    return template.substitute(parts | included)


@cache
def _template(name: str) -> Template:
    text = (SQL_FOLDER / "macros" / f"{name}.sql").read_text(encoding="utf-8")
    return Template(re.sub(r"(?m)^\s*--.*\n", "", text))


def _parameter_names(function: Function) -> list[str]:
    return [p.name for p in function.parameters] + [p.alias for p in function.parameters if p.alias]


def _call(function: Function) -> str:
    """A struct of the arguments, the side tables and the settings that the call obeys."""
    members = [f"'{name}': {quote_name(name)}" for name in _parameter_names(function)]
    members += [
        f"'{p.name} rows': (WITH __sqlclust_none AS (SELECT 0 WHERE false) SELECT list(__sqlclust_t) "
        f"FROM query_table(coalesce({quote_name(p.name)}, '__sqlclust_none')) __sqlclust_t)"
        for p in function.parameters
        if isinstance(p.kind, SideTable)
    ]
    return f"{{{', '.join([*members, '__sqlclust_settings: __sqlclust_settings()'])}}}"


def _named_columns(function: Function) -> str:
    """A lambda that keeps the row number and the columns that the call names, and perhaps a few more."""
    tests = [
        f"__sqlclust_names({_flattened(p)}, __sqlclust_c)"
        for p in function.parameters
        if isinstance(p.kind, ColumnList | ColumnName)
    ]
    fixed = ", ".join(f"'{name}'" for name in (ROW, *function.reads))
    return f"lambda __sqlclust_c: ({' OR '.join([f'lower(__sqlclust_c) IN ({fixed})', *tests])})"


def _flattened(parameter: Parameter) -> str:
    value = _with_default(parameter)
    is_nested = isinstance(parameter.kind, ColumnList) and parameter.kind.nested
    return f"translate({value}::VARCHAR, '[]''', '')" if is_nested else value


def _with_default(parameter: Parameter) -> str:
    name = quote_name(parameter.name)
    return name if parameter.default is None else f"coalesce({name}, {quote_text(parameter.default)})"


def _lookups(function: Function) -> dict[str, str]:
    columns, joins = [], []
    expressions: list[str] = []
    for index, output in enumerate(outputs_of(function)):
        own, alias = f"__sqlclust_o.{quote_name(output.name)}", f"__sqlclust_{index}"
        if not output.lookup:
            columns.append(own)
            continue
        names = [_column_named_by(function, name) for name in output.lookup]
        expressions += names
        joins.append(f"LEFT JOIN ({_lookup_rows(output, names)}) {alias} ON {own} = {alias}.{ROW}")
        shown = (
            f"* EXCLUDE ({ROW})" if output is GROUP_ROW else f"__sqlclust_value AS {quote_name(output.name)}"
        )
        columns.append(f"{alias}.{shown}")
    return {
        "looked_up_columns": ", ".join(columns),
        "lookup_joins": " ".join(joins),
        "needs_lookup": " OR ".join(f"{text} IS NOT NULL" for text in dict.fromkeys(expressions)) or "false",
    }


def _column_named_by(function: Function, name: str) -> str:
    parameter = function.parameter(name)
    assert parameter or name in function.reads, f"{function.name} cannot look up {name}"
    return _with_default(parameter) if parameter else quote_text(name)


def _lookup_rows(output: Output, names: list[str]) -> str:
    if output is GROUP_ROW:
        keep = f"__sqlclust_c = '{ROW}' OR __sqlclust_names(partition_by, __sqlclust_c)"
        return f"SELECT COLUMNS(lambda __sqlclust_c: {keep}) FROM __sqlclust_source"
    # The row number comes last, and stands in for a column that is not given or is misspelt.
    return " UNION ALL ".join(
        f"SELECT #2{' + (SELECT count(*) FROM __sqlclust_source)' * position} AS {ROW}, "
        f"#1 AS __sqlclust_value FROM (SELECT #1, {ROW} FROM (SELECT COLUMNS(lambda __sqlclust_c: "
        f"__sqlclust_c = '{ROW}' OR __sqlclust_folded(__sqlclust_c) = __sqlclust_folded({name}::VARCHAR)) "
        f"FROM (SELECT * EXCLUDE ({ROW}), {ROW} FROM __sqlclust_source)))"
        for position, name in enumerate(names)
    )


def helpers_sql(session: str) -> str:
    return _template("helpers").substitute(session=session, blanks=quote_text(BLANKS))
