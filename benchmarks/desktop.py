"""The desktop app on a 24-megapixel photo: start-up, stalls, previews, cancelling and memory.

It drives a real window, or with no display an offscreen one, which paints the same pixels.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil
from PIL import Image
from PyQt6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PyQt6.QtWidgets import QApplication
from segmenter_gui.app import make_window
from segmenter_gui.client import Engine
from segmenter_gui.preferences import Preferences
from segmenter_gui.widgets.controls import Slider

from segmenter.segmentation.options import SegmentOptions

from .harness import argument_parser, large_photo, print_table

PARTS = ("start", "stalls", "previews", "cancel", "memory")

_START = """
from PyQt6.QtCore import QTimer
from segmenter import cli
from segmenter_gui import app, widgets

def painted(welcome, event, paint=widgets.welcome.Welcome.paintEvent):
    paint(welcome, event)
    QTimer.singleShot(0, lambda: (print(flush=True), app.QApplication.exit()))

widgets.welcome.Welcome.paintEvent = painted
cli.main(["gui"])
"""


def start_up() -> float:
    """Seconds from starting the process to the end of the window's first painting."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", _START], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        return time.perf_counter() - start


class Desk:
    """A window, and a heartbeat that notes how long its thread goes without a turn."""

    def __init__(self, folder: Path) -> None:
        self.application = QApplication([])
        self.engine = Engine()
        settings = QSettings(str(folder / "preferences.ini"), QSettings.Format.IniFormat)
        self.window = make_window(self.application, self.engine, Preferences(settings))
        self.window.session.failed.connect(lambda message: print(message, file=sys.stderr))
        self.stall = self.busy_stall = 0.0
        self._beat = time.perf_counter(), time.thread_time()
        self._heart = QTimer()
        self._heart.setTimerType(Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(self._note_beat)
        self._heart.start(2)

    def _note_beat(self) -> None:
        last, self._beat = self._beat, (time.perf_counter(), time.thread_time())
        self.stall = max(self.stall, self._beat[0] - last[0])
        self.busy_stall = max(self.busy_stall, self._beat[1] - last[1])

    def until(self, condition: Callable[[], Any]) -> None:
        loop = QEventLoop()
        check = self._heart.timeout.connect(lambda: condition() and loop.quit())
        loop.exec()
        self._heart.timeout.disconnect(check)

    def pause(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def finish(self) -> None:
        """Wait for the full result, and for the charts that follow it."""
        for _ in range(2):
            self.pause(0.25)
            self.until(lambda: not any(lane.busy for lane in self.engine.lanes.values()))

    def slider(self, case: str) -> Slider:
        """Go to the tab and the settings of `case`, and give the slider to move."""
        window = self.window
        if case == "palette":
            window.session.edit("", format="png")
            window.show_tab("compress")
            return window.compress.forms["quantize"].controls["colors"].slider
        method, name = ("kmeans", "k") if case == "k-means" else ("regions", "detail")
        window.session.edit("", segment=SegmentOptions(method=method))
        window.show_tab("segment")
        return window.segment.settings.form.controls[name].slider

    def follow(self, slider: Slider, position: int) -> float:
        """Move the slider; the seconds until a result for its new value is painted."""
        tab, start = self.window.tab, time.perf_counter()
        slider.setValue(position)
        self.until(lambda: tab.is_current)
        tab.viewer.repaint()
        return time.perf_counter() - start

    def megabytes(self) -> tuple[float, float]:
        """Of the window's process and of the engine's."""
        window, engine = psutil.Process(), psutil.Process(self.engine.process.pid)
        return window.memory_info().rss / 1e6, engine.memory_info().rss / 1e6


def sweep(slider: Slider, count: int) -> Iterator[int]:
    """Positions in the middle of the slider's range, or for k from 3 up; never twice running."""
    first = 1 if slider.stops[-1] == 64 else slider.maximum() // 3
    return (first + 3 * step % 14 for step in range(count))


def stalls(desk: Desk, photo: Path) -> Iterator[tuple[str, float, float]]:
    window = desk.window

    def look_around() -> None:
        viewer = window.segment.viewer
        for step in range(40):
            viewer.zoom_by(1.25 if step < 20 else 0.8)
            viewer.look(viewer.viewport.panned(40, 25))
            desk.pause(0.005)

    def drag(case: str) -> None:
        slider = desk.slider(case)
        desk.finish()
        slider.setSliderDown(True)
        for position in sweep(slider, 30):
            slider.setValue(position)
            desk.pause(0.016)
        slider.setSliderDown(False)

    def show_views() -> None:
        for button in reversed(window.segment.views.buttons.values()):
            button.click()
            desk.finish()

    for name, action in {
        "open and segment": lambda: window.files.open(photo),
        "drag the detail": lambda: drag("tree cut"),
        "zoom and pan": look_around,
        "unfold More": window.segment.settings.form.more_button.click,
        "k-means, drag k": lambda: drag("k-means"),
        "every view": show_views,
        "palette, drag the colours": lambda: drag("palette"),
        "switch theme": window.menus.flip_theme.trigger,
    }.items():
        desk.pause(0.01)
        desk.stall = desk.busy_stall = 0
        action()
        desk.finish()
        yield name, round(1000 * desk.stall), round(1000 * desk.busy_stall)


def previews(desk: Desk) -> Iterator[tuple[str, float, float]]:
    for case in ("tree cut", "k-means", "palette"):
        slider = desk.slider(case)
        desk.finish()
        times = []
        for step, position in enumerate(sweep(slider, 12)):
            times.append(1000 * desk.follow(slider, position))
            desk.pause(0.25 if step % 2 else 0.02)  # every other move interrupts a full result
        yield case, round(statistics.median(times)), round(max(times))


def cancelling(desk: Desk) -> Iterator[tuple[str, float]]:
    window = desk.window
    for case in ("tree cut", "k-means", "palette", ".svq"):
        slider = desk.slider("palette" if case == ".svq" else case)
        if case == ".svq":
            window.session.edit("", format="svq")
            slider = window.compress.forms["compress"].controls["quality"].slider
        desk.finish()
        lane, times = window.tab.live.full, []
        for step, position in enumerate(sweep(slider, 5)):
            slider.setValue(position)
            desk.until(lambda lane=lane: lane.busy)
            desk.pause(0.01 + 0.04 * step**2)
            if lane.busy:
                stopped, start = [], time.perf_counter()
                listening = lane.stopped.connect(lambda stopped=stopped: stopped.append(True))
                window.status.cancel()
                desk.until(lambda stopped=stopped: stopped)
                times.append(1000 * (time.perf_counter() - start))
                lane.stopped.disconnect(listening)
        yield case, round(max(times))


def memory(desk: Desk) -> Iterator[tuple[int, float, float]]:
    """Each run of ten changes is cut short by the next, but for the first forty.

    Those run to their full results, and so fill the caches, which hold one result of each kind.
    """
    for changes in range(0, 240, 10):
        slider = desk.slider(("tree cut", "k-means", "palette", "k-means")[changes // 10 % 4])
        for position in sweep(slider, 10):
            desk.follow(slider, position + changes // 40)
        if changes < 40 or changes % 40 == 30:
            desk.finish()
        if changes % 40 == 30:
            yield changes - 30, *map(round, desk.megabytes())


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--warm", action="store_true", help="leave out the first compile")
    arguments = parser.parse_args()
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    if "start" in arguments.only:
        times = [start_up() for _ in range(3)]
        print_table(["Window up", "s"], [("median of three", statistics.median(times))])

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.warm:
            os.environ["SEGMENTER_CACHE"] = name
        Image.fromarray(large_photo(arguments.data)).save(photo := folder / "photo.jpg", quality=92)
        desk = Desk(folder)
        if "stalls" in arguments.only:
            header = "Kernels compiled already" if arguments.warm else "From an empty kernel cache"
            columns = [header, "longest stall, ms", "longest work on the UI thread, ms"]
            print_table(columns, stalls(desk, photo))
        else:
            desk.window.files.open(photo)
            desk.finish()
        if "previews" in arguments.only:
            print_table(["Slider to painted preview", "median, ms", "worst, ms"], previews(desk))
        if "cancel" in arguments.only:
            print_table(["Cancel", "until the engine is idle, worst ms"], cancelling(desk))
        if "memory" in arguments.only:
            print_table(["Changes", "window, MB", "engine, MB"], memory(desk))
        desk.engine.close()


if __name__ == "__main__":
    main()
