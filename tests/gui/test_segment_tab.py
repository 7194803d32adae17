import numpy as np
import PIL.Image
import pytest
from PyQt6.QtCore import QPoint, QPointF, Qt, QTimer
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QLineEdit
from segmenter_gui.widgets.class_table import EYE, NAME, SHARE, SWATCH

import segmenter
from segmenter import cli

LEFT = Qt.MouseButton.LeftButton
RED, GREEN, BLUE = (20, 20), (60, 20), (82, 20)
"""A pixel of each stripe."""


@pytest.fixture
def tab(user, stripes):
    """The Segment tab, showing the result alone: the stripes in three colour classes."""
    user.window.session.edit(
        "", segment=segmenter.segmentation.SegmentOptions(method="kmeans", k=3)
    )
    user.open(stripes)
    user.click(user.window.segment.viewer.arrangements.buttons["result"])
    return user.window.segment


def id_at(tab, pixel):
    return int(tab.result.labels[pixel[::-1]])


def cell(tab, pixel, column):
    return tab.classes.table.rows.index(id_at(tab, pixel) - 1, column)


def click_cell(user, tab, pixel, column):
    table = tab.classes.table
    QTest.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(cell(tab, pixel, column)).center()
    )
    user.wait()


def rename(user, tab, pixel, name):
    click_cell(user, tab, pixel, SHARE)
    user.click(tab.classes.buttons["rename"])
    editor = tab.classes.table.findChild(QLineEdit)
    QTest.keyClicks(editor, name)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    user.wait_until(lambda: user.document.segment.rename)
    user.wait()


def export(user, folder, *words):
    def tick():
        dialog = QApplication.activeModalWidget()
        for word in words:
            QTest.mouseClick(dialog.ticks[word], LEFT, pos=QPoint(8, 8))
        QTest.mouseClick(dialog.accept_button, LEFT)

    user.answer("folder", folder)
    QTimer.singleShot(0, tick)
    user.click(user.window.export_button)


def test_the_table_gives_each_class_its_share(tab):
    assert [cell(tab, each, SHARE).data() for each in (RED, GREEN, BLUE)] == [
        "50.0%",
        "33.3%",
        "16.7%",
    ]


def test_presets_and_methods_give_the_librarys_labels(user, tab, stripes):
    user.pick(tab.settings.presets, "Materials")
    expected = segmenter.segment(stripes, method="kmeans", k=3)
    assert np.array_equal(tab.result.labels, expected.labels)
    user.type(tab.settings.form.controls["k"].field, "5")
    assert tab.settings.presets.currentText() == "Materials"
    user.pick(tab.settings.methods, "gmm")
    assert tab.result.method == "gmm"
    assert tab.settings.presets.currentIndex() == -1
    assert not tab.settings.form.controls["covariance"].isHidden()
    user.pick(tab.settings.methods, "kmeans")
    assert tab.settings.form.controls["covariance"].isHidden()


def test_each_view_paints_what_it_names(user, tab):
    colour = tuple(tab.result.classes.colours[id_at(tab, RED) - 1])
    user.click(tab.views.buttons["false-colour"])
    assert user.seen(*RED) == colour
    user.click(tab.views.buttons["mean"])
    assert user.seen(*RED) == pytest.approx((200, 40, 40), abs=1)
    user.click(tab.views.buttons["borders"])
    assert user.seen(*RED) == tuple(tab.image.values[RED[::-1]])
    user.click(tab.views.buttons["probability"])
    assert user.seen(*RED) == pytest.approx((253, 231, 37), abs=12)  # the top of viridis
    user.click(tab.views.buttons["outliers"])
    assert tab.heat_map.picture.levels[0].shape == (60, 90)
    user.click(tab.views.buttons["overlay"])
    QTest.keyClick(tab.opacity, Qt.Key.Key_End)
    assert user.seen(*RED) == colour


def test_clicked_classes_merge_and_split(user, tab):
    user.click_pixel(*RED)
    user.click_pixel(*BLUE, Qt.KeyboardModifier.ShiftModifier)
    assert tab.classes.selected == {id_at(tab, RED), id_at(tab, BLUE)}
    user.click(tab.classes.buttons["merge"])
    assert id_at(tab, RED) == id_at(tab, BLUE) != id_at(tab, GREEN)
    user.click_pixel(*GREEN)
    user.click(tab.classes.buttons["split"])
    assert len(np.unique(tab.result.labels[:, 45:75])) == 2


def test_classes_are_renamed_recoloured_and_hidden(user, tab):
    rename(user, tab, GREEN, "<b>leaf, =1+1")
    assert cell(tab, GREEN, NAME).data() == "<b>leaf, =1+1"
    assert "&lt;b&gt;leaf" in cell(tab, GREEN, NAME).data(Qt.ItemDataRole.ToolTipRole)
    user.answer("colour", "#123456")
    click_cell(user, tab, GREEN, SWATCH)
    click_cell(user, tab, RED, EYE)
    assert user.seen(*RED) == tuple(tab.image.values[RED[::-1]])
    user.click(tab.views.buttons["false-colour"])
    assert user.seen(*GREEN) == (0x12, 0x34, 0x56)


def test_edits_made_in_quick_succession_all_count(user, tab):
    tab.classes.edited.emit("rename", [(1, "first")])
    tab.classes.edited.emit("hide", [(2, True)])
    tab.classes.edited.emit("merge", [([2, 3],)])
    user.wait()
    options = user.document.segment
    assert (options.rename, options.hide, options.merge) == (((1, "first"),), (2,), ((2, 3),))


def test_an_edit_by_ids_that_a_merge_is_changing_is_refused_aloud(user, tab):
    tab.classes.edited.emit("merge", [([1, 2],)])
    tab.classes.edited.emit("rename", [(2, "wrong")])
    user.wait()
    assert user.document.segment.merge and not user.document.segment.rename
    assert user.errors.pop() == "The classes are still changing; rename again in a moment."


def test_a_new_fit_drops_the_edits_says_so_and_can_be_undone(user, tab):
    rename(user, tab, GREEN, "leaf")
    user.type(tab.settings.form.controls["k"].field, "2")
    assert "Undo brings them back" in user.window.toast.text.text()
    user.press("Ctrl+Z")
    assert cell(tab, GREEN, NAME).data() == "leaf"


def test_what_is_painted_or_drawn_around_is_left_out_until_erased(user, tab):
    user.click(tab.tools.switcher.buttons["lasso"])
    user.paint((5, 5), (30, 5), (30, 40), (5, 40))
    user.click(tab.tools.switcher.buttons["brush"])
    user.paint((55, 20), (65, 20))
    assert id_at(tab, RED) == id_at(tab, GREEN) == 0
    user.click(tab.tools.switcher.buttons["eraser"])
    user.paint(RED)
    assert id_at(tab, RED) != 0
    user.click(tab.tools.clear_button)
    assert tab.result.labels.all()


def test_exports_are_the_files_of_the_copied_command(user, tab, tmp_path, contents):
    user.click(tab.tools.switcher.buttons["brush"])
    user.paint((5, 50), (80, 50))
    rename(user, tab, GREEN, "it's a leaf, 100%")
    user.click(tab.tools.switcher.buttons["select"])
    user.click_pixel(*RED)
    user.click_pixel(*BLUE, Qt.KeyboardModifier.ShiftModifier)
    user.click(tab.classes.buttons["merge"])
    export(user, tmp_path / "app", "csv", "svg", "masks")
    user.run_copied_command("-o", tmp_path / "cli")
    assert len(contents(tmp_path / "app")) == 7
    assert contents(tmp_path / "app") == contents(tmp_path / "cli")
    labels = segmenter.read_image(tmp_path / "app" / "my stripes.labels.png").pixels
    assert np.array_equal(labels, tab.result.labels)


def test_an_export_replaces_nothing_unasked(user, tab, tmp_path, contents):
    (folder := tmp_path / "out").mkdir()
    (folder / "my stripes.mean.png").write_bytes(b"mine")
    asked = user.answer("confirm", False)
    export(user, folder)
    user.wait_until(lambda: asked)
    assert contents(folder) == {"my stripes.mean.png": b"mine"}
    user.answer("confirm", True)
    export(user, folder)
    assert len(contents(folder)) == 3


def test_a_file_that_changed_since_it_was_opened_is_not_exported(user, tab, stripes, tmp_path):
    segmenter.write_image(stripes, np.zeros((9, 9), np.uint8))
    export(user, tmp_path / "out")
    assert "changed since it was opened" in user.errors.pop()
    assert not (tmp_path / "out").exists()


def test_a_saved_model_finds_the_named_class_in_another_image(user, tab, stripes, tmp_path):
    rename(user, tab, GREEN, "leaf")
    user.answer("file_to_save", tmp_path / "model.json")
    user.window.menus.save_model.trigger()
    user.wait()
    segmenter.write_image(tmp_path / "flipped.png", tab.image.values[:, ::-1].copy())
    user.answer("save_first", False)
    user.open(tmp_path / "flipped.png")
    user.answer("file_to_open", tmp_path / "model.json")
    user.window.menus.apply_model.trigger()
    user.wait()
    assert cell(tab, (30, 20), NAME).data() == "leaf"
    assert not tab.settings.methods.isVisible()
    user.run_copied_command("-o", tmp_path / "cli")


def test_dragging_the_dendrograms_cut_sets_the_number_of_classes(user, tab):
    user.pick(tab.settings.methods, "agglomerative")
    insights, chart = tab.classes.insights, tab.classes.insights.chart
    user.wait_until(lambda: chart.cut)
    assert float(insights.scores["silhouette"].text()) > 0.8
    chart.grab()  # lays it out

    def at(height):
        return chart.mapFromScene(chart.plot_item.vb.mapViewToScene(QPointF(20, height)))

    start, top = at(chart.cut.value()), at(chart.cut.bounds()[1])
    QTest.mouseMove(chart.viewport(), start)
    QTest.mousePress(chart.viewport(), LEFT, pos=start)
    for point in (start - QPoint(0, 8), top):
        QTest.qWait(20)  # pyqtgraph passes over moves that come faster
        QTest.mouseMove(chart.viewport(), point)
    QTest.mouseRelease(chart.viewport(), LEFT, pos=top)
    user.wait()
    assert len(tab.result.classes) == user.document.segment.k == 1
    user.press("Ctrl+Z")
    assert user.document.segment.k == 3


def test_a_click_in_the_comparison_adopts_that_result(user, tab):
    tab.compared.choose("k")
    user.click(tab.settings.compare_button)
    assert tab.comparison.tiles[2].text().startswith("k = 4\n4 classes, silhouette")
    user.click(tab.comparison.tiles[2])
    assert len(tab.result.classes) == 4
    assert tab.viewer.isVisible()


def test_a_large_image_shows_a_preview_and_then_every_pixel(user, tab, tmp_path):
    segmenter.write_image(tmp_path / "large.bmp", tab.image.values.repeat(9, 0).repeat(9, 1))
    user.open(tmp_path / "large.bmp")
    seen = []
    tab.live.result.connect(lambda result: seen.append((result.labels.shape, tab.can_export)))
    slider = tab.settings.form.controls["k"].slider
    QTest.keyClick(slider, Qt.Key.Key_Left)
    user.wait()
    assert seen == [((270, 405), False), ((540, 810), True)]


def test_each_page_of_a_stack_is_labelled_as_by_the_command_line(user, tab, tmp_path):
    pages = [PIL.Image.fromarray(tab.image.values), PIL.Image.fromarray(tab.image.values[:, ::-1])]
    pages[0].save(stack := tmp_path / "stack.tif", append_images=pages[1:])
    user.open(stack)
    user.click(user.window.status.forward)
    assert cli.main(["segment", str(stack), "-k", "3", "--save", "tiff", "--quiet"]) == 0
    expected = segmenter.read_image(next(tmp_path.glob("stack.*.tif")), frame=1).pixels
    assert np.array_equal(tab.result.labels, expected)
    rename(user, tab, (80, 20), "red")
    user.click(user.window.status.back)
    assert cell(tab, RED, NAME).data() == "red"
