"""Which columns hold the clusters, the features and the rows' names, where the query does not say."""

import re
from collections.abc import Collection
from itertools import pairwise

from sqlclust.features.sql_text import quote_name
from sqlclust.functions import catalogue
from sqlclust.functions.declaration import Shape
from sqlclust.reports.workspace import Workspace
from sqlclust.runtime.errors import SqlclustError

_NUMERIC = re.compile(r"(U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\))(\[\d*\])?")
_WHOLE = re.compile(r"((TINY|SMALL|BIG)INT|INTEGER)(\[\d*\])?")
_IDENTIFIER = re.compile(r"(?i:(.*[_ ])?(id|key))|.*[a-z]I[dD]")
_NAME = re.compile(r"(?i)(.*[_ ])?(name|title)")
_RENAMED = re.compile(r"(_1)+$")  # a source's column that had the name of one of ours


def label_column(types: dict[str, str]) -> str:
    likely = [name for name in types if name.lower() == "cluster"]
    likely = likely or [name for name, kind in types.items() if "cluster" in name.lower() and "INT" in kind]
    if len(likely) != 1:
        raise SqlclustError(
            "the query calls no clustering function, and its result has no column 'cluster'. Name the "
            f"column that holds the clusters with labels (--labels): it has {', '.join(types)}."
        )
    return likely[0]


def other_clusterings(work: Workspace, rows: str, labels: Collection[str]) -> list[str]:
    """Columns numbered as our functions number clusters, and any others that a stored consensus combined."""
    types = work.types(rows)
    names = [name for name, kind in types.items() if _WHOLE.fullmatch(kind) and name not in labels]
    sizes = _cluster_sizes(work, rows, {n: types[n] for n in names if not _IDENTIFIER.fullmatch(n)})
    ours = [n for n in sizes if types[n] == "INTEGER" and _fall(sizes[n])]
    ours += [n for n in sizes if _RENAMED.sub("", n) == "labels" and types[n].endswith("]")]  # of `ensemble`
    plain = {name: _RENAMED.sub("", name) for name in types}
    agreement = next((b for a, b in pairwise(types) if a in labels and plain[b] == "agreement"), None)
    if agreement is None:
        return ours
    # Rows with the same votes have the same agreement, so where it differs some vote is still missing.
    votes = ", ".join([*map(quote_name, [*labels, *ours])])
    unexplained = f"SELECT 1 FROM {rows} GROUP BY {votes} HAVING count(DISTINCT {quote_name(agreement)}) > 1"
    return ours if len(ours) > 1 and not work.rows(f"{unexplained} LIMIT 1") else list(sizes)


def _fall(sizes: list[int]) -> bool:
    """A column of only 0 and 1 is far more often a flag."""
    return len(sizes) > 1 and sizes == sorted(sizes, reverse=True)


def _cluster_sizes(work: Workspace, rows: str, types: dict[str, str]) -> dict[str, list[int]]:
    """Of 1, 2, ..., in each column that has them without a gap. 0 and -1 may be noise."""
    if not types:
        return {}
    lists = [
        f"{quote_name(name)}::BIGINT[]" if kind.endswith("]") else f"[{quote_name(name)}]"
        for name, kind in types.items()
    ]
    cells = f"SELECT unnest(range({len(lists)})) AS place, unnest([{', '.join(lists)}]) AS cell FROM {rows}"
    counted = (
        f"SELECT place, label, count(*) AS size FROM (SELECT place, unnest(cell) AS label FROM ({cells}))"
    )
    found = work.rows(
        f"SELECT place, list(size ORDER BY label) FILTER (label > 0) FROM ({counted} GROUP BY ALL) "
        "WHERE label IS NOT NULL GROUP BY place HAVING min(label) >= -1 AND count(*) > 1 "
        "AND max(label) = count(*) FILTER (label > 0) AND max(size) > 1 ORDER BY place"
    )
    return {list(types)[place]: sizes for place, sizes in found if sizes}


def feature_columns(work: Workspace, rows: str, labels: Collection[str]) -> list[str]:
    """The numbers that most rows have, but for ids and what our functions added."""
    types = work.types(rows)
    added = _added_by_clustering(list(types), labels)
    numeric = [name for name, kind in types.items() if _NUMERIC.fullmatch(kind) and name not in added]
    numeric = [name for name in numeric if not _IDENTIFIER.fullmatch(name)]
    tests = [_is_usable(quote_name(name), types[name].endswith("]")) for name in numeric]
    verdicts = work.rows(f"SELECT {', '.join(tests)} FROM {rows}")[0] if tests else ()
    return [name for name, is_usable in zip(numeric, verdicts, strict=True) if is_usable]


def _is_usable(column: str, is_list: bool) -> str:
    size = f"list_max(list_transform({column}, lambda v: abs(v::DOUBLE)))" if is_list else f"{column}::DOUBLE"
    one_length = f" AND min(len({column})) = max(len({column}))" * is_list
    return f"count_if(NOT isnan({size})) > count(*) / 2 AND NOT bool_or(isinf({size})){one_length}"


def _added_by_clustering(names: list[str], labels: Collection[str]) -> set[str]:
    """Each column of labels, and the columns that a function puts right after one, such as `distance`."""
    endings = [
        [column.name for column in function.columns[1:]]
        for function in catalogue().values()
        if function.shape is Shape.PER_ROW
    ]
    plain = [_RENAMED.sub("", name) for name in names]
    added = set()
    for after, name in enumerate(names, 1):
        if name in labels or plain[after - 1] == "cluster":
            count = max(len(own) for own in endings if plain[after : after + len(own)] == own)
            added |= {name, *names[after : after + count]}
    return added


def naming_column(work: Workspace, rows: str) -> str | None:
    """A column called name or title, else text that differs from row to row, else an id."""
    types = work.types(rows)
    texts = [name for name, kind in types.items() if kind == "VARCHAR"]
    shares = ", ".join([*(f"count(DISTINCT {quote_name(name)}) / count(*)" for name in texts), "count(*)"])
    distinct = dict(zip(texts, work.rows(f"SELECT {shares} FROM (FROM {rows} LIMIT 10000)")[0], strict=False))
    candidates = [
        *filter(_NAME.fullmatch, texts),
        *(name for name in texts if (distinct[name] or 0) > 0.7),
        *(name for name in types if _IDENTIFIER.fullmatch(name) or name in ("item", "tag")),
    ]
    return next(iter(candidates), None)
