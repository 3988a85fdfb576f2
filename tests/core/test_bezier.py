import itertools

import numpy as np
from scipy.interpolate import BPoly

from addon.core.curves.bezier import parameter_at, timing_of

REACHES = np.array(list(itertools.product((0, 1e-4, 0.06, 1 / 3, 0.33334, 0.6, 0.99, 1), repeat=2))).T
SHARES = np.concatenate([[0, 1e-9, 0.5 - 1e-7, 0.5, 1 - 1e-9, 1], np.random.default_rng(0).uniform(size=200)])


def _solved(reaches):
    return parameter_at(SHARES, timing_of(*reaches[..., None].repeat(len(SHARES), axis=-1)))


def test_the_parameter_reaches_each_time_even_where_time_stands_still():
    for (out, into), found in zip(REACHES.T, _solved(REACHES), strict=True):
        time = BPoly([[0], [out], [1 - into], [1]], [0, 1], extrapolate=False)
        assert np.abs(time(found) - SHARES).max() < 1e-12


def test_a_segment_is_solved_alike_in_any_batch():
    assert np.array_equal(_solved(REACHES), [_solved(own) for own in REACHES.T])
