"""How many rows each cluster has. The page holds the sizes already."""

from sqlclust.reports.subject import Subject
from sqlclust.reports.views import Panel

POSITION = 50


def panel(subject: Subject) -> Panel:
    weights = subject.given.get("row_weights")
    return Panel(
        "Sizes", "The rows in each cluster" + (f", not weighted by {weights}." if weights else "."), {}
    )
