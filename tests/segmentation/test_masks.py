import numpy as np
import PIL.Image
import pytest

from segmenter import SegmenterError, segment


@pytest.fixture
def inside():
    mask = np.ones((40, 64), bool)
    mask[:, 48:] = mask[:11, :7] = False
    return mask


@pytest.mark.parametrize(
    "settings",
    [{}, {"features": "blocks,position,texture", "block": 3}, {"method": "regions"}],
    ids=str,
)
def test_what_lies_under_the_mask_changes_nothing(bands, inside, settings):
    pixels, settings = bands(), {"method": "kmeans", "k": 3, "mask": inside} | settings
    first = segment(pixels, **settings)
    second = segment(np.where(inside[..., None], pixels, np.uint8(255) - pixels), **settings)
    assert np.array_equal(first.labels, second.labels)
    assert np.array_equal(first.labels > 0, inside)
    assert first.measurements.share.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "kind", ["0 and 1", "ids", "two greys", "16-bit", "jpeg", "black paint", "white paint"]
)
def test_a_mask_file_means_the_same_however_it_was_saved(bands, inside, tmp_path, kind):
    white = inside * np.uint8(255)
    pixels = {
        "0 and 1": inside.astype(np.uint8),
        "ids": (inside * (1 + np.arange(64))).astype(np.uint8),
        "two greys": np.where(np.arange(64) < 9, white // 3, white),
        "16-bit": inside * np.uint16(300),
        "jpeg": white,
        "black paint": np.dstack([0 * white, white]),
        "white paint": np.dstack([white | 255, white]),
    }[kind]
    path = tmp_path / ("mask.jpg" if kind == "jpeg" else "mask.png")
    PIL.Image.fromarray(pixels).save(path)
    assert np.array_equal(segment(bands(), method="kmeans", mask=path).labels > 0, inside)


@pytest.mark.parametrize(
    "settings",
    [{"background": "#f0ebdc"}, {"background": "240,235,220", "tolerance": 15}],
    ids=str,
)
def test_a_background_colour_counts_in_neither_the_fit_nor_the_shares(bands, settings):
    result = segment(bands(), method="kmeans", k=3, **settings)
    assert result.labels[0, ::16].tolist() == [1, 2, 3, 0]
    assert result.measurements.share == pytest.approx([1 / 3] * 3)


def test_a_background_value_is_exact_in_a_dim_deep_image():
    pixels = np.arange(64, dtype=np.uint16).reshape(8, 8)
    assert np.count_nonzero(segment(pixels, method="kmeans", background=0).labels) == 63


def test_faint_pixels_count_and_clear_ones_do_not(bands):
    alpha = np.tile(np.arange(64, dtype=np.uint8), (40, 1))
    result = segment(np.dstack([bands(), alpha]), method="kmeans", k=4)
    assert np.array_equal(result.labels > 0, alpha > 0)
    assert np.array_equal(result.view("mean")[..., 3], alpha)


def test_infinity_is_left_out():
    pixels = np.array([[0, 1, np.inf, -np.inf]], np.float32)
    assert segment(pixels, method="kmeans").labels.tolist() == [[1, 2, 0, 0]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mask": np.ones((4, 5), bool)}, "64 x 40 pixels but the mask is 5 x 4"),
        ({"mask": np.zeros((40, 64), bool)}, "nothing to segment"),
        ({"background": "1,2"}, "background has 2 channels and the image 3"),
    ],
)
def test_a_mask_that_cannot_be_used_is_explained(bands, settings, message):
    with pytest.raises(SegmenterError, match=message):
        segment(bands(), **settings)


def test_a_mask_of_many_channels_is_refused_and_not_flattened(bands):
    with pytest.raises(SegmenterError, match="mask has 5 channels"):
        segment(bands(), mask=np.ones((40, 64, 5), np.uint8))
