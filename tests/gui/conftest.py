import shlex
import sys

import numpy as np
import pytest
from PyQt6 import sip
from PyQt6.QtCore import QPoint, QSettings, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication
from segmenter_gui.client import Engine
from segmenter_gui.preferences import Preferences
from segmenter_gui.widgets import dialogs
from segmenter_gui.window import Window

import segmenter
from segmenter import cli

LEFT = Qt.MouseButton.LeftButton
PATIENCE_MS = 180_000  # enough for a first compile on a busy machine


class User:
    """Works a window with the mouse and the keyboard."""

    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.qtbot, self._monkeypatch = window, qtbot, monkeypatch
        self.errors = []
        window.session.failed.connect(self.errors.append)

    @property
    def document(self):
        return self.window.session.document

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def wait(self):
        """Until the tab in front has nothing left to do, charts apart."""

        def idle():
            window, tab = self.window, self.window.image_tab
            charts = window.segment.inspecting, window.compress.rates.lane
            lanes = window.session.opening, window.spelling, *window.tab.lanes
            return not any(lane.busy for lane in lanes if lane not in charts) and not (
                tab and tab.live.busy
            )

        self.wait_until(idle)

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))
        self.wait()

    def press(self, keys):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow)
        QTest.keySequence(self.window, keys)
        self.wait()

    def go_to(self, tab):
        self.click(self.window.navigation.buttons[tab])

    def open(self, path):
        self.answer("file_to_open", path)
        self.press("Ctrl+O")

    def answer(self, dialog, value):
        """Reply to every such dialog with `value`. Returns the list of what gets asked."""
        asked = []

        def reply(parent, *question):
            asked.append(question)
            return value

        self._monkeypatch.setattr(dialogs, dialog, reply)
        return asked

    def pick(self, box, text):
        """Choose from a list."""
        QTest.mouseClick(box, LEFT)
        view, index = box.view(), box.model().index(box.findText(text), 0)
        view.setCurrentIndex(index)
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.wait()

    def type(self, field, text):
        assert field.isVisible()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.wait()

    def at(self, x, y):
        """Where the middle of an image pixel is in the viewer."""
        place = self.window.tab.viewer.viewport.to_pane((x + 0.5, y + 0.5))
        return QPoint(*map(int, place))

    def click_pixel(self, x, y, keys=Qt.KeyboardModifier.NoModifier):
        QTest.mouseClick(self.window.tab.viewer, LEFT, keys, self.at(x, y))

    def drag(self, widget, *points):
        QTest.mousePress(widget, LEFT, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(widget, point)
        QTest.mouseRelease(widget, LEFT, pos=points[-1])
        self.wait()

    def paint(self, *pixels):
        self.drag(self.window.tab.viewer, *(self.at(*pixel) for pixel in pixels))

    def seen(self, x, y):
        """The colour on screen at an image pixel."""
        return self.window.tab.viewer.grab().toImage().pixelColor(self.at(x, y)).getRgb()[:3]

    def copied_command(self):
        QApplication.clipboard().clear()
        self.press("Ctrl+Shift+C")
        return QApplication.clipboard().text()

    def run_copied_command(self, *more):
        """Run what "Copy as command" gives, on the real command line."""
        program, *arguments = shlex.split(self.copied_command(), posix=sys.platform != "win32")
        assert program == "segmenter"
        assert cli.main([*arguments, "--quiet", *map(str, more)]) == 0


@pytest.fixture(scope="session")
def engine(qapp):
    qapp.setStyle("Fusion")
    engine = Engine()
    yield engine
    engine.close()


@pytest.fixture
def preferences(tmp_path):
    return Preferences(QSettings(str(tmp_path / "preferences.ini"), QSettings.Format.IniFormat))


@pytest.fixture
def user(engine, preferences, qtbot, monkeypatch):
    """Someone at a new window. An error that the test does not take from `errors` fails it."""
    window = Window(engine, preferences)
    window.resize(1280, 720)
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    user = User(window, qtbot, monkeypatch)
    yield user
    for lane in list(engine.lanes.values()):
        lane.drop()
    engine.lanes.clear()
    sip.delete(window)
    assert not user.errors


@pytest.fixture
def stripes(tmp_path):
    """90 x 60: noisy red, green and blue stripes, of a half, a third and a sixth of the width."""
    colours = np.repeat([(200, 40, 40), (40, 180, 60), (50, 60, 210)], [45, 30, 15], axis=0)
    noise = np.random.default_rng(0).integers(-12, 13, (60, 90, 3))
    path = tmp_path / "my stripes.png"
    segmenter.write_image(path, (colours + noise).astype(np.uint8))
    return path


@pytest.fixture
def contents():
    """A function from a folder to the bytes of each of its files, by name."""
    return lambda folder: {p.name: p.read_bytes() for p in folder.iterdir() if p.is_file()}
