"""What is shown until an image is open."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PyQt6.QtCore import QRect, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QIcon, QPixmap
from PyQt6.QtWidgets import QFrame
from segmenter_samples import sample_paths

from ..look.icons import app_icon
from .parts import STRETCH, button, column, frame, heading, label, row, set_kind, tile

TILE = QSize(116, 84)
RECENT_SHOWN = 4


def _cover(path: Path) -> QIcon:
    """The middle of an image, cropped to fill a tile on a screen of double density."""
    scaled = QPixmap(str(path)).scaled(
        TILE * 2,
        Qt.AspectRatioMode.KeepAspectRatioByExpanding,
        Qt.TransformationMode.SmoothTransformation,
    )
    crop = QRect(0, 0, 2 * TILE.width(), 2 * TILE.height())
    crop.translate((scaled.width() - crop.width()) // 2, (scaled.height() - crop.height()) // 4)
    return QIcon(scaled.copy(crop))


class Welcome(QFrame):
    """Ways to a first image: a dialog, the clipboard, a sample or a recent file."""

    chosen = pyqtSignal(Path)
    browse = pyqtSignal()
    paste = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        logo = label()
        logo.setPixmap(app_icon().pixmap(QSize(64, 64), self.devicePixelRatioF()))
        name = column(
            label("Segmenter", "title"),
            label("Divide an image into its parts, measure them, or make it small.", "muted"),
            spacing=2,
        )
        self.open_button = button("Open…", self.browse.emit, kind="primary", symbol="folder")
        self.paste_button = button("Paste", self.paste.emit, tip="Use the image on the clipboard")
        drop = column(
            row(STRETCH, label("Drop an image here", "value"), STRETCH),
            row(
                STRETCH,
                label("or an .svq file, a project, or a folder to process", "muted"),
                STRETCH,
            ),
            10,
            row(STRETCH, self.open_button, self.paste_button, STRETCH, spacing=8),
            margins=(24, 36),
        )
        self.samples = {}
        for stem, path in sample_paths().items():
            self.samples[stem] = tile(stem, TILE, partial(self.chosen.emit, path))
            self.samples[stem].setIcon(_cover(path))
        self._recent: Sequence[Path] = ()
        self.recent_buttons = [
            button("", partial(self._choose_recent, place), kind="quiet", symbol="image")
            for place in range(RECENT_SHOWN)
        ]
        self._recent_heading = heading("Recent")
        page = column(
            STRETCH,
            row(logo, name, STRETCH, spacing=16),
            12,
            frame(drop, "drop"),
            12,
            heading("Or try a sample"),
            row(*self.samples.values(), spacing=10),
            8,
            self._recent_heading,
            row(*self.recent_buttons, STRETCH),
            STRETCH,
            spacing=8,
        )
        self.setLayout(row(STRETCH, page, STRETCH, margins=(16, 12)))
        set_kind(self, "canvas")

    def show_recent(self, paths: Sequence[Path]) -> None:
        self._recent = paths
        self._recent_heading.setVisible(bool(paths))
        for place, widget in enumerate(self.recent_buttons):
            widget.setVisible(place < len(paths))
            if place < len(paths):
                elide = Qt.TextElideMode.ElideMiddle
                text = widget.fontMetrics().elidedText(paths[place].name, elide, 130)
                widget.setText(" " + text.replace("&", "&&"))

    def _choose_recent(self, place: int) -> None:
        self.chosen.emit(self._recent[place])
