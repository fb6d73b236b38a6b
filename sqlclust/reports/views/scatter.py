"""The rows before and after clustering: on a line, a plane, a map, or in space."""

import json
import re
from importlib.resources import files
from typing import Any

import numpy as np

from sqlclust.features.points import Points
from sqlclust.features.sql_text import quote_name
from sqlclust.reports.subject import Subject
from sqlclust.reports.thinning import rounded
from sqlclust.reports.views import Panel
from sqlclust.reports.workspace import ROW
from sqlclust.runtime.arrays import Floats

POSITION = 20
_LATITUDE = re.compile(r"(?i)(.*[_ ])?lat(itude)?")
_LONGITUDE = re.compile(r"(?i)(.*[_ ])?(lon|lng|long|longitude)")
_MOST_CATEGORIES = 100


def panel(subject: Subject) -> Panel | None:
    if not subject.cols:
        return None
    points, data = subject.shown_points, dict[str, Any]()
    is_plain = all(encoding.width == 1 and encoding.categories is None for encoding in points.encodings)
    if place := _place_columns(subject):
        data = {"axes": _own_axes(subject, place), "land": _land()}
        about = "Each row at its latitude and longitude."
    elif is_plain and len(subject.cols) <= 3:
        data = {"axes": _own_axes(subject, subject.cols), "inSpace": len(subject.cols) == 3}
        about = "Each row in the units of its columns." + " The height only parts the points." * (
            len(subject.cols) == 1
        )
    else:
        data = {"axes": _component_axes(points)}
        about = (
            "The principal components: the directions in which the rows differ most, and their share of it."
        )
    note = subject.shown.note and f"Only {subject.shown.note}, with a few from even the small clusters."
    return Panel("Before and after", about, data, note, wide=True)


def _place_columns(subject: Subject) -> list[str]:
    """Longitude and latitude, where they are all that was clustered, or that is not known."""
    cols = subject.cols
    if subject.measure.get("metric") == "haversine" and len(cols) == 2:
        return cols[::-1]
    found = [name for pattern in (_LONGITUDE, _LATITUDE) for name in filter(pattern.fullmatch, cols)]
    if len(found) != 2 or not _LATITUDE.fullmatch(found[1]) or (len(cols) > 2 and subject.function):
        return []
    table = subject.work.table(subject.shown.table, found)
    is_outside = (np.abs(table.numbers(found[0])) > 360) | (np.abs(table.numbers(found[1])) > 90)
    return [] if is_outside.any() or _LATITUDE.fullmatch(found[0]) else found


def _land() -> Any:
    return json.loads((files("sqlclust.reports") / "assets" / "land-110m.json").read_bytes())


def _own_axes(subject: Subject, names: list[str]) -> list[dict[str, Any]]:
    work, table = subject.work, subject.shown.table
    types, axes = work.types(table), []
    for name in names:
        if is_date := types[name].startswith(("DATE", "TIMESTAMP")):
            as_text = f"SELECT {quote_name(name)}::TIMESTAMP::VARCHAR AS text FROM {table} ORDER BY {ROW}"
            values: Any = work.columns(as_text)["text"]
        else:
            column = work.table(table, [name]).columns[name]
            values = (column.elements[0] if column.is_list else column).numbers
        axes.append({"title": name, "values": values, "type": "date" if is_date else "linear"})
    return axes


def _component_axes(points: Points) -> list[dict[str, Any]]:
    from sklearn.decomposition import PCA

    rows = _numeric(points)[points.point_of_row[points.usable_rows]]
    places, shares = np.zeros((len(rows), 1)), np.ones(1)
    if len(rows) and np.ptp(rows, axis=0).any():
        analysis = PCA(min(3, *rows.shape), random_state=0)
        places, shares = analysis.fit_transform(rows - rows.mean(axis=0)), analysis.explained_variance_ratio_
    every = np.full((len(points.point_of_row), len(shares)), np.nan)
    every[points.usable_rows] = places * points.unit
    return [
        {"title": f"component {at + 1} ({share:.0%})", "values": rounded(every[:, at]), "type": "linear"}
        for at, share in enumerate(shares)
    ]


def _numeric(points: Points) -> Floats:
    """A column for each common value of a category, and a column's mean where it has no value."""
    if not len(points) or not (points.metric.is_category.any() or np.isnan(points.coords).any()):
        return points.coords
    columns = []
    for values, is_category in zip(points.coords.T, points.metric.is_category, strict=True):
        known = values[~np.isnan(values)]
        if is_category:
            distinct, counts = np.unique(known, return_counts=True)
            columns.append((values[:, None] == distinct[np.argsort(-counts)[:_MOST_CATEGORIES]]) / np.sqrt(2))
        else:
            columns.append(np.nan_to_num(values, nan=known.mean() if len(known) else 0))
    return np.column_stack(columns)
