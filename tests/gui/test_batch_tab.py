import shutil

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtTest import QTest
from segmenter_gui.widgets.record_table import FILE, OUTCOME, PICTURE

from segmenter.segmentation.options import SegmentOptions


@pytest.fixture
def tab(user, stripes, tmp_path):
    """The Batch tab, on a folder of two good images and an empty file."""
    (folder := tmp_path / "images").mkdir()
    for name in ("a.png", "b.png"):
        shutil.copy(stripes, folder / name)
    (folder / "empty.png").touch()
    user.window.session.edit("", segment=SegmentOptions(method="kmeans", k=3))
    user.go_to("batch")
    user.type(user.window.batch.input.field, str(folder))
    return user.window.batch


def counts(tab):
    return [card.value.text() for card in tab.counts.values()]


def test_a_run_writes_what_the_command_does_and_names_its_failures(
    user, tab, tmp_path, contents, monkeypatch
):
    user.type(tab.output.field, str(tmp_path / "app"))
    user.click(tab.run_button)
    assert counts(tab) == ["2", "0", "1"]
    rows = tab.table.rows
    pictured = [rows.index(row, PICTURE).data(Qt.ItemDataRole.DecorationRole) for row in range(3)]
    assert sum(icon is not None and not icon.isNull() for icon in pictured) == 2
    user.click(tab.filters.buttons["failed"])
    assert (rows.rowCount(), rows.index(0, FILE).data()) == (1, "empty.png")
    assert "empty" in rows.index(0, OUTCOME).data()

    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    user.click(tab.open_buttons["reports"])
    assert opened[0].fileName() in contents(tmp_path / "app")

    user.click(tab.run_button)
    assert counts(tab) == ["0", "2", "1"]
    user.run_copied_command("-o", tmp_path / "cli", "--exclude", "empty.png")
    ours, theirs = (contents(tmp_path / name) for name in ("app", "cli"))
    pictures = [name for name in theirs if name.endswith(".png")]
    assert len(pictures) == 6
    assert all(ours[name] == theirs[name] for name in pictures)


def test_the_open_images_named_classes_are_found_in_the_folder(user, tab, stripes, tmp_path):
    user.pick(tab.tasks, "Find the open image's classes")
    assert not tab.run_button.isEnabled()
    user.open(stripes)
    user.window.session.set_option("segment", "rename", {2: "leaf"})
    user.go_to("batch")
    user.click(tab.run_button)
    assert tab.summary.tables[0].read_text(encoding="utf-8-sig").count("leaf") == 2


@pytest.mark.parametrize(
    ("task", "written"),
    [
        ("Segment with one model for all", "*.model.json"),
        ("Make images with one palette", "b.png"),
        ("Compress to .svq", "b.svq"),
    ],
)
def test_each_task_writes_its_files(user, tab, task, written):
    user.pick(tab.tasks, task)
    user.click(tab.run_button)
    assert any(tab.summary.folders[0].glob(written))


def test_a_stopped_run_can_be_run_again(user, tab):
    tab.run_button.click()
    user.click(tab.stop_button)
    assert tab.state.text().startswith("Stopped")
    user.click(tab.run_button)
    assert tab.summary.done + tab.summary.up_to_date == 2


def test_a_folder_without_images_is_a_message(user, tab, tmp_path):
    (tmp_path / "bare").mkdir()
    user.type(tab.input.field, str(tmp_path / "bare"))
    user.click(tab.run_button)
    assert "holds no files" in user.errors.pop()


def test_what_is_typed_counts_without_the_enter_key(user, tab, tmp_path):
    tab.output.field.setFocus()
    QTest.keyClicks(tab.output.field, str(tmp_path / "typed"))
    middle = tab.run_button.mapTo(user.window, tab.run_button.rect().center())
    QTest.mouseClick(user.window.windowHandle(), Qt.MouseButton.LeftButton, pos=middle)
    user.wait()
    assert any((tmp_path / "typed").glob("a.*"))


def test_a_table_that_could_not_be_written_is_a_message(user, tab, tmp_path):
    (tmp_path / "out" / "segment-results.csv").mkdir(parents=True)
    user.type(tab.output.field, str(tmp_path / "out"))
    user.click(tab.run_button)
    assert "segment-results.csv" in user.errors.pop()
