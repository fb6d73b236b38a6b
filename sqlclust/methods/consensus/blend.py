"""The default method, which is ours: several cuts of one graph, and the one that the others bear out.

A base cluster ties its rows together by its reliability over its size, so that a tight cluster counts
for more than a sweeping one.
"""

from functools import partial

import numpy as np

from sqlclust.methods.consensus.graphs import Spectrum, bipartite_spectrum, directions
from sqlclust.methods.consensus.iterative import settle
from sqlclust.methods.consensus.sample import sample_of
from sqlclust.methods.consensus.trees import average_cut, average_tree, similarities
from sqlclust.methods.consensus.votes import Votes, consecutive, shares
from sqlclust.methods.consensus.weighting import reliability
from sqlclust.methods.flat.kmeans import kmeans
from sqlclust.methods.hierarchy.cut import cut_forest
from sqlclust.methods.quality.agreement import Agreement, contingency
from sqlclust.runtime.arrays import Floats, Ints
from sqlclust.runtime.memory import require_memory

_WALK_STEPS = 12
_CLEANER = 0.5
_IMBALANCE = 1e-3  # so that of two clean cuts, the one that cuts off a few stray rows loses
_LEAST_BRANCH = 0.2  # of an average cluster
_POLISHING_PASSES = 5


def blend(votes: Votes, k: int, seed: int) -> Ints:
    strengths, sample = tie_strengths(votes), sample_of(votes, k)[0]
    require_memory(
        40 * len(sample) ** 2, f"comparing cuts into {k:,} clusters", "Use method 'eac' or 'lwea'."
    )
    # Coarse clusterings bridge narrow gaps, so the finer half also gets a look of its own.
    counts = np.diff(votes.offsets)
    fine = strengths * np.where(counts >= np.median(counts), 1, 1e-9)[votes.column_of]
    cuts = _candidates(sample, k, seed, strengths, bipartite_spectrum(votes, strengths, 3 * k))
    cuts.append(_cut_past_strays(sample, k, fine))
    chosen = _best_supported(np.array(cuts), k, sample.weights)

    tables = np.array([sample.counts(cut, k) for cut in cuts])
    leaks = _leaks(sample, fine, tables) + _leaks(sample, strengths, tables)
    if leaks.min() < _CLEANER * leaks[chosen]:  # a real gap outweighs any majority
        chosen = int(leaks.argmin())

    start = _cut_scores(sample, tables[chosen], strengths)
    return settle(votes, start, partial(_cut_scores, strengths=strengths), _POLISHING_PASSES).labels


def tie_strengths(votes: Votes) -> Floats:
    return votes.say * reliability(votes) * (votes.sizes.min() / votes.sizes)


def _candidates(votes: Votes, k: int, seed: int, strengths: Floats, spectrum: Spectrum) -> list[Ints]:
    similarity = similarities(votes.one_hot(), strengths)
    lengths = np.sqrt(similarity.diagonal())
    places = votes.row_sums(spectrum.table)
    walked = directions(places * spectrum.values**_WALK_STEPS)
    return [
        average_cut(similarity, votes.weights, k),
        kmeans(walked, votes.weights, k, seed).labels,
        kmeans(directions(places[:, :k]), votes.weights, k, seed).labels,
        average_cut(similarity / lengths / lengths[:, None], votes.weights, k),
    ]


def _cut_past_strays(votes: Votes, k: int, strengths: Floats) -> Ints:
    """Small branches do not count towards k, and join the clusters that they are tied to."""
    tree = average_tree(similarities(votes.one_hot(), strengths), votes.weights)
    least = _LEAST_BRANCH * votes.weights.sum() / k
    labels = cut_forest(
        tree, votes.weights, np.array([0, len(votes)]), maxclust=k, min_size=least, split_zero=True
    )
    labels = consecutive(np.append(labels, 0))[:-1] - 1
    return np.where(labels < 0, votes.best(strengths[:, None] * votes.counts(labels, k))[0], labels)


def _best_supported(cuts: Ints, k: int, weights: Floats) -> int:
    """The cut with the highest sum of NMI with the others."""
    pairs = len(cuts) ** 2
    one, other = (cuts[side] + k * np.arange(pairs)[:, None] for side in np.divmod(range(pairs), len(cuts)))
    table = contingency(one.ravel(), other.ravel(), np.tile(weights, pairs))
    scores = Agreement(table, table.a // k, pairs).normalized_mutual_information()
    return int(scores.reshape(len(cuts), -1).sum(axis=1).round(9).argmax())


def _within_and_volume(votes: Votes, strengths: Floats, counts: Floats) -> tuple[Floats, Floats]:
    ties = strengths[:, None] * counts
    return (ties * counts).sum(axis=-2), (ties * votes.sizes[:, None]).sum(axis=-2)


def _leaks(votes: Votes, strengths: Floats, tables: Floats) -> Floats:
    """Each table's normalized cut: for each cluster, the share of its ties that lead out of it."""
    within, volume = _within_and_volume(votes, strengths, tables)
    least = volume.min(axis=1)
    leaks = (1 - shares(within, volume)).sum(axis=1) + _IMBALANCE * shares(volume.mean(axis=1), least)
    return np.where(least > 0, leaks, np.inf)


def _cut_scores(votes: Votes, counts: Floats, strengths: Floats) -> Floats:
    """Scores whose best move lowers the normalized cut (Dhillon, Guan and Kulis' kernel k-means)."""
    within, volume = _within_and_volume(votes, strengths, counts)
    return strengths[:, None] * shares(2 * counts - votes.sizes[:, None] * shares(within, volume), volume)
