import numpy as np
import pytest

from segmenter import SegmenterError, segment
from segmenter.errors import UsageError
from segmenter.segmentation import Model, SegmentOptions, shared


def fit(images, **settings):
    options = SegmentOptions(shared=True, **settings)
    return shared.fit([shared.sample(image, options, len(images)) for image in images], options)


@pytest.mark.parametrize("settings", [{}, {"method": "gmm"}, {"reduction": "superpixels"}], ids=str)
def test_a_class_is_the_same_thing_in_every_image_in_any_order(bands, settings):
    images = [bands((0, 1)), bands((3, 1, 3), seed=1), bands((2,), seed=2)]
    model = fit(images, k=4, **settings)
    ids = [segment(image, model=model).labels[0, ::16].tolist() for image in images]
    assert ids == [[1, 2], [4, 2, 4], [3]]
    assert fit(images[::-1], k=4, **settings).to_json() == model.to_json()


def test_the_sample_is_bounded_however_many_images_there_are(photo):
    rows = shared.sample(photo, SegmentOptions(shared=True), 50_000).rows
    assert 1 <= len(rows.weights) * 50_000 <= 2**18
    assert rows.weights.sum() == pytest.approx(photo.size / 3)


def test_the_model_is_for_the_commonest_type_of_image(bands):
    empty = np.zeros((4, 4, 4), np.uint8)
    model = fit([bands()[..., 0], bands(), empty, bands(seed=1)], k=4)
    assert str(model.pixel_type) == "8-bit colour"
    with pytest.raises(SegmenterError, match="no image has any pixels"):
        fit([empty])


def test_regions_cannot_be_shared(bands):
    with pytest.raises(UsageError, match="do not carry over"):
        fit([bands()], method="regions")


def test_deep_features_are_pooled_reduced_and_kept_in_a_shared_model(bands, monkeypatch):
    directions, calls = np.random.default_rng(0).normal(size=(3, 40)), []

    def network(rgb, model):
        calls.append(model)
        return (rgb[2::4, 2::4] @ directions).astype(np.float32)

    monkeypatch.setattr("segmenter.features.deep.patch_features", network)
    images = [bands((0, 1)), bands((3, 1, 2), seed=1)]
    model = Model.from_json(fit(images, k=4, features="deep").to_json())
    assert model.scaling.projection.shape == (40, 16)
    first, second = (segment(image, model=model).labels[20, 8::16] for image in images)
    assert first[1] == second[1]
    assert len({*first, *second}) == 4

    calls.clear()
    segment(images[0], method="kmeans", features="colour,deep").revise(k=2, background="black")
    assert len(calls) == 1
