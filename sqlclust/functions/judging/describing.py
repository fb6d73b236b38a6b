"""describe_clusters: what each cluster is like."""

from typing import Any

import numpy as np

from sqlclust.features.attributes import Attribute, read_attributes, stored_values
from sqlclust.features.clustering import read_clustering
from sqlclust.features.duplicates import collapse
from sqlclust.features.points import read_row_weights
from sqlclust.features.sql_text import value_texts
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import LABELS, PARTITION_BY, ROW_WEIGHTS, SOURCE
from sqlclust.functions.declaration import Function, Output, Result, Shape
from sqlclust.functions.judging.inputs import GIVEN_CLUSTER, JUDGED_COLS, TOPIC, without_labels
from sqlclust.runtime.arrays import Array, Floats, Ints

_NEARLY_ALL = 0.9

_COLUMNS = (
    GIVEN_CLUSTER,
    Output("column_name", "VARCHAR", "The column; `e[2]` for an element of a list."),
    Output("size", "BIGINT", "The cluster's rows."),
    Output("typical", "VARCHAR", "The median (the lower one of two), or the commonest category."),
    Output("share", "DOUBLE", "The share of rows that have exactly the typical value."),
    Output("mean", "DOUBLE", "NULL for a category; days for a date, and seconds for a time."),
    Output("spread", "DOUBLE", "The standard deviation, or the share of rows in other categories."),
    Output(
        "standout",
        "DOUBLE",
        "How far the mean, or the typical category's share, is from that of all clusters, in the "
        "column's standard deviations.",
    ),
    Output("explained", "DOUBLE", "The share of the column's variance that lies between clusters."),
    Output("variance_share", "DOUBLE", "The column's part of the variance of all numeric `cols`, unscaled."),
    Output(
        "dominates",
        "BOOLEAN",
        "This column decided the clusters: it holds 90% of that variance, and slicing it alone gives 90% "
        "of rows their cluster. If you did not mean that, cluster again with `scale`.",
    ),
)


def run_describe_clusters(table: Table, args: Arguments) -> Result:
    labels = read_clustering(table, args.labels).labels
    weights = read_row_weights(table, args.row_weights)
    members = np.flatnonzero((labels > 0) & (weights is None or weights > 0))
    labels, weights = labels[members], None if weights is None else weights[members]
    first, labels, sizes = collapse(labels[:, None], weights)
    if not len(members):
        return {column.name: np.zeros(0) for column in _COLUMNS}
    part = table.take(members)
    with np.errstate(invalid="ignore", divide="ignore"):  # a cluster may have nothing but NULL in a column
        described = [
            _describe(part, attribute, labels, weights, len(sizes))
            for attribute in read_attributes(part, without_labels(args).cols, text_may_be_numbers=True)
        ]
        deviations = np.array([column["deviation"] for column in described])
        variances = (deviations / np.fmax.reduce(deviations)) ** 2
        shares = variances / np.nansum(variances)
    has_rivals = np.count_nonzero(deviations > 0) > 1 and len(sizes) > 1
    for column, share in zip(described, shares, strict=True):
        dominates = has_rivals and share >= _NEARLY_ALL and column["sliced_share"]() >= _NEARLY_ALL
        column |= {"cluster": members[first], "size": sizes.round(), "variance_share": share}
        column["dominates"] = dominates
    return {
        name: np.column_stack([np.broadcast_to(column[name], len(sizes)) for column in described]).ravel()
        for name in (output.name for output in _COLUMNS)
    }


def _describe(
    table: Table, attribute: Attribute, labels: Ints, weights: Floats | None, count: int
) -> dict[str, Any]:
    from sqlclust.methods.quality.profiles import Cells, category_profile, number_profile, sliced_share

    typical: Array = np.full(count, None)
    row = dict.fromkeys(("share", "mean", "spread", "standout", "explained", "deviation"), np.nan)
    names = {"column_name": np.array([attribute.name], object), "typical": typical}
    known = np.flatnonzero(~np.isnan(attribute.values))
    if not len(known):
        return row | names
    pairs = np.column_stack([attribute.values[known], labels[known]])
    rows, _, cell_weights = collapse(pairs, None if weights is None else weights[known])
    order = np.argsort(labels[known[rows]].astype(np.min_scalar_type(count)), kind="stable")
    rows = known[rows[order]]
    cells = Cells(labels[rows], attribute.values[rows], cell_weights[order])
    profile = (category_profile if attribute.is_category else number_profile)(cells, count)
    has_values = profile.typical >= 0
    typical[has_values] = value_texts(stored_values(table, attribute, rows[profile.typical[has_values]]))
    medians = cells.values[profile.typical]
    means = (
        np.nan
        if attribute.is_category
        else _means(table, attribute, rows, cells.labels, cells.weights, count)
    )
    return profile._asdict() | names | {"mean": means, "sliced_share": lambda: sliced_share(cells, medians)}


def _means(
    table: Table, attribute: Attribute, rows: Ints, labels: Ints, weights: Floats, count: int
) -> Floats:
    values = attribute.values if attribute.position else table.numbers(attribute.column.name)
    return np.bincount(labels, weights * values[rows], count) / np.bincount(labels, weights, count)


FUNCTIONS = (
    Function(
        name="describe_clusters",
        topic=TOPIC,
        summary="Profiles each cluster, with a row for each cluster and column.",
        details="Booleans, ENUMs and text that is not numbers are categories. `cols` need not be the columns "
        "that were clustered. Noise is left out, and each column's figures leave out its NULLs.",
        parameters=(SOURCE, JUDGED_COLS, LABELS, ROW_WEIGHTS, PARTITION_BY),
        columns=_COLUMNS,
        example="WITH grouped AS (FROM hclust('penguins', 'bill_length_mm, body_mass_g', k => 2))\n"
        "SELECT cluster, column_name, size, typical, round(standout, 1) AS standout, dominates\n"
        "FROM describe_clusters('grouped', 'bill_length_mm, body_mass_g, species')",
        run=run_describe_clusters,
        shape=Shape.SUMMARY,
    ),
)
