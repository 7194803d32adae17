import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmenter.codec.entropy import MAX_NUMBER_BITS, code_integers, decoder, encoder, finish

LARGEST = 2**MAX_NUMBER_BITS - 1


def encoded(values):
    coder = encoder(16 * len(values))
    code_integers(coder, np.array(values))
    return finish(coder)


@given(st.lists(st.integers(-LARGEST, LARGEST) | st.integers(-2, 2), max_size=200))
def test_integers_come_back(values):
    assert code_integers(decoder(encoded(values)), np.zeros(len(values))).tolist() == values


@pytest.mark.parametrize("chance", [0.002, 0.1, 0.5, 0.998])
def test_a_long_stream_comes_back_from_close_to_its_entropy(chance):
    values = (np.random.default_rng(0).random(200_000) < chance).astype(int)
    stream, share = encoded(values), values.mean()
    entropy = -len(values) * (share * np.log2(share) + (1 - share) * np.log2(1 - share)) / 8
    assert len(stream) < 1.01 * entropy + 80
    np.testing.assert_array_equal(code_integers(decoder(stream), 0 * values), values)


def test_an_encoder_without_room_says_so():
    coder = encoder(0)
    code_integers(coder, np.arange(1000))
    with pytest.raises(OverflowError):
        finish(coder)
