import json

import numpy as np
import pytest

from segmenter import segment
from segmenter.errors import UsageError
from segmenter.options import declared
from segmenter.segmentation import SegmentOptions


@pytest.fixture
def result(bands):
    return segment(bands(), method="kmeans", k=4)


def test_merged_classes_are_numbered_without_gaps(result):
    merged = result.merge([1, 3])
    assert merged.labels[0, ::16].tolist() == [1, 2, 1, 3]
    assert [entry.name for entry in merged.classes] == ["class 1", "class 2", "class 3"]
    assert merged.classes[2].colour == result.classes[3].colour
    assert merged.merge([1, 3]).labels[0, ::16].tolist() == [1, 2, 1, 1]
    assert result.labels[0, ::16].tolist() == [1, 2, 3, 4]


def test_overlapping_groups_make_one_class(result):
    assert result.revise(merge="1+2,4+2").labels[0, ::16].tolist() == [1, 1, 2, 1]


def test_splitting_a_merged_class_undoes_the_merge(result):
    assert np.array_equal(result.merge([2, 4]).split(2).labels, result.labels)


@pytest.mark.parametrize("method", ["kmeans", "gmm", "agglomerative", "regions"])
def test_a_split_changes_one_class_only(photo, method):
    before = segment(photo, method=method, k=3)
    after = before.split(2)
    assert set(np.unique(after.labels[before.labels == 2])) == {2, 4}
    assert np.array_equal(np.where(after.labels == 4, 2, after.labels), before.labels)


def test_edits_name_the_ids_on_show_and_the_options_repeat_them(result, bands):
    edited = result.merge([1, 2]).rename(3, "pale, =wet").recolour(2, "red").split(2).hide(1)
    assert [entry.name for entry in edited.classes][2] == "pale, =wet"
    assert (edited.classes[1].colour, edited.classes[0].hidden) == ((255, 0, 0), True)

    changed = edited.options.changed()
    typed = {
        o.name: o.kind.format(changed[o.name])
        for o in declared(SegmentOptions)
        if o.name in changed
    }
    for settings in (typed, json.loads(json.dumps(changed))):
        again = segment(bands(), **settings)
        assert again.classes == edited.classes
        assert np.array_equal(again.labels, edited.labels)


def test_renaming_keeps_the_labels_and_measurements_already_made(result):
    renamed = result.rename(1, "water")
    assert renamed.labels is result.labels
    assert renamed.measurements is result.measurements


def test_edits_outlast_clean_up_but_not_a_new_fit(result):
    named = result.rename(1, "water")
    assert named.revise(min_size=4).classes[0].name == "water"
    assert named.revise(k=3).classes[0].name == "class 1"


def test_a_hidden_class_is_not_painted_but_is_still_measured(result, bands):
    hidden = result.hide(1)
    assert np.array_equal(hidden.view("overlay")[:, :16], bands()[:, :16])
    assert hidden.view("false-colour")[0, ::16, 3].tolist() == [0, 255, 255, 255]
    assert hidden.class_rows()[0]["share"] == 0.25
    assert not hidden.hide(1, False).classes[0].hidden


@pytest.mark.parametrize("edit", [{"merge": "1+9"}, {"rename": "9=x"}, {"split": "9"}], ids=str)
def test_an_edit_of_a_class_that_is_not_there_is_an_error(result, edit):
    with pytest.raises(UsageError, match="there is no class 9"):
        result.revise(**edit)


def test_a_class_of_one_colour_cannot_be_split(bands):
    with pytest.raises(UsageError, match="all alike"):
        segment(bands(noise=0), method="kmeans", k=4).split(1)
