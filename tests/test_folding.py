import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dextro.kernels.folding import Folded
from dextro.kernels.maps import Affine, apply_maps
from dextro.kernels.moments import Moments
from dextro.kernels.rows import normalize


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([3, 79, 170]), min_size=2, max_size=4), st.booleans())
def test_folded_maps_give_what_the_maps_give_in_turn(widths, any_axes):
    random = np.random.default_rng(0)
    rows = random.standard_normal((600, widths[0]), np.float32) * 7
    rows[5] = 0
    maps, weights = [], np.ones((len(rows), 1), np.float32)
    for before, after in itertools.pairwise(widths):
        maps.append(Affine(random.standard_normal((before, after)), random.standard_normal(after)))
        folded = Folded.of(maps, any_axes)
        found, weights = folded(rows.copy(), weights)
        expected = apply_maps(normalize(rows.copy()), maps)
        np.testing.assert_allclose(found @ folded.axes if any_axes else found, expected, atol=1e-4)


def test_moments_follow_a_matrix_and_an_added_column():
    random = np.random.default_rng(0)
    rows, matrix = random.standard_normal((50, 6)) + 1, random.standard_normal((6, 4))
    column = np.r_[random.standard_normal(20), np.zeros(30)]
    moments = Moments.of(rows)
    wider = moments.with_column(column[:20], rows.T @ column)
    for found, whole in [(moments.through(matrix), rows @ matrix), (wider, np.c_[rows, column])]:
        np.testing.assert_allclose(found.mean, whole.mean(0))
        np.testing.assert_allclose(found.covariance, np.cov(whole.T, bias=True))
