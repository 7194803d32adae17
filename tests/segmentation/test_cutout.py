import numpy as np
import pytest

from segmenter import Image, read_image, write_image
from segmenter.cli import main
from segmenter.errors import SegmenterError
from segmenter.segmentation import cut_out
from segmenter.segmentation.strokes import read_strokes, strokes_picture


def two_discs(side=120):
    """Two green discs on red. Returns the picture, strokes that choose the left one, and that."""
    y, x = np.mgrid[:side, : 2 * side] / side
    left, right = (np.hypot(y - 0.5, x - middle) < 0.3 for middle in (0.5, 1.5))
    picture = np.where((left | right)[..., None], (50, 150, 40), (170, 50, 60))
    picture = picture + np.random.default_rng(0).normal(0, 6, picture.shape)
    strokes = np.zeros(left.shape, np.uint8)
    strokes[side // 2, side * 4 // 10 : side * 6 // 10] = 1
    strokes[side // 12, 5:-5] = 2
    return picture.astype(np.uint8), strokes, left


@pytest.mark.parametrize("side", [120, 700])
def test_the_marked_object_comes_out_and_its_twin_does_not(side):
    picture, strokes, disc = two_discs(side)
    result = cut_out(picture, strokes)
    np.testing.assert_array_equal(result.colour, picture * (result.alpha > 0)[..., None])
    assert (result.alpha != disc * 255).sum() < 0.005 * disc.sum()


def test_strokes_are_obeyed_even_against_the_picture():
    picture, strokes, _ = two_discs()
    strokes[62, 55:60], strokes[110, 100:110] = 2, 1
    alpha = cut_out(picture, strokes).alpha
    assert (alpha[strokes == 1] == 255).all() and (alpha[strokes == 2] == 0).all()


def test_depth_and_the_images_own_alpha_are_kept():
    picture, strokes, disc = two_discs()
    opacity = np.full(disc.shape, 30_000, np.uint16)
    opacity[100:] = 0
    grey = Image(np.dstack([picture[..., 1].astype(np.uint16) * 200, opacity]), has_alpha=True)
    assert (cut_out(grey, strokes).alpha != disc * opacity).sum() < 0.005 * disc.sum()


def test_a_flat_image_of_two_pixels_follows_its_strokes():
    assert cut_out(np.zeros((1, 2), np.uint8), np.array([[1, 2]])).alpha.tolist() == [[255, 0]]


@pytest.mark.parametrize("ground", ["clear", "white", "black", "copy"])
def test_strokes_read_the_same_on_any_ground(ground):
    picture, strokes, _ = two_discs()
    drawing = strokes_picture(strokes)
    if ground != "clear":
        drawing = {"white": picture * 0 + 255, "black": picture * 0, "copy": picture.copy()}[ground]
        drawing[strokes == 1], drawing[strokes == 2] = (0, 255, 0), (237, 28, 36)
    np.testing.assert_array_equal(read_strokes(drawing, Image(picture)), strokes)


def test_missing_or_misfitting_strokes_are_named():
    picture, strokes, _ = two_discs()
    with pytest.raises(SegmenterError, match="no stroke on the background"):
        cut_out(picture, strokes % 2)
    with pytest.raises(SegmenterError, match="at the image's size"):
        cut_out(picture, strokes_picture(strokes[1:]))


def test_the_command_writes_the_cut_out_beside_its_input(tmp_path):
    picture, strokes, _ = two_discs()
    write_image(tmp_path / "a.png", picture)
    write_image(tmp_path / "marks.png", strokes_picture(strokes))
    assert main(["cutout", str(tmp_path / "a.png")]) == 2
    assert main(["cutout", str(tmp_path / "a.png"), "--strokes", str(tmp_path / "marks.png")]) == 0
    written = read_image(tmp_path / "a-cutout.png")
    np.testing.assert_array_equal(written.pixels, cut_out(picture, strokes).pixels)
