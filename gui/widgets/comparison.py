"""Several segmentations of one image, in a grid to choose from."""

import math
from collections.abc import Sequence
from functools import partial

from PyQt6.QtCore import QSize, pyqtSignal
from PyQt6.QtGui import QIcon, QPainter, QPixmap
from PyQt6.QtWidgets import QFrame, QGridLayout, QToolButton

from ..engine.segmenting import Trial
from ..engine.sources import OpenImage
from ..state.viewport import Viewport
from .layers import LabelLayer, PictureLayer, clear_sheet
from .parts import STRETCH, column, row, scrolling, tile, tooltip

TILE_WIDTH = 200
TILE_HEIGHTS = (90, 200)
GAP = 8
TILE_FRAME = 22
"""What a tile's border and padding add to its width."""


class Comparison(QFrame):
    """A tile for each candidate, filled in as the results arrive."""

    adopted = pyqtSignal(int)
    """The place of the candidate that was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[QToolButton] = []
        self._names: Sequence[str] = ()
        self._grid = QGridLayout()
        self._grid.setSpacing(GAP)
        page = column(row(STRETCH, self._grid, STRETCH, spacing=0), STRETCH, margins=(0, 10))
        self.setLayout(column(scrolling(page, "canvas")))

    def start(self, image: OpenImage, names: Sequence[str], width: int) -> None:
        """Lay out empty tiles, in as many columns as fit in `width`."""
        self._image, self._names = image, names
        height = round(TILE_WIDTH * image.size[1] / image.size[0])
        size = QSize(TILE_WIDTH, min(max(height, TILE_HEIGHTS[0]), TILE_HEIGHTS[1]))
        self._viewport = Viewport(image.size, (size.width(), size.height()), margins=(0, 0))
        for old in self.tiles:
            old.hide()
            old.deleteLater()
        self.tiles = []
        waiting = self._draw(PictureLayer(image.picture, opacity=0.25))
        columns = max(width // (TILE_WIDTH + TILE_FRAME + GAP), 1)
        for place, name in enumerate(names):
            widget = tile(f"{name}\n…", size, partial(self.adopted.emit, place))
            widget.setIcon(waiting)
            self._grid.addWidget(widget, place // columns, place % columns)
            self.tiles.append(widget)

    def show_trial(self, trial: Trial) -> None:
        widget, name = self.tiles[trial.place], self._names[trial.place]
        if trial.result is None:
            widget.setText(f"{name}\ncannot run here")
            widget.setToolTip(tooltip(trial.error))
            widget.setEnabled(False)
            return
        count = trial.result.class_count
        score = f", silhouette {trial.silhouette:.2f}" if math.isfinite(trial.silhouette) else ""
        widget.setText(f"{name}\n{count} class{'es' * (count != 1)}{score}")
        widget.setToolTip(tooltip(f"Use these settings. They took {trial.seconds:.2f} s."))
        labels = LabelLayer.of(trial.result, "tint", 0.7, ())
        widget.setIcon(self._draw(PictureLayer(self._image.picture), labels))

    def _draw(self, *layers: PictureLayer | LabelLayer) -> QIcon:
        density = self.devicePixelRatioF()
        sheet = clear_sheet(self._viewport, density)
        with QPainter(sheet) as painter:
            for layer in layers:
                layer.paint(painter, self._viewport, density)
        return QIcon(QPixmap.fromImage(sheet))
