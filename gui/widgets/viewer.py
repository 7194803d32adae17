"""The canvas with what floats above it: captions, zoom buttons, drawing tools and a notice."""

from collections.abc import Callable, Mapping, Sequence

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QKeySequence, QPixmap, QResizeEvent
from PyQt6.QtWidgets import QBoxLayout, QFrame, QSlider, QToolButton

from ..look.icons import icon
from ..state.viewport import Viewport
from .canvas import Canvas, Pen
from .parts import STRETCH, Switcher, button, column, frame, icon_button, label, row, tooltip

ZOOM_STEP = 2**0.5
SMALLEST_WIDTH = 320

_CENTRED = Qt.AlignmentFlag.AlignCenter
_DIRECT = Qt.FindChildOption.FindDirectChildrenOnly


class Caption(QFrame):
    """Names one side of the canvas, with the colour scale if that side is a heat map."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self._low, self._scale, self._high = (label("", "note") for _ in range(4))
        self.setProperty("kind", "floating")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setLayout(row(self.text, self._low, self._scale, self._high, margins=(9, 3)))
        self.say("")

    def say(self, text: str, ramp: Sequence[int] = (), ends: tuple[str, str] = ("", "")) -> None:
        self.text.setText(text)
        self._low.setText(ends[0])
        self._high.setText(ends[1])
        if ramp:
            strip = QImage(64, 1, QImage.Format.Format_RGB32)
            for x in range(64):
                strip.setPixelColor(x, 0, QColor(ramp[x * (len(ramp) - 1) // 63]))
            self._scale.setPixmap(QPixmap.fromImage(strip.scaled(64, 8)))
        for part in (self._low, self._scale, self._high):
            part.setVisible(bool(ramp))
        self.setHidden(not text)


class Viewer(Canvas):
    """A canvas with its controls."""

    retried = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.before_caption, self.after_caption = Caption(), Caption()
        self.arrangements = Switcher(
            {
                "wipe": icon_button("wipe", "Split view: drag the divider between the two"),
                "side": icon_button("side", "Original and result side by side"),
                "result": icon_button("result", "The result alone"),
            }
        )
        self.arrangements.chosen.connect(self.arrange)
        self.zoom_button = button("", self.zoom_to_pixels, kind="quiet", tip="Show actual pixels")
        self.zoom_button.setFixedWidth(56)
        self.zoom_button.setStyleSheet("text-align: center; padding: 3px 0")
        controls = row(
            self.arrangements,
            8,
            icon_button("minus", "Zoom out", lambda: self.zoom_by(1 / ZOOM_STEP)),
            self.zoom_button,
            icon_button("plus", "Zoom in", lambda: self.zoom_by(ZOOM_STEP)),
            icon_button("fit", "Fit the image in the window", self.fit),
            spacing=0,
            margins=(4, 3),
        )
        self.notice_text = label(wrap=True)
        self.notice_text.setMaximumWidth(320)
        self.retry_button = button("Try again", self.retried.emit)
        self.notice = frame(row(self.notice_text, self.retry_button, margins=(14, 10)), "floating")
        self.notice.hide()

        self._strips = [frame(controls, "floating")]
        self._foot = row(spacing=8)
        self._foot.addWidget(self._strips[0], alignment=_CENTRED)
        captions = row(self.before_caption, STRETCH, self.after_caption)
        middle = row(STRETCH, self.notice, STRETCH)
        self.setLayout(
            column(
                captions,
                STRETCH,
                middle,
                STRETCH,
                row(STRETCH, self._foot, STRETCH, spacing=0),
                margins=(10, 8),
            )
        )
        self.setMinimumWidth(SMALLEST_WIDTH)
        for floating in self.findChildren(QFrame, options=_DIRECT):
            floating.setCursor(Qt.CursorShape.ArrowCursor)
        self.moved.connect(self._show_zoom)
        self.arrange("wipe")

    def sizeHint(self) -> QSize:
        return QSize(4000, 4000)  # all the room that the panels leave

    def arrange(self, arrangement: str) -> None:
        super().arrange(arrangement)
        self.arrangements.choose(arrangement)
        self.before_caption.say("" if arrangement == "result" else "Original")

    def start_over(self, width: int, height: int) -> None:
        """Fit a new image."""
        self.divider = 0.5
        self.look(Viewport(image=(width, height)))

    def say(self, notice: str) -> None:
        """Explain, in place of the result, why there is none; or stop doing so."""
        self.notice_text.setText(notice)
        self.notice.setVisible(bool(notice))

    def add_tools(self, tools: "Tools") -> None:
        tools.setCursor(Qt.CursorShape.ArrowCursor)
        self._strips.append(tools)
        self._foot.insertWidget(0, tools, alignment=_CENTRED)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        fits = sum(strip.sizeHint().width() + 16 for strip in self._strips) <= self.width()
        way = QBoxLayout.Direction
        self._foot.setDirection(way.LeftToRight if fits else way.TopToBottom)

    def fit(self) -> None:
        self.look(self.viewport.fitted())

    def zoom_by(self, factor: float) -> None:
        self.look(self.viewport.zoomed(self.viewport.zoom * factor))

    def zoom_to_pixels(self) -> None:
        self.look(self.viewport.zoomed(1 / self.devicePixelRatioF()))

    def _show_zoom(self) -> None:
        self.zoom_button.setText(f"{self.viewport.zoom * self.devicePixelRatioF():.0%}")


def tool(symbol: str, tip: str, key: str, role: str = "muted", text: str = "") -> QToolButton:
    """A button for a drawing tool, which the key `key` also picks."""
    widget = icon_button(symbol, f"{tip} ({key})")
    widget.setIcon(icon(symbol, role))
    if text:
        widget.setText(text)
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    widget.setShortcut(QKeySequence(key))
    return widget


class Tools(QFrame):
    """A strip of drawing tools that sets the pen of a canvas.

    `pens` gives the pen of each tool that draws. A brush's radius is taken from the slider.
    """

    def __init__(
        self,
        canvas: Canvas,
        buttons: Mapping[str, QToolButton],
        pens: Mapping[str, Pen],
        clear: Callable[[], None],
    ) -> None:
        super().__init__()
        self._canvas, self._pens = canvas, pens
        self.switcher = Switcher(buttons)
        self.radius = QSlider(Qt.Orientation.Horizontal)
        self.radius.setRange(2, 60)
        self.radius.setValue(round(max(pen.radius for pen in pens.values())))
        self.radius.setFixedWidth(64)
        self.radius.setToolTip(tooltip("Brush size"))
        self.clear_button = icon_button("trash", "Remove all strokes", clear)
        self.setLayout(row(self.switcher, self.radius, self.clear_button, margins=(4, 3)))
        self.setProperty("kind", "floating")
        self.switcher.chosen.connect(self._set_pen)
        self.radius.valueChanged.connect(self._set_pen)
        self._set_pen()

    def _set_pen(self) -> None:
        pen = self._pens.get(self.switcher.choice)
        is_brush = pen is not None and pen.radius > 0
        self.radius.setEnabled(is_brush)
        if pen is not None and is_brush:
            pen = Pen(pen.value, self.radius.value(), pen.colour)
        self._canvas.pen = pen
        self._canvas.update()
