import struct

import numpy as np
import PIL.Image
import pytest
from PyQt6.QtCore import QMimeData, QPoint, QPointF, QSettings, Qt, QUrl
from PyQt6.QtGui import QColor, QDropEvent, QImage, QWheelEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QFileDialog, QLabel
from segmenter_gui.look import theme
from segmenter_gui.preferences import Preferences
from segmenter_gui.widgets import dialogs
from segmenter_gui.widgets.controls import slider_stops
from segmenter_gui.widgets.option_form import OptionForm

import segmenter
from segmenter.files import cache_folder
from segmenter.options import declared
from segmenter.segmentation.options import SegmentOptions

NO_KEYS = Qt.KeyboardModifier.NoModifier


def set_classes(user, count):
    user.type(user.window.segment.settings.form.controls["k"].field, str(count))


def test_a_sample_opens_from_the_welcome_screen_and_becomes_recent(user, preferences):
    user.go_to("cut")
    user.click(user.window.welcome.samples["chelsea"])
    assert user.window.session.image.size == (451, 300)
    assert not user.window.welcome.isVisible()
    assert [path.name for path in preferences.recent] == ["chelsea.png"]
    assert [action.text() for action in user.window.menus.recent.actions()] == ["chelsea.png"]


def test_a_dropped_file_opens(user, stripes):
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(str(stripes))])
    drop = QDropEvent(
        QPointF(), Qt.DropAction.CopyAction, content, Qt.MouseButton.NoButton, NO_KEYS
    )
    user.window.dropEvent(drop)
    user.wait()
    assert user.document.image == stripes


def test_a_pasted_picture_opens_and_is_saved_beside_its_project(user, tmp_path):
    picture = QImage(7, 5, QImage.Format.Format_RGB32)
    picture.fill(QColor(10, 20, 30))
    QApplication.clipboard().setImage(picture)
    user.go_to("cut")
    user.press("Ctrl+V")
    user.answer("file_to_save", tmp_path / "p.segproj")
    user.press("Ctrl+S")
    [copy] = tmp_path.glob("pasted*.png")
    assert np.array_equal(segmenter.read_image(copy).pixels, np.full((5, 7, 3), (10, 20, 30)))
    assert [path.name for path in user.window.preferences.recent] == ["p.segproj"]


def test_a_pasted_png_keeps_its_depth_and_leaves_nothing_in_the_cache(user):
    pixels = np.arange(35, dtype=np.uint16).reshape(5, 7) * 1001
    content = QMimeData()
    content.setData("image/png", segmenter.image.encode_image(pixels))
    user.go_to("cut")
    user.window.files.receive(content)
    user.wait()
    assert np.array_equal(user.window.session.image.values, pixels)
    assert not user.document.image.is_relative_to(cache_folder())


def test_an_image_past_the_limit_is_sent_to_the_command_line(user, tmp_path):
    PIL.Image.new("1", (1, 1)).save(path := tmp_path / "vast.bmp")
    data = path.read_bytes()
    path.write_bytes(data[:18] + struct.pack("<ii", 30_000, 30_000) + data[26:])
    user.open(path)
    assert "the command line takes it" in user.errors.pop()


def test_a_bad_file_is_a_plain_message_and_the_last_image_stays(user, stripes, tmp_path):
    user.open(stripes)
    bad = tmp_path / "=1&amp;.png"
    bad.write_bytes(stripes.read_bytes()[:200])
    user.open(bad)
    assert user.errors.pop() == user.window.toast.text.text()
    assert bad.name in user.window.toast.text.text()
    assert user.document.image == stripes
    assert user.window.segment.can_export
    ours = [each for each in user.window.findChildren(QLabel) if not each.objectName()]
    assert {each.textFormat() for each in ours} == {Qt.TextFormat.PlainText}


def test_the_divider_wipes_between_original_and_result(user, stripes):
    user.open(stripes)
    viewer, original = user.window.segment.viewer, segmenter.read_image(stripes).pixels
    assert user.seen(20, 10) == tuple(original[10, 20])
    user.drag(viewer, QPoint(viewer.divider_x, 300), user.at(5, 30))
    assert user.seen(20, 10) != tuple(original[10, 20])


def test_both_sides_zoom_and_pan_together_and_pixels_stay_crisp(user, stripes):
    user.go_to("cut")
    user.open(stripes)
    viewer, point = user.window.cut_out.viewer, QPointF(user.at(40, 30))
    turn = QPoint(0, 840), Qt.MouseButton.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(viewer, QWheelEvent(point, point, QPoint(), *turn))
    user.click(user.window.cut_out.tools.switcher.buttons["pan"])
    user.drag(viewer, user.at(40, 30), user.at(38, 29))
    assert viewer.viewport.zoom > 25
    screen, colour = viewer.grab().toImage(), segmenter.read_image(stripes).pixels[30, 40]
    for offset in (QPoint(-11, -11), QPoint(11, 11), QPoint(viewer.width() // 2, 0)):
        assert screen.pixelColor(user.at(40, 30) + offset).getRgb()[:3] == tuple(colour)


def test_the_status_bar_gives_the_files_own_value_and_the_class(user, tmp_path):
    pixels = np.tile(np.repeat(np.array([300, 40_000], np.uint16), 10), (20, 1))
    segmenter.write_image(tmp_path / "deep.png", pixels)
    user.open(tmp_path / "deep.png")
    QTest.mouseMove(user.window.segment.viewer, user.at(15, 3))
    number = user.window.segment.result.labels[3, 15]
    assert (
        user.window.status.pointer.text().split() == f"x 15, y 3 value 40000 class {number}".split()
    )


def test_undo_and_redo_bring_back_controls_and_result(user, stripes):
    user.open(stripes)
    tab = user.window.segment
    set_classes(user, 3)
    set_classes(user, 2)
    user.press("Ctrl+Z")
    assert (tab.settings.form.controls["k"].field.text(), len(tab.result.classes)) == ("3", 3)
    user.press("Ctrl+Y")
    assert len(tab.result.classes) == 2


def test_a_value_out_of_range_is_explained_and_changes_nothing(user, stripes):
    user.open(stripes)
    set_classes(user, 0)
    assert "from 1 to" in user.window.segment.settings.form.controls["k"].problem.text()
    assert not user.window.session.history.modified


def test_an_outdated_or_cancelled_result_cannot_be_exported(user, stripes):
    user.open(stripes)
    window, tab = user.window, user.window.segment
    window.session.set_option("segment", "k", 2)
    assert not window.export_button.isEnabled()
    window.status.cancel_button.click()
    assert tab.result is None
    assert not window.menus.copy_command.isEnabled()
    user.click(tab.viewer.retry_button)
    assert len(tab.result.classes) == 2
    assert window.export_button.isEnabled()


def test_a_project_restores_settings_and_strokes(user, stripes, tmp_path):
    user.open(stripes)
    user.click(user.window.segment.tools.switcher.buttons["brush"])
    user.paint((5, 5), (20, 9))
    set_classes(user, 2)
    saved, labels = user.document, user.window.segment.result.labels
    user.answer("file_to_save", tmp_path / "p.segproj")
    user.press("Ctrl+S")
    assert not user.window.isWindowModified()
    user.open(stripes)
    assert not user.document.left_out
    user.open(tmp_path / "p.segproj")
    assert user.document == saved
    assert np.array_equal(user.window.segment.result.labels, labels)


def test_a_project_follows_a_moved_image_but_keeps_its_edits_off_another(user, stripes, tmp_path):
    user.go_to("cut")
    user.open(stripes)
    user.paint((5, 5), (20, 9))
    user.answer("file_to_save", project := tmp_path / "p.segproj")
    user.press("Ctrl+S")
    user.answer("file_to_open", moved := stripes.rename(tmp_path / "moved.png"))
    user.window.files.open(project)
    user.wait()
    assert (user.document.image, len(user.document.marks)) == (moved, 1)
    assert user.window.isWindowModified()
    user.press("Ctrl+S")
    segmenter.write_image(moved, segmenter.read_image(moved).pixels[:, ::-1].copy())
    user.open(project)
    assert "not the picture" in user.errors.pop()
    assert not user.document.marks
    user.press("Ctrl+Z")
    assert user.document.marks


def test_a_name_that_is_given_its_suffix_replaces_nothing_unasked(user, tmp_path, monkeypatch):
    (tmp_path / "mine.png").touch()
    monkeypatch.setattr(QFileDialog, "exec", lambda dialog: True)
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda dialog: [str(tmp_path / "mine")])
    for answer, expected in ((False, None), (True, tmp_path / "mine.png")):
        user.answer("confirm", answer)
        assert dialogs.file_to_save(user.window, "", tmp_path, [("PNG", ".png")]) == expected


def test_closing_with_unsaved_changes_asks_first(user, stripes, tmp_path):
    user.open(stripes)
    set_classes(user, 2)
    asked = user.answer("save_first", None)
    assert not user.window.close()
    assert asked == [(stripes.name,)]
    user.answer("save_first", True)
    user.answer("file_to_save", None)
    assert not user.window.close()
    user.answer("file_to_save", tmp_path / "p.segproj")
    assert user.window.close()
    assert (tmp_path / "p.segproj").exists()


def test_a_recipe_carries_the_settings_out_and_back(user, stripes, tmp_path):
    user.open(stripes)
    set_classes(user, 2)
    user.answer("file_to_save", tmp_path / "recipe.json")
    user.window.menus.save_recipe.trigger()
    user.press("Ctrl+Z")
    user.answer("file_to_open", tmp_path / "recipe.json")
    user.window.menus.load_recipe.trigger()
    assert user.document.segment == SegmentOptions(k=2)


def test_the_theme_changes_and_is_remembered(user, tmp_path):
    user.window.menus.flip_theme.trigger()
    user.wait_until(
        lambda: user.window.grab().toImage().pixelColor(5, 300).name() == theme.DARK.canvas
    )
    user.window.close()
    assert (
        Preferences(QSettings(str(tmp_path / "preferences.ini"), QSettings.Format.IniFormat)).theme
        == "dark"
    )
    user.window.menus.flip_theme.trigger()


def test_every_tab_fits_a_small_screen(user):
    needed = user.window.minimumSizeHint()
    assert needed.width() <= 960
    assert needed.height() <= 640


def test_in_a_narrow_window_no_tool_is_squeezed_and_the_views_are_a_list(user, stripes):
    user.open(stripes)
    tab = user.window.segment
    user.window.resize(920, 560)
    user.wait_until(lambda: tab.tools.width() >= tab.tools.sizeHint().width())
    user.wait_until(tab.view_choice.box.isVisible)
    user.pick(tab.view_choice.box, "Mean")
    assert tab.viewer.after_caption.text.text() == "Mean"


def test_every_option_of_every_method_gets_a_control_with_its_help(qtbot):
    options = [option for option in declared(SegmentOptions) if option.name != "method"]
    form = OptionForm(options)
    qtbot.addWidget(form)
    for option in options:
        needed = {name: values[0] for name, values in option.when.items()}
        form.show_values(vars(SegmentOptions()) | needed, {"features": "colour"})
        if not form.controls.get("seed"):
            form.more_button.click()
        assert not form.controls[option.name].isHidden()
        assert option.flag in form.controls[option.name].toolTip()


@pytest.mark.parametrize(("span", "whole"), [((0, 1), False), ((2, 256), True), ((0.05, 6), False)])
def test_slider_stops_are_round_and_reach_both_ends(span, whole):
    stops = slider_stops(span, whole)
    assert (stops[0], stops[-1]) == span
    assert all(stop == float(f"{stop:.3g}") for stop in stops)
