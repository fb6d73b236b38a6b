"""The parameters and columns that many functions share."""

from sqlclust.features.matrix import CATEGORY_METRICS
from sqlclust.features.points import Points, prepare_points
from sqlclust.features.scaling import SCALES
from sqlclust.features.space import METRICS, Measure
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.declaration import Output, Parameter
from sqlclust.functions.kinds import Choice, ColumnList, ColumnName, Integer, Number, TableName, Weights
from sqlclust.runtime.errors import SqlclustError

SOURCE = Parameter("source", TableName(), "The rows to work on.", required=True)
COLS = Parameter("cols", ColumnList(), "The feature columns, in order.", required=True)
MAXCLUST = Parameter("maxclust", Integer(words=["auto"]), "The number of clusters.", alias="k")
K = Parameter("k", MAXCLUST.kind, MAXCLUST.text, required=True, alias="maxclust")
METRIC = Parameter(
    "metric",
    Choice(*METRICS, synonyms={"manhattan": "cityblock", "chebychev": "chebyshev"}),
    "How the distance of two rows is measured.",
    "euclidean",
)
P = Parameter("p", Number(above=True, infinite=True), "The exponent of `minkowski`.", 2.0)
SCALE = Parameter("scale", Choice(*SCALES), "How columns are put on one scale first.", "none")
WEIGHTS = Parameter("weights", Weights(), "One weight per column.")
ROW_WEIGHTS = Parameter("row_weights", ColumnName(), "A column that says how many times each row counts.")
PARTITION_BY = Parameter("partition_by", ColumnList(), "Columns whose groups are each taken on their own.")
KEY = Parameter("key", ColumnName(), "A column that names the rows; without it, their row numbers do.")
LABELS = Parameter("labels", ColumnName(), "The column that holds the clustering.", "cluster")
SEED = Parameter("seed", Integer(0, 2**32 - 1), "The same seed gives the same result.", 0)

DISTANCE_OPTIONS = (METRIC, P, SCALE, WEIGHTS)
POINT_OPTIONS = (*DISTANCE_OPTIONS, ROW_WEIGHTS, PARTITION_BY)

CLUSTER = Output(
    "cluster", "INTEGER", "1..k, largest first; 0 is noise; NULL if the row could not take part."
)


def key_output(name: str, text: str) -> Output:
    return Output(name, "BIGINT", text, lookup=("key",))


def measure_of(args: Arguments) -> Measure:
    """From whichever of the distance options the function has."""
    metric = args.get("metric", "euclidean")
    if metric != "minkowski":
        args.refuse("p", because="unless metric is 'minkowski'")
    if args.get("scale", "none") != "none" and metric in (*CATEGORY_METRICS, "haversine", "mahalanobis"):
        args.refuse("scale", because=f"with metric '{metric}'")
    if metric in ("haversine", "mahalanobis"):
        args.refuse("weights", because=f"with metric '{metric}'")
    return Measure(metric, args.get("p", 2.0), args.get("scale", "none"), args.get("weights"))


def points_of(table: Table, args: Arguments) -> Points:
    return prepare_points(table, args.cols, measure_of(args), args.get("row_weights"))


def require_straight_lines(args: Arguments, what: str, instead: str) -> None:
    """For methods that average coordinates."""
    if args.metric not in ("euclidean", "haversine"):
        raise SqlclustError(f"{what} takes metric 'euclidean' or 'haversine'; got '{args.metric}'. {instead}")
