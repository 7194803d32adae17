from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from segmenter.image import read_frames, strip_metadata

SECRET = "SECRET-PLACE"


def assert_only_the_secret_is_gone(data):
    assert SECRET.encode() in data
    stripped = strip_metadata(data)
    assert SECRET.encode() not in stripped
    assert len(stripped) <= len(data)
    for before, after in zip(read_frames(data), read_frames(stripped), strict=True):
        assert np.array_equal(before.pixels, after.pixels)
        assert (before.icc_profile, before.duration) == (after.icc_profile, after.duration)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WebP", "AVIF", "TIFF"])
def test_the_location_goes_and_the_look_stays(noise, saved, display_p3, format):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825)[18] = SECRET
    exif.get_ifd(0x8769)[0x9286] = SECRET.encode()
    settings = {"exif": exif.tobytes(), "xmp": SECRET.encode(), "icc_profile": display_p3}
    assert_only_the_secret_is_gone(saved(noise(24, 40, 3), format, progressive=True, **settings))


def test_a_phone_photo_loses_its_location():
    assert_only_the_secret_is_gone((Path(__file__).parent / "turned.heic").read_bytes())


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WebP", "GIF"])
def test_what_is_appended_to_a_picture_goes(noise, saved, format):
    assert_only_the_secret_is_gone(saved(noise(8, 8, 3), format) + SECRET.encode())


def test_a_gif_keeps_its_frames_and_loses_its_comment(noise, saved):
    first, second = map(PIL.Image.fromarray, noise(2, 8, 8, 3))
    data = saved(first, "GIF", append_images=[second], duration=[20, 90], comment=SECRET)
    assert_only_the_secret_is_gone(data)
