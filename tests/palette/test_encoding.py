import shutil
import subprocess

import numpy as np
import pytest

from segmenter import quantize
from segmenter.image import probe_image
from segmenter.palette import QuantizeOptions, shrink


@pytest.fixture
def animation(photo):
    """A square moves over a photo, stands still for one frame, and moves on."""
    frames = [photo[:70, :61].copy() for _ in range(4)]
    for frame, left in zip(frames, (0, 20, 20, 40), strict=True):
        frame[10:20, left : left + 10] = 255, 255, 0
    frames[2][0, 0, 0] ^= 1  # or Pillow would merge it with the last
    return frames


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp"])
@pytest.mark.parametrize("colors", [2, 3, 16, 17, 256])
def test_other_software_decodes_the_same_picture(photo, decoded, suffix, colors):
    result = quantize(photo[:, :61], colors=colors)
    assert np.array_equal(decoded(result.encode(suffix))[0][0, ..., :3], result.pixels)


@pytest.mark.parametrize("suffix", [".png", ".webp"])
def test_alpha_is_stored_in_full(soft_disc, decoded, suffix):
    result = quantize(soft_disc, colors=64)
    assert np.array_equal(decoded(result.encode(suffix))[0][0], result.pixels)


def test_a_gif_is_clear_where_the_image_is_more_than_half_so(soft_disc, decoded):
    frames, _ = decoded(shrink(soft_disc, QuantizeOptions(), ".gif").data)
    assert np.array_equal(frames[0, ..., 3], 255 * (soft_disc[..., 3] >= 128))


@pytest.mark.parametrize(("colors", "depth"), [(2, 1), (4, 2), (5, 4), (16, 4), (17, 8)])
def test_a_png_has_the_least_depth(photo, colors, depth):
    assert tuple(quantize(photo, colors=colors).encode()[24:26]) == (depth, 3)


def test_the_highest_effort_stores_a_graphic_in_no_more_bytes(soft_disc, decoded):
    graphic = soft_disc.repeat(2, 0).repeat(3, 1)
    high, highest = (quantize(graphic, colors=16, effort=effort) for effort in (8, 9))
    assert len(highest.encode()) <= len(high.encode())
    assert np.array_equal(decoded(highest.encode())[0][0], highest.pixels)


def test_effort_changes_the_bytes_and_not_the_picture(photo, decoded):
    files = [quantize(photo, colors=32, effort=effort).encode() for effort in (1, 4, 9)]
    assert len(files[0]) > len(files[1]) > len(files[2])
    assert np.array_equal(decoded(files[0])[0], decoded(files[2])[0])


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_an_animation_keeps_its_frames_and_timing_and_does_not_flicker(
    animation, saved, decoded, suffix
):
    result = quantize(saved(animation, duration=[100, 200, 30, 300], loop=3), colors=16)
    frames, durations = decoded(data := result.encode(suffix))
    assert np.array_equal(frames[..., :3], result.pixels)
    assert (durations, probe_image(data).plays) == ([100, 200, 30, 300], 3)
    still = (np.diff(animation, axis=0) == 0).all(axis=3)
    assert (np.diff(frames, axis=0)[still] == 0).all()


@pytest.mark.parametrize("suffix", [".png", ".gif", ".webp"])
def test_a_moving_sprite_leaves_no_trail(saved, decoded, suffix):
    sprites = [np.zeros((8, 12, 4), np.uint8) for _ in range(3)]
    for step, sprite in enumerate(sprites):
        sprite[2:5, 4 * step : 4 * step + 3] = 200, 30, 30, 255
    frames, _ = decoded(quantize(saved(sprites, duration=50)).encode(suffix))
    assert np.array_equal(frames[..., 3], np.array(sprites)[..., 3])


@pytest.mark.parametrize("suffix", [".png", ".gif"])
@pytest.mark.parametrize("corner_alpha", [255, 0])
def test_what_stands_still_between_distant_changes_is_stored_once(
    photo, saved, decoded, suffix, corner_alpha
):
    frames = [np.dstack([photo, np.full_like(photo[..., 0], 255)]) for _ in range(5)]
    for step, frame in enumerate(frames):
        frame[:3, :3, :3] = frame[-3:, -3:, :3] = 60 * step
        frame[:3, -3:, 3] = corner_alpha
    result = quantize(saved(frames, duration=50))
    assert len(result.encode(suffix)) < 1.3 * len(quantize(frames[0]).encode(suffix))
    shown = decoded(result.encode(suffix))[0]
    assert np.array_equal(shown[..., 3], result.pixels[..., 3])
    assert np.array_equal(shown[shown[..., 3] > 0], result.pixels[shown[..., 3] > 0])


def test_a_translucent_change_replaces_what_was_there(photo, saved, decoded):
    frames = [np.dstack([photo // 64 * 64, np.full_like(photo[..., 0], 255)]) for _ in range(2)]
    frames[1][0, 0] = frames[1][-1, -1] = 255, 0, 0, 100
    assert np.array_equal(decoded(quantize(saved(frames)).encode())[0], frames)


def test_sixty_frames_a_second_get_no_delay_that_browsers_slow_down(animation, saved, decoded):
    assert decoded(quantize(saved(animation, duration=16)).encode(".gif"))[1] == [20] * 4


@pytest.mark.skipif(not shutil.which("pngcheck"), reason="pngcheck is not installed")
def test_outputs_pass_pngcheck(photo, soft_disc, animation, saved, tmp_path):
    inputs = [photo, photo[..., 0], soft_disc, saved(animation)]
    for number, image in enumerate(inputs):
        for colors in (2, 16, 256):
            data = shrink(image, QuantizeOptions(colors=colors, quality="0-99"), ".png").data
            (tmp_path / f"{number}-{colors}.png").write_bytes(data)
    assert subprocess.run(["pngcheck", "-q", *tmp_path.iterdir()]).returncode == 0
