"""The Segment tab."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QSizePolicy, QStackedWidget

from segmenter.segmentation.options import SegmentOptions
from segmenter.segmentation.registry import method_names

from ..engine import segmenting
from ..engine.commands import Command, Export
from ..engine.pictures import HeatMap
from ..engine.segmenting import Segmented
from ..session import Session
from ..state.settings import revised
from ..state.strokes import ERASED, LEFT_OUT, Stroke
from ..widgets import dialogs, export_choice
from ..widgets.canvas import AFTER, BEFORE, Pen
from ..widgets.charts import ramp
from ..widgets.comparison import Comparison
from ..widgets.controls import Slider, slider_stops
from ..widgets.layers import LabelLayer, Layer, PictureLayer
from ..widgets.parts import (
    ElidedLabel,
    Switcher,
    button,
    column,
    frame,
    label,
    row,
    toolbar,
    tooltip,
)
from ..widgets.view_choice import ViewChoice
from ..widgets.viewer import Tools, tool
from .base import ImageTab
from .painted import Painted
from .segment_classes import SegmentClasses
from .segment_settings import SegmentSettings

VIEWS = {
    "overlay": ("Overlay", "Each class as a tint over the image"),
    "borders": ("Borders", "Only the lines between classes"),
    "mean": ("Mean", "Each class in its mean colour"),
    "false-colour": ("False colour", "Each class in a colour of its own"),
    "probability": ("Probability", "How sure the method is of each pixel"),
    "outliers": ("Outliers", "How far each pixel is from the centre of its class"),
}
COMPARISONS = {
    "method": ("Methods", "Every method, with the present settings"),
    "k": ("Classes", "The present method, at several values of k"),
}
COMPARED_COUNTS = (2, 3, 4, 5, 6, 8, 12, 16, 24)
LEFT_OUT_COLOUR = "#14161c"

_RAMPS = {"probability": "viridis", "outliers": "inferno"}
_LOOKS: dict[str, Any] = {
    "rename": (),
    "recolour": (),
    "hide": (),
    "pixel_size": None,
    "unit": None,
}
"""Settings that leave the labels as they are, with values that unset them."""


class SegmentTab(ImageTab):
    """Divides the image into classes, and lets the user correct them."""

    result: Segmented | None

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Segmenting")
        self.heat_map: HeatMap | None = None
        self.settings = SegmentSettings(session, self)
        self.classes = SegmentClasses(self)
        self.comparison = Comparison()
        self.painted = Painted(session, {LEFT_OUT: LEFT_OUT_COLOUR}, self)
        self.editing = self.follower("Editing", self._record_edit)
        self.mapping = self.follower("Drawing the map", self._show_heat_map)
        self.inspecting = self.follower("Charting", self.classes.insights.show_insights)
        self.comparing = session.lane("Comparing", self.comparison.show_trial)
        self.lanes.append(self.comparing)
        self._candidates: list[SegmentOptions] = []
        self._edits: list[tuple[str, list[tuple[Any, ...]]]] = []
        """While `editing` is busy: the edit that it works on, then those made since."""
        self._shown_request: tuple[Any, ...] | None = None
        self._drawn: object = None

        self.view_choice = ViewChoice(VIEWS)
        self.views = self.view_choice.words
        self.opacity = Slider(slider_stops((0, 1), whole=False))
        self.opacity.setFixedWidth(96)
        self.opacity.setToolTip(tooltip("How strongly the overlay tints the image (--opacity)"))
        self._opacity_box = frame(row(label("Opacity", "note"), self.opacity))
        self._opacity_box.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)
        buttons = {
            "select": tool("pointer", "Select a class; hold Shift to add another", "V"),
            "brush": tool("brush", "Paint what to leave out", "B"),
            "lasso": tool("lasso", "Draw around what to leave out", "L"),
            "eraser": tool("eraser", "Erase what you painted", "E"),
        }
        pens = {
            "brush": Pen(LEFT_OUT, 16, LEFT_OUT_COLOUR),
            "lasso": Pen(LEFT_OUT, 0, LEFT_OUT_COLOUR),
            "eraser": Pen(ERASED, 16, "white"),
        }
        self.tools = Tools(self.viewer, buttons, pens, lambda: self._leave_out("Clear strokes", ()))
        self.viewer.add_tools(self.tools)
        self.compared = Switcher.of_words(COMPARISONS)
        back = button("Back", self._stop_comparing, tip="Keep the present settings")
        hint = ElidedLabel("note")
        hint.setText("Click the one that you like.")
        self.centre = QStackedWidget()
        for bar, body in (
            (toolbar(self.view_choice, self._opacity_box), self.viewer),
            (toolbar(self.compared, hint, back), self.comparison),
        ):
            self.centre.addWidget(frame(column(bar, body, spacing=0)))
        self.setLayout(row(self.settings.panel, self.centre, self.classes.panel, spacing=0))
        self._connect()

    def _connect(self) -> None:
        self.views.chosen.connect(self._choose_view)
        self.settings.view_suggested.connect(self._choose_view)
        self.opacity.slid.connect(
            lambda *change: self.session.set_option("segment", "opacity", *change)
        )
        self.viewer.clicked.connect(self._click)
        self.viewer.drawn.connect(self._paint)
        self.painted.changed.connect(self._draw)
        self.classes.selection_changed.connect(self._draw)
        self.classes.edited.connect(self._edit)
        self.classes.insights.chart.cut_moved.connect(
            lambda *change: self.session.set_option("segment", "k", *change)
        )
        self.settings.compare_button.clicked.connect(
            lambda on: self._compare() if on else self._stop_comparing()
        )
        self.compared.chosen.connect(self._compare)
        self.comparison.adopted.connect(self._adopt)

    @property
    def options(self) -> SegmentOptions:
        return self.session.document.segment

    # What the base class asks

    def request(self) -> tuple[Any, ...]:
        options = replace(self.options, opacity=SegmentOptions.opacity, save=SegmentOptions.save)
        return segmenting.segment, options, self.session.document.left_out

    def wants_preview(self, request: tuple[Any, ...]) -> bool:
        return super().wants_preview(request) and not self._has_shown_labels(request)

    def _has_shown_labels(self, request: tuple[Any, ...]) -> bool:
        def labelling(each: tuple[Any, ...]) -> tuple[Any, ...]:
            return replace(each[1], **_LOOKS), each[2]

        shown = self._shown_request
        return shown is not None and labelling(shown) == labelling(request)

    def outdate(self) -> None:
        super().outdate()
        self.heat_map = None
        self.classes.insights.expire()
        self._stop_comparing()

    def show_settings(self) -> None:
        self.settings.show(self.result)
        self.classes.insights.setVisible(self._has_insights)
        self.opacity.show_value(self.options.opacity)
        strokes = self.session.document.left_out
        self.tools.clear_button.setEnabled(bool(strokes))
        self.painted.show(strokes, self.image)
        self._draw()

    def show_result(self) -> None:
        result = self.result
        self._shown_request = self.arguments() if result and result.final else None
        self.classes.show(result.classes if result else None)
        if self.image is None:
            self.classes.insights.show_insights(None)
        self.show_settings()

    def follow_up(self) -> None:
        self._ask_for_heat_map()
        if self._has_insights:
            self.inspecting.submit(segmenting.inspect, *self.arguments())

    @property
    def _has_insights(self) -> bool:
        """A model that was fitted elsewhere, or to all the pages, has no points here to chart."""
        return self.options.model is None and self.image is not None and self.image.page_count == 1

    def describe_pixel(self, x: int, y: int) -> str:
        number = self._id_at(x, y)
        assert self.result is not None
        return self.result.classes.names[number - 1] if number else "left out"

    def command(self) -> Command:
        assert self.image is not None
        return Command("segment", self.image.source, self.options, self.session.document.left_out)

    def export(self) -> None:
        words = export_choice.ask_for_words(self, self.options.save, "Choose folder…")
        if words and (folder := dialogs.folder(self, "Export to", self.session.folder)):
            self.session.set_option("segment", "save", words)
            self.write(Export(self.command(), folder / self.suggested_path("").name))

    # Models

    def save_model(self) -> None:
        suggestion = self.suggested_path(".model.json")
        if path := dialogs.file_to_save(self, "Save model", suggestion, [("Model", ".json")]):
            self.saving.submit(segmenting.save_model, *self.arguments(), path)

    def choose_model(self) -> None:
        if path := dialogs.file_to_open(
            self, "Apply model", self.session.folder, "Models", [".json"]
        ):
            self.session.set_option("segment", "model", str(Path(path).absolute()))

    # The picture

    def _choose_view(self, view: str) -> None:
        self.views.choose(view)
        self.heat_map = None
        self.mapping.drop()
        self._ask_for_heat_map()
        self._draw()

    def _ask_for_heat_map(self) -> None:
        if self.can_export and self.views.choice in _RAMPS and self.heat_map is None:
            self.mapping.submit(segmenting.heat_map, *self.arguments(), self.views.choice)

    def _show_heat_map(self, heat_map: HeatMap) -> None:
        self.heat_map = heat_map
        self._draw()

    def _draw(self) -> None:
        view, result, painted = self.views.choice, self.result, self.painted.layers
        selected, opacity = self.classes.selected, self.options.opacity
        state = self.image, result, view, self.heat_map, selected, opacity, painted
        if state == self._drawn:
            return
        self._drawn = state
        self._opacity_box.setVisible(view == "overlay")
        outline = [LabelLayer.of(result, "", 0, selected)] if result and selected else []
        self.viewer.show_layers(BEFORE, [*self.original, *outline, *painted] if self.image else [])
        self.viewer.after_caption.say(VIEWS[view][0] if result else "")
        if result is None:
            return
        below: list[Layer] = [] if view in ("mean", "false-colour") else self.original
        if (heat := self.heat_map) is not None:
            below = [PictureLayer(heat.picture, ramp(_RAMPS[view]))]
            ends = f"{heat.low:.2g}", f"{heat.high:.2g}"
            self.viewer.after_caption.say(VIEWS[view][0], ramp(_RAMPS[view]), ends)
        labels = LabelLayer.of(result, view, opacity, selected)
        self.viewer.show_layers(AFTER, [*below, labels, *painted])

    def _id_at(self, x: int, y: int) -> int:
        assert self.image is not None and self.result is not None
        labels, (width, height) = self.result.labels, self.image.size
        return int(labels[y * labels.shape[0] // height, x * labels.shape[1] // width])

    # Edits

    def _click(self, pixel: tuple[int, int] | None, adding: bool) -> None:
        number = self._id_at(*pixel) if pixel and self.result else 0
        clicked = frozenset([number] if number else [])
        selected = self.classes.selected
        self.classes.select(selected ^ clicked if adding or selected == clicked else clicked)

    def _edit(self, verb: str, calls: list[tuple[Any, ...]]) -> None:
        waiting = self._edits if self.editing.busy else []
        # The ids of a preview are not yet those of connected regions.
        previewed = self.is_current and not self.options.connected
        ids_hold = previewed or self._has_shown_labels(self.request())
        if not ids_hold or any(earlier not in _LOOKS for earlier, _ in waiting):
            self.session.failed.emit(f"The classes are still changing; {verb} again in a moment.")
            return
        self._edits = [*waiting, (verb, calls)]
        if not waiting:
            self._submit_edit()

    def _submit_edit(self) -> None:
        assert self.image is not None
        settings = self.request()[1:]
        self.editing.submit(segmenting.edit, self.image.source, *settings, *self._edits[0])

    def _record_edit(self, edits: dict[str, Any]) -> None:
        verb, _ = self._edits.pop(0)
        self.session.edit(verb.capitalize(), segment=replace(self.options, **edits))
        if self._edits:
            self._submit_edit()

    def _paint(self, stroke: Stroke) -> None:
        strokes = self.session.document.left_out
        if strokes or stroke.value != ERASED:
            self._leave_out("Stroke", (*strokes, stroke))

    def _leave_out(self, name: str, strokes: tuple[Stroke, ...]) -> None:
        options = self.options.unedited() if self.options.model is None else self.options
        self.session.edit(name, left_out=strokes, segment=options)

    # Comparing

    def _compare(self) -> None:
        assert self.image is not None
        name = self.compared.choice
        values = method_names() if name == "method" else COMPARED_COUNTS
        self._candidates = [revised(self.options, name, value) for value in values]
        names = [f"{value}" if name == "method" else f"k = {value}" for value in values]
        self.comparison.start(self.image, names, self.centre.width())
        self.centre.setCurrentIndex(1)
        strokes = self.session.document.left_out
        self.comparing.submit(segmenting.compare, self.image.source, self._candidates, strokes)

    def _stop_comparing(self) -> None:
        self.comparing.drop()
        self.centre.setCurrentIndex(0)
        self.settings.compare_button.setChecked(False)

    def _adopt(self, place: int) -> None:
        self._stop_comparing()
        self.session.edit("Adopt settings", segment=self._candidates[place])
