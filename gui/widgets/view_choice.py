"""The choice among many views, in a toolbar that may be narrow."""

from collections.abc import Mapping

from PyQt6.QtGui import QResizeEvent
from PyQt6.QtWidgets import QLayout, QSizePolicy, QWidget

from .controls import ComboBox
from .parts import STRETCH, Switcher, row

LIST_WIDTH = 124


class ViewChoice(QWidget):
    """A row of words, which gives way to a list where it does not fit. `words` holds the choice."""

    def __init__(self, entries: Mapping[str, tuple[str, str]]) -> None:
        super().__init__()
        self.words = Switcher.of_words(entries)
        self.box = ComboBox()
        self.box.setFixedWidth(LIST_WIDTH)
        for name, (text, tip) in entries.items():
            self.box.add(text, name, tip)
            self.words.buttons[name].toggled.connect(lambda: self.box.choose(self.words.choice))
        self.box.activated.connect(lambda: self.words.buttons[self.box.currentData()].click())
        layout = row(self.words, self.box, STRETCH, spacing=0)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(layout)
        self.setMinimumWidth(LIST_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        fits = self.width() >= self.words.sizeHint().width()
        self.words.setVisible(fits)
        self.box.setHidden(fits)
