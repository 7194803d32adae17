import json
from pathlib import Path

import numpy as np
import pytest

from segmenter import SegmenterError, segment
from segmenter.segmentation import Model

GOLDEN = Path(__file__).parent / "golden" / "model-1.json"


def test_a_material_keeps_its_id_name_and_colour_and_an_absent_one_reports_zero(bands, tmp_path):
    path = tmp_path / "model.json"
    segment(bands(), k=4, merge="3+4", rename="2=錆", recolour="2=red", save_model=path)
    result = segment(bands((3, 1, 1, 2), seed=5), model=path)
    assert result.labels[0, ::16].tolist() == [3, 2, 2, 3]
    absent, rust, _ = result.class_rows()
    assert (absent["pixels"], absent["share"], absent["mean_red"]) == (0, 0, None)
    assert (rust["name"], rust["colour"], rust["share"]) == ("錆", "#ff0000", 0.5)


@pytest.mark.parametrize(
    "settings",
    [
        {"features": "blocks,position,texture", "pca": 4},
        {"reduction": "superpixels"},
        {"split": "2,2", "merge": "1+6"},
        {"smooth": 2, "min_size": 20, "background": "black", "connected": True},
    ],
    ids=str,
)
def test_a_saved_model_repeats_its_own_image_exactly(photo, settings):
    result = segment(photo, method="kmeans", **settings)
    model = Model.from_json(result.model().to_json())
    assert np.array_equal(segment(photo, model=model).labels, result.labels)


def test_settings_given_beside_a_model_override_its_own(photo):
    model = segment(photo, method="kmeans", smooth=3).model()
    plain = segment(photo, method="kmeans").labels
    assert np.array_equal(segment(photo, model=model, smooth=0).labels, plain)


def test_an_image_with_nothing_in_it_reports_zero_for_every_class(bands):
    result = segment(bands(), model=GOLDEN, mask=np.zeros((40, 64), bool))
    assert [row["pixels"] for row in result.class_rows()] == [0, 0, 0]


def test_a_model_of_version_one_still_reads_and_writes_the_same(bands):
    result = segment(bands(seed=9), model=GOLDEN)
    assert result.labels[0, ::16].tolist() == [1, 2, 3, 3]
    assert [entry.name for entry in result.classes] == ["water", "rust", "class 3"]
    assert json.loads(result.model().to_json()) == json.loads(GOLDEN.read_bytes())


@pytest.mark.parametrize("method", ["gmm", "kmedoids", "divisive"])
def test_each_other_predictor_of_version_one_still_reads(bands, method):
    result = segment(bands((2, 0, 3, 1), seed=9), model=GOLDEN.with_stem(f"model-1-{method}"))
    assert result.labels[0, ::16].tolist() == [3, 1, 4, 2]


def test_a_model_saved_again_by_an_editor_still_reads():
    text = GOLDEN.read_text("utf-8").replace("\n", "\r\n").replace("water", "Wasser")
    for encoding in ("utf-8-sig", "utf-16"):
        assert Model.from_json(text.encode(encoding)).classes[0].name == "Wasser"


@pytest.mark.parametrize(
    ("pixels", "kind"),
    [(np.zeros((4, 4), np.uint8), "8-bit grey"), (np.zeros((4, 4, 3), np.uint16), "16-bit colour")],
)
def test_a_model_for_other_pixels_is_refused(pixels, kind):
    with pytest.raises(SegmenterError, match=f"it is {kind}, but the model is for 8-bit colour"):
        segment(pixels, model=GOLDEN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not JSON"),
        ("[1]", "not a Segmenter model"),
        ('{"format": "segmenter-model", "version": 2}', "version 2.*upgrade"),
        ('{"format": "segmenter-model", "version": 1}', "damaged"),
    ],
)
def test_what_is_not_a_model_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(SegmenterError, match=f"m.json: .*{message}"):
        Model.load(tmp_path / "m.json")


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("damage", [None, -7, 10**6, "x", [], [[1.5]], {}, float("nan")], ids=str)
@pytest.mark.parametrize("name", ["model-1", "model-1-materials"])
def test_damage_anywhere_gives_valid_labels_or_a_clear_error(bands, damage, name):
    pixels = bands(height=2) if name == "model-1" else bands(height=2)[..., 0]
    text = GOLDEN.with_stem(name).read_bytes()
    for *parents, key in list(places(json.loads(text)))[1:]:
        holder = stored = json.loads(text)
        for parent in parents:
            holder = holder[parent]
        holder[key] = damage
        try:
            labels = segment(pixels, model=Model.from_json(json.dumps(stored))).labels
        except SegmenterError:
            continue
        assert set(np.unique(labels)) <= {1, 2, 3}


def test_texture_means_the_same_in_deep_images_of_different_range():
    noise = np.random.default_rng(0).normal(size=(64, 128))
    smooth, rough = (2000 + 10 * noise).astype(np.uint16), (2000 + 200 * noise).astype(np.uint16)
    model = segment(np.vstack([smooth, rough]), method="kmeans", k=2, features="texture").model()
    assert [np.unique(segment(i, model=model).labels).tolist() for i in (smooth, rough)] == [
        [1],
        [2],
    ]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"smooth": 2}, "smooth must be within settings"),
        ({"settings": {"min-size": 9}}, "did you mean 'min_size'"),
        ({"version": "1"}, "must be the number 1"),
        ({"classes": [{"id": 1, "name": None, "colour": "red"}]}, "name must be text"),
    ],
)
def test_a_slip_in_editing_by_hand_is_named(edit, message):
    with pytest.raises(SegmenterError, match=message):
        Model.from_json(json.dumps(json.loads(GOLDEN.read_bytes()) | edit))
