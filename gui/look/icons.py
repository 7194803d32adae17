"""Line icons on a grid of 24, drawn at any size in the theme's colours."""

from functools import cache

from PyQt6.QtCore import QRect, QRectF, QSize, Qt
from PyQt6.QtGui import QIcon, QIconEngine, QPainter, QPixmap
from PyQt6.QtSvg import QSvgRenderer

from . import theme

_FRAME = "M6 4h12a3 3 0 0 1 3 3v10a3 3 0 0 1-3 3H6a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z"
_RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0z"
_EYE = "M2 12Q6 5 12 5T22 12Q18 19 12 19T2 12zM9 12a3 3 0 1 0 6 0a3 3 0 1 0-6 0z"

_PATHS = {
    "alert": _RING + "M12 7.5v5.5M12 16.5v.01",
    "batch": "M3 8l9-4.5L21 8l-9 4.5zM3 12.5l9 4.5l9-4.5M3 16.5l9 4.5l9-4.5",
    "brush": "M20 4l-9.5 7.5l2 2zM9 13.5c-4-.5-2.5 5-5.5 6.5c5 1 8-1 7.5-4.5",
    "check": "M5 12.5l4.5 4.5L19 7.5",
    "close": "M6 6l12 12M18 6L6 18",
    "colour": "M12 3.5Q18.5 10.5 18.5 14.5a6.5 6.5 0 0 1-13 0Q5.5 10.5 12 3.5z",
    "command": _FRAME + "M7.5 9l3 3l-3 3M13 15h3.5",
    "compress": "M4 4l6 6M10 5v5H5M20 20l-6-6M14 19v-5h5M20 4l-6 6M14 5v5h5M4 20l6-6M10 19v-5H5",
    "cut": "M3.5 17.5a3 3 0 1 0 6 0a3 3 0 1 0-6 0zM14.5 17.5a3 3 0 1 0 6 0a3 3 0 1 0-6 0z"
    "M8.3 15L17 3.5M15.7 15L7 3.5",
    "down": "M6 9l6 6l6-6",
    "eraser": "M14 4l7 7l-9 9H8l-5-5zM8.5 9.5l7 7M12 20h9",
    "export": "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 14v4a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-4",
    "fit": "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
    "folder": "M3 7a2 2 0 0 1 2-2h4l2 3h8a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
    "grid": "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
    "hand": "M12 3v18M3 12h18M9.5 5.5L12 3l2.5 2.5M9.5 18.5L12 21l2.5-2.5"
    "M5.5 9.5L3 12l2.5 2.5M18.5 9.5L21 12l-2.5 2.5",
    "hidden": _EYE + "M4 3l16 18",
    "image": _FRAME + "M3.5 17l5-5l4.5 4.5l3-3l4.5 4.5M15.5 9v.01",
    "info": _RING + "M12 11v5.5M12 7.5v.01",
    "lasso": "M5 8l8-4.5L21 8l-3 9l-10 1.5zM8 18.5L5 21.5",
    "left": "M15 6l-6 6l6 6",
    "merge": "M3 5h3l6 7h9M3 19h3l6-7M17.5 8.5L21 12l-3.5 3.5",
    "minus": "M5 12h14",
    "moon": "M20 14.5A8.5 8.5 0 1 1 9.5 4A7 7 0 0 0 20 14.5z",
    "play": "M7 4.5L19.5 12L7 19.5z",
    "plus": "M5 12h14M12 5v14",
    "pointer": "M5.5 3.5L19 11.5l-6 1.7l-3 6z",
    "redo": "M15.5 4.5L20 9l-4.5 4.5M20 9H9.5a5.5 5.5 0 0 0 0 11H13",
    "rename": "M4 20l1-4.5L16.5 4L20 7.5L8.5 19zM14 6.5l3.5 3.5",
    "report": "M6 3h8l5 5v13H6zM9.5 17v-3M12.5 17v-6M15.5 17v-4",
    "result": _FRAME,
    "right": "M9 6l6 6l-6 6",
    "segment": _FRAME + "M10 4q0 5 2.5 8M12.5 12q4 1 8.5-1M12.5 12Q9 15 8.5 20",
    "shown": _EYE,
    "side": "M3 5h7.5v14H3zM13.5 5H21v14h-7.5z",
    "split": "M3 12h7l6-7h5M10 12l6 7h5M18.5 2.5L21 5l-2.5 2.5M18.5 16.5L21 19l-2.5 2.5",
    "trash": "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
    "undo": "M8.5 4.5L4 9l4.5 4.5M4 9h10.5a5.5 5.5 0 0 1 0 11H11",
    "wipe": _FRAME + "M12 2v20",
}


@cache
def _renderer(name: str, colour: str) -> QSvgRenderer:
    style = f'fill="none" stroke="{colour}" stroke-width="1.8"'
    ends = 'stroke-linecap="round" stroke-linejoin="round"'
    svg = f'<svg viewBox="0 0 24 24"><path {style} {ends} d="{_PATHS[name]}"/></svg>'
    return QSvgRenderer(svg.encode())


class _Engine(QIconEngine):
    def __init__(self, name: str, role: str) -> None:
        super().__init__()
        self._name, self._role = name, role

    def clone(self) -> QIconEngine:
        return _Engine(self._name, self._role)

    def paint(
        self, painter: QPainter | None, rect: QRect, mode: QIcon.Mode, state: QIcon.State
    ) -> None:
        role = "accent" if state == QIcon.State.On and self._role == "muted" else self._role
        colour = getattr(theme.current(), "faint" if mode == QIcon.Mode.Disabled else role)
        _renderer(self._name, colour).render(painter, QRectF(rect))

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        if not pixmap.isNull():  # a squeezed button asks for one of no size
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                self.paint(painter, pixmap.rect(), mode, state)
        return pixmap


@cache
def icon(name: str, role: str = "muted") -> QIcon:
    """The icon in the theme's colour `role`. It follows a change of theme by itself."""
    return QIcon(_Engine(name, role))


def app_icon() -> QIcon:
    return QIcon(str(theme.FOLDER / "segmenter.svg"))
