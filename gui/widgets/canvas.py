"""Before and after, under one zoom and pan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PyQt6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PyQt6.QtWidgets import QApplication, QWidget

from ..look import theme
from ..state.strokes import Stroke
from ..state.viewport import Pair, Viewport
from .layers import Layer, StrokeLayer, clear_sheet, paint_chequers, visible_part

BEFORE, AFTER = 0, 1
HANDLE_RADIUS = 15
DIVIDER_REACH = 8
ZOOM_PER_NOTCH = 1.25


@dataclass(frozen=True)
class Pen:
    """What dragging draws: strokes of `radius` screen pixels, or a filled outline if that is 0."""

    value: int
    radius: float
    colour: str


class Canvas(QWidget):
    """Two stacks of layers, arranged as a "wipe", "side" by side, or the "result" alone.

    Each stack is flattened once a viewport, so moving the divider or the brush only copies pixels.
    """

    clicked = pyqtSignal(object, bool)
    """The pixel clicked, or None beside the image, and whether Shift or Ctrl was held."""
    hovered = pyqtSignal(object)
    drawn = pyqtSignal(Stroke)
    moved = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.viewport = Viewport()
        self.arrangement = "wipe"
        self.divider = 0.5
        self.pen: Pen | None = None
        self.stacks: list[Sequence[Layer]] = [(), ()]
        self._flattened: dict[int, tuple[object, QImage]] = {}
        self._gesture = ""
        self._pointer: QPointF | None = None
        self._pressed_at = QPointF()
        self._points: list[Pair] = []
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def show_layers(self, side: int, layers: Sequence[Layer]) -> None:
        self.stacks[side] = layers
        self._flattened.pop(side, None)
        self.update()

    def look(self, viewport: Viewport) -> None:
        self.viewport = replace(viewport, pane=self._pane_size())
        self.moved.emit()
        self.update()

    def arrange(self, arrangement: str) -> None:
        self.arrangement = arrangement
        self.look(self.viewport)

    def _pane_size(self) -> Pair:
        return self.width() // (2 if self.arrangement == "side" else 1), self.height()

    def _in_pane(self, position: QPointF) -> Pair:
        second = self.arrangement == "side" and position.x() >= self.viewport.pane[0]
        return position.x() - second * self.viewport.pane[0], position.y()

    @property
    def _wiping(self) -> bool:
        return self.arrangement == "wipe" and bool(self.stacks[AFTER])

    @property
    def divider_x(self) -> int:
        """The divider keeps to the part of the image that is on screen."""
        area = visible_part(self.viewport)
        return round(area.left() + self.divider * area.width())

    # Painting

    def _flatten(self, side: int) -> QImage:
        density = self.devicePixelRatioF()
        key = self.viewport, density, theme.current()
        if side not in self._flattened or self._flattened[side][0] != key:
            sheet = clear_sheet(self.viewport, density)
            with QPainter(sheet) as painter:
                paint_chequers(painter, visible_part(self.viewport))
                for layer in self.stacks[side]:
                    painter.save()
                    layer.paint(painter, self.viewport, density)
                    painter.restore()
            self._flattened[side] = key, sheet
        return self._flattened[side][1]

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.current().canvas))
            if not self.stacks[BEFORE]:
                return
            result = AFTER if self.stacks[AFTER] else BEFORE
            if self.arrangement == "side":
                middle = int(self.viewport.pane[0])
                painter.drawImage(0, 0, self._flatten(BEFORE))
                painter.drawImage(middle, 0, self._flatten(result))
                painter.fillRect(middle, 0, 1, self.height(), QColor(theme.current().line))
            else:
                painter.drawImage(0, 0, self._flatten(result))
            if self._wiping:
                painter.setClipRect(0, 0, self.divider_x, self.height())
                painter.drawImage(0, 0, self._flatten(BEFORE))
                painter.setClipping(False)
                self._paint_divider(painter)
            if self.pen is not None:
                self._paint_pen(painter, self.pen)

    def _paint_divider(self, painter: QPainter) -> None:
        area, x = visible_part(self.viewport), self.divider_x
        shade = QColor(0, 0, 0, 70)
        painter.fillRect(QRectF(x - 2, area.top(), 4, area.height()), shade)
        painter.fillRect(QRectF(x - 1, area.top(), 2, area.height()), QColor("white"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(shade)
        painter.setBrush(QColor("white"))
        y = area.center().y()
        painter.drawEllipse(QPointF(x, y), HANDLE_RADIUS, HANDLE_RADIUS)
        painter.setPen(QPen(QColor(theme.LIGHT.text), 1.8, cap=Qt.PenCapStyle.RoundCap))
        for way in (-1, 1):
            for rise in (-4, 4):
                painter.drawLine(QLineF(x + 4 * way, y + rise, x + 8 * way, y))

    def _paint_pen(self, painter: QPainter, pen: Pen) -> None:
        if self._points:
            painter.save()
            painter.translate(self._pane_offset(), 0)
            layer = StrokeLayer([self._stroke(pen)], {pen.value: pen.colour})
            layer.paint(painter, self.viewport, self.devicePixelRatioF())
            painter.restore()
        if self._pointer is not None and pen.radius:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for outline, width in ((QColor(0, 0, 0, 140), 3), (QColor("white"), 1.2)):
                painter.setPen(QPen(outline, width))
                painter.drawEllipse(self._pointer, pen.radius, pen.radius)

    def _pane_offset(self) -> float:
        """The left edge of the pane in which the present drag began."""
        return self._pressed_at.x() - self._in_pane(self._pressed_at)[0]

    def _stroke(self, pen: Pen) -> Stroke:
        return Stroke(pen.value, round(pen.radius / self.viewport.zoom, 2), tuple(self._points))

    # Input

    def _on_divider(self, position: QPointF) -> bool:
        handle = QPointF(self.divider_x, visible_part(self.viewport).center().y())
        on_line = self.pen is None and abs(position.x() - handle.x()) <= DIVIDER_REACH
        return self._wiping and (on_line or QLineF(position, handle).length() <= HANDLE_RADIUS)

    def _extend_stroke(self, position: QPointF) -> None:
        x, y = self.viewport.to_image((position.x() - self._pane_offset(), position.y()))
        # A brush needs no points much closer than its width, and is slow to draw with them.
        spacing = max(self.pen.radius / 4 if self.pen else 0, 2) / self.viewport.zoom
        if not self._points or math.dist(self._points[-1], (x, y)) >= spacing:
            self._points.append((round(x, 2), round(y, 2)))

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if self._gesture:
            return
        self._pressed_at = self._pointer = event.position()
        if event.button() != Qt.MouseButton.LeftButton:
            self._gesture = "pan"
        elif self._on_divider(event.position()):
            self._gesture = "wipe"
        elif self.pen is not None:
            self._gesture = "draw"
            self._extend_stroke(event.position())
        else:
            self._gesture = "click"
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        position = event.position()
        step = position - (position if self._pointer is None else self._pointer)
        self._pointer = position
        travelled = QLineF(position, self._pressed_at).length()
        if self._gesture == "click" and travelled >= QApplication.startDragDistance():
            self._gesture, step = "pan", position - self._pressed_at
        if self._gesture == "pan":
            self.look(self.viewport.panned(step.x(), step.y()))
        elif self._gesture == "wipe":
            area = visible_part(self.viewport)
            self.divider = min(max((position.x() - area.left()) / area.width(), 0), 1)
        elif self._gesture == "draw":
            self._extend_stroke(position)
        if self._gesture or self.pen is not None:
            self.update()
        self._choose_cursor(position)
        self.hovered.emit(self.viewport.pixel_at(self._in_pane(position)))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.buttons():
            return
        gesture, self._gesture = self._gesture, ""
        if gesture == "click":
            keys = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
            pixel = self.viewport.pixel_at(self._in_pane(event.position()))
            self.clicked.emit(pixel, bool(event.modifiers() & keys))
        elif gesture == "draw" and self.pen and (self.pen.radius or len(self._points) > 2):
            self.drawn.emit(self._stroke(self.pen))
        self._points = []
        self._choose_cursor(event.position())
        self.update()

    def _choose_cursor(self, position: QPointF) -> None:
        if self._gesture == "pan":
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
        elif self._gesture == "wipe" or (not self._gesture and self._on_divider(position)):
            self.setCursor(Qt.CursorShape.SplitHCursor)
        else:
            self.setCursor(Qt.CursorShape.CrossCursor if self.pen else Qt.CursorShape.ArrowCursor)

    def _zoom_at(self, position: QPointF, factor: float) -> None:
        self.look(self.viewport.zoomed(self.viewport.zoom * factor, self._in_pane(position)))

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        self._zoom_at(event.position(), ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120))

    def event(self, event: QEvent | None) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self._zoom_at(event.position(), 1 + event.value())
            return True
        return super().event(event)

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        self.hovered.emit(None)
        self.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.look(self.viewport)
