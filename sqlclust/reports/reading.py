"""From a statement to the subject of its page."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from sqlclust.features.sql_text import quote_name
from sqlclust.functions.arguments import Arguments, check_arguments
from sqlclust.functions.common import DISTANCE_OPTIONS
from sqlclust.functions.declaration import Function, Shape
from sqlclust.functions.kinds import ColumnList, find_column
from sqlclust.reports import guessing
from sqlclust.reports.cuts import Cuts
from sqlclust.reports.query import Call, Statement, call_sql, literal
from sqlclust.reports.subject import Subject
from sqlclust.reports.trees import TREE_READERS, read_tree
from sqlclust.reports.workspace import ROW, Workspace
from sqlclust.runtime.errors import SqlclustError, named

_TITLES = {
    "hclust": "Hierarchical clusters",
    "hclust_pairs": "Hierarchical clusters",
    "cut_tree": "Hierarchical clusters",
    "rank_clusters": "Rank clusters",
    "consensus": "Consensus clusters",
}
_GUESSED = (
    "The query does not say which columns the clusters came from, so the points, profiles and scores "
    "use the numeric ones above. To choose them, give cols (--cols)."
)


def read_subject(
    work: Workspace,
    statement: Statement,
    key: str | None,
    cols: str | Sequence[str] | None,
    labels: str | None,
) -> Subject:
    if statement.call is None:
        subject = _read_labelled(work, statement.text, labels)
    elif labels is not None:
        raise SqlclustError(f"labels has no effect: {statement.call.function.name} makes them. Leave it out.")
    else:
        subject = _read_call(work, statement.text, statement.call)
    types = work.types(subject.rows)
    if key is not None:
        subject.key = _column("key", key, types)
    subject.key = subject.key or guessing.naming_column(work, subject.rows)
    if cols is not None:
        if subject.cols:
            raise SqlclustError(
                f"cols has no effect: the call of {subject.function} names them. Leave it out."
            )
        try:
            subject.cols = ColumnList().read(cols if isinstance(cols, str) else list(cols), list(types)) or []
        except SqlclustError as fault:
            raise SqlclustError(f"cols {fault}") from None
        subject.measure = {"metric": "gower"} if _has_text(subject.cols, types) else {"scale": "zscore"}
    elif subject.label_columns and not subject.cols:
        others = guessing.other_clusterings(work, subject.rows, subject.label_columns)
        guessed = guessing.feature_columns(work, subject.rows, [*subject.label_columns, *others])
        subject.cols = [name for name in guessed if name != subject.given.get("row_weights")]
        if subject.cols:
            subject.measure = {"scale": "zscore"}
            subject.notes.append(_GUESSED)
        if others:
            subject.notes.append(
                f"Taken for other clusterings, and so not for features: {', '.join(others)}."
            )
    return subject


def _read_labelled(work: Workspace, sql: str, labels: str | None) -> Subject:
    rows = work.store_numbered(sql)
    types = work.types(rows)
    labels = guessing.label_column(types) if labels is None else _column("labels", labels, types)
    cuts = Cuts.from_column(work.table(rows, [labels]), sql)
    title = "Clusters" if labels.lower() == "cluster" else f"Clusters by {labels}"
    return Subject(work, "", {}, rows, rows, rows, cuts, [], {}, None, title, label_columns=[labels])


def _read_call(work: Workspace, sql: str, call: Call) -> Subject:
    function = call.shown_as
    source_name, source, args = _evaluate_arguments(work, call)
    given = {p.name: args.get(p.name) for p in call.function.parameters[1:] if args.given(p.name)}
    notes = []
    if group_columns := given.pop("partition_by", None):
        source, note = _largest_group(work, source, group_columns)
        notes.append(note)
    rows, result, key, tree = source, "", given.get("key"), None
    if function.name in TREE_READERS:
        cuts, tree, items = read_tree(work, sql, call, source, args)
        rows, key = (items, "key") if items else (rows, key)
    else:
        found = f"FROM {call_sql(function.name, source, given)}"
        if function.shape is Shape.PER_ROW:
            own = ", ".join(f"#{position + 1}" for position in range(len(function.columns)))
            result = work.store(call.scoped(f"SELECT {own}, {ROW} {found}"))
        else:
            rows = result = work.store_numbered(call.scoped(found))
            key = None
        shown = sql if function is call.function else call.rewritten(function, {})
        cuts = Cuts.from_column(work.table(result, ["cluster"]), shown)
    cols, measure = _features(function, given, work.types(source))
    title = f"{_TITLES.get(function.name, 'Clusters')} of {PurePath(source_name).name}"
    votes = given["cols"] if function.name == "consensus" else []
    return Subject(
        work, function.name, given, source, rows, result, cuts, cols, measure, key, title, notes, tree, votes
    )


def _features(
    function: Function, given: dict[str, Any], types: dict[str, str]
) -> tuple[list[str], dict[str, Any]]:
    if function.name == "consensus":  # its cols are labels, and its weights are theirs
        cols = list(dict.fromkeys(name for seen in given.get("features", []) for name in seen))
        return cols, {"scale": given["feature_scale"]} if "feature_scale" in given else {}
    cols = given.get("cols", [])
    if not function.parameter("metric") and _has_text(cols, types):
        return cols, {"metric": "gower"}
    return cols, {option.name: given[option.name] for option in DISTANCE_OPTIONS if option.name in given}


def _has_text(cols: list[str], types: dict[str, str]) -> bool:
    return any(types[name].startswith(("VARCHAR", "ENUM")) for name in cols)


def _evaluate_arguments(work: Workspace, call: Call) -> tuple[str, str, Arguments]:
    """The source's name, a copy of it that every view reads, and the checked arguments."""
    function, names = call.function, [argument.name for argument in call.arguments]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SqlclustError(f"{function.name}: {twice[0]} is given twice.")
    select = f"SELECT {', '.join([*(argument.text for argument in call.arguments), 'NULL'])}"
    raw: dict[str, Any] = dict(zip(names, work.rows(f"FROM ({call.scoped(select)})")[0], strict=False))
    name = raw.get(function.parameters[0].name)
    if not isinstance(name, str):
        raise SqlclustError(f"{function.name}: the first argument must name a table, in quotes.")
    source = work.store_numbered(call.scoped(f"FROM query_table({literal(name)})"))
    with named(function.name):
        return name, source, check_arguments(function, raw, list(work.types(source)))


def _largest_group(work: Workspace, source: str, columns: list[str]) -> tuple[str, str]:
    names = list(map(quote_name, columns))
    listed = ", ".join(names)
    largest = work.store(
        f"SELECT {listed}, count(*) OVER () AS {ROW} FROM {source} "
        f"GROUP BY {listed} ORDER BY count(*) DESC, {listed} LIMIT 1"
    )
    same = " AND ".join(f"a.{name} IS NOT DISTINCT FROM b.{name}" for name in names)
    group = work.store(
        f"SELECT * REPLACE (row_number() OVER (ORDER BY {ROW}) - 1 AS {ROW}) "
        f"FROM {source} a SEMI JOIN {largest} b ON {same} ORDER BY {ROW}"
    )
    *values, count = (work.rows(f"SELECT COLUMNS(*)::VARCHAR FROM {largest}") or [("0",)])[0]
    which = ", ".join(f"{name} = {value or 'NULL'}" for name, value in zip(columns, values, strict=False))
    return group, (
        f"The query clusters {int(count):,} groups, each on its own. This page shows only the largest "
        f"({which}); filter the source to see another."
    )


def _column(option: str, name: str, types: dict[str, str]) -> str:
    try:
        return find_column(name, list(types))
    except SqlclustError as fault:
        raise SqlclustError(f"{option} {fault}") from None
