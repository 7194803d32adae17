import numpy as np
import pytest
from sklearn import mixture
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import GaussianMixture
from segmenter.cluster.mixtures.gmm import COVARIANCE_TYPES, STARTS, Mixture
from segmenter.errors import SegmenterError, UsageError
from segmenter.threads import thread_limit


def start_for(points, covariance_type):
    identity = np.eye(points.shape[1]) / points.var()
    precisions = {
        "full": np.array([identity] * 3),
        "diag": np.array([identity.diagonal()] * 3),
        "tied": identity,
        "spherical": identity[0, 0].repeat(3),
    }
    return {
        "covariance_type": covariance_type,
        "weights_init": [0.5, 0.25, 0.25],
        "means_init": points[[0, 100, -1]],
        "precisions_init": precisions[covariance_type],
    }


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_em_matches_scikit_learn_from_the_same_start(point_set, covariance_type):
    start = start_for(point_set, covariance_type)
    ours = GaussianMixture(3, **start).fit(point_set)
    peer = mixture.GaussianMixture(3, init_params="random", **start).fit(point_set)
    assert (ours.n_iter_, ours.converged_) == (peer.n_iter_, peer.converged_)
    for name in ("lower_bound_", "weights_", "means_", "covariances_", "precisions_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(peer, name), 1e-4, 1e-5, strict=True
        )
    for name in ("score_samples", "predict_proba", "predict", "score", "bic", "aic"):
        expected = getattr(peer, name)(point_set)
        np.testing.assert_allclose(getattr(ours, name)(point_set), expected, 1e-5, 1e-4)


def test_weights_equal_repetition(point_set):
    weights = np.random.default_rng(0).integers(0, 4, len(point_set))
    copies, start = point_set.repeat(weights, axis=0), start_for(point_set, "full")
    weighted = GaussianMixture(3, **start).fit(point_set, sample_weight=weights)
    repeated = GaussianMixture(3, **start).fit(copies)
    np.testing.assert_allclose(weighted.covariances_, repeated.covariances_, 1e-6)
    assert weighted.bic(point_set, weights) == pytest.approx(repeated.bic(copies))


@pytest.mark.parametrize("start", STARTS)
def test_bic_finds_the_number_of_stretched_blobs(start):
    points, truth = make_blobs(900, centers=[[0, 0], [0, 7], [0, 14]], random_state=0)
    points = points * [4, 1]
    settings = {"n_init": 4, "init_params": start, "random_state": 0}
    fits = [GaussianMixture(k, **settings).fit(points) for k in range(1, 6)]
    best = min(fits, key=lambda fit: fit.bic(points))
    assert best.n_components == 3
    assert adjusted_rand_score(truth, best.labels_) > 0.98


def test_equal_channels_at_sixteen_bits_are_not_singular():
    grey = np.random.default_rng(0).normal([[15000], [50000]], 4000, (2, 3000)).reshape(-1, 1)
    fit = GaussianMixture(2, random_state=0).fit(grey.repeat(3, axis=1))
    assert sorted(fit.means_[:, 0]) == pytest.approx([15000, 50000], abs=300)


def test_the_thread_count_changes_nothing():
    points = np.random.default_rng(0).normal(size=(30000, 5))
    with thread_limit(1):
        alone = GaussianMixture(4, random_state=0).fit(points)
    with thread_limit(3):
        together = GaussianMixture(4, random_state=0).fit(points)
    assert (alone.covariances_ == together.covariances_).all()


@pytest.mark.parametrize(
    "wrong", [{"covariance_type": "round"}, {"means_init": [[1]]}, {"reg_covar": -1}]
)
def test_wrong_parameters_are_named(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        GaussianMixture(2, **wrong).fit(np.eye(3))


def test_a_mixture_of_mismatched_parts_is_refused():
    with pytest.raises(SegmenterError, match="a mixture needs"):
        Mixture(np.ones(2), np.zeros((2, 3)), np.ones((1, 3, 3))).predict(np.eye(3))
