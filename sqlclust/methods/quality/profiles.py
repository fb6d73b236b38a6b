"""What one column looks like within each cluster. Sums run in sorted order, so row order changes no bit."""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Floats, Ints


class Cells(NamedTuple):
    """A column's distinct values within each cluster 0..k-1, by cluster and then by value."""

    labels: Ints
    values: Floats
    weights: Floats


class Profile(NamedTuple):
    """By cluster; NaN, or -1, for one that has no values."""

    typical: Ints  # the cell of the median, or of the commonest category
    share: Floats  # of the rows that have the typical value
    spread: Floats
    standout: Floats
    explained: float  # the share of the column's variance that lies between clusters
    deviation: float  # of the whole column


def number_profile(cells: Cells, count: int) -> Profile:
    labels, values, weights = cells
    sizes = totals_by(labels, weights, count)
    starts = labels.searchsorted(np.arange(count))
    running = np.append(0, weights.cumsum())
    median = np.clip(running.searchsorted(running[starts] + sizes / 2) - 1, starts, None).clip(
        max=len(labels) - 1
    )
    reach = np.ptp(values) or 1.0  # keeps the squares within range
    gaps = (values - values[median][labels]) / reach
    shifts = totals_by(labels, weights * gaps, count) / sizes
    squares = totals_by(labels, weights * (gaps - shifts[labels]) ** 2, count)
    means = (values[median] - values[0]) / reach + shifts
    apart = means - np.nansum(sizes * means) / sizes.sum()
    between = np.nansum(sizes * apart * apart)
    deviation = np.sqrt((between + squares.sum()) / _freedom(sizes.sum()))
    return Profile(
        np.where(sizes > 0, median, -1),
        weights[median] / np.where(sizes > 0, sizes, np.nan),
        reach * np.sqrt(squares / _freedom(sizes)),
        apart / (deviation or 1),
        between / (between + squares.sum() or 1),
        reach * deviation,
    )


def category_profile(cells: Cells, count: int) -> Profile:
    """Each category counts as a column of 0 and 1."""
    labels, codes, weights = cells.labels, cells.values.astype(np.int64), cells.weights
    sizes = totals_by(labels, weights, count)
    starts = labels.searchsorted(np.arange(count)).clip(max=len(labels) - 1)
    commonest = np.lexsort((-weights, labels))[starts]
    within, overall = weights / sizes[labels], totals_by(codes, weights) / sizes.sum()
    overall /= overall.sum()
    share, usual = np.where(sizes > 0, within[commonest], np.nan), overall[codes[commonest]]
    alike = overall @ overall
    return Profile(
        np.where(sizes > 0, commonest, -1),
        share,
        1 - share,
        (share - usual) / np.where(usual < 1, np.sqrt(usual * (1 - usual)), 1),
        max(0.0, weights @ within / sizes.sum() - alike) / (1 - alike or 1),
        np.nan,
    )


def sliced_share(cells: Cells, medians: Floats) -> float:
    """The share of rows that slicing this column alone, into the clusters' sizes, would label right."""
    sizes, by_median = (
        totals_by(cells.labels, cells.weights, len(medians)),
        np.argsort(medians, kind="stable"),
    )
    order = np.argsort(cells.values, kind="stable")
    middles = cells.weights[order].cumsum() - cells.weights[order] / 2
    sliced = by_median[sizes[by_median].cumsum()[:-1].searchsorted(middles)]
    return float(cells.weights[order][sliced == cells.labels[order]].sum() / sizes.sum())


def _freedom(sizes: Floats) -> Floats:
    """n - 1, as in SQL's stddev; weights that are shares rather than counts lose nothing."""
    return np.where(sizes >= 2, sizes - 1, sizes)
