import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances

from segmenter.cluster import KMedoids
from segmenter.errors import UsageError


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
@pytest.mark.parametrize("count", [1, 5])
def test_no_single_swap_improves_on_pam(point_set, metric, count):
    given = metric == "precomputed"
    matrix = pairwise_distances(point_set, metric="chebyshev" if given else metric)
    weights = np.arange(len(matrix)) % 3 + 1
    fit = KMedoids(count, metric=metric, method="pam", random_state=0)
    fit.fit(matrix if given else point_set, sample_weight=weights)
    rows = matrix[fit.medoid_indices_]
    assert fit.inertia_ == pytest.approx(rows.min(axis=0) @ weights, rel=1e-4)
    np.testing.assert_allclose(rows[fit.labels_, range(len(matrix))], rows.min(axis=0), atol=1e-6)
    for leaving in range(count):
        staying = np.delete(rows, leaving, axis=0).min(axis=0, initial=np.inf)
        assert (np.minimum(matrix, staying) @ weights).min() >= fit.inertia_ * (1 - 1e-4)


def test_clarans_comes_close_to_pam():
    points, _ = make_blobs(2000, centers=6, random_state=0)
    pam, clarans = (KMedoids(6, method=m, random_state=0).fit(points) for m in ("pam", "clarans"))
    assert clarans.inertia_ <= 1.03 * pam.inertia_


def test_a_far_point_does_not_drag_the_medoid():
    assert KMedoids(1).fit([[1], [2], [3], [4], [1000]]).cluster_centers_.tolist() == [[3]]


def test_the_start_may_be_given():
    points = [[0], [1], [2], [10], [11], [12]]
    assert sorted(KMedoids(2, init=[0, 1]).fit(points).medoid_indices_) == [1, 4]
    for wrong in ([0, 0], [0, 6], [0], "first"):
        with pytest.raises(UsageError, match="init"):
            KMedoids(2, init=wrong).fit(points)
