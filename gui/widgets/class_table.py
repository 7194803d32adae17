"""The classes of a segmentation, to read, select and edit."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
from PyQt6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRectF,
    Qt,
    pyqtSignal,
)
from PyQt6.QtGui import QBrush, QColor, QIcon, QPainter, QPaintEvent, QPixmap
from PyQt6.QtWidgets import QTableView, QWidget

from ..engine.segmenting import Classes
from ..look import theme
from ..look.icons import icon
from .layers import borrowed_image
from .parts import dress_table, tooltip

EYE, SWATCH, NAME, SHARE, AREA = range(5)
_WIDTHS = {EYE: 28, SWATCH: 26, SHARE: 64, AREA: 66}
_CELL_PADDING = 16
_TIPS = {EYE: "Show or hide", SWATCH: "Click to change the colour"}

_Role = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@lru_cache(maxsize=256)
def _swatch(colour: tuple[int, int, int]) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(*colour))
        painter.drawRoundedRect(QRectF(2, 2, 44, 44), 12, 12)
    swatch = QIcon(pixmap)
    swatch.addPixmap(pixmap, QIcon.Mode.Selected)  # else selection tints it
    return swatch


class ClassModel(QAbstractTableModel):
    renamed = pyqtSignal(int, str)

    def __init__(self) -> None:
        super().__init__()
        self.classes: Classes | None = None

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.classes or ())

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return AREA + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Vertical:
            return None
        if role == _Role.DisplayRole:
            area = f"Area, {self.classes.unit}²" if self.classes and self.classes.unit else "Pixels"
            return ("", "", "Name", "Share", area)[section]
        return (_RIGHT if section > NAME else _LEFT) if role == _Role.TextAlignmentRole else None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        editable = Qt.ItemFlag.ItemIsEditable if index.column() == NAME else Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | editable

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        classes, row, place = self.classes, index.row(), index.column()
        assert classes is not None
        if role in (_Role.DisplayRole, _Role.EditRole):
            area = "…" if classes.areas is None else _area(classes.areas[row])
            return ("", "", classes.names[row], f"{classes.shares[row]:.1%}", area)[place]
        if role == _Role.DecorationRole and place == EYE:
            return icon("hidden", "faint") if classes.hidden[row] else icon("shown")
        if role == _Role.DecorationRole and place == SWATCH:
            return _swatch(tuple(classes.colours[row].tolist()))
        if role == _Role.TextAlignmentRole and place > NAME:
            return _RIGHT
        if role == _Role.ForegroundRole and (classes.hidden[row] or place == AREA):
            return QColor(theme.current().muted)
        if role == _Role.ToolTipRole:
            about = (
                f"{classes.names[row]} has the id {row + 1}. Double-click its name to change it."
            )
            return tooltip(_TIPS.get(place, about))
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = _Role.EditRole) -> bool:
        if value.strip() not in ("", self.data(index)):
            self.renamed.emit(index.row() + 1, value.strip())
        return False  # the name changes when the new result arrives


def _area(area: float) -> str:
    return f"{area:,.0f}" if 100 <= area < 1e9 else f"{area:.3g}"


class ShareBar(QWidget):
    """The classes' shares of the image, as one bar in their colours."""

    def __init__(self) -> None:
        super().__init__()
        self._classes: Classes | None = None
        self.setFixedHeight(8)

    def show_classes(self, classes: Classes | None) -> None:
        self._classes = classes
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        brush = QBrush(QColor(theme.current().field))
        if classes := self._classes:
            places = (np.arange(self.width()) + 0.5) / self.width()
            rows = np.searchsorted(np.cumsum(classes.shares), places).clip(max=len(classes) - 1)
            colours = classes.colours[None, rows]
            brush = QBrush(borrowed_image(colours).copy())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(brush)
            painter.drawRoundedRect(QRectF(self.rect()), 4, 4)


class ClassTable(QTableView):
    """A row for each class, in the order of their ids."""

    picked = pyqtSignal(frozenset)
    """The ids that the user has selected."""
    eye_clicked = pyqtSignal(int)
    swatch_clicked = pyqtSignal(int)

    def __init__(self) -> None:
        super().__init__()
        self.rows = ClassModel()
        self._quiet = False
        self.setModel(self.rows)
        dress_table(self, _WIDTHS, NAME, row_height=26)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.clicked.connect(self._click)

    def show_classes(self, classes: Classes | None) -> None:
        model = self.rows
        if classes and classes.areas is not None:
            widest = self.fontMetrics().horizontalAdvance(_area(classes.areas.max()))
            self.setColumnWidth(AREA, max(widest + _CELL_PADDING, _WIDTHS[AREA]))
        if classes and len(classes) == model.rowCount():  # a reset would close a name being typed
            model.classes = classes
            model.dataChanged.emit(model.index(0, 0), model.index(len(classes) - 1, AREA))
            model.headerDataChanged.emit(Qt.Orientation.Horizontal, AREA, AREA)
        else:
            model.beginResetModel()
            model.classes = classes
            model.endResetModel()

    def select(self, ids: Collection[int]) -> None:
        """Select the classes without emitting `picked`."""
        selection = QItemSelection()
        for each in ids:
            selection.select(self.rows.index(each - 1, 0), self.rows.index(each - 1, AREA))
            self.scrollTo(self.rows.index(each - 1, NAME))
        selections = self.selectionModel()
        assert selections is not None
        self._quiet = True
        selections.select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False

    def start_renaming(self, class_id: int) -> None:
        self.edit(self.rows.index(class_id - 1, NAME))

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._quiet:
            self.picked.emit(frozenset(index.row() + 1 for index in self.selectedIndexes()))

    def _click(self, index: QModelIndex) -> None:
        if index.column() == EYE:
            self.eye_clicked.emit(index.row() + 1)
        elif index.column() == SWATCH:
            self.swatch_clicked.emit(index.row() + 1)
