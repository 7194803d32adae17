"""A row for each file of a folder run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PyQt6.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from PyQt6.QtGui import QColor, QIcon, QPixmap, QResizeEvent
from PyQt6.QtWidgets import QTableView

from segmenter.batch import Record
from segmenter.batch.record import FAILED, UP_TO_DATE
from segmenter.batch.units import format_bytes

from ..look import theme
from .parts import dress_table, tooltip
from .status import reveal

PICTURE, FILE, OUTCOME, SIZE, TIME = range(5)
THUMBNAIL = QSize(128, 48)

_Role = Qt.ItemDataRole
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _thumbnail(path: Path) -> QIcon:
    """Read only when its row is on screen, and kept in Qt's bounded cache."""
    pixmap = QPixmap(str(path))
    picture = QIcon(pixmap)
    picture.addPixmap(pixmap, QIcon.Mode.Selected)
    return picture


class RecordModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.records: list[Record] = []

    def replace(self, records: Sequence[Record]) -> None:
        self.beginResetModel()
        self.records = list(records)
        self.endResetModel()

    def extend(self, records: Sequence[Record]) -> None:
        if records:
            self.beginInsertRows(
                QModelIndex(), len(self.records), len(self.records) + len(records) - 1
            )
            self.records += records
            self.endInsertRows()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.records)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return TIME + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return ("Before and after", "File", "Outcome", "Written", "Time")[section]
        return (_RIGHT if section > OUTCOME else _LEFT) if role == _Role.TextAlignmentRole else None

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        record, place = self.records[index.row()], index.column()
        failed = record.status == FAILED
        if role in (_Role.DisplayRole, _Role.ToolTipRole):
            size = "" if failed else format_bytes(record.output_bytes)
            time = (
                UP_TO_DATE
                if record.status == UP_TO_DATE
                else ""
                if failed
                else f"{record.seconds:.2f} s"
            )
            text = ("", record.name, record.error or record.summary, size, time)[place]
            return tooltip(text) if role == _Role.ToolTipRole else text
        if role == _Role.DecorationRole and place == PICTURE and record.thumbnail:
            return _thumbnail(record.thumbnail)
        if role == _Role.ForegroundRole and place >= OUTCOME:
            return QColor(theme.current().bad if failed else theme.current().muted)
        return _RIGHT if role == _Role.TextAlignmentRole and place > OUTCOME else None


class RecordTable(QTableView):
    """A double click opens the folder that holds a file's results."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = RecordModel()
        self.setModel(self.rows)
        widths = {PICTURE: THUMBNAIL.width() + 16, SIZE: 80, TIME: 90}
        dress_table(self, widths, OUTCOME, row_height=THUMBNAIL.height() + 8)
        self.setIconSize(THUMBNAIL)
        self.setWordWrap(True)
        self.doubleClicked.connect(self._open)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.setColumnWidth(FILE, self.width() // 5)
        super().resizeEvent(event)

    def _open(self, index: QModelIndex) -> None:
        if outputs := self.rows.records[index.row()].outputs:
            reveal(Path(outputs[0]).parent)
