import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter

from segmenter import Image, quantize
from segmenter.errors import SegmenterError, UsageError
from segmenter.image.display import over_background
from segmenter.image.profiles import described_profile
from segmenter.metrics import ciede2000
from segmenter.palette.palette_files import to_hex
from segmenter.palette.space import pack, to_colours, to_points
from segmenter.threads import thread_limit

MANNERS = [{"dither": 0}, {}, {"pattern": "ordered"}]


def test_a_colour_survives_the_trip_through_its_point():
    colours = np.random.default_rng(0).integers(1 << 24, 1 << 32, 5000, np.uint32)
    assert np.array_equal(to_colours(to_points(colours)), colours)


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("colors", [16, 256])
def test_colours_that_fit_are_exact(manner, colors):
    greys = np.tile(np.arange(120, 136, dtype=np.uint8).repeat(4), (8, 1))
    result = quantize(greys, colors=colors, **manner)
    assert result.exact
    assert len(result.palette) == 16
    assert (result.pixels == greys[..., None]).all()


def test_colours_hidden_under_clear_pixels_do_not_count():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 9, 4), np.uint8)
    pixels[..., 3] = 0
    pixels[4] = 1, 2, 3, 255
    result = quantize(pixels, colors=2)
    assert result.exact
    assert result.palette.tolist() == [[0, 0, 0, 0], [1, 2, 3, 255]]


def test_without_dithering_every_pixel_takes_its_nearest_entry(photo):
    result = quantize(photo, colors=40, dither=0)
    points, centres = (to_points(pack(c).ravel()) for c in (photo, result.palette))
    distances = np.square(points[:, None] - centres).sum(axis=2)
    chosen = np.take_along_axis(distances, result.indices.reshape(-1, 1), 1)[:, 0]
    assert np.allclose(chosen, distances.min(axis=1), atol=1e-7)
    assert np.array_equal(result.pixels, result.palette[result.indices])


@pytest.mark.parametrize("colors", [16, 256])
def test_the_palette_is_closer_than_median_cut(photo, colors):
    theirs = np.array(PIL.Image.fromarray(photo).quantize(colors).convert("RGB"))
    ours = quantize(photo, colors=colors, dither=0).pixels
    assert ciede2000(photo, ours) < 0.9 * ciede2000(photo, theirs)


@given(
    st.integers(1, 140),
    st.integers(1, 30),
    st.integers(1, 4),
    st.integers(2, 256),
    st.sampled_from(MANNERS),
    st.integers(0, 99),
)
def test_any_image_gets_a_valid_palette(height, width, channels, colors, manner, seed):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (height, width, channels), np.uint8)
    if has_alpha := channels % 2 == 0:
        pixels[..., -1] = rng.choice(
            [0, 1, 100, 254, 255], (height, width), p=rng.dirichlet([0.3] * 5)
        )
    result = quantize(pixels, colors=colors, **manner)
    assert result.indices.shape == (height, width)
    assert result.indices.max() < len(result.palette) <= colors
    for level in (0, 255) * has_alpha:
        assert (result.pixels[..., 3][pixels[..., -1] == level] == level).all()


@pytest.mark.parametrize("manner", MANNERS)
@pytest.mark.parametrize("colors", [2, 3, 8, 32, 256])
def test_a_soft_edge_keeps_its_ends_and_has_no_dark_fringe(soft_disc, colors, manner):
    pixels = quantize(soft_disc, colors=colors, **manner).pixels
    for level in (0, 255):
        assert (pixels[soft_disc[..., 3] == level, 3] == level).all()
    darkest = over_background(soft_disc, 255).min(axis=(0, 1))
    assert (over_background(pixels, 255).min(axis=(0, 1)) >= darkest - 8).all()


@pytest.mark.parametrize("side", [256, 900])
@pytest.mark.parametrize("corner", [(100, 100), (41, 203), (7, 14)])
def test_a_small_patch_of_a_distinct_colour_survives(side, corner):
    y, x = np.mgrid[:side, :side] * 255 // side
    pixels = np.dstack([20 + x // 4, 60 + y // 2, 250 - x // 2]).astype(np.uint8)
    patch = slice(corner[0], corner[0] + 3), slice(corner[1], corner[1] + 3)
    pixels[patch] = 255, 0, 0
    assert np.allclose(quantize(pixels, colors=16).pixels[patch], (255, 0, 0), atol=8)


@pytest.mark.parametrize("manner", MANNERS)
def test_large_flat_areas_keep_their_exact_colours(photo, manner):
    pixels = photo.copy()
    pixels[:40], pixels[-40:] = (250, 250, 250), (253, 253, 252)
    result = quantize(pixels, colors=16, **manner).pixels
    assert np.array_equal(result[:39], pixels[:39])
    assert np.array_equal(result[-39:], pixels[-39:])


@pytest.mark.parametrize("pattern", ["diffusion", "ordered"])
def test_local_means_follow_a_ramp_with_four_dithered_colours(pattern):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (160, 1))

    def worst_error(**settings):
        errors = quantize(ramp, colors=4, **settings).pixels[..., 0] - ramp.astype(float)
        return np.abs(uniform_filter(errors, (16, 8))).max()

    assert worst_error(pattern=pattern) < 12 < 25 < worst_error(dither=0)


def test_dithering_beside_a_wide_flat_area_follows_the_ramp_and_leaves_the_area_flat():
    picture = np.zeros((70, 700), np.uint8)
    picture[:, :128] = picture[:, 572:] = np.arange(128) * 2
    pixels = quantize(picture, palette="000,555,aaa,fff").pixels[..., 0]
    assert not pixels[:, 130:570].any()
    errors = (pixels - picture.astype(float)).mean(axis=0)
    assert np.abs(np.convolve(errors, np.ones(16) / 16)).max() < 8


def test_a_mix_of_distant_colours_has_no_cast():
    pixels = np.full((64, 64, 3), (170, 160, 150), np.uint8)
    mixed = quantize(pixels, palette="000,fff,f00,0f0,00f,ff0,0ff,f0f").pixels
    assert np.allclose(mixed.mean(axis=(0, 1)), (170, 160, 150), atol=8)


def test_the_result_does_not_depend_on_the_thread_count(photo):
    pixels = np.tile(photo, (4, 4, 1))
    with thread_limit(1):
        alone = quantize(pixels).encode()
    with thread_limit(3):
        assert quantize(pixels).encode() == alone


def test_quality_picks_the_fewest_colours_that_reach_it(photo):
    result = quantize(photo, quality="0-70")
    assert quantize(photo, colors=len(result.palette) - 1).quality < 70 <= result.quality
    with pytest.raises(SegmenterError, match=r"4 colours reach quality \d+, below 60"):
        quantize(photo, colors=4, quality="60-80")


def test_a_tight_size_is_spent_on_colours_rather_than_on_dithering(photo):
    size = len(quantize(photo, colors=4).encode())
    result = quantize(photo, size=size)
    assert len(result.palette) > 5
    assert len(result.encode()) <= size


def test_size_gives_the_most_colours_that_fit(photo):
    result = quantize(photo, size="11kB")
    assert (
        len(result.encode())
        <= 11_000
        < len(quantize(photo, colors=len(result.palette) + 2).encode())
    )
    with pytest.raises(SegmenterError, match="even 2 colours"):
        quantize(photo, size=100)


@pytest.mark.parametrize("manner", MANNERS)
def test_a_given_palette_is_used_as_it_is(photo, manner):
    result = quantize(photo, palette="fff, #000, c04020", **manner)
    assert to_hex(result.palette) == ["#ffffff", "#000000", "#c04020"]
    assert np.array_equal(
        quantize(result.pixels, palette=result.palette, **manner).indices, result.indices
    )


def test_a_given_palette_gains_a_clear_entry_where_one_is_needed(soft_disc):
    assert to_hex(quantize(soft_disc, palette="f80").palette) == ["#ff8800", "#00000000"]


def test_locked_colours_are_in_the_palette(photo, soft_disc):
    colours = to_hex(quantize(photo, colors=8, lock="00ff00,123456").palette)
    assert len(colours) == 8
    assert {"#00ff00", "#123456"} <= set(colours)
    with pytest.raises(SegmenterError, match="locked"):
        quantize(soft_disc, colors=2, lock="000,fff")


def test_a_profile_is_kept_unless_colours_are_named():
    profile = described_profile(3, (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06), None)
    image = Image(np.uint8([[(200, 80, 60)]]), icc_profile=profile)
    assert quantize(image).icc_profile == profile
    named = quantize(image, palette="c8503c,d84532")
    assert (named.icc_profile, named.indices[0, 0]) == (None, 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"colors": 1},
        {"colours": 8},
        {"quality": "80-60"},
        {"quality": "1-2-3"},
        {"lock": "reddish"},
        {"palette": "000", "colors": 4},
        {"colors": 2, "lock": "000,111,fff"},
        {"shared": True},
    ],
)
def test_wrong_settings_are_refused(photo, settings):
    with pytest.raises(UsageError):
        quantize(photo, **settings)
