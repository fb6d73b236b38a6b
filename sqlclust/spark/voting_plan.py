"""The voting consensus as passes. The driver combines a sample, and the workers refine that on all rows."""

from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np

from sqlclust.features.labels import largest_first
from sqlclust.features.points import read_row_weights
from sqlclust.features.table import Table
from sqlclust.functions.arguments import Arguments
from sqlclust.functions.consensus.combining import COLUMNS, combined_labels, weighed
from sqlclust.functions.consensus.inputs import given_weights, read_labels
from sqlclust.functions.declaration import Result, all_null
from sqlclust.functions.streaming import Plan
from sqlclust.methods.condense.sample import Sample, Sampler
from sqlclust.methods.consensus import iterative
from sqlclust.methods.consensus.support import agreement
from sqlclust.methods.consensus.votes import Votes
from sqlclust.runtime.arrays import Array, Bools, Floats
from sqlclust.runtime.errors import SqlclustError
from sqlclust.spark.sums import MOST_PASSES, Sum

_SAMPLE_ROWS = 50_000
_MOST_LABELS = 100_000
_RULES = {
    "ivc": iterative.modal_labels,
    "weighted_ivc": iterative.modal_labels,
    "ipvc": iterative.label_shares,
    "ipc": iterative.label_shares,
    "qmi": iterative.nearest_mean,
}


def _labels_of(chunk: Table, names: list[str]) -> list[tuple[Array, list[Any]]]:
    """For each clustering, its rows' codes and the label that each code stands for."""
    found = []
    for name in names:
        for place, codes in enumerate(read_labels(chunk, [name])):
            present, rows = np.unique(codes, return_index=True)
            values = chunk.python_values(name, rows[present >= 0])
            found.append(
                (codes, [value[place] for value in values] if chunk.columns[name].is_list else values)
            )
    return found


class _Vocabulary:
    """The labels of each clustering."""

    def __init__(self, args: Arguments) -> None:
        self._args = args
        self._labels: list[set[Any]] = []

    def summarise(self, chunk: Table) -> list[set[Any]]:
        return [set(values) for _, values in _labels_of(chunk, self._args.cols)]

    def absorb(self, summary: list[set[Any]]) -> None:
        if self._labels and summary and len(summary) != len(self._labels):
            raise SqlclustError("the lists of labels must all have one length.")
        self._labels = [
            one | other for one, other in zip_longest(self._labels, summary, fillvalue=set[Any]())
        ]
        if sum(map(len, self._labels)) > _MOST_LABELS:
            raise SqlclustError(f"cols has over {_MOST_LABELS:,} labels. Leave out columns such as keys.")

    def total(self) -> list[set[Any]]:
        return self._labels


class _Ballots:
    """Reads chunks as votes, with one numbering of the labels for all of them."""

    def __init__(self, args: Arguments, vocabulary: list[set[Any]]) -> None:
        self._args = args
        weights = given_weights(args, len(vocabulary))
        self._kept = [column for column, labels in enumerate(vocabulary) if labels and weights[column]]
        offsets = np.cumsum([0, *(len(vocabulary[column]) for column in self._kept)])
        self._numbers = [
            {label: number for number, label in enumerate(sorted(vocabulary[column]), first)}
            for column, first in zip(self._kept, offsets, strict=False)
        ]
        self.blank = Votes(
            np.zeros((0, len(self._kept)), np.int32), offsets, np.zeros(0), weights[self._kept]
        )

    def read(self, chunk: Table) -> tuple[Bools, Votes]:
        members = np.full((chunk.size, len(self._kept)), -1, np.int32)
        if clusterings := _labels_of(chunk, self._args.cols):
            for place, (column, numbers) in enumerate(zip(self._kept, self._numbers, strict=True)):
                codes, values = clusterings[column]
                members[:, place] = np.array([*(numbers.get(value, -1) for value in values), -1])[codes]
        weights = read_row_weights(chunk, self._args.row_weights)
        weights = np.ones(chunk.size) if weights is None else weights
        is_usable = np.asarray((members >= 0).any(axis=1) & (weights > 0))
        return is_usable, replace(self.blank, members=members[is_usable], weights=weights[is_usable])


class _RowSample:
    def __init__(self, ballots: _Ballots, seed: int) -> None:
        self._ballots, self._sampler = ballots, Sampler(_SAMPLE_ROWS, seed)

    def summarise(self, chunk: Table) -> Sample | None:
        votes = self._ballots.read(chunk)[1]
        return (
            self._sampler.candidates(votes.members.astype(np.float64), votes.weights) if len(votes) else None
        )

    def absorb(self, summary: Sample | None) -> None:
        if summary is not None:
            self._sampler.absorb(summary)

    def total(self) -> Sample | None:
        return self._sampler.total()


def plan_voting(args: Arguments) -> Plan:
    if args.method not in _RULES:
        raise SqlclustError(
            f"for a whole frame, method must be one of {', '.join(_RULES)}; got '{args.method}'."
        )
    args.refuse("features", "noise", because="for a whole frame")
    vocabulary = _Vocabulary(args)
    yield vocabulary
    sample = None
    if any(vocabulary.total()):
        ballots = _Ballots(args, vocabulary.total())
        rows = _RowSample(ballots, args.seed)
        yield rows
        sample = rows.total()
    if sample is None:
        return lambda chunk: all_null(COLUMNS, chunk.size)

    votes = replace(ballots.blank, members=sample.rows.astype(np.int32), weights=sample.weights)
    votes = weighed(votes, args)
    ballots.blank = replace(ballots.blank, column_weights=votes.column_weights)
    start = combined_labels(votes, args)
    k, rule = int(start.max()) + 1, _RULES[args.method]
    quantum = 2.0 ** (np.frexp(sample.heaviest * sample.seen)[1] - 52)

    def counts_and_sizes(table: Floats, chunk: Table) -> Floats:
        part = ballots.read(chunk)[1]
        if not len(part):
            return np.zeros((part.clusters + 1, k))
        part = replace(part, weights=np.ceil(part.weights / quantum) * quantum)
        labels = part.best(table)[0]
        return np.vstack([part.counts(labels, k), np.bincount(labels, part.weights, k)])

    following = rule(votes, votes.counts(start, k))
    for _ in range(MOST_PASSES):
        tally = Sum(partial(counts_and_sizes, table := following))
        yield tally
        counts, sizes = tally.total()[:-1], tally.total()[-1]
        if np.array_equal(following := rule(votes, counts), table):
            break
    numbers, backing = largest_first(np.arange(1, k + 1), sizes), _backing(votes, counts)

    def finish(chunk: Table) -> Result:
        is_usable, part = ballots.read(chunk)
        clusters, shares = np.full(chunk.size, -1), np.full(chunk.size, np.nan)
        if len(part):
            labels = part.best(table)[0]
            clusters[is_usable] = numbers[labels]
            shares[is_usable] = backing[part.members, labels[:, None]].sum(axis=1) / part.cast
        return {"cluster": clusters, "agreement": shares}

    return finish


def _backing(votes: Votes, counts: Floats) -> Floats:
    """The weight with which each label backs each cluster, and a last row of 0 for an abstention."""
    label, cluster = np.nonzero(counts)
    # One row for each cell of the counts, labelled by one clustering, has that cell's agreement.
    members = np.full((len(label), votes.columns), -1, np.int32)
    members[np.arange(len(label)), votes.column_of[label]] = label
    cells = replace(votes, members=members, weights=counts[label, cluster])
    backing = np.zeros((len(counts) + 1, counts.shape[1]))
    backing[label, cluster] = agreement(cells, cluster) * votes.say[label]
    return backing
