import io

import numpy as np
import PIL.Image
import pytest

import segmenter.pillow

RAMP = np.add.outer(np.arange(12), 9 * np.arange(20)).astype(np.uint8)


def saved(picture, **settings):
    file = io.BytesIO()
    picture.save(file, "SVQ", **settings)
    return file


@pytest.mark.parametrize(
    ("mode", "opens_as"),
    [("L", "L"), ("LA", "LA"), ("RGB", "RGB"), ("RGBA", "RGBA"), ("1", "L"), ("P", "RGB")],
)
def test_a_picture_is_saved_and_opened_by_its_extension(tmp_path, mode, opens_as):
    picture = PIL.Image.fromarray(RAMP).convert(mode)
    picture.save(tmp_path / "a.svq", mode="palette")
    with PIL.Image.open(tmp_path / "a.svq") as opened:
        assert (opened.format, opened.mode) == ("SVQ", opens_as)
        np.testing.assert_array_equal(opened, picture.convert(opens_as))


def test_16_bit_grey_keeps_its_depth():
    deep = RAMP.astype(np.uint16) * 300
    opened = PIL.Image.open(saved(PIL.Image.fromarray(deep), mode="palette"))
    np.testing.assert_array_equal(np.asarray(opened), deep, strict=True)


def test_the_keywords_are_those_of_compress_and_the_profile_is_kept():
    file = saved(PIL.Image.fromarray(RAMP), codes=4, icc_profile=b"profile")
    assert segmenter.codec.describe(file.getvalue())["codes"] == 4
    assert PIL.Image.open(file).info["icc_profile"] == b"profile"


def test_an_orientation_is_applied_as_the_file_cannot_hold_one():
    picture = PIL.Image.fromarray(RAMP)
    picture.getexif()[0x0112] = 6
    assert PIL.Image.open(saved(picture)).size == (12, 20)


def test_faults_are_pillows_kind_of_error():
    with pytest.raises(OSError, match="damaged"):
        PIL.Image.open(io.BytesIO(saved(PIL.Image.fromarray(RAMP)).getvalue()[:-3]))
    with pytest.raises(OSError, match="cannot write mode CMYK"):
        saved(PIL.Image.new("CMYK", (2, 2)))
