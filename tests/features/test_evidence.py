import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_cdt, gaussian_filter

from segmenter.features.evidence import COLOUR, gather_evidence
from segmenter.features.linkage import border_strengths, merge_regions
from segmenter.features.products import product
from segmenter.features.region_graph import RegionGraph
from segmenter.features.texture import blur, fill_masked, halve, texture_responses

sides = st.integers(1, 40)


def noise(*shape):
    return np.random.default_rng(0).normal(0, 1, shape).astype(np.float32)


def two_halves(channels=3):
    return noise(90, 120, channels) + 20 * (np.arange(120) >= 53)[:, None]


@given(sides, sides, st.sampled_from([0.7, 1.75]), st.integers(0, 1))
def test_blur_is_a_gaussian_filter(height, width, sigma, margin):
    plane = noise(height, width)
    padded = np.pad(plane, margin, "edge")
    expected = gaussian_filter(padded, sigma, mode="nearest", radius=int(2.5 * sigma) + 1)
    assert np.allclose(blur(plane, sigma, margin), expected, atol=1e-5)


@given(sides, sides)
def test_halving_averages_blocks(height, width):
    plane = noise(height, width)
    even = np.pad(plane, ((0, height % 2), (0, width % 2)), "edge")
    expected = even.reshape(len(even) // 2, 2, -1, 2).mean(axis=(1, 3))
    assert np.allclose(halve(plane), expected, atol=1e-6)


@given(sides, sides, st.sampled_from([3, 16, 21, 48]))
def test_the_product_is_that_of_numpy(rows, inner, columns):
    left, right = noise(inner, rows).T, noise(inner, columns)
    assert np.allclose(product(left, right), left @ right, atol=1e-4)


@given(sides, sides)
def test_masked_pixels_take_the_value_of_a_nearest_valid_one(height, width):
    mask = noise(height, width) > 1.5
    mask[height // 2, width // 2] = True
    places = np.indices((height, width)).transpose(1, 2, 0)
    sources = fill_masked(places, mask)
    assert mask[sources[..., 0], sources[..., 1]].all()
    steps = np.abs(sources - places).sum(axis=2)
    assert np.array_equal(steps, distance_transform_cdt(~mask, "taxicab"))


def test_texture_responses_tell_the_direction_of_stripes():
    stripes = np.tile(30 * np.sin(np.arange(41.0)), (41, 1))[..., None]
    assert texture_responses(stripes)[20, 20, :4].argmax() == 0
    assert texture_responses(stripes.swapaxes(0, 1))[20, 20, :4].argmax() == 1


def test_every_pixel_is_counted_once_in_each_histogram():
    evidence = gather_evidence(two_halves(), np.tri(90, 120, dtype=bool))
    sizes = np.bincount(evidence.labels[evidence.labels >= 0])
    for counts in (evidence.sizes, evidence.colour_words.sum(1), evidence.texture_words.sum(1)):
        assert np.array_equal(counts, sizes)


@pytest.mark.parametrize("channels", [1, 2, 3, 6])
def test_borders_along_an_edge_are_the_strong_ones(channels):
    evidence = gather_evidence(two_halves(channels))
    bright = evidence.responses[:, COLOUR.start] > 0
    across = bright[evidence.pairs[:, 0]] != bright[evidence.pairs[:, 1]]
    strengths = border_strengths(evidence)
    assert np.median(strengths[across]) > 0.5 > 0.1 > np.median(strengths[~across])


def test_values_under_the_mask_change_no_merge():
    picture, mask = two_halves(), np.tri(90, 120, 40, dtype=bool)
    tree = merge_regions(gather_evidence(picture, mask))
    picture[~mask] = np.nan
    assert np.array_equal(merge_regions(gather_evidence(picture, mask)).linkage, tree.linkage)


def test_terms_do_not_depend_on_how_regions_are_numbered():
    evidence = gather_evidence(two_halves())
    graph = RegionGraph.of(evidence, np.ones_like(evidence.lengths))
    thirds = np.digitize(evidence.positions[:, 1], (-0.3, 0)).astype(np.int32)
    forwards, backwards = graph.merged(thirds), graph.merged(2 - thirds)
    assert len(forwards.pairs) == 2
    assert np.allclose(forwards.terms(), backwards.terms(), atol=1e-4)
