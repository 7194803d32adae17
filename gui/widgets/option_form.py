"""A panel of controls, made from a set of option declarations."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QCheckBox, QWidget

from segmenter.features.options import FEATURES, FeatureWeights
from segmenter.options import ByteSize, Choice, File, Number, Option, Switch

from ..look.icons import icon
from ..state.settings import applies
from .controls import (
    ChoiceControl,
    Control,
    FileControl,
    NumberControl,
    Slider,
    Span,
    SwitchControl,
    TextControl,
    slider_stops,
)
from .parts import button, column, frame, row, set_kind, tooltip


class FeaturesControl(Control):
    """A tick and a weight for each feature."""

    def __init__(self, option: Option) -> None:
        super().__init__(option)
        self._weights: dict[str, float] = {}
        self.ticks = {name: QCheckBox(name.capitalize()) for name in FEATURES}
        self.sliders = {name: Slider(slider_stops((0.1, 3), whole=False)) for name in FEATURES}
        for name in FEATURES:
            self.ticks[name].setFixedWidth(88)
            self.ticks[name].setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.ticks[name].clicked.connect(partial(self._tick, name))
            self.sliders[name].slid.connect(partial(self._weigh, name))
        rows = (row(self.ticks[name], self.sliders[name]) for name in FEATURES)
        self.setLayout(column(self.title, *rows, spacing=4))

    def show_value(self, value: Any, implied: Any = None) -> None:
        self._weights = dict(self.option.convert(value or implied))
        for name in FEATURES:
            weight = self._weights.get(name, 0)
            self.ticks[name].setChecked(weight > 0)
            self.sliders[name].setEnabled(weight > 0)
            self.sliders[name].setToolTip(tooltip(f"The weight of {name}: {weight:g}"))
            self.sliders[name].show_value(weight)

    def _tick(self, name: str, on: bool) -> None:
        self._weigh(name, dict(self.option.convert(name))[name] if on else 0, False)

    def _weigh(self, name: str, weight: float, continuing: bool) -> None:
        weights = self._weights | {name: weight}
        if any(weights.values()):
            self.changed.emit(self.option.convert(weights), continuing)
        else:
            self.ticks[name].setChecked(True)  # there must be something to cluster on


def make_control(option: Option, span: Span | None = None) -> Control:
    """The control that suits the option's kind. A kind that has none of its own is typed."""
    if isinstance(option.kind, Number | ByteSize):
        return NumberControl(option, span)
    for kind, control in (
        (Choice, ChoiceControl),
        (Switch, SwitchControl),
        (File, FileControl),
        (FeatureWeights, FeaturesControl),
    ):
        if isinstance(option.kind, kind):
            return control(option)
    return TextControl(option)


class OptionForm(QWidget):
    """The controls of those `options` that matter at present, the advanced ones under "More".

    `spans` give the useful range of a slider, where that is not the whole range allowed.
    """

    changed = pyqtSignal(str, object, bool)
    """The option's name, its new value, and whether this continues a drag."""

    def __init__(self, options: Sequence[Option], spans: Mapping[str, Span] | None = None) -> None:
        super().__init__()
        self.controls = {o.name: make_control(o, (spans or {}).get(o.name)) for o in options}
        for name, control in self.controls.items():
            control.changed.connect(partial(self.changed.emit, name))
        basic = [control for control in self.controls.values() if not control.option.advanced]
        advanced = [control for control in self.controls.values() if control.option.advanced]
        # The few options that belong to the chosen method or mode come before the common ones.
        advanced.sort(key=lambda control: not control.option.when)
        self._advanced = advanced
        self.more = frame(column(*advanced, spacing=12))
        self.more_button = set_kind(button("More", tip="Further options"), "quiet")
        self.more_button.clicked.connect(lambda: self._unfold(self.more.isHidden()))
        self.setLayout(column(*basic, self.more_button, self.more, spacing=12))
        self._unfold(False)

    def _unfold(self, unfolded: bool) -> None:
        self.more.setVisible(unfolded)
        self.more_button.setIcon(icon("down" if unfolded else "right"))

    def show_values(
        self,
        values: Mapping[str, Any],
        implied: Mapping[str, Any] | None = None,
        hidden: Collection[str] = (),
    ) -> None:
        """Show `values`. For options left at None, `implied` may say what they came to."""
        for name, control in self.controls.items():
            control.setVisible(applies(control.option, values) and name not in hidden)
            if not control.isHidden():
                control.show_value(values[name], (implied or {}).get(name))
        shown = [control.option for control in self._advanced if not control.isHidden()]
        changed = sum(values[option.name] != option.default for option in shown)
        self.more_button.setText(f"More ({changed} changed)" if changed else "More")
        self.more_button.setVisible(bool(shown))
