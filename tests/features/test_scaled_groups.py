import numpy as np
import pytest

from sqlclust.features.scaling import SCALES, centre_and_spread, centres_and_spreads


@pytest.mark.parametrize("scale", SCALES[1:])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_group_is_scaled_to_the_bit_as_it_would_be_alone(scale, columns):
    rng = np.random.default_rng(0)
    offsets = np.cumsum([0, 1, 20, 0, 2, 20, 150, 1, 150])
    points = rng.lognormal(size=(offsets[-1], columns)).round(1)
    weights = rng.choice([0.3, 1, 4], offsets[-1])
    centres, spreads = centres_and_spreads(points, weights, offsets, scale)
    for rows in filter(len, np.split(np.arange(len(points)), offsets)):
        centre, spread = centre_and_spread(points[rows], weights[rows], scale)
        assert (centres[rows] == centre).all() and (spreads[rows] == spread).all()
