"""The right panel of the Segment tab: the classes with their edits, and the charts."""

from collections.abc import Callable
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QKeySequence
from PyQt6.QtWidgets import QToolButton

from ..engine.segmenting import Classes
from ..widgets import dialogs
from ..widgets.class_table import ClassTable, ShareBar
from ..widgets.insights import InsightsPanel
from ..widgets.parts import STRETCH, heading, icon_button, right_panel, row


class SegmentClasses(QObject):
    """Shows classes in `panel`, keeps the selection, and says which edit the user wants."""

    selection_changed = pyqtSignal()
    edited = pyqtSignal(str, list)
    """A method of `Segmentation`, such as "merge", and the arguments of each call to make."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.selected: frozenset[int] = frozenset()
        self._classes: Classes | None = None
        self.title = heading("Classes")
        self.buttons = {
            "merge": self._button("merge", "Merge the selected classes", "M", self._merge),
            "split": self._button("split", "Split the selected class in two", "S", self._split),
            "rename": self._button("rename", "Rename the selected class", "F2", self._rename),
            "recolour": self._button("colour", "Change the colour", "C", self._recolour),
            "hide": self._button("hidden", "Hide or show the selected classes", "H", self._hide),
        }
        self.shares = ShareBar()
        self.table = ClassTable()
        self.table.picked.connect(self._pick)
        self.table.eye_clicked.connect(lambda number: self._hide(frozenset([number])))
        self.table.swatch_clicked.connect(lambda number: self._recolour(frozenset([number])))
        self.table.rows.renamed.connect(lambda *call: self.edited.emit("rename", [call]))
        self.insights = InsightsPanel()
        header = row(self.title, STRETCH, *self.buttons.values(), spacing=0)
        self.panel = right_panel(header, self.shares, self.table, self.insights)
        self._pick(frozenset())

    def _button(
        self, symbol: str, tip: str, key: str, edit: Callable[[frozenset[int]], None]
    ) -> QToolButton:
        widget = icon_button(symbol, f"{tip} ({key})", lambda: edit(self.selected))
        widget.setShortcut(QKeySequence(key))
        return widget

    def show(self, classes: Classes | None) -> None:
        same_count = len(classes or ()) == len(self._classes or ())
        self._classes = classes
        self.title.setText(f"CLASSES ({len(classes):,})" if classes else "CLASSES")
        self.shares.show_classes(classes)
        self.table.show_classes(classes)
        if not same_count:
            self.select(frozenset())

    def select(self, ids: frozenset[int]) -> None:
        self.table.select(ids)
        self._pick(ids)

    def _pick(self, ids: frozenset[int]) -> None:
        self.selected = ids
        for name, widget in self.buttons.items():
            fewest = 2 if name == "merge" else 1
            widget.setEnabled(len(ids) == 1 if name in ("split", "rename") else len(ids) >= fewest)
        self.selection_changed.emit()

    def _merge(self, ids: frozenset[int]) -> None:
        self.edited.emit("merge", [(sorted(ids),)])

    def _split(self, ids: frozenset[int]) -> None:
        self.edited.emit("split", [tuple(ids)])

    def _rename(self, ids: frozenset[int]) -> None:
        self.table.start_renaming(*ids)

    def _recolour(self, ids: frozenset[int]) -> None:
        assert self._classes is not None
        if colour := dialogs.colour(self.panel, self._classes.colours[min(ids) - 1].tolist()):
            self._each("recolour", ids, colour)

    def _hide(self, ids: frozenset[int]) -> None:
        assert self._classes is not None
        self._each("hide", ids, not self._classes.hidden[[number - 1 for number in ids]].all())

    def _each(self, verb: str, ids: frozenset[int], value: Any) -> None:
        self.edited.emit(verb, [(number, value) for number in sorted(ids)])
