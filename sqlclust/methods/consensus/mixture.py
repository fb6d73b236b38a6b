"""A mixture of multinomials over the labels (Topchy, Jain and Punch), fitted by EM."""

from typing import NamedTuple

import numpy as np

from sqlclust.methods.consensus.iterative import refilled, starting_partitions
from sqlclust.methods.consensus.sample import sample_of
from sqlclust.methods.consensus.votes import Votes, shares
from sqlclust.methods.quality.totals import totals_by
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.job import checkpoint

_SMOOTHING = 0.01  # the share of every cluster's labels that is spread as all rows' are
_TOLERANCE = 1e-5  # the gain in log-likelihood a row and clustering that is worth another pass
_MAX_PASSES = 100


class _Model(NamedTuple):
    counts: Floats
    masses: Floats
    likelihood: float = -np.inf


def mixture(votes: Votes, k: int, seed: int) -> Ints:
    sample = sample_of(votes, k)[0]
    models = (
        _fit(sample, _Model(sample.counts(start, k), totals_by(start, sample.weights, k)))
        for start in starting_partitions(sample, k, seed)
    )
    model = max(models, key=lambda model: model.likelihood)
    if sample is not votes:
        model = _fit(votes, model._replace(likelihood=-np.inf))
    table, priors = _logarithms(votes, model)
    return refilled(votes, *votes.best(table, bias=priors), k)


def _logarithms(votes: Votes, model: _Model) -> tuple[Floats, Floats]:
    overall = (votes.sizes / votes.per_column(votes.sizes))[:, None]
    seen = shares(model.counts, votes.per_column(model.counts))
    chances = (1 - _SMOOTHING) * seen + _SMOOTHING * overall
    chances /= votes.per_column(chances)
    say = votes.say[:, None] / votes.column_weights.mean()
    return say * np.log(chances), np.log(np.maximum(model.masses / model.masses.sum(), 1e-300))


def _fit(votes: Votes, model: _Model) -> _Model:
    for _ in range(_MAX_PASSES):
        checkpoint("fitting the mixture")
        before, model = model.likelihood, _step(votes, *_logarithms(votes, model))
        if model.likelihood - before <= _TOLERANCE * votes.columns * votes.weights.sum():
            break
    return model


def _step(votes: Votes, table: Floats, priors: Floats) -> _Model:
    def of_block(rows: slice) -> Floats:
        one_hot, weights = votes.one_hot(rows), votes.weights[rows]
        odds = one_hot @ table + priors
        top = odds.max(axis=1)
        np.exp(odds - top[:, None], out=odds)
        totals = odds.sum(axis=1)
        odds *= (weights / totals)[:, None]
        likelihood = (weights * (top + np.log(totals))).sum()
        return np.concatenate([(one_hot.T @ odds).ravel(), odds.sum(axis=0), [likelihood]])

    sums = votes.summed(of_block, len(priors))
    return _Model(sums[: table.size].reshape(table.shape), sums[table.size : -1], sums[-1])
