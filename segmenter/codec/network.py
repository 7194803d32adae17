"""Small integer perceptrons, run on 16 neighbouring coefficients at once.

Numbers travel in pairs: two int16 in an int32, which processors multiply and add in one step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES

WEIGHT_BITS = 10
OUTPUTS = 8
"""Layers are made this many units at a time, and the last has no more."""
_MOST_PAIRS = 128


class Network(NamedTuple):
    widths: np.ndarray
    """The pairs of inputs, then the pairs of units in each layer."""
    weights: np.ndarray
    """For each OUTPUTS units of each layer: their biases, then their weights, pair by pair."""


def pack_network(layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> Network:
    """From each layer's (units, inputs) int16 weights and (units,) int32 biases."""
    parts = []
    for weights, biases in layers:
        rows = np.column_stack([biases, np.ascontiguousarray(weights).view(np.int32)])
        parts.append(rows.reshape(-1, OUTPUTS, rows.shape[1]).transpose(0, 2, 1).ravel())
    widths = [layers[0][0].shape[1] // 2, *(len(biases) // 2 for _, biases in layers)]
    assert sum(widths) + OUTPUTS // 2 <= _MOST_PAIRS
    return Network(np.array(widths), np.concatenate(parts).astype(np.int32))


def new_scratch() -> np.ndarray:
    """Room for a network's inputs, which come first, and for its layers."""
    return simd.aligned(LANES * _MOST_PAIRS, np.int32)


@kernel(inner=True)
def _store_pair(scratch: np.ndarray, at: int, a: Any, b: Any, last: bool) -> int:
    a, b = a >> WEIGHT_BITS, b >> WEIGHT_BITS
    if last:
        simd.store(scratch, at, a)
        simd.store(scratch, at + LANES, b)
        return at + 2 * LANES
    a, b = simd.minimum(simd.maximum(a, 0), 32767), simd.minimum(simd.maximum(b, 0), 32767)
    simd.store(scratch, at, a | (b << 16))
    return at + LANES


@kernel(counted=False)
def evaluate(widths: np.ndarray, weights: np.ndarray, scratch: np.ndarray) -> int:
    """Run a network on the inputs in `scratch`. The OUTPUTS vectors begin at the index returned."""
    source, target, w = 0, LANES * widths[0], np.uint64(0)
    one, two, three, four = np.uint64(1), np.uint64(2), np.uint64(3), np.uint64(4)
    for layer in range(1, len(widths)):
        end, last = target, layer == len(widths) - 1
        for _ in range(2 * widths[layer] // OUTPUTS):
            # Eight sums in flight hide the latency of each.
            a, b = simd.splat(weights[w]), simd.splat(weights[w + one])
            c, d = simd.splat(weights[w + two]), simd.splat(weights[w + three])
            w += four
            e, f = simd.splat(weights[w]), simd.splat(weights[w + one])
            g, h = simd.splat(weights[w + two]), simd.splat(weights[w + three])
            w += four
            for at in range(source, end, LANES):
                pair = simd.load(scratch, at)
                a += simd.dot_pairs(pair, weights[w])
                b += simd.dot_pairs(pair, weights[w + one])
                c += simd.dot_pairs(pair, weights[w + two])
                d += simd.dot_pairs(pair, weights[w + three])
                w += four
                e += simd.dot_pairs(pair, weights[w])
                f += simd.dot_pairs(pair, weights[w + one])
                g += simd.dot_pairs(pair, weights[w + two])
                h += simd.dot_pairs(pair, weights[w + three])
                w += four
            target = _store_pair(scratch, target, a, b, last)
            target = _store_pair(scratch, target, c, d, last)
            target = _store_pair(scratch, target, e, f, last)
            target = _store_pair(scratch, target, g, h, last)
        source = end
    return source
