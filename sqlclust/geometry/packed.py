"""Hamming and Jaccard on many columns at a time, packed into the 52 fraction bits of a double."""

import numpy as np

from sqlclust.geometry.formulas import PACKED_HAMMING, PACKED_JACCARD
from sqlclust.geometry.metric import HAMMING, JACCARD, Metric
from sqlclust.runtime.arrays import Floats
from sqlclust.runtime.job import checkpoint
from sqlclust.runtime.lanes import FRACTION_BITS

# Packed words have no boxes to rule points out, so they must be this many times fewer than the columns.
_LEAST_GAIN = 4


def packed_if_faster(coords: Floats, metric: Metric) -> tuple[Floats, Metric]:
    """Points and a metric with the same distances: packed ones where the columns weigh alike."""
    weights, columns = metric.column_weights, coords.shape[1]
    if metric.kind not in (HAMMING, JACCARD) or weights.min() != weights.max() or not weights[0]:
        return coords, metric
    codes = coords if metric.kind == JACCARD else _codes(coords)
    # A spare bit above each code catches the carry that shows a difference. One-bit codes need none.
    width = 1 if codes.max() <= 1 else int(codes.max()).bit_length() + 1
    fields = FRACTION_BITS // width
    starts = range(0, columns, fields)
    if _LEAST_GAIN * len(starts) > columns:
        return coords, metric
    places = 2.0 ** (width * np.arange(fields))
    words = [codes[:, start : start + fields] @ places[: columns - start] for start in starts]
    packed = Metric(
        PACKED_JACCARD if metric.kind == JACCARD else PACKED_HAMMING,
        float(places.sum()) * 2.0 ** (width - 1),
        np.diff([*starts, columns]).astype(float),
        np.zeros(len(starts), np.bool_),
    )
    return 1 + np.ldexp(np.column_stack(words), -FRACTION_BITS), packed


def _codes(coords: Floats) -> Floats:
    codes = np.empty(coords.shape, order="F")
    for column, values in enumerate(coords.T):
        checkpoint()
        codes[:, column] = np.unique(values, return_inverse=True, equal_nan=False)[1]
    return codes
