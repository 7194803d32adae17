from pathlib import Path

import numpy as np
import pytest
from skimage.measure import label

import segmenter
from segmenter.metrics import adjusted_rand_score
from segmenter.metrics.agreement import Agreement, pooled_scores
from segmenter.metrics.truth import read_mat
from segmenter.threads import thread_limit

PHOTO = Path(__file__).parents[2] / "sample_images" / "coffee.png"


def regions(image, **settings):
    return segmenter.segment(image, method="regions", **settings)


def disc(side):
    y, x = np.mgrid[:side, :side] / side
    return np.hypot(y - 0.48, x - 0.55) < 0.3


def noisy(values, spread):
    return np.random.default_rng(0).normal(values, spread).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("side", [24, 200, 1500])
def test_a_disc_is_found_at_any_size(side):
    labels = regions(noisy(70 + 90 * disc(side), 3)).labels
    assert labels.max() == 2
    assert adjusted_rand_score(disc(side), labels) > 0.999


def test_noise_at_full_size_leaves_no_specks_along_a_border():
    labels = regions(noisy(100 + 30 * disc(1500), 15)).labels
    assert label(labels, connectivity=1).max() == labels.max() == 2


def test_texture_alone_divides_regions():
    y, x = np.mgrid[:300, :300]
    image = noisy(128 + 50 * np.where(disc(300), np.sin(x), np.sin(y)), 2)
    assert adjusted_rand_score(disc(300), regions(image, k=2).labels) > 0.8


def test_one_telling_channel_among_noisy_ones_is_enough():
    image = np.random.default_rng(0).normal(0, 1, (120, 120, 7)).astype(np.float32)
    image[..., 5] += 4 * disc(120)
    assert adjusted_rand_score(disc(120), regions(image, k=2).labels) > 0.9


def test_islands_of_a_mask_stay_apart_until_fewer_are_asked_for():
    column = np.arange(120) // 30
    image = np.tile(np.array([40, 200, 50, 190], np.uint8)[column], (30, 1))
    result = regions(image, mask=np.tile(np.arange(120) % 30 < 20, (30, 1)))
    assert len(set(result.labels[0, ::30])) == result.labels.max() == 4
    a, b, c, d = result.revise(k=2).labels[0, ::30]
    assert a == c != b == d


def test_more_detail_only_splits_regions():
    result = regions(segmenter.read_image(PHOTO).pixels[::2, ::2])
    coarse, fine = (result.revise(detail=detail).labels for detail in (0.3, 0.7))
    assert 2 <= coarse.max() < result.labels.max() < fine.max()
    assert np.unique(fine.astype(int) * 1000 + coarse).size == fine.max()
    assert result.revise(k=17).labels.max() == 17


def test_the_thread_count_changes_nothing():
    with thread_limit(1):
        alone = regions(PHOTO).labels
    with thread_limit(3):
        assert np.array_equal(regions(PHOTO).labels, alone)


def test_the_shipped_weights_still_suit_the_evidence(data_folder):
    scored = [
        Agreement.of(
            read_mat(data_folder / "bsds" / "truth" / "val" / f"{path.stem}.mat"),
            regions(path).labels,
        )
        for path in sorted((data_folder / "bsds" / "images" / "val").glob("*.jpg"))[::7]
    ]
    assert pooled_scores(scored)["covering"] > 0.59
