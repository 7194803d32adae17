"""How the app speaks: the line at the foot of the window, and messages that float above it."""

from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QEvent, QObject, QSize, Qt, QUrl, pyqtSignal
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QFrame, QProgressBar, QWidget

from ..client import Lane
from ..look.icons import icon
from ..timers import one_shot
from .parts import ElidedLabel, button, frame, icon_button, label, row, set_kind

BUSY_DELAY_MS = 150
"""Work that ends sooner than this is not announced, so that the bar does not flicker."""
NEWS_MS = 7000
TOAST_WIDTH = 480


def reveal(path: Path) -> None:
    """Open a file or folder with the program that the desktop has for it."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


class StatusBar(QFrame):
    """The image, what is under the pointer, and the work in hand with a way to stop it."""

    page_turned = pyqtSignal(int)
    """By how many pages."""

    def __init__(self) -> None:
        super().__init__()
        self._lanes: Sequence[Lane] = ()
        self.facts = label("No image is open", "note")
        self.page = label("", "note")
        self.back = icon_button("left", "Previous page", lambda: self.page_turned.emit(-1))
        self.forward = icon_button("right", "Next page", lambda: self.page_turned.emit(1))
        self.pages = frame(row(self.back, self.page, self.forward, spacing=2))
        self.pages.hide()
        self.pointer = ElidedLabel("note")
        self.time = label("", "note")
        self.stage = label("", "note")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(120)
        self.cancel_button = button("Cancel", self.cancel, kind="quiet", tip="Stop the work (Esc)")
        self.work = frame(row(self.stage, self.bar, self.cancel_button, spacing=10))
        self.work.hide()
        parts = row(self.facts, self.pages, self.pointer, self.work, self.time, margins=(14, 0))
        parts.setSpacing(16)
        self.setLayout(parts)
        self.setFixedHeight(30)
        set_kind(self, "footer")
        self._delay = one_shot(self, BUSY_DELAY_MS, self.work.show)

    def show_page(self, page: int, count: int) -> None:
        self.pages.setVisible(count > 1)
        self.page.setText(f"Page {page + 1} of {count}")
        self.back.setEnabled(page > 0)
        self.forward.setEnabled(page + 1 < count)

    def follow(self, lanes: Sequence[Lane]) -> None:
        """Report on these lanes from now on: on the first of them that is busy."""
        for lane in self._lanes:
            lane.changed.disconnect(self._show_work)
        self._lanes = lanes
        for lane in lanes:
            lane.changed.connect(self._show_work)
        self._show_work()

    def cancel(self) -> None:
        for lane in self._lanes:
            lane.cancel()

    def _show_work(self) -> None:
        lane = next((lane for lane in self._lanes if lane.busy), None)
        if lane is None:
            self._delay.stop()
            self.work.hide()
            return
        self.stage.setText(f"{lane.stage}…")
        self.bar.setMaximum(100 if lane.fraction else 0)
        self.bar.setValue(round(100 * lane.fraction))
        if self.work.isHidden() and not self._delay.isActive():
            self._delay.start()


class Toast(QFrame):
    """A message near the foot of `parent`. News goes by itself; an error waits to be closed."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._parent = parent
        self._folder = Path()
        self.symbol = label()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.folder_button = button("Show folder", lambda: reveal(self._folder))
        self.close_button = icon_button("close", "Close", self.hide)
        parts = row(self.symbol, self.text, self.folder_button, self.close_button, margins=(12, 8))
        parts.setSpacing(10)
        self.setLayout(parts)
        self._timer = one_shot(self, NEWS_MS, self.hide)
        parent.installEventFilter(self)
        self.hide()

    def tell(self, text: str, folder: Path | None = None) -> None:
        self._folder = folder or Path()
        self.folder_button.setVisible(folder is not None)
        self._show(text, "floating", "check", "good")
        self._timer.start()

    def warn(self, text: str) -> None:
        self.folder_button.hide()
        self._show(text, "error", "alert", "bad")
        self._timer.stop()

    def _show(self, text: str, kind: str, symbol: str, role: str) -> None:
        set_kind(self, kind)
        self.symbol.setPixmap(icon(symbol, role).pixmap(QSize(18, 18), self.devicePixelRatioF()))
        self.text.setText(text)
        width = self.text.fontMetrics().horizontalAdvance(text) + 8
        self.text.setFixedWidth(min(width, TOAST_WIDTH))
        self.show()
        self.raise_()
        self._place()

    def _place(self) -> None:
        self.adjustSize()
        room = self._parent.size() - self.size()
        self.move(room.width() // 2, room.height() - 90)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is not None and event.type() == QEvent.Type.Resize:
            self._place()
        return False
