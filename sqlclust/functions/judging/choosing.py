"""choose_k: the scores of each number of clusters."""

import numpy as np

from sqlclust.features.points import Points
from sqlclust.features.table import Table, without_gaps
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import COLS, POINT_OPTIONS, SEED, SOURCE, points_of
from sqlclust.functions.declaration import Function, Output, Parameter, Result, Shape
from sqlclust.functions.flat.kmeans import check_kmeans
from sqlclust.functions.flat.partitioning import Fitter, birch_fitter, gmm_fitter, kmedoids_fitter
from sqlclust.functions.hierarchy.hclust import check_linkage, forest_of
from sqlclust.functions.judging.inputs import TOPIC
from sqlclust.functions.judging.quality import SAMPLE, SCORES, scores_of
from sqlclust.functions.kinds import Choice, Integer
from sqlclust.methods.hierarchy.tree import LINKAGES
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.job import checkpoint


def _kmeans_fitter(points: Points, args: Arguments) -> Fitter:
    from sqlclust.methods.flat.kmeans import kmeans

    return lambda k: kmeans(points.coords, points.weights, k, args.seed)


_FITTERS = {
    "kmeans": _kmeans_fitter,
    "kmedoids": kmedoids_fitter,
    "clara": kmedoids_fitter,
    "gmm": gmm_fitter,
    "birch": birch_fitter,
}
_COLUMNS = (
    Output("k", "INTEGER", "From 2 to `max_k`, or to the number of distinct rows."),
    *SCORES,
    Output(
        "height_ratio",
        "DOUBLE",
        "For a linkage, the height at which k clusters become fewer, over the height at which they formed.",
    ),
    Output("bic", "DOUBLE", "For `gmm`, the Bayesian information criterion; lower is better."),
    Output("is_best", "BOOLEAN", "The k that `'auto'` prefers among these."),
)


def check_choose_k(args: Arguments) -> None:
    if args.method in LINKAGES:
        check_linkage(args)
        args.refuse("seed", because=f"with method '{args.method}'")
    elif args.method == "kmeans":
        check_kmeans(args)
    elif args.method in ("gmm", "birch") and args.metric != "euclidean":
        raise SqlclustError(
            f"method '{args.method}' takes metric 'euclidean'; got '{args.metric}'. Use 'kmedoids'."
        )


def _cutter(points: Points, method: str) -> tuple[Fitter, Floats]:
    from sqlclust.methods.hierarchy.cut import cut_forest
    from sqlclust.methods.quality.choosing import height_ratios

    tree, offsets = forest_of(points, method)

    def cut(k: int) -> tuple[Ints]:
        return (without_gaps(cut_forest(tree, points.weights, offsets, maxclust=k)),)

    return cut, height_ratios(tree, points.weights)


def run_choose_k(table: Table, args: Arguments) -> Result:
    from sqlclust.methods.quality.choosing import most_clusters

    points = points_of(table, args)
    counts = np.arange(2, min(args.max_k, len(points)) + 1)
    result = {column.name: np.full(len(counts), np.nan) for column in _COLUMNS}
    if not len(counts):
        return result
    if args.method in LINKAGES:
        fitter, ratios = _cutter(points, args.method)
        result["height_ratio"][: len(ratios)] = ratios[: len(counts)]
    else:
        fitter = _FITTERS[args.method](points, args)
    for row, k in enumerate(counts.tolist()):
        checkpoint("trying each k", row / len(counts))
        fit = fitter(k)
        scores = scores_of(points.coords, points.weights, fit[0], points.metric, points.unit, args.sample)
        for name, value in (scores | {"bic": getattr(fit, "bic", np.nan)}).items():
            result[name][row] = value
    merit = (
        -result["bic"]
        if args.method == "gmm"
        else result["height_ratio" if args.method in LINKAGES else "silhouette"]
    )
    eligible = merit[: most_clusters(len(points), float(points.weights.sum())) - 1]
    return result | {"k": counts, "is_best": counts == 2 + np.nan_to_num(eligible, nan=-np.inf).argmax()}


FUNCTIONS = (
    Function(
        name="choose_k",
        topic=TOPIC,
        summary="Clusters the rows for each k, and scores every result.",
        details="A linkage builds its tree once and cuts it for each k. The best k has the highest "
        "`height_ratio` for a linkage, the lowest `bic` for `gmm`, and otherwise the highest `silhouette`.",
        parameters=(
            SOURCE,
            COLS,
            Parameter(
                "method", Choice(*LINKAGES, *_FITTERS), "A linkage of `hclust`, or another method.", "ward"
            ),
            Parameter("max_k", Integer(2, 1000), "The largest k to try.", 20),
            SAMPLE,
            SEED,
            *POINT_OPTIONS,
        ),
        columns=_COLUMNS,
        example="SELECT k, round(silhouette, 2) AS silhouette, round(height_ratio, 2) AS ratio, is_best\n"
        "FROM choose_k('penguins', 'bill_length_mm, flipper_length_mm', max_k => 5, scale => 'zscore')",
        run=run_choose_k,
        shape=Shape.SUMMARY,
        check=check_choose_k,
    ),
)
