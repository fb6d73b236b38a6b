"""silhouette, cluster_quality and compare_clusters: how good a clustering is."""

from typing import NamedTuple

import numpy as np

from sqlclust.features.clustering import read_clustering
from sqlclust.features.duplicates import collapse
from sqlclust.features.points import Points, read_row_weights
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import LABELS, PARTITION_BY, POINT_OPTIONS, ROW_WEIGHTS, SOURCE, points_of
from sqlclust.functions.declaration import Function, Output, Parameter, Result, Shape
from sqlclust.functions.judging.inputs import JUDGED_COLS, TOPIC, without_labels
from sqlclust.functions.kinds import ColumnName, Integer
from sqlclust.geometry.metric import HAMMING, Metric
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError

SAMPLE = Parameter(
    "sample",
    Integer(100, words=["all"]),
    "Of more distinct rows than this, so many are drawn to estimate the mean silhouette. Without it, "
    "4,000 are drawn from more than 50,000.",
)
SCORES = (
    Output("silhouette", "DOUBLE", "The mean silhouette, -1 to 1; higher is better."),
    Output("davies_bouldin", "DOUBLE", "Scatter against separation; lower is better."),
    Output("calinski_harabasz", "DOUBLE", "Variance between clusters against within; higher is better."),
    Output("within_ss", "DOUBLE", "The sum of squared distances to the cluster means."),
    Output("silhouette_estimated", "BOOLEAN", "Whether `silhouette` comes from a sample."),
    Output("silhouette_error", "DOUBLE", "Its standard error; 0 if it is exact."),
)
_SCORED = Output("n", "BIGINT", "The rows that were scored: not noise, and not NULL.")
_NOISE_SHARE = Output("noise_share", "DOUBLE", "Noise, as a share of noise and `n` together.")


class _Members(NamedTuple):
    """The distinct pairs of a point and a cluster, since equal rows may have been given different labels."""

    points: Points
    coords: Floats
    weights: Floats
    labels: Ints
    rows: Ints  # those that are in a cluster
    member_of_row: Ints


def _members(table: Table, args: Arguments) -> _Members:
    labels = read_clustering(table, args.labels).labels
    labelled = np.flatnonzero(labels >= 0)  # noise was scaled with the rest when it was clustered
    points = points_of(table if len(labelled) == table.size else table.take(labelled), without_labels(args))
    kept = np.flatnonzero((points.point_of_row >= 0) & (labels[labelled] > 0))
    rows, point = labelled[kept], points.point_of_row[kept]
    pairs = point * (labels.max(initial=0) + 1) + labels[rows]
    first, member, weights = collapse(
        pairs[:, None], None if points.row_weights is None else points.row_weights[kept]
    )
    return _Members(
        points, points.coords.take(point[first], axis=0), weights, labels[rows[first]], rows, member
    )


def scores_of(
    coords: Floats, weights: Floats, labels: Ints, metric: Metric, unit: float, sample: int | str | None
) -> dict[str, float]:
    """The columns of SCORES."""
    from sqlclust.methods.quality.dispersion import calinski_harabasz, davies_bouldin, dispersion
    from sqlclust.methods.quality.silhouette import mean_silhouette

    drawn = len(coords) if isinstance(sample, str) else sample
    silhouette = mean_silhouette(coords, weights, labels, metric, drawn)
    scores = dict.fromkeys((score.name for score in SCORES), np.nan) | {
        "silhouette": silhouette.value,
        "silhouette_estimated": silhouette.is_sampled,
        "silhouette_error": silhouette.error,
    }
    if metric.kind < HAMMING and len(coords):
        shape = dispersion(coords, weights, labels)
        scores["davies_bouldin"], scores["calinski_harabasz"] = (
            davies_bouldin(shape),
            calinski_harabasz(shape),
        )
        scores["within_ss"] = float(shape.squares.sum()) * unit * unit
    return scores


def run_silhouette(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.quality.silhouette import silhouettes

    points, coords, weights, labels, rows, member = _members(table, args)
    values = np.full(table.size, np.nan)
    values[rows] = silhouettes(coords, weights, labels, points.metric)[member]
    return {"silhouette": values}


def run_cluster_quality(table: Table, args: Arguments) -> Result:
    points, coords, weights, labels, rows, _ = _members(table, args)
    row = scores_of(coords, weights, labels, points.metric, points.unit, args.sample)
    has_noise = len(rows) < len(points.usable_rows)
    row |= {
        "clusters": int(np.count_nonzero(np.bincount(labels))),
        "n": round(weights.sum()),
        "noise_share": _noise_share(weights.sum(), points.weights.sum() if has_noise else weights.sum()),
    }
    return _one_row(table, row)


def run_compare_clusters(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.quality import agreement

    a, b = (read_clustering(table, name).labels for name in (args.a, args.b))
    weights = read_row_weights(table, args.row_weights)
    if weights is not None and len(broken := weights[weights > np.floor(weights)]):
        raise SqlclustError(f"counts pairs of rows, so row_weights must be whole numbers; got {broken[0]:g}.")
    cells = agreement.contingency(a - 1, b - 1, weights)
    scores = {
        "ari": agreement.adjusted_rand,
        "nmi": agreement.normalized_mutual_information,
        "ami": agreement.adjusted_mutual_information,
        "purity": agreement.purity,
    }
    row = {name: score(cells) if cells.total else np.nan for name, score in scores.items()}
    with_noise = agreement.contingency(np.minimum(a, 0), np.minimum(b, 0), weights).total
    return _one_row(table, row | {"n": cells.total, "noise_share": _noise_share(cells.total, with_noise)})


def _noise_share(scored: float, with_noise: float) -> float:
    return (with_noise - scored) / with_noise if with_noise else np.nan


def _one_row(table: Table, row: dict[str, float]) -> Result:
    return {name: np.full(min(table.size, 1), value) for name, value in row.items()}


_IRIS = "WITH grouped AS (FROM hclust('iris', 'petal_length, petal_width', k => 3))\n"

FUNCTIONS = (
    Function(
        name="cluster_quality",
        topic=TOPIC,
        summary="Scores a clustering in one row.",
        details="Give the `cols`, `metric` and `scale` that the clustering used. Scores are NULL for fewer "
        "than two clusters. Davies-Bouldin, Calinski-Harabasz and `within_ss` measure straight lines to "
        "means whatever the metric, and are NULL under the metrics for categories.",
        parameters=(SOURCE, JUDGED_COLS, LABELS, SAMPLE, *POINT_OPTIONS),
        columns=(Output("clusters", "BIGINT", "How many there are."), _SCORED, _NOISE_SHARE, *SCORES),
        example=_IRIS + "SELECT clusters, n, round(silhouette, 3) AS silhouette, silhouette_estimated\n"
        "FROM cluster_quality('grouped', 'petal_length, petal_width')",
        run=run_cluster_quality,
        shape=Shape.SUMMARY,
    ),
    Function(
        name="silhouette",
        topic=TOPIC,
        summary="Says for every row, exactly, how much nearer it is to its own cluster than to the next.",
        parameters=(SOURCE, JUDGED_COLS, LABELS, *POINT_OPTIONS),
        columns=(
            Output(
                "silhouette",
                "DOUBLE",
                "-1 to 1; 0 for a row alone in its cluster; NULL for noise, or if there is one cluster.",
            ),
        ),
        example=_IRIS + "SELECT id, cluster, round(silhouette, 2) AS fit\n"
        "FROM silhouette('grouped', 'petal_length, petal_width') ORDER BY silhouette, id LIMIT 3",
        run=run_silhouette,
        warmup=("FROM silhouette('t', 'x, y', labels => 'label')",),
    ),
    Function(
        name="compare_clusters",
        topic=TOPIC,
        summary="Measures how far two label columns agree, whatever their labels are called.",
        details="A row that is noise or NULL in either column is left out. To count noise as a cluster, or "
        "if 0 is an ordinary label, add 1 to the column.",
        parameters=(
            SOURCE,
            Parameter("a", ColumnName(), "The clustering.", required=True),
            Parameter("b", ColumnName(), "Another one, or the true classes.", required=True),
            ROW_WEIGHTS,
            PARTITION_BY,
        ),
        columns=(
            Output("ari", "DOUBLE", "The adjusted Rand index: 1 for the same partition, near 0 by chance."),
            Output("nmi", "DOUBLE", "Mutual information over the mean of the two entropies."),
            Output("ami", "DOUBLE", "The same, adjusted for chance."),
            Output("purity", "DOUBLE", "The share of rows whose `b` is the commonest in their `a`."),
            _SCORED,
            _NOISE_SHARE,
        ),
        example=_IRIS + "SELECT round(ari, 3) AS ari, purity, n\n"
        "FROM compare_clusters('grouped', 'cluster', 'species')",
        run=run_compare_clusters,
        shape=Shape.SUMMARY,
    ),
)
