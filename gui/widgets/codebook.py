"""A palette or a codebook, as tiles."""

import math

import numpy as np
from PyQt6.QtCore import QRect, QRectF
from PyQt6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PyQt6.QtWidgets import QToolTip, QWidget

from .layers import borrowed_image, paint_chequers

LARGEST_TILE = 44


class CodebookView(QWidget):
    """Square tiles, as large as lets all of them fit."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles: np.ndarray | None = None
        self.setMouseTracking(True)

    def show_tiles(self, tiles: np.ndarray | None) -> None:
        """`tiles` is (count, side, side, 3 or 4) uint8."""
        self.tiles = tiles
        self.update()

    def _layout(self, count: int) -> tuple[int, int]:
        """The pitch of the tiles, and how many go in a row."""
        fitting = (
            pitch
            for pitch in range(LARGEST_TILE, 1, -1)
            if (self.width() // pitch) * (self.height() // pitch) >= count
        )
        pitch = next(fitting, 1)
        return pitch, max(self.width() // pitch, 1)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self.tiles is None:
            return
        count, side, _, channels = self.tiles.shape
        pitch, columns = self._layout(count)
        rows = math.ceil(count / columns)
        sheet = np.zeros((rows * columns, pitch, pitch, 4), np.uint8)
        size = pitch - (pitch > 5) - (pitch > 20)
        enlarged = np.arange(size) * side // size
        sheet[:count, :size, :size, 3] = 255
        sheet[:count, :size, :size, :channels] = self.tiles[:, enlarged][:, :, enlarged]
        sheet = sheet.reshape(rows, columns, pitch, pitch, 4).swapaxes(1, 2)
        sheet = np.ascontiguousarray(sheet).reshape(rows * pitch, columns * pitch, 4)
        with QPainter(self) as painter:
            if channels == 4:
                paint_chequers(painter, QRectF(0, 0, columns * pitch, rows * pitch))
            painter.drawImage(QRect(0, 0, columns * pitch, rows * pitch), borrowed_image(sheet))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or self.tiles is None or self.tiles.shape[1] > 1:
            return
        pitch, columns = self._layout(len(self.tiles))
        across, down = event.pos().x() // pitch, event.pos().y() // pitch
        place = down * columns + across
        inside = 0 <= across < columns and 0 <= place < len(self.tiles)
        text = f"#{self.tiles[place].tobytes().hex()}" if inside else ""
        QToolTip.showText(event.globalPosition().toPoint(), text, self)
