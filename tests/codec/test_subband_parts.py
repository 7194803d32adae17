import itertools

import numpy as np
import pytest

from segmenter.codec import trellis, wavelet

AXES = np.array([[37, 45, 26], [37, 0, -52], [37, -45, 26]])


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 3), (7, 1, 2), (141, 515, 4)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_wavelet_transform_loses_nothing(shape, dtype):
    samples = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype, True)
    restored = np.zeros_like(samples)
    wavelet.synthesize(*wavelet.analyse(samples, AXES), AXES, restored)
    np.testing.assert_array_equal(restored, samples)


def test_a_ramp_has_no_details_even_where_strips_meet():
    ramp = np.add.outer(50 * np.arange(300), 30 * np.arange(600)).astype(np.uint16)[..., None]
    _, details = wavelet.analyse(ramp, AXES)
    assert np.abs(details[..., 2:-2, 2:-2]).max() < 100  # of a full scale of a million


@pytest.mark.parametrize("seed", range(4))
def test_the_trellis_search_finds_the_cheapest_of_all_paths(seed):
    costs = np.random.default_rng(seed).random((10, 4), np.float32)

    def columns(parities):
        states = itertools.accumulate(parities, trellis.next_state.py_func, initial=0)
        return [2 * (state & 1) + parity for state, parity in zip(states, parities, strict=False)]

    paths = map(columns, itertools.product((0, 1), repeat=len(costs)))
    found = np.empty(len(costs), np.uint8)
    trellis.search(costs, np.empty(len(costs), np.int64), found)
    assert found.tolist() == min(paths, key=lambda path: costs[range(len(path)), path].sum())
