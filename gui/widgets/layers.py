"""What a viewer stacks up: pictures, labels and strokes.

Each layer touches only the pixels that are on screen, so its cost does not grow with the image.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, Self

import numpy as np
from PyQt6 import sip
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QBrush, QColor, QImage, QPainter, QPen, QPolygonF

from ..engine.pictures import Picture
from ..engine.segmenting import Segmented
from ..look import theme
from ..state.strokes import Stroke
from ..state.viewport import Viewport

CRISP_ZOOM = 2.0
"""From this many device pixels an image pixel, pixels are drawn as squares."""
MAX_LABEL_SAMPLES = 1_500_000
"""The most label lookups a frame, which keeps it near 15 ms on the largest screens."""
BORDER_COLOUR = (255, 230, 0)
STROKE_OPACITY = 0.75
UNSELECTED = 0.4
SELECTION_OUTLINE = 0xFFFFFFFF

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


class Layer(Protocol):
    def paint(self, painter: QPainter, viewport: Viewport, density: float) -> None:
        """Draw in a pane that has `density` device pixels a screen pixel."""


def borrowed_image(pixels: np.ndarray, layout: QImage.Format | None = None) -> QImage:
    """A QImage on the memory of `pixels`, which must outlive it."""
    layout = layout or _FORMATS[1 if pixels.ndim == 2 else pixels.shape[2]]
    address: Any = sip.voidptr(pixels.ctypes.data)
    row_bytes = max(pixels.strides[0], pixels[0].nbytes)  # a lone row's stride can be anything
    return QImage(address, pixels.shape[1], pixels.shape[0], row_bytes, layout)


def visible_part(viewport: Viewport) -> QRectF:
    """The part of the pane that the image covers."""
    whole = QRectF(QPointF(*viewport.origin), QPointF(*viewport.to_pane(viewport.image)))
    return whole.intersected(QRectF(0, 0, *viewport.pane))


@cache
def _chequers(light: str, dark: str) -> QBrush:
    tile = QImage(16, 16, QImage.Format.Format_RGB32)
    tile.fill(QColor(light))
    with QPainter(tile) as painter:
        painter.fillRect(0, 0, 8, 8, QColor(dark))
        painter.fillRect(8, 8, 8, 8, QColor(dark))
    return QBrush(tile)


def paint_chequers(painter: QPainter, area: QRectF) -> None:
    """The usual sign of transparency."""
    painter.fillRect(area, _chequers(theme.current().panel, theme.current().hover))


@dataclass(eq=False)
class PictureLayer:
    """A picture, stretched over the whole image. A grey one may have a colour `ramp`."""

    picture: Picture
    ramp: Sequence[int] = ()
    opacity: float = 1.0

    def paint(self, painter: QPainter, viewport: Viewport, density: float) -> None:
        wanted_width = viewport.image[0] * viewport.zoom * density
        levels = self.picture.levels
        level = next((each for each in levels[::-1] if each.shape[1] >= wanted_width), levels[0])
        across, down = level.shape[1] / viewport.image[0], level.shape[0] / viewport.image[1]
        (left, top), (right, bottom) = viewport.to_image((0, 0)), viewport.to_image(viewport.pane)
        x, y = max(int(left * across), 0), max(int(top * down), 0)
        part = level[y : math.ceil(bottom * down), x : math.ceil(right * across)]
        image = borrowed_image(part, QImage.Format.Format_Indexed8 if self.ramp else None)
        if self.ramp:
            image.setColorTable(self.ramp)
        corner = viewport.to_pane((x / across, y / down))
        end = viewport.to_pane(((x + part.shape[1]) / across, (y + part.shape[0]) / down))
        smooth = viewport.zoom * density < CRISP_ZOOM
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.setOpacity(self.opacity)
        painter.drawImage(QRectF(QPointF(*corner), QPointF(*end)), image)


@dataclass(eq=False)
class LabelLayer:
    """Labels, painted through tables that give each id a colour as 0xAARRGGBB.

    Borders are found on screen, so they are one thin line at every zoom.
    """

    labels: np.ndarray
    fills: np.ndarray
    borders: np.ndarray
    """Each id's border colour; 0 for none."""
    selected: np.ndarray
    """Whether each id is selected."""

    @classmethod
    def of(cls, result: Segmented, view: str, opacity: float, selection: Collection[int]) -> Self:
        """The labels as `view` shows them. A "tint" has no borders; other names show no more than
        the selection's outline.
        """
        classes = result.classes
        selected = np.zeros(len(classes) + 1, bool)
        selected[list(selection)] = True
        shown = ~classes.hidden

        def table(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
            red, green, blue = colours.astype(np.uint32).T
            packed = np.uint32(255 * alpha) << 24 | red << 16 | green << 8 | blue
            return np.insert(np.where(alpha > 0, packed, 0), 0, 0)

        fill = {"overlay": opacity, "tint": opacity, "mean": 1, "false-colour": 1}.get(view, 0)
        # A selection stands out by the fading of the rest.
        strength = np.where(selected[1:], 1, UNSELECTED) if selection and view == "overlay" else 1
        colours = classes.mean_colours if view == "mean" else classes.colours
        fills = table(colours, shown * fill * strength)
        lighter = 255 - (255 - classes.colours) // 2
        lines = lighter if view == "overlay" else np.array([BORDER_COLOUR])
        return cls(
            result.labels, fills, table(lines, shown * (view in ("overlay", "borders"))), selected
        )

    @classmethod
    def of_strokes(cls, values: np.ndarray, colours: Mapping[int, str]) -> Self:
        """The pixels that strokes have covered, in the colour for their value."""
        fills = np.zeros(max(colours) + 1, np.uint32)
        fills[list(colours)] = [_stroke_colour(name).rgba() for name in colours.values()]
        return cls(values, fills, np.zeros_like(fills), np.zeros(len(fills), bool))

    def paint(self, painter: QPainter, viewport: Viewport, density: float) -> None:
        area = visible_part(viewport)
        if area.isEmpty():
            return
        density = min(density, math.sqrt(MAX_LABEL_SAMPLES / (area.width() * area.height())))
        left, top = viewport.to_image((area.left(), area.top()))

        def samples(start: float, length: float, axis: int) -> np.ndarray:
            count = max(round(length * density), 1)
            positions = start + (np.arange(count) + 0.5) * length / count / viewport.zoom
            side = self.labels.shape[1 - axis]
            return (positions * side / viewport.image[axis]).astype(np.intp).clip(0, side - 1)

        rows, columns = samples(top, area.height(), 1), samples(left, area.width(), 0)
        ids = self.labels[:, columns[0] : columns[-1] + 1][rows].take(columns - columns[0], axis=1)
        colours = self.fills.take(ids)
        if self.borders.any():
            edges = np.flatnonzero(_differs(ids, 1))
            lines = self.borders.take(ids.take(edges))
            colours.put(edges[lines > 0], lines[lines > 0])
        if self.selected.any():
            colours[_differs(self.selected.take(ids), round(2 * density))] = SELECTION_OUTLINE
        painter.drawImage(area, borrowed_image(colours, QImage.Format.Format_ARGB32))


def _differs(values: np.ndarray, reach: int) -> np.ndarray:
    """Where a value is not that of the pixel `reach` to its right, or below it."""
    reach = max(reach, 1)
    edges = np.zeros(values.shape, bool)
    edges[:, :-reach] = values[:, :-reach] != values[:, reach:]
    edges[:-reach] |= values[:-reach] != values[reach:]
    return edges


@dataclass(eq=False)
class StrokeLayer:
    """Strokes as shapes, in the colour for their value, if there is one."""

    strokes: Sequence[Stroke]
    colours: Mapping[int, str]

    def paint(self, painter: QPainter, viewport: Viewport, density: float) -> None:
        painter.setClipRect(visible_part(viewport))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for stroke in self.strokes:
            if stroke.value not in self.colours:
                continue
            colour = _stroke_colour(self.colours[stroke.value])
            points = QPolygonF([QPointF(*viewport.to_pane(point)) for point in stroke.points])
            width = max(2 * stroke.radius * viewport.zoom, 1)
            painter.setPen(
                QPen(colour, width, cap=Qt.PenCapStyle.RoundCap, join=Qt.PenJoinStyle.RoundJoin)
            )
            painter.setBrush(colour)
            if stroke.radius == 0:
                painter.drawPolygon(points)
            elif len(stroke.points) == 1:
                painter.drawPoint(points[0])
            else:
                painter.drawPolyline(points)


def _stroke_colour(name: str) -> QColor:
    colour = QColor(name)
    colour.setAlphaF(STROKE_OPACITY)
    return colour


def clear_sheet(viewport: Viewport, density: float) -> QImage:
    """A transparent image the size of the pane."""
    width, height = (math.ceil(side * density) for side in viewport.pane)
    sheet = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
    sheet.setDevicePixelRatio(density)
    sheet.fill(0)
    return sheet
