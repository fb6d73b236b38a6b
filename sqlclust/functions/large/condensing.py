"""The passes that condense a stream: one draws anchors, and one gathers the rows round them."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sqlclust.features.duplicates import collapse
from sqlclust.features.matrix import Encoding, plan_encodings
from sqlclust.features.points import FeatureRows, Points, points_from, read_features, read_row_weights
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.common import measure_of
from sqlclust.functions.streaming import Tally
from sqlclust.geometry.metric import COSINE
from sqlclust.runtime.arrays import Array, Floats
from sqlclust.runtime.errors import SqlclustError
from sqlclust.runtime.memory import require_memory

if TYPE_CHECKING:
    from sqlclust.methods.condense.cells import Sums
    from sqlclust.methods.condense.router import Router
    from sqlclust.methods.condense.sample import Sample

_ANCHOR_SHARE = 0.85  # of the points; the rest is for rows far from every anchor


class SampleTally:
    """Draws up to `size` distinct rows. With them, any later chunk can be placed in one space."""

    def __init__(self, args: Arguments, size: int) -> None:
        from sqlclust.methods.condense.sample import Sampler

        self._args, self._size = args, size
        self._sampler = Sampler(size, args.seed)
        self._encodings: Sequence[Encoding] = ()

    def summarise(self, chunk: Table) -> "tuple[Sample, Sequence[Encoding]] | None":
        measure = measure_of(self._args)
        encodings = plan_encodings(chunk, self._args.cols, measure.name, may_shift=False)
        if any(chunk.columns[name].nulls.all() for name in self._args.cols):
            return None  # no usable row, and a list column's length is unknown
        raw, is_usable, weights, _ = read_features(chunk, encodings, measure, self._args.get("row_weights"))
        weights = np.ones(len(raw)) if weights is None else weights[is_usable]
        return (self._sampler.candidates(raw, weights), encodings) if len(raw) else None

    def absorb(self, summary: "tuple[Sample, Sequence[Encoding]] | None") -> None:
        if summary is None:
            return
        sample, encodings = summary
        for one, other in zip(self._encodings, encodings, strict=False):
            if one != other:
                raise SqlclustError(
                    f"column '{one.name}' holds lists of {one.width} and of {other.width} values. "
                    "All must have one length."
                )
        self._encodings = encodings
        self._sampler.absorb(sample)

    def total(self) -> "tuple[Sample, Sequence[Encoding]] | None":
        sample = self._sampler.total()
        return None if sample is None else (sample, self._encodings)

    def points(self, most: int) -> Points | None:
        """Every distinct row if they fit in the sample, and otherwise `most` of them."""
        if (sample := self._sampler.total()) is None:
            return None
        measure = measure_of(self._args)
        rows, weights = sample.rows, sample.weights
        if len(rows) > self._size:
            rows, weights = rows[:most], weights[:most]
            if measure.needs_statistics:  # so that scaling knows each column's true range
                rows[-2:], weights[-2:] = sample.box, weights.mean() * most / sample.seen
        points = points_from(
            FeatureRows(rows, np.ones(len(rows), np.bool_), weights, self._encodings), measure
        )
        return points if len(points) else None


def usable_coords(points: Points, chunk: Table, row_weights: str | None) -> tuple[Array, Floats, Floats]:
    """Which of a chunk's rows take part, their coordinates in the space of `points`, and their weights."""
    coords = points.place(chunk)
    weights = read_row_weights(chunk, row_weights)
    is_usable = ~np.isnan(coords[:, 0])
    if weights is None:
        weights = np.ones(chunk.size)
    else:
        is_usable &= weights > 0
    return (
        (is_usable, coords, weights)
        if is_usable.all()
        else (is_usable, coords[is_usable], weights[is_usable])
    )


class _CellTally:
    def __init__(self, anchors: Points, sample: "Sample", row_weights: str | None) -> None:
        from sqlclust.methods.condense.cells import CellCounter
        from sqlclust.methods.condense.router import build_router

        self._anchors, self._row_weights = anchors, row_weights
        self.counter = CellCounter(build_router(anchors.coords), sample.seen, sample.heaviest)

    def summarise(self, chunk: Table) -> "Sums":
        return self.counter.sums(*usable_coords(self._anchors, chunk, self._row_weights)[1:])

    def absorb(self, summary: "Sums") -> None:
        self.counter.absorb(summary)

    def total(self) -> "Sums":
        return self.counter.total()


@dataclass(frozen=True)
class Condensation:
    points: Points  # whose `point_of_row` is by cell
    router: "Router"

    @property
    def space(self) -> Points:
        """Places chunks as `points` does, and is small enough to keep and to send."""
        return replace(
            self.points, coords=np.zeros((0, 0)), weights=np.zeros(0), point_of_row=np.zeros(0, np.int64)
        )


def condense_stream(args: Arguments) -> Generator[Tally, None, Condensation | None]:
    """None if no row can take part."""
    sampled = SampleTally(args, args.points)
    yield sampled
    if (anchors := sampled.points(int(_ANCHOR_SHARE * args.points))) is None or (
        total := sampled.total()
    ) is None:
        return None
    require_memory(
        len(anchors) * (80 * anchors.coords.shape[1] + 600),
        f"condensing to {len(anchors):,} points of {anchors.coords.shape[1]:,} features",
        "Use fewer points.",
    )
    cells = _CellTally(anchors, total[0], args.row_weights)
    yield cells
    centres, weights, point_of_cell = cells.counter.condensed(args.points)
    if anchors.metric.kind == COSINE:
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-300)
    rows, point, weights = collapse(centres, weights)
    offsets = np.array([0, len(rows)])
    points = replace(
        anchors, coords=centres[rows], weights=weights, offsets=offsets, point_of_row=point[point_of_cell]
    )
    return Condensation(points, cells.counter.router)
