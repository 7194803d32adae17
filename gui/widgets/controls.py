"""A control for each kind of option."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QListView,
    QSlider,
    QWidget,
)

from segmenter.errors import UsageError
from segmenter.options import ByteSize, Choice, Number, Option

from ..state.settings import title
from ..timers import one_shot
from . import dialogs
from .parts import STRETCH, button, column, icon_button, label, row, set_kind, tooltip

Span = tuple[float, float]

DRAG_INTERVAL_MS = 70
"""A dragged slider reports no more often than this, so that each preview has time to arrive."""
WIDEST_SPAN = 100_000


def slider_stops(span: Span, whole: bool) -> list[float]:
    """The round values that a slider stops at: evenly spaced, or in ratio if the span is wide."""
    low, high = span
    if low > 0 and high / low > 30 and (not whole or high > 100):
        powers_of_two = (
            2.0 ** np.arange(math.ceil(math.log2(low)), math.log2(high)) if whole else ()
        )
        stops = [*(float(f"{stop:.2g}") for stop in np.geomspace(low, high, 120)), *powers_of_two]
    else:
        step = 10 ** math.floor(math.log10((high - low) / 20))
        stops = list(np.arange(math.ceil(low / step), high / step) * step)
    rounded = {round(float(stop), None if whole else 9) for stop in (low, *stops, high)}
    return sorted(stop for stop in rounded if low <= stop <= high)


class ComboBox(QComboBox):
    """Leaves the wheel to the panel around it."""

    def __init__(self) -> None:
        super().__init__()
        self.setView(QListView())  # the default view ignores the style sheet's item rules
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMaxVisibleItems(24)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        event.ignore()

    def add(self, text: str, value: Any, tip: str = "") -> None:
        self.addItem(text, value)
        self.setItemData(self.count() - 1, tooltip(tip), Qt.ItemDataRole.ToolTipRole)

    def choose(self, value: Any) -> None:
        values = [self.itemData(index) for index in range(self.count())]
        self.setCurrentIndex(values.index(value) if value in values else -1)


class Slider(QSlider):
    """A slider over `stops`. It leaves the wheel to the panel around it."""

    slid = pyqtSignal(float, bool)
    """The value, and whether this continues a drag that has already been reported."""

    def __init__(self, stops: list[float]) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.stops = stops
        self._reported: int | None = None
        self._resting = one_shot(self, DRAG_INTERVAL_MS, self._catch_up)
        self.setRange(0, len(stops) - 1)
        self.setPageStep(max(len(stops) // 10, 1))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.valueChanged.connect(self._report)
        self.sliderReleased.connect(self._end_drag)

    def show_value(self, value: float) -> None:
        """Move to the nearest stop, without a signal; but never under the user's hand."""
        if not self.isSliderDown():
            self.blockSignals(True)
            self.setValue(int(np.abs(np.subtract(self.stops, value)).argmin()))
            self.blockSignals(False)

    def _report(self) -> None:
        if not self.isSliderDown():
            self.slid.emit(self.stops[self.value()], False)
        elif not self._resting.isActive():
            continuing, self._reported = self._reported is not None, self.value()
            self._resting.start()
            self.slid.emit(self.stops[self.value()], continuing)

    def _catch_up(self) -> None:
        if self.value() != self._reported:
            self._report()

    def _end_drag(self) -> None:
        self._resting.stop()
        reported, self._reported = self._reported, None
        if reported not in (None, self.value()):
            self.slid.emit(self.stops[self.value()], True)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        event.ignore()


class Control(QWidget):
    """Shows one option's value, and reports a new one in its normal form."""

    changed = pyqtSignal(object, bool)
    """The value, and whether this continues a drag."""

    def __init__(self, option: Option) -> None:
        super().__init__()
        self.option = option
        self.title = label(title(option.name))
        self.setToolTip(tooltip(f"{option.help} ({option.flag})"))

    def show_value(self, value: Any, implied: Any = None) -> None:
        """`implied` is what a value of None, or a word such as "auto", has turned out to mean."""
        raise NotImplementedError


class TextControl(Control):
    """Any option, typed as on the command line."""

    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self.field = QLineEdit()
        self.field.setAccessibleName(title(option.name))
        self.field.editingFinished.connect(self._commit)
        self.problem = label("", "problem", wrap=True)
        self.problem.hide()
        self.heading = row(self.title, STRETCH)
        self.rows = column(self.heading, self.problem, spacing=4)
        self.setLayout(self.rows)
        self._place_field()

    def _place_field(self) -> None:
        self.rows.insertWidget(1, self.field)

    def _text(self, value: Any) -> str:
        return "" if value is None else self.option.kind.format(value)

    def show_value(self, value: Any, implied: Any = None) -> None:
        hint = implied if isinstance(implied, str) else self._text(implied)
        self.field.setPlaceholderText(hint or "default")
        if not self.field.isModified():  # leave alone what is being typed
            self.field.setText(self._text(value))
            self.problem.hide()

    def _typed(self) -> str:
        return self.field.text().strip()

    def _commit(self) -> None:
        if not self.field.isModified():
            return
        self.field.setModified(False)
        try:
            value = self.option.convert(self._typed() or None)
        except UsageError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self.problem.hide()
            self.changed.emit(value, False)


class NumberControl(TextControl):
    """A field, with a slider if the number has a span, and a button for each word it may be."""

    def __init__(self, option: Option, span: Span | None = None) -> None:
        super().__init__(option)
        kind = option.kind if isinstance(option.kind, Number) else Number(whole=True)
        self.words = {word: button(word.capitalize(), kind="chip") for word in kind.words}
        for word, chip in self.words.items():
            chip.setCheckable(True)
            chip.clicked.connect(lambda on, word=word: self._choose_word(word if on else None))
            self.heading.insertWidget(2, chip)
        low, high = span or (kind.low, kind.high)
        self.slider = None
        if span or high - low <= WIDEST_SPAN:
            self.slider = Slider(slider_stops((low, high), kind.whole))
            self.slider.setAccessibleName(title(option.name))
            self.slider.slid.connect(self._slide)
            self.rows.insertWidget(1, self.slider)

    def _place_field(self) -> None:
        set_kind(self.field, "number").setFixedWidth(66)
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.heading.addWidget(self.field)

    def _text(self, value: Any) -> str:
        if isinstance(self.option.kind, ByteSize) and value is not None:
            return f"{value / 1e6:.10g} MB" if value >= 1e6 else f"{value / 1e3:.10g} kB"
        return f"{value:.10g}" if isinstance(value, float) else super()._text(value)

    def _choose_word(self, word: str | None) -> None:
        self.changed.emit(self.option.convert(word), False)

    def _slide(self, value: float, continuing: bool) -> None:
        self.changed.emit(self.option.convert(value), continuing)

    def show_value(self, value: Any, implied: Any = None) -> None:
        for word, chip in self.words.items():
            chip.setChecked(value == word)
        number = None if isinstance(value, str) else value
        super().show_value(number, implied)
        if self.slider is not None:
            known = implied if number is None else number
            set_kind(self.slider, "unset" if known is None else "")
            self.slider.show_value(self.slider.stops[0] if known is None else known)


class FileControl(TextControl):
    """A path, typed or chosen."""

    def __init__(self, option: Option, *, folder: bool = False) -> None:
        self._folder = folder
        super().__init__(option)

    def _place_field(self) -> None:
        self.browse_button = icon_button("folder", "Browse", self._browse)
        self.rows.insertLayout(1, row(self.field, self.browse_button, spacing=4))

    def show_value(self, value: Any, implied: Any = None) -> None:
        super().show_value(value, implied or "none")

    def _typed(self) -> str:
        text = super()._typed().strip('"')  # as a file manager copies a path
        with suppress(OSError, RuntimeError):  # a palette may be typed as colours, of any length
            path = Path(text).expanduser()
            if text and (self._folder or path.exists()):
                return str(path.absolute())
        return text

    def _browse(self) -> None:
        ask = dialogs.folder if self._folder else dialogs.any_file
        if path := ask(self, self.title.text(), Path(self.field.text())):
            self.changed.emit(str(path), False)


class ChoiceControl(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option)
        assert isinstance(option.kind, Choice)
        self.box = ComboBox()
        self.box.setAccessibleName(title(option.name))
        self.box.setFixedWidth(128)
        if option.default is None:
            self.box.add("default", None)
        for name in option.kind.names:
            self.box.add(name, name)
        self.box.activated.connect(lambda: self.changed.emit(self.box.currentData(), False))
        self.setLayout(row(self.title, STRETCH, self.box))

    def show_value(self, value: Any, implied: Any = None) -> None:
        self.box.choose(value)


class SwitchControl(Control):
    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self.box = QCheckBox(title(option.name))
        self.box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.box.clicked.connect(lambda on: self.changed.emit(on, False))
        self.setLayout(row(self.box))

    def show_value(self, value: Any, implied: Any = None) -> None:
        self.box.setChecked(bool(implied if value is None else value))
