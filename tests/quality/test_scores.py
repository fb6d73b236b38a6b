import numpy as np
import pytest
from sklearn import metrics

from sqlclust.methods.quality import agreement
from sqlclust.methods.quality.dispersion import calinski_harabasz, davies_bouldin, dispersion


@pytest.mark.parametrize(
    ("rows", "left", "right"), [(9, 2, 3), (300, 1, 4), (300, 1, 1), (500, 200, 150), (40_000, 3, 7)]
)
def test_agreement_equals_scikit_learn_on_repeated_rows(rows, left, right):
    rng = np.random.default_rng(rows)
    a, times = rng.integers(left, size=rows), rng.integers(1, 4, rows)
    b = np.where(rng.random(rows) < 0.5, a % right, rng.integers(right, size=rows))
    table = agreement.contingency(np.append(a, -1), np.append(b, 0), np.append(times, 5.0))
    a, b = np.repeat(a, times), np.repeat(b, times)
    assert agreement.adjusted_rand(table) == pytest.approx(metrics.adjusted_rand_score(a, b), abs=1e-12)
    for ours, theirs in [
        (agreement.normalized_mutual_information, metrics.normalized_mutual_info_score),
        (agreement.adjusted_mutual_information, metrics.adjusted_mutual_info_score),
    ]:
        assert ours(table) == pytest.approx(theirs(a, b), abs=1e-10)
    assert agreement.purity(table) == metrics.cluster.contingency_matrix(a, b).max(axis=1).sum() / len(a)


@pytest.mark.parametrize("offset", [0, 2.0**40])
def test_dispersion_scores_equal_scikit_learn_on_repeated_rows(offset):
    rng = np.random.default_rng(0)
    labels, times = rng.choice([-1, 0, 2, 3, 7], 200), rng.integers(1, 4, 200)
    coords = rng.integers(0, 64, (200, 3)) / 16 + labels[:, None]
    clusters = dispersion(coords + offset, times.astype(float), labels)
    repeated = np.repeat(np.arange(200), times * (labels >= 0))
    for ours, theirs in [
        (davies_bouldin, metrics.davies_bouldin_score),
        (calinski_harabasz, metrics.calinski_harabasz_score),
    ]:
        assert ours(clusters) == pytest.approx(theirs(coords[repeated], labels[repeated]), rel=1e-12)
        assert np.isnan(ours(dispersion(coords, np.ones(200), np.zeros(200, int))))
        assert np.isnan(ours(dispersion(coords, np.ones(200), np.full(200, -1))))
