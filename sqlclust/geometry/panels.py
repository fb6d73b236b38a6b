"""Distances to many points at once.

A panel holds as many points as there are lanes, column by column: panels[p, column, lane].
"""

from typing import Any

import numpy as np

from sqlclust.geometry.formulas import COASSOCIATION, PACKED_HAMMING, PACKED_JACCARD, add_column, finish
from sqlclust.geometry.metric import (
    CHEBYSHEV,
    CITYBLOCK,
    EUCLIDEAN,
    GOWER,
    HAMMING,
    HAVERSINE,
    JACCARD,
    MINKOWSKI,
    Metric,
)
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.lanes import LANE_BYTES, aligned, load, multiply_add, store, zeros
from sqlclust.runtime.twin import formula, lean

WIDTH = LANE_BYTES // 8  # of a panel of doubles
Four = tuple[int, int, int, int]


def pack(points: Array) -> Array:
    """The points as panels, the last of them filled up with the last point."""
    width = LANE_BYTES // points.itemsize
    count, columns = -(-len(points) // width), points.shape[1]
    panels = aligned(count * columns * width, points.dtype).reshape(count, columns, width)
    whole = len(points) // width
    panels[whole:] = points[-1][:, None]
    panels[whole:, :, : len(points) - whole * width] = points[whole * width :].T
    panels[:whole] = points[: whole * width].reshape(whole, width, columns).transpose(0, 2, 1)
    return panels


@formula
def panels_at_once(columns: int) -> int:
    """How many panels stay in the cache while points pass by them."""
    return max(2, 256 // max(columns, 8))


@formula
def add_squares(sums: Any, points: Array, rows: Four, panels: Array, panel: int, start: int, end: int) -> Any:
    """Add the squared gaps of four points to a panel in these columns, with fused rounding."""
    a, b, c, d = sums
    _, columns, width = panels.shape
    i, j, k, m = np.uint64(rows[0]), np.uint64(rows[1]), np.uint64(rows[2]), np.uint64(rows[3])
    for place in range(start, end):
        column = np.uint64(place)
        y = load(panels, (panel * columns + place) * width)
        e, f, g, h = (
            points[i, column] - y,
            points[j, column] - y,
            points[k, column] - y,
            points[m, column] - y,
        )
        a, b, c, d = (
            multiply_add(e, e, a),
            multiply_add(f, f, b),
            multiply_add(g, g, c),
            multiply_add(h, h, d),
        )
    return a, b, c, d


@formula
def _four_totals(kind: Any, points: Floats, rows: Four, panels: Floats, panel: int, metric: Metric) -> Any:
    a = b = c = d = e = f = g = h = zeros(panels)
    columns = panels.shape[1]
    i, j, k, m = np.uint64(rows[0]), np.uint64(rows[1]), np.uint64(rows[2]), np.uint64(rows[3])
    for column in range(columns):
        y = load(panels, (panel * columns + column) * WIDTH)
        a, e = add_column(kind, a, e, points[i, column], y, metric, column)
        b, f = add_column(kind, b, f, points[j, column], y, metric, column)
        c, g = add_column(kind, c, g, points[k, column], y, metric, column)
        d, h = add_column(kind, d, h, points[m, column], y, metric, column)
    return (a, b, c, d), (e, f, g, h)


@lean
def fill_four(points: Floats, rows: Four, panels: Floats, metric: Metric, fused: Any, out: Floats) -> None:
    """Fill the four rows of `out` with the distances of four points to the panels.

    `fused` is faster for straight lines, and may change the last bit.
    """
    kind, zero = metric.kind, zeros(panels)
    for panel in range(len(panels)):
        # A constant kind gives each metric a loop of its own.
        if kind <= HAVERSINE and fused:
            blank = (zero, zero, zero, zero)
            totals = scales = add_squares(blank, points, rows, panels, panel, 0, panels.shape[1])
        elif kind <= HAVERSINE:
            totals, scales = _four_totals(np.int64(EUCLIDEAN), points, rows, panels, panel, metric)
        elif kind == CITYBLOCK:
            totals, scales = _four_totals(np.int64(CITYBLOCK), points, rows, panels, panel, metric)
        elif kind == CHEBYSHEV:
            totals, scales = _four_totals(np.int64(CHEBYSHEV), points, rows, panels, panel, metric)
        elif kind == MINKOWSKI:
            totals, scales = _four_totals(np.int64(MINKOWSKI), points, rows, panels, panel, metric)
        elif kind == HAMMING:
            totals, scales = _four_totals(np.int64(HAMMING), points, rows, panels, panel, metric)
        elif kind == JACCARD:
            totals, scales = _four_totals(np.int64(JACCARD), points, rows, panels, panel, metric)
        elif kind == COASSOCIATION:
            totals, scales = _four_totals(np.int64(COASSOCIATION), points, rows, panels, panel, metric)
        elif kind == PACKED_HAMMING:
            totals, scales = _four_totals(np.int64(PACKED_HAMMING), points, rows, panels, panel, metric)
        elif kind == PACKED_JACCARD:
            totals, scales = _four_totals(np.int64(PACKED_JACCARD), points, rows, panels, panel, metric)
        else:
            totals, scales = _four_totals(np.int64(GOWER), points, rows, panels, panel, metric)
        for k in range(4):
            store(out, k * out.shape[1] + panel * WIDTH, finish(kind, totals[k], scales[k], metric.p))


@formula
def box_distances(
    points: Array, row: int, lows: Array, highs: Array, panel: int, metric: Metric | None
) -> Any:
    """From a point to the nearest place in each box of a panel; without a metric, squared straight lines."""
    total = scale = zeros(lows)
    _, columns, width = lows.shape
    for column in range(columns):
        x, start = points[np.uint64(row), column], (panel * columns + column) * width
        y = np.minimum(np.maximum(x, load(lows, start)), load(highs, start))
        if metric is None:
            total = multiply_add(x - y, x - y, total)
        else:
            total, scale = add_column(metric.kind, total, scale, x, y, metric, column)
    if metric is None:
        return total
    if metric.kind == COASSOCIATION:  # a missing label in the box may cost less than an equal one
        total = total * min(metric.p, 1.0)
    return finish(metric.kind, total, scale, metric.p)
