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
from .parts import button, column, row, tooltip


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
    if isinstance(option.kind, File):
        return FileControl(option, folder=option.name == "deep_model")
    for kind, control in (
        (Choice, ChoiceControl),
        (Switch, SwitchControl),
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
        # Under "More", the few options of the chosen method or mode come before the common ones.
        self._options = sorted(options, key=lambda o: (o.advanced, o.advanced and not o.when))
        self._spans = spans or {}
        self._values: Mapping[str, Any] = {}
        self._implied: Mapping[str, Any] = {}
        self._idle: Collection[str] = ()
        self._unfolded = False
        self.controls: dict[str, Control] = {}
        """Each is made when it is first shown, as most never are."""
        self.more_button = button("More", self._fold, kind="quiet", tip="Further options")
        self._basic, self._advanced = column(spacing=12), column(spacing=12)
        self.setLayout(column(self._basic, self.more_button, self._advanced, spacing=12))

    def show_values(
        self,
        values: Mapping[str, Any],
        implied: Mapping[str, Any] | None = None,
        idle: Collection[str] = (),
    ) -> None:
        """Show `values`, less the `idle`. For those left at None, `implied` may say what it is."""
        self._values, self._implied, self._idle = values, implied or {}, idle
        relevant = [o for o in self._options if applies(o, values) and o.name not in idle]
        shown = {
            option.name: option for option in relevant if self._unfolded or not option.advanced
        }
        for name in self.controls.keys() - shown.keys():
            self.controls[name].hide()
        for name, option in shown.items():
            control = self.controls.get(name) or self._add(option)
            control.show_value(values[name], self._implied.get(name))
            control.show()
        advanced = [option for option in relevant if option.advanced]
        changed = sum(values[option.name] != option.default for option in advanced)
        self.more_button.setText(f"More ({changed} changed)" if changed else "More")
        self.more_button.setIcon(icon("down" if self._unfolded else "right"))
        self.more_button.setVisible(bool(advanced))

    def _add(self, option: Option) -> Control:
        control = self.controls[option.name] = make_control(option, self._spans.get(option.name))
        control.changed.connect(partial(self.changed.emit, option.name))
        made = [
            o for o in self._options if o.name in self.controls and o.advanced == option.advanced
        ]
        (self._advanced if option.advanced else self._basic).insertWidget(
            made.index(option), control
        )
        return control

    def _fold(self) -> None:
        self._unfolded = not self._unfolded
        self.show_values(self._values, self._implied, self._idle)
