"""The left panel of the Segment tab: preset, method and options."""

from pathlib import Path
from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from segmenter.options import declared
from segmenter.segmentation.options import EDITS, WITH_MODEL, SegmentOptions
from segmenter.segmentation.registry import get_method, method_names

from ..engine.segmenting import Segmented
from ..session import Session
from ..state.settings import PRESETS, idle, stood_in_for
from ..widgets.controls import ComboBox
from ..widgets.option_form import OptionForm
from ..widgets.parts import (
    PANEL_MARGINS,
    ElidedLabel,
    button,
    column,
    frame,
    heading,
    icon_button,
    label,
    left_panel,
    row,
    tooltip,
)

_ELSEWHERE = {*stood_in_for(SegmentOptions), *EDITS, "method", "model", "opacity", "save"}
"""Options that have a place of their own in the window."""
_SPANS = {
    "k": (2, 64),
    "bandwidth": (0.05, 2),
    "eps": (0.01, 1),
    "min_size": (1, 10_000),
    "points": (100, 100_000),
    "preference": (-0.2, 0),
    "smooth": (0, 12),
    "threshold": (0.01, 1),
}
"""The useful part of each of these options' range. Any allowed value can still be typed."""


class SegmentSettings(QObject):
    """Shows the document's segmentation settings in `panel`, and changes them."""

    view_suggested = pyqtSignal(str)

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.presets = ComboBox()
        self.presets.setPlaceholderText("Your own settings")
        self.presets.setToolTip(tooltip("Good settings for what you want to do"))
        for place, preset in enumerate(PRESETS):
            self.presets.add(preset.name, place, preset.purpose)
        self.presets.activated.connect(self._apply_preset)
        self.methods = ComboBox()
        self.methods.setToolTip(tooltip("How to cluster (--method)"))
        for name in method_names():
            self.methods.add(name, name, get_method(name).suits)
        self.methods.activated.connect(lambda: self._set("method", self.methods.currentData()))
        self.suits = label("", "note", wrap=True)
        self._fitting = frame(
            column(heading("Purpose"), self.presets, 6, heading("Method"), self.methods, self.suits)
        )
        self.model_name = ElidedLabel()
        self.drop_model = icon_button(
            "close", "Fit to this image again", lambda: self._set("model", None)
        )
        card = frame(row(self.model_name, self.drop_model, margins=(10, 4)), "card")
        self._model = frame(column(heading("Saved model"), card))
        entries = [entry for entry in declared(SegmentOptions) if entry.name not in _ELSEWHERE]
        # What measuring calls for, such as masks and units, comes before what tunes the fit.
        entries.sort(key=lambda entry: entry.name not in WITH_MODEL)
        self.form = OptionForm(entries, _SPANS)
        self.form.changed.connect(self._set)
        self.notes = label("", "remark", wrap=True)
        self.compare_button = button(
            "Compare…", symbol="grid", tip="Try several methods, or numbers of classes, at once"
        )
        self.compare_button.setCheckable(True)
        foot = column(self.compare_button, margins=PANEL_MARGINS)
        self.panel = left_panel(self._model, self._fitting, 4, self.notes, self.form, foot=foot)

    def show(self, result: Segmented | None) -> None:
        """`result`, if there is one, says what the settings left open have come to."""
        options, image = self._session.document.segment, self._session.image
        name = options.method_name(carry_over=image is not None and image.page_count > 1)
        method, has_model = get_method(name), options.model is not None
        self._fitting.setHidden(has_model)
        self.compare_button.setHidden(has_model)
        self._model.setVisible(has_model)
        self.model_name.setText(Path(options.model or "").name)
        fitting = [place for place, each in enumerate(PRESETS) if each.describes(options)]
        if self.presets.currentIndex() not in fitting:  # some differ only in the number of classes
            fitting.sort(key=lambda place: PRESETS[place].settings.get("k") != options.k)
            self.presets.choose(next(iter(fitting), None))
        self.methods.choose(name)
        self.suits.setText(method.suits)
        notes = result.notes if result else ()
        self.notes.setText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        implied: dict[str, Any] = {entry.name: entry.default for entry in declared(method.options)}
        implied |= {"features": method.features, "points": method.max_points}
        implied |= {"background": "none", "smooth": 0, "min_size": 0}
        if result is not None:
            implied["k"] = result.class_count
        if method.k is None and method.tree and options.k is None:
            implied["detail"] = 0.5
        self.form.show_values(vars(options) | {"method": name}, implied, idle(options))

    def _set(self, name: str, value: Any, continuing: bool = False) -> None:
        self._session.set_option("segment", name, value, continuing)

    def _apply_preset(self, place: int) -> None:
        preset = PRESETS[place]
        self._session.edit(
            "Choose preset", segment=preset.applied_to(self._session.document.segment)
        )
        self.view_suggested.emit(preset.view)
