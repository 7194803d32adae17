"""The small parts that every panel is made of. No text given to them is read as markup."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

from PyQt6.QtCore import QSize, Qt, pyqtSignal
from PyQt6.QtGui import QAction, QPainter, QPaintEvent
from PyQt6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTableView,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ..look.icons import icon

Widget = TypeVar("Widget", bound=QWidget)
Box = TypeVar("Box", bound=QBoxLayout)
Item = QWidget | QLayout | int | None
"""An entry of a row or a column. A number is a gap, and None takes up the slack."""

STRETCH = None
NO_VALUE = "\N{EN DASH}"
LEFT_WIDTH = 272
RIGHT_WIDTH = 312
PANEL_MARGINS = (14, 12)


def set_kind(widget: Widget, kind: str) -> Widget:
    """Choose the widget's variant in the style sheet."""
    if (widget.property("kind") or "") != kind:
        widget.setProperty("kind", kind)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished) and (
            style := widget.style()
        ):
            style.unpolish(widget)
            style.polish(widget)
    return widget


def tooltip(text: str) -> str:
    """`text` as a tooltip that wraps, and shows any markup as it stands."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


def _fill(box: Box, items: tuple[Item, ...], spacing: int, margins: tuple[int, int]) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(*margins, *margins)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, int):
            box.addSpacing(item)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box


def row(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QHBoxLayout:
    return _fill(QHBoxLayout(), items, spacing, margins)


def column(*items: Item, spacing: int = 6, margins: tuple[int, int] = (0, 0)) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, spacing, margins)


def frame(layout: QLayout, kind: str = "") -> QFrame:
    widget = set_kind(QFrame(), kind)
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout, kind: str = "panel") -> QScrollArea:
    """`layout` in an area that scrolls up and down when it must."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(frame(layout, kind))
    return area


def left_panel(*items: Item, foot: QLayout | None = None) -> QFrame:
    """The settings, which scroll, above a `foot` that stays."""
    layout = column(scrolling(column(*items, None, spacing=10, margins=PANEL_MARGINS)), spacing=0)
    if foot is not None:
        layout.addLayout(foot)
    panel = frame(layout, "left")
    layout.setContentsMargins(0, 0, 1, 0)
    panel.setFixedWidth(LEFT_WIDTH)
    return panel


def right_panel(*items: Item) -> QFrame:
    panel = frame(column(*items, spacing=8, margins=PANEL_MARGINS), "right")
    panel.setFixedWidth(RIGHT_WIDTH)
    return panel


def toolbar(*items: Item) -> QFrame:
    bar = frame(row(*items, spacing=8, margins=(10, 0)), "header")
    bar.setFixedHeight(46)
    return bar


def dress_table(table: QTableView, widths: Mapping[int, int], wide: int, row_height: int) -> None:
    """Make `table` a plain list of rows, whose column `wide` takes the room that `widths` leave."""
    columns, rows = table.horizontalHeader(), table.verticalHeader()
    assert columns is not None and rows is not None
    rows.hide()
    rows.setDefaultSectionSize(row_height)
    columns.setMinimumSectionSize(0)
    columns.setSectionsClickable(False)
    columns.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    columns.setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)
    for place, width in widths.items():
        columns.resizeSection(place, width)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


def label(text: str = "", kind: str = "", *, wrap: bool = False) -> QLabel:
    widget = set_kind(QLabel(text), kind)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


def heading(text: str) -> QLabel:
    return label(text.upper(), "heading")


class ElidedLabel(QLabel):
    """One line that takes the room that is left, and loses its middle if that is too little."""

    def __init__(self, kind: str = "") -> None:
        super().__init__()
        set_kind(self, kind)
        self.setTextFormat(Qt.TextFormat.PlainText)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHorizontalStretch(1)
        self.setSizePolicy(policy)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


def button(
    text: str,
    action: Callable[[], object] | None = None,
    *,
    tip: str = "",
    kind: str = "",
    symbol: str = "",
) -> QPushButton:
    widget = set_kind(QPushButton(text.replace("&", "&&")), kind)
    if symbol:
        widget.setIcon(icon(symbol, "on_accent" if kind == "primary" else "muted"))
        widget.setText(f" {widget.text()}")
    return _wire(widget, action, tip)


def icon_button(symbol: str, tip: str, action: Callable[[], object] | None = None) -> QToolButton:
    widget = QToolButton()
    widget.setIcon(icon(symbol))
    widget.setIconSize(QSize(18, 18))
    widget.setAccessibleName(tip)
    return _wire(widget, action, tip)


Button = TypeVar("Button", bound=QAbstractButton)


def _wire(widget: Button, action: Callable[[], object] | None, tip: str) -> Button:
    widget.setToolTip(tooltip(tip))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if action is not None:
        widget.clicked.connect(lambda: action())
    return widget


def action_button(action: QAction) -> QToolButton:
    """A button that shows the icon of `action`, and follows its state."""
    widget = QToolButton()
    widget.setDefaultAction(action)
    widget.setIconSize(QSize(18, 18))
    return widget


def tile(text: str, size: QSize, action: Callable[[], object], tip: str = "") -> QToolButton:
    """A card with room for a picture of `size` above `text`."""
    widget = set_kind(QToolButton(), "tile")
    widget.setText(text.replace("&", "&&"))
    widget.setIconSize(size)
    widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    return _wire(widget, action, tip)


class Switcher(QFrame):
    """Buttons of which exactly one is down."""

    chosen = pyqtSignal(str)

    def __init__(self, buttons: Mapping[str, QAbstractButton]) -> None:
        super().__init__()
        self.buttons = dict(buttons)
        group = QButtonGroup(self)
        for name, widget in self.buttons.items():
            widget.setCheckable(True)
            widget.clicked.connect(lambda _, name=name: self.chosen.emit(name))
            group.addButton(widget)
        self.setLayout(row(*buttons.values(), spacing=2))
        self.choose(next(iter(buttons)))

    @classmethod
    def of_words(cls, entries: Mapping[str, tuple[str, str]]) -> "Switcher":
        """A row of words in a trough, from each name's text and tooltip."""
        switcher = cls({name: button(text, tip=tip) for name, (text, tip) in entries.items()})
        switcher.setContentsMargins(2, 2, 2, 2)
        switcher.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        return set_kind(switcher, "switcher")

    @property
    def choice(self) -> str:
        return next(name for name, widget in self.buttons.items() if widget.isChecked())

    def choose(self, name: str) -> None:
        """Press a button without emitting `chosen`."""
        self.buttons[name].setChecked(True)


class Figure(QFrame):
    """A card with one number and what it measures."""

    def __init__(self, name: str, tip: str) -> None:
        super().__init__()
        self.value = label("", "value")
        self.setLayout(column(label(name, "note"), self.value, spacing=1, margins=(10, 7)))
        self.setToolTip(tooltip(tip))
        set_kind(self, "card")
