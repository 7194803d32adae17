from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from segmenter.cluster import Cure, KMeans

POINTS = np.random.default_rng(0).normal(size=(30, 2))


def plain_cure_heights(points, count, shrink):
    def representatives(members):
        group = points[members]
        mean = group.mean(axis=0)
        chosen = []
        for _ in range(count):
            chosen.append(group[cdist(group, chosen or [mean]).min(axis=1).argmax()])
        return np.array(chosen) + shrink * (mean - chosen)

    clusters = [[i] for i in range(len(points))]
    while len(clusters) > 1:
        scattered = [representatives(members) for members in clusters]
        pairs = combinations(range(len(clusters)), 2)
        height, a, b = min((cdist(scattered[a], scattered[b]).min(), a, b) for a, b in pairs)
        clusters[a] += clusters.pop(b)
        yield height


@pytest.mark.parametrize(("count", "shrink"), [(3, 0.3), (10, 0.6)])
def test_the_merges_are_those_of_the_plain_algorithm(count, shrink):
    fit = Cure(n_representatives=count, shrink=shrink).fit(POINTS)
    np.testing.assert_allclose(fit.tree_.heights, list(plain_cure_heights(POINTS, count, shrink)))


@pytest.mark.parametrize(("shrink", "linkage"), [(0, "single"), (1, "centroid")])
def test_the_extremes_are_single_and_centroid_linkage(shrink, linkage):
    fit = Cure(n_representatives=30, shrink=shrink).fit(POINTS)
    np.testing.assert_allclose(fit.tree_.linkage, hierarchy.linkage(POINTS, linkage))


def test_long_and_uneven_clusters_are_found_among_outliers_where_kmeans_fails():
    random = np.random.default_rng(0)
    bars = [random.uniform([0, y], [12, y + 0.5], (200, 2)) for y in (0, 3.5)]
    large, small = random.uniform(20, 30, (600, 2)), random.uniform([34, 24], [35, 25], (60, 2))
    points = np.vstack([*bars, large, small, [[-30, 40], [60, -20], [70, 70]]])
    truth = np.arange(4).repeat([200, 200, 600, 60])
    assert adjusted_rand_score(truth, Cure(4).fit_predict(points)[:-3]) == 1
    assert adjusted_rand_score(truth, KMeans(4, random_state=0).fit_predict(points)[:-3]) < 0.7
