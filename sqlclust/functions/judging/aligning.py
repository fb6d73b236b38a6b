"""align_clusters: yesterday's numbers on today's clusters."""

from dataclasses import replace

import numpy as np

from sqlclust.features.clustering import LARGEST_NUMBER, groups_of, read_cluster_numbers, read_clustering
from sqlclust.features.points import read_row_weights
from sqlclust.features.table import Table, without_gaps
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import LABELS, PARTITION_BY, ROW_WEIGHTS, SOURCE
from sqlclust.functions.declaration import Function, Output, Parameter, Result
from sqlclust.functions.judging.inputs import TOPIC
from sqlclust.functions.kinds import ColumnName, Integer
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.errors import SqlclustError


def run_align_clusters(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.quality.agreement import contingency
    from sqlclust.methods.quality.matching import best_partners

    labels, cluster_rows = read_clustering(table, args.labels)
    previous = np.nan_to_num(read_cluster_numbers(table, args.previous, "previous")).astype(np.int64)
    groups, span = groups_of(table), previous.max(initial=0) + 1
    old = without_gaps(np.where(previous > 0, groups.of_row * span + previous, -1))
    old_numbers = np.zeros(old.max(initial=0) + 2, np.int64)
    old_numbers[old] = previous
    weights = read_row_weights(table, args.row_weights)
    rows = slice(None) if weights is None else np.argsort(weights)  # a float sum depends on its order
    weights = None if weights is None else np.nan_to_num(weights[rows])
    partners = best_partners(contingency(labels[rows] - 1, old[rows], weights), len(cluster_rows))
    numbers = old_numbers[partners]

    highest = np.full(len(groups.rows), min(args.new_from - 1, LARGEST_NUMBER))
    np.maximum.at(highest, groups.of_row, previous)
    sizes, group = totals_by(labels[rows] + 1, weights)[2:], groups.of_row[cluster_rows]
    new = np.flatnonzero(partners < 0)
    new = new[np.lexsort((-sizes[new], group[new]))]
    numbers[new] = highest[group[new]] + 1 + np.arange(len(new)) - group[new].searchsorted(group[new])
    if numbers.max(initial=0) > LARGEST_NUMBER:
        raise SqlclustError(f"new clusters would get numbers above {LARGEST_NUMBER:,}. Use smaller ones.")
    return {"cluster": np.concatenate([[0], numbers, [-1]])[labels]}


FUNCTIONS = (
    Function(
        name="align_clusters",
        topic=TOPIC,
        summary="Renumbers a clustering so that as many rows as possible keep their previous number.",
        details="The partition stays as it is. A cluster that is left without an old number gets one above "
        "all in `previous`, largest cluster first, so there can be gaps. Noise stays 0, and NULL stays NULL.",
        parameters=(
            SOURCE,
            replace(LABELS, text="The column of today's clustering."),
            Parameter(
                "previous", ColumnName(), "The column of the old numbers; NULL for a new row.", required=True
            ),
            Parameter("new_from", Integer(), "The least new number, to keep retired ones unused.", 1),
            ROW_WEIGHTS,
            PARTITION_BY,
        ),
        columns=(Output("cluster", "INTEGER", "The number to use from now on."),),
        example="WITH days(id, yesterday, today) AS (VALUES (1, 3, 1), (2, 3, 1), (3, 1, 2), (4, NULL, 3))\n"
        "FROM align_clusters('days', 'today', 'yesterday')",
        run=run_align_clusters,
        takes_all_groups=True,
        warmup=("FROM align_clusters('t', 'tag', 'label')",),
    ),
)
