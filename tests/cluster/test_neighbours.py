import numpy as np
import pytest
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from segmenter.cluster.neighbours import KDTree
from segmenter.cluster.spanning import minimum_spanning_tree
from segmenter.threads import thread_limit


@pytest.fixture(
    params=[(1, 2, 0), (2, 1, 0), (16, 3, 0), (17, 2, 0), (257, 9, 0), (600, 2, 4), (300, 3, 1)],
    ids=str,
)
def points(request):
    """Sizes on either side of a full block; with `levels`, a lattice full of ties and repeats."""
    count, width, levels = request.param
    random = np.random.default_rng(count)
    shape = count, width
    return random.integers(levels, size=shape) * 1.0 if levels else random.normal(size=shape)


@pytest.mark.parametrize("k", [1, 7, 1000])
def test_nearest_neighbours_are_those_of_a_full_search(points, k):
    others = np.random.default_rng(0).normal(size=(20, points.shape[1]))
    for queries in (None, others):
        distances, rows = KDTree.build(points).query(k, queries)
        full = cdist(points if queries is None else queries, points)
        np.testing.assert_allclose(distances, np.sort(full)[:, :k])
        np.testing.assert_allclose(np.take_along_axis(full, rows, 1), distances)
        assert all(len(set(row)) == len(row) for row in rows.tolist())


def test_core_distances_count_weights_as_copies(points):
    weights = np.random.default_rng(1).integers(1, 4, len(points))
    weights[1::5] = 0
    to_copies = np.sort(cdist(points, points.repeat(weights, 0), "sqeuclidean"))
    expected = to_copies[:, 5] if weights.sum() >= 6 else np.inf
    np.testing.assert_allclose(KDTree.build(points).core_squares(6, weights * 1.0), expected)
    np.testing.assert_allclose(KDTree.build(points).core_squares(0.6, weights * 0.1), expected)


def test_pairs_within_a_radius_include_those_exactly_on_it(points):
    first, second = KDTree.build(points + 5e6).pairs_within(1.0)
    expected = np.argwhere(cdist(points, points) <= 1).tolist()
    assert sorted(np.column_stack([first, second]).tolist()) == expected


@pytest.mark.parametrize("least_weight", [1, 2])
def test_the_spanning_tree_is_as_short_as_scipys(points, least_weight):
    tree = KDTree.build(points)
    squares = tree.core_squares(min(least_weight, len(points)), np.ones(len(points)))
    core = np.sqrt(squares)
    full = np.maximum(cdist(points, points), np.maximum.outer(core, core))
    edges, lengths = minimum_spanning_tree(tree, squares)
    # SciPy reads a zero as no edge.
    expected = np.sort(csgraph.minimum_spanning_tree(np.triu(full + 1, 1)).data) - 1
    np.testing.assert_allclose(lengths, expected, atol=1e-12)
    np.testing.assert_allclose(full[edges[:, 0], edges[:, 1]], lengths)
    joined = np.zeros_like(full)
    joined[edges[:, 0], edges[:, 1]] = 1
    assert csgraph.connected_components(joined, directed=False)[0] == 1


def test_the_spanning_tree_breaks_ties_alike_on_any_number_of_threads():
    points = np.random.default_rng(2).integers(60, size=(20_000, 3)) * 1.0
    with thread_limit(1):
        alone, _ = minimum_spanning_tree(KDTree.build(points))
    with thread_limit(3):
        together, _ = minimum_spanning_tree(KDTree.build(points))
    np.testing.assert_array_equal(alone, together)
