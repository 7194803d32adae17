import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from segmenter_gui.state.document import Document
from segmenter_gui.state.history import History
from segmenter_gui.state.project import Project, load_project, save_project
from segmenter_gui.state.settings import PRESETS, revised
from segmenter_gui.state.strokes import Stroke
from segmenter_gui.state.viewport import Viewport

from segmenter.batch import Recipe
from segmenter.codec.options import CompressOptions
from segmenter.errors import SegmenterError
from segmenter.palette.options import QuantizeOptions
from segmenter.segmentation.options import SegmentOptions

GOLDEN = Path(__file__).with_name("golden") / "version-1.segproj"


def golden_project(folder):
    document = Document(
        image=folder / "photos" / "葉.png",
        segment=SegmentOptions(
            method="kmeans",
            k=4,
            features="colour,position:0.3",
            mask=folder / "mask.png",
            merge="1+3",
            rename={1: "leaf, <b>green"},
            recolour={2: "#a0522d"},
            hide=[4],
        ),
        left_out=(Stroke(1, 0, ((0, 0), (9.5, 0), (0, 7))), Stroke(0, 2.5, ((1, 1),))),
        marks=(Stroke(2, 4, ((3, 3), (8, 9))),),
        format="svq",
        quantize=QuantizeOptions(quality="60-80", palette="ff8800,000000"),
        compress=CompressOptions(mode="blocks", codes=16),
    )
    return Project(document, 0xDEADBEEF)


def test_undo_and_redo_walk_the_steps_and_a_new_step_ends_the_future():
    history = History("a")
    history.record("first", "b")
    history.record("second", "c")
    history.undo()
    assert (history.present, history.undo_name, history.redo_name) == ("b", "first", "second")
    history.record("third", "d")
    history.redo()
    assert history.present == "d"
    for _ in range(3):
        history.undo()
    assert history.present == "a"
    assert not history.modified


def test_a_drag_is_one_step():
    history = History(0)
    for value in (1, 2, 3):
        history.record("slide", value, continuing=value > 1)
    history.undo()
    assert history.present == 0


@given(st.floats(1, 30), st.floats(100, 700), st.floats(100, 500))
def test_zooming_keeps_the_point_under_the_pointer(zoom, x, y):
    before = Viewport((6000, 4000), (800, 600)).zoomed(1)
    after = before.zoomed(zoom, (x, y))
    assert after.to_pane(before.to_image((x, y))) == pytest.approx((x, y), abs=1)


def test_the_image_cannot_be_dragged_out_of_sight():
    viewport = Viewport((6000, 4000), (800, 600)).zoomed(2).panned(1e6, -1e6)
    assert viewport.pixel_at((400, 300)) is not None


def test_setting_one_of_rival_options_clears_the_others():
    assert revised(SegmentOptions(k=4), "detail", 0.3) == SegmentOptions(detail=0.3)
    assert revised(CompressOptions(bpp=1), "psnr", 35) == CompressOptions(psnr=35)


def test_options_that_no_longer_apply_are_dropped():
    blocks = CompressOptions(mode="blocks", codes=16, bpp=1)
    assert revised(blocks, "mode", "subband") == CompressOptions(mode="subband", bpp=1)
    assert revised(SegmentOptions(method="gmm", k=3), "model", "m.json").changed() == {
        "model": "m.json"
    }


def test_edits_outlast_clean_up_but_not_a_new_fit():
    edited = SegmentOptions(k=4, rename={1: "leaf"})
    assert revised(edited, "smooth", 2).rename == edited.rename
    assert revised(edited, "k", 5).rename == ()


def test_settings_that_the_command_line_would_refuse_are_dropped_or_refused():
    options = SegmentOptions(method="kmeans", space="rgb", pixel_size=2, unit="mm")
    options = revised(revised(options, "method", "regions"), "pixel_size", None)
    assert options == SegmentOptions(method="regions")
    with pytest.raises(SegmenterError, match="kmeans"):
        revised(options, "features", "colour,position")


def test_a_palette_recipes_format_goes_to_the_buttons_and_back():
    document = Document().following(Recipe("quantize", {"format": "gif", "colors": 8}))
    assert (document.format, document.quantize) == ("gif", QuantizeOptions(colors=8))
    assert document.for_any_image("quantize") == QuantizeOptions(colors=8, format="gif")


def test_settings_match_their_preset_at_any_number_of_classes():
    for preset in PRESETS:
        options = replace(preset.applied_to(SegmentOptions(pixel_size=2)), k=9)
        assert options.pixel_size == 2
        assert preset.describes(options)
        assert not preset.describes(replace(options, seed=1))


def test_a_project_of_version_1_still_opens():
    assert load_project(GOLDEN) == golden_project(GOLDEN.parent)


def test_a_project_moves_with_its_folder(tmp_path):
    save_project(tmp_path / "old" / "p.segproj", golden_project(tmp_path / "old"))
    moved = (tmp_path / "old").rename(tmp_path / "new")
    assert load_project(moved / "p.segproj") == golden_project(moved)


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_a_project_saved_through_a_link_opens_by_its_real_path(tmp_path):
    (real := tmp_path / "deep" / "down").mkdir(parents=True)
    (tmp_path / "link").symlink_to(real)
    save_project(tmp_path / "link" / "p.segproj", golden_project(tmp_path))
    for folder in (real, tmp_path / "link"):
        assert load_project(folder / "p.segproj") == golden_project(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_project_saved_by_a_windows_editor_opens(tmp_path, encoding):
    path = tmp_path / "p.segproj"
    path.write_text(GOLDEN.read_text(), encoding=encoding, newline="\r\n")
    assert load_project(path) == golden_project(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer Segmenter"),
        ({"format": "other"}, "not a Segmenter project"),
        ({"version": 0}, "damaged"),
        ({"image": None}, "damaged"),
        ({"checksum": 10**400}, "damaged"),
        ({"segment": {"mask": [[1]]}}, "damaged"),
        ({"segment": {"kk": 3}}, "did you mean 'k'"),
        ({"marks": [{"value": 9, "radius": 1, "points": [[0, 0]]}]}, "damaged"),
        ({"left_out": [{"value": 1, "radius": 1, "points": []}]}, "damaged"),
    ],
)
def test_a_bad_project_is_refused_in_one_line(tmp_path, change, message):
    path = tmp_path / "p.segproj"
    path.write_text(json.dumps(json.loads(GOLDEN.read_text()) | change))
    with pytest.raises(SegmenterError, match=f"p.segproj: .*{message}"):
        load_project(path)
