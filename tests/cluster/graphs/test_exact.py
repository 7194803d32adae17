from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from segmenter.cluster import ExactClustering, KMeans
from segmenter.errors import SegmenterError


@pytest.mark.parametrize(("count", "scale"), [(2, 1e-6), (3, 1), (3, 1e6)])
def test_ten_points_match_enumeration(count, scale):
    random = np.random.default_rng(count + int(scale))
    points, weights = random.normal(0, scale, (10, 2)), random.integers(1, 4, 10)
    costs = cdist(points, points, "sqeuclidean") * np.outer(weights, weights) / 2
    labellings = np.array([(0, *rest) for rest in product(range(count), repeat=9)])
    sums = np.einsum("lij,ij->l", labellings[:, :, None] == labellings[:, None], costs)
    fit = ExactClustering(count).fit(points, sample_weight=weights)
    assert fit.cost_ == pytest.approx(sums.min(), rel=1e-9, abs=0)
    best = labellings[sums.argmin()]
    assert ((fit.labels_[:, None] == fit.labels_) == (best[:, None] == best)).all()


def test_twenty_points_are_solved_and_do_no_worse_than_kmeans():
    points = np.random.default_rng(0).random((20, 2))
    labels = KMeans(3, random_state=0).fit_predict(points)
    pairs = cdist(points, points, "sqeuclidean")[labels[:, None] == labels]
    assert ExactClustering(3).fit(points).cost_ <= pairs.sum() / 2 + 1e-9


def test_too_many_points_are_refused():
    with pytest.raises(SegmenterError, match="at most 40 distinct points"):
        ExactClustering().fit(np.arange(41)[:, None])


def test_an_unproved_answer_is_not_passed_off_as_exact():
    with pytest.raises(SegmenterError, match="raise time_limit"):
        ExactClustering(5, time_limit=0.01).fit(np.random.default_rng(0).random((30, 8)))
