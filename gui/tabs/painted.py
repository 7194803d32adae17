"""Strokes on screen."""

from collections.abc import Mapping

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from ..engine import painting
from ..engine.sources import OpenImage
from ..session import Session
from ..state.strokes import Stroke
from ..widgets.layers import LabelLayer, Layer, StrokeLayer


class Painted(QObject):
    """Keeps `layers` that show some strokes, in a colour for each value.

    Drawing many wide strokes at every pan would stall the window, so the engine turns them into
    pixels, the very ones that it goes by. Only the newest are drawn as shapes, until it has.
    """

    changed = pyqtSignal()

    def __init__(self, session: Session, colours: Mapping[int, str], parent: QObject) -> None:
        super().__init__(parent)
        self.layers: list[Layer] = []
        self._colours = colours
        self._lane = session.lane("Painting", self._take)
        self._wanted: tuple[Stroke, ...] = ()
        self._ready: tuple[Stroke, ...] = ()
        self._sheet: list[Layer] = []

    def show(self, strokes: tuple[Stroke, ...], image: OpenImage | None) -> None:
        """Bring `layers` up to date; `changed` is emitted if they improve later."""
        strokes = strokes if image else ()
        if strokes == self._wanted:
            return
        self._wanted = strokes
        if strokes and image:
            self._lane.submit(painting.sheet, strokes, *image.size)
        else:
            self._lane.drop()
            self._ready, self._sheet = (), []
        newest = strokes[len(self._ready) :][-1:]
        self.layers = [*self._sheet, StrokeLayer(newest, self._colours)]

    def _take(self, values: np.ndarray) -> None:
        self._ready = self._wanted
        self.layers = self._sheet = [LabelLayer.of_strokes(values, self._colours)]
        self.changed.emit()
