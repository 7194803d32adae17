from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segmenter.cluster import minimum_cut
from segmenter.errors import SegmenterError


@given(st.integers(1, 8), st.integers(0, 999))
def test_the_cut_is_the_cheapest_of_all(count, seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([p for p in combinations(range(count), 2) if rng.random() < 0.5], int)
    pairs = pairs.reshape(-1, 2)
    similarities, preferences = rng.random(len(pairs)), rng.normal(0, 2, count)

    def cost(sides):
        parted = sides[pairs[:, 0]] != sides[pairs[:, 1]]
        return similarities[parted].sum() + preferences[~sides].sum()

    cheapest = min(cost(np.array(sides)) for sides in product([False, True], repeat=count))
    assert cost(minimum_cut(pairs, similarities, preferences)) == pytest.approx(cheapest, abs=1e-6)


def test_a_chain_breaks_at_its_weakest_link_between_bound_ends():
    sides = minimum_cut([(0, 1), (1, 2), (2, 3)], [5, 4, 1], [np.inf, 0, 0, -np.inf])
    assert sides.tolist() == [True, True, True, False]


@pytest.mark.parametrize(("pairs", "similarities"), [([(0, 2)], [1]), ([(0, 1)], [-1])])
def test_a_malformed_graph_is_refused(pairs, similarities):
    with pytest.raises(SegmenterError, match="similarit"):
        minimum_cut(pairs, similarities, [1, -1])
