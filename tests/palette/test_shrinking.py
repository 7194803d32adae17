import numpy as np
import PIL.Image
import pytest

from segmenter import read_image
from segmenter.metrics import psnr, ssim
from segmenter.palette import QuantizeOptions, shrink


@pytest.fixture
def geotagged(photo, saved):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8825)[18] = "SECRET-PLACE"
    return saved(photo, "JPEG", exif=exif, quality=50)


def test_the_scores_are_those_of_the_file(photo, saved):
    shrunk = shrink(saved(photo), QuantizeOptions())
    assert (shrunk.kept, shrunk.suffix) == ("", ".png")
    assert shrunk.psnr == pytest.approx(psnr(photo, shrunk.data))
    assert shrunk.ssim == pytest.approx(ssim(photo, shrunk.data))


@pytest.mark.parametrize("settings", [{}, {"size": "8kB"}])
def test_a_file_that_would_grow_is_kept_without_its_location(geotagged, settings):
    shrunk = shrink(geotagged, QuantizeOptions(**settings))
    assert (shrunk.kept, shrunk.suffix) == ("a palette image would be larger", ".jpg")
    assert len(shrunk.data) < len(geotagged)
    assert b"SECRET" not in shrunk.data
    assert psnr(geotagged, shrunk.data) == np.inf


def test_a_converted_file_that_still_has_our_note_loses_its_location_too(photo, saved):
    tiff = saved(
        photo, "TIFF", description="segmenter quality 60; SECRET", compression="jpeg", quality=9
    )
    shrunk = shrink(tiff, QuantizeOptions())
    assert shrunk.suffix == ".tif"
    assert b"SECRET" not in shrunk.data


def test_a_decoded_frame_gives_the_same_file(geotagged):
    for options in QuantizeOptions(), QuantizeOptions(colors=8):
        spared = shrink(geotagged, options, decoded=read_image(geotagged))
        assert spared.data == shrink(geotagged, options).data


@pytest.mark.parametrize(
    ("settings", "suffix"),
    [({}, ".png"), ({}, ".gif"), ({"colors": 200}, ""), ({"lock": "f00"}, "")],
)
def test_what_the_user_named_is_delivered_though_it_is_larger(geotagged, settings, suffix):
    shrunk = shrink(geotagged, QuantizeOptions(**settings), suffix)
    assert (shrunk.kept, shrunk.suffix) == ("", suffix or ".png")
    assert len(shrunk.data) > len(geotagged)
    assert b"SECRET" not in shrunk.data


@pytest.mark.parametrize(("suffix", "expected"), [("", ".jpg"), (".png", ".png")])
def test_below_the_least_quality_the_picture_is_left_alone(geotagged, suffix, expected):
    shrunk = shrink(geotagged, QuantizeOptions(colors=8, quality="90-100"), suffix)
    assert "below 90" in shrunk.kept
    assert shrunk.suffix == expected
    assert psnr(geotagged, shrunk.data) == np.inf


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp"])
@pytest.mark.parametrize("settings", [{}, {"colors": 16}, {"quality": "20-60"}, {"size": "9kB"}])
def test_running_again_loses_nothing_more(photo, suffix, settings):
    options = QuantizeOptions(**settings)
    first = data = shrink(photo, options, suffix).data
    for _ in range(2):
        data = shrink(data, options, suffix).data
    assert len(data) <= len(first)
    assert np.array_equal(read_image(data).pixels, read_image(first).pixels)


def test_a_lower_quality_than_before_still_reduces(photo):
    first = shrink(photo, QuantizeOptions(quality="80"))
    second = shrink(first.data, QuantizeOptions(quality="40"))
    assert len(second.quantized.palette) < len(first.quantized.palette)


def test_sixteen_bits_are_scaled_and_the_result_says_so():
    shrunk = shrink(np.arange(256, dtype=np.uint16)[None] * 257, QuantizeOptions())
    assert read_image(shrunk.data).pixels[0, :, 0].tolist() == list(range(256))
    assert shrunk.reduced


@pytest.mark.parametrize("settings", [{}, {"size": "8kB"}])
def test_bulky_metadata_does_not_make_a_palette_image_seem_smaller(geotagged, settings):
    motion_photo = geotagged + bytes(100_000)
    shrunk = shrink(motion_photo, QuantizeOptions(**settings))
    assert shrunk.data == shrink(geotagged, QuantizeOptions()).data


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_a_kept_result_still_notes_its_quality(photo, suffix):
    first = data = shrink(photo, QuantizeOptions(quality="60", effort=7), suffix).data
    for _ in range(2):
        data = shrink(data, QuantizeOptions(quality="60", effort=1), suffix).data
    assert np.array_equal(read_image(data).pixels, read_image(first).pixels)
