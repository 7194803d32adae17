import numpy as np

from segmenter.jit import kernel, simd


@kernel
def exercise(a, order, floats, ints):
    x, y = simd.load(a, 0), simd.load(a, 16)
    index = simd.load(order, 0)
    simd.store(floats, 0, simd.fma(x, y, 2.0) / 4 - simd.minimum(x, y))
    simd.store(floats, 16, simd.where(x < y, simd.sqrt(simd.absolute(x)), 1.0 - y))
    simd.store(floats, 32, simd.gather(a, index))
    simd.store(floats, 48, simd.exp(x * 30))
    lanes = simd.lane_numbers()
    lanes += simd.splat(3)
    simd.store(ints, 0, simd.maximum(lanes << 1, index) & 30)
    mask = simd.bits((x > 0) & (y > 0))
    return simd.total(x), simd.least(x), simd.greatest(index), mask, simd.lowest_bit(mask)


def test_vectors_compute_what_numpy_does():
    rng = np.random.default_rng(0)
    a = rng.uniform(-2, 2, (2, 16)).astype(np.float32)
    order = rng.permutation(32)[:16].astype(np.int32)
    floats, ints = np.empty((4, 16), np.float32), np.empty(16, np.int32)
    total, least, greatest, mask, lowest = exercise(a, order, floats, ints)
    x, y = a
    expected = [
        (x * y + 2) / 4 - np.minimum(x, y),
        np.where(x < y, np.sqrt(abs(x)), 1 - y),
        a.ravel()[order],
        np.exp(x * 30),
    ]
    np.testing.assert_allclose(floats, expected, rtol=1e-5)
    np.testing.assert_array_equal(ints, np.maximum((np.arange(16) + 3) * 2, order) & 30)
    np.testing.assert_allclose([total, least, greatest], [x.sum(), x.min(), order.max()], 1e-5)
    both = np.flatnonzero((x > 0) & (y > 0))
    assert (mask, lowest) == ((1 << both).sum(), both[0])


@kernel
def squared_gap(a):
    gap = simd.load(a, 0) - 1e9
    return simd.total(simd.fma(gap, gap, simd.to_doubles(simd.splat(0.0)))), simd.bits(gap < 0.5)


def test_float64_vectors_keep_their_precision():
    assert squared_gap(1e9 + np.arange(16) / 4) == (((np.arange(16) / 4) ** 2).sum(), 0b11)
