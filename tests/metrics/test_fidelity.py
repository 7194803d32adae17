import numpy as np
import pytest
from skimage import color, metrics

from segmenter import SegmenterError
from segmenter.metrics import ciede2000, ciede2000_map, psnr, ssim
from segmenter.threads import thread_limit


def pair(shape, dtype=np.uint8):
    rng = np.random.default_rng(0)
    clean = rng.random(shape) * np.linspace(0, 1, np.prod(shape)).reshape(shape)
    noisy = np.clip(clean + rng.normal(0, 0.03, shape), 0, 1)
    peak = 1 if dtype == np.float32 else np.iinfo(dtype).max
    return (clean * peak).astype(dtype), (noisy * peak).astype(dtype), peak


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("shape", [(7, 7), (130, 45), (131, 20, 3), (20, 20, 5)])
def test_psnr_and_ssim_agree_with_scikit_image_across_strips(monkeypatch, dtype, shape):
    monkeypatch.setattr("segmenter.metrics.fidelity._STRIP_SAMPLES", 1)
    a, b, peak = pair(shape, dtype)
    axis = 2 if len(shape) == 3 else None
    assert psnr(a, b) == pytest.approx(metrics.peak_signal_noise_ratio(a, b, data_range=peak))
    expected = metrics.structural_similarity(a, b, data_range=peak, channel_axis=axis)
    assert ssim(a, b) == pytest.approx(expected, abs=1e-5)


def test_ciede2000_agrees_with_scikit_image_for_near_and_far_colours():
    a, near, _ = pair((100, 100, 3))
    for b in (near, near[::-1, ::-1]):
        expected = color.deltaE_ciede2000(color.rgb2lab(a), color.rgb2lab(b))
        # The formula jumps where hues are opposite, so a few pairs may fall either way.
        assert np.quantile(np.abs(ciede2000_map(a, b) - expected), 0.995) < 0.01
        assert ciede2000(a, b) == pytest.approx(expected.mean(), rel=1e-3)


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 90), (9, 9, 4)])
def test_equal_pictures_of_any_size_score_perfectly(shape):
    a = pair(shape)[1]
    assert (psnr(a, a), ciede2000(a, a)) == (np.inf, 0)
    assert ssim(a, a) == pytest.approx(1)


def test_alpha_is_scored_over_black_and_white():
    clear_red, clear_blue, black = (
        np.uint8([[c]]) for c in ((255, 0, 0, 0), (0, 0, 255, 0), (0, 0, 0, 255))
    )
    assert psnr(clear_red, clear_blue) == np.inf
    assert psnr(clear_red, black) == pytest.approx(10 * np.log10(2))


def test_depth_and_grey_as_rgb_make_no_difference():
    a, b, _ = pair((20, 20))
    deep_rgb = np.dstack([b, b, b]).astype(np.uint16) * 257
    for score in (psnr, ssim, ciede2000):
        assert score(a, deep_rgb) == pytest.approx(score(a, b), rel=1e-4)


def test_scores_do_not_depend_on_the_thread_count():
    a, b, _ = pair((700, 600, 3))
    with thread_limit(1):
        alone = psnr(a, b), ssim(a, b), ciede2000(a, b)
    with thread_limit(3):
        assert (psnr(a, b), ssim(a, b), ciede2000(a, b)) == alone


def test_pictures_of_different_sizes_are_refused():
    with pytest.raises(SegmenterError, match="3 x 2 and 2 x 3"):
        psnr(np.zeros((2, 3)), np.zeros((3, 2)))
