import json
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import segmenter
from segmenter.errors import Cancelled, UsageError
from segmenter.features import deep
from segmenter.progress import Watcher, watching

SAMPLES = Path(__file__).parents[2] / "sample_images"
needs_extra = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="the deep extra is absent"
)


def test_pooling_averages_the_patches_under_each_label():
    random = np.random.default_rng(0)
    patches, labels = random.random((3, 4, 5), np.float32), random.integers(-1, 4, (12, 8))
    per_pixel = patches.repeat(4, axis=0).repeat(2, axis=1)
    expected = [per_pixel[labels == label].mean(axis=0) for label in range(4)]
    assert np.allclose(deep.pool_patches(patches, labels), expected)


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UsageError, match=r"install the extra.*\[deep\]"):
        deep._load.__wrapped__(None)


def test_a_folder_without_a_network_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"must hold config\.json and model\.safetensors"):
        deep.patch_features(np.zeros((9, 9, 3), np.uint8), tmp_path)


@needs_extra
def test_offline_with_no_copy_one_line_gives_both_ways_out(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UsageError, match=r"go online.*--deep-model"):
        deep._fetch()


@needs_extra
def test_a_network_in_a_folder_is_used_only_if_it_is_whole(tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1)
    Dinov2Model(config).save_pretrained(tmp_path)
    assert deep.patch_features(np.zeros((29, 44, 3), np.uint8), tmp_path).shape == (29, 44, 8)
    (tmp_path / "config.json").write_text(json.dumps(config.to_dict() | {"num_hidden_layers": 2}))
    with pytest.raises(UsageError, match="no whole DINOv2 network"):
        deep._load.__wrapped__(str(tmp_path))


@pytest.fixture(scope="module")
def cameraman():
    """The first segmentation runs the real network; later ones reuse its features."""
    return segmenter.segment(SAMPLES / "camera.png", features="deep")


@needs_extra
def test_deep_regions_set_the_man_apart_from_grass_and_sky(cameraman):
    labels = cameraman.labels
    coat, other_side_of_coat, sky, grass = labels[(300, 200, 40, 450), (60, 130, 400, 460)]
    assert coat == other_side_of_coat
    assert len({coat, sky, grass}) == 3


@needs_extra
@pytest.mark.parametrize("features", ["deep", "deep,colour,position"])
def test_other_methods_reuse_the_features(cameraman, monkeypatch, features):
    monkeypatch.setattr(deep, "patch_features", None)
    assert cameraman.revise(method="kmeans", k=4, features=features).labels.max() == 4


@needs_extra
def test_cancelling_stops_the_network_between_layers(cameraman):
    with watching(Watcher(cancelled=lambda: True)), pytest.raises(Cancelled):
        deep.patch_features(np.zeros((9, 9, 3), np.uint8))
