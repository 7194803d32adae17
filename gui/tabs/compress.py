"""The Compress tab."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame

from segmenter import batch
from segmenter.codec.options import DEFAULT_QUALITY, TARGETS, CompressOptions
from segmenter.options import declared
from segmenter.palette.options import MAX_COLOURS, QuantizeOptions

from ..engine import compressing
from ..engine.commands import Command
from ..engine.compressing import Packed
from ..engine.pictures import HeatMap
from ..session import Session
from ..state.document import PALETTE_FORMATS, STORED
from ..state.settings import stood_in_for
from ..widgets import dialogs
from ..widgets.canvas import AFTER
from ..widgets.charts import ramp
from ..widgets.codebook import CodebookView
from ..widgets.costs import Costs
from ..widgets.layers import PictureLayer
from ..widgets.option_form import OptionForm
from ..widgets.parts import (
    STRETCH,
    ElidedLabel,
    Switcher,
    button,
    column,
    frame,
    heading,
    label,
    left_panel,
    right_panel,
    row,
    toolbar,
)
from .base import ImageTab
from .rate_chart import RateChart

FORMATS = {
    "png": ("PNG", "A palette image that every browser and editor opens."),
    "gif": ("GIF", "A palette image for the oldest programs. Pixels are clear or opaque."),
    "webp": ("WebP", "A palette image for the web, usually smaller than the PNG."),
    "svq": ("SVQ", "Segmenter's own format: by far the smallest for photos."),
    STORED: ("As is", "The open .svq file, unchanged. Export writes its decoded picture."),
}
VIEWS = {
    "decoded": ("Decoded file", "Exactly what the file holds"),
    "error": (
        "Error map",
        "How far each pixel's colour has moved (CIEDE2000; about 1 is just visible)",
    ),
}
_SPANS = {"bpp": (0.05, 6), "psnr": (20, 55), "size": (2_000, 20_000_000), "codes": (2, 4096)}


class CompressTab(ImageTab):
    """Makes the image small, and shows what that does to it."""

    result: Packed | None

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Compressing")
        self.heat_map: HeatMap | None = None
        self._reached: Mapping[str, Any] = {}
        """The last full result's figures. The sliders of unused targets rest there meanwhile."""
        self.mapping = self.follower("Mapping the error", self._show_heat_map)

        self.formats = Switcher.of_words(FORMATS)
        self.formats.chosen.connect(lambda name: session.edit("Change format", format=name))
        self.about = label("", "note", wrap=True)
        self.notes = label("", "remark", wrap=True)
        self.forms = {}
        for command, options in (("quantize", QuantizeOptions), ("compress", CompressOptions)):
            entries = [o for o in declared(options) if o.name not in stood_in_for(options)]
            self.forms[command] = OptionForm(entries, _SPANS)
            self.forms[command].changed.connect(partial(session.set_option, command))
        left = left_panel(
            heading("Format"), self.formats, self.about, 4, self.notes, *self.forms.values()
        )

        self.views = Switcher.of_words(VIEWS)
        self.views.chosen.connect(self._choose_view)
        self.detail = ElidedLabel("note")
        self.detail.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        centre = column(toolbar(self.views, self.detail), self.viewer, spacing=0)
        self.setLayout(row(left, centre, self._make_right_panel(), spacing=0))
        self.notes.hide()
        self._codebook_box.hide()

    def _make_right_panel(self) -> QFrame:
        self.costs = Costs()
        self.codebook_title = heading("")
        self.codebook = CodebookView()
        self.codebook.setFixedHeight(120)
        tip = "Write the colours as a GIMP palette, as JSON or as a picture"
        self.palette_button = button("Save…", self._save_palette, kind="quiet", tip=tip)
        self._codebook_box = frame(
            column(row(self.codebook_title, STRETCH, self.palette_button), self.codebook, spacing=4)
        )
        tip = "Write the file with a page of charts and crops beside other formats"
        self.report_button = button(
            "Report…", partial(self.export, report=True), kind="quiet", tip=tip
        )
        self.rates = RateChart(self.session.engine, self.report_button)
        self.lanes.append(self.rates.lane)
        self.exporting.changed.connect(self.show_settings)
        return right_panel(self.costs, 2, self._codebook_box, self.rates)

    @property
    def format(self) -> str:
        return self.session.document.format

    # What the base class asks

    def request(self) -> tuple[Any, ...]:
        document = self.session.document
        return compressing.compress, self.format, document.settings(document.compressor)

    def wants_preview(self, request: tuple[Any, ...]) -> bool:
        # Until there is a result the original is on screen, which is preview enough.
        return self.result is not None and self.format != STORED and super().wants_preview(request)

    def outdate(self) -> None:
        super().outdate()
        self.heat_map = None
        self.costs.setEnabled(False)
        if self.image is None:
            self._reached = {}
        self.rates.follow(self.image, self.session.document.compress)

    def show_settings(self) -> None:
        document = self.session.document
        self.formats.buttons[STORED].setVisible(self.image is not None and self.image.source.is_svq)
        self.formats.choose(self.format)
        self.about.setText(FORMATS[self.format][1])
        for command, form in self.forms.items():
            form.setVisible(command == document.compressor and self.format != STORED)
            if not form.isHidden():
                form.show_values(vars(document.settings(command)), self._implied())
        self.palette_button.setVisible(self.format in PALETTE_FORMATS)
        self.palette_button.setEnabled(self.can_export)
        self.report_button.setVisible(self.format == "svq")
        self.report_button.setEnabled(self.free_to_export)
        self.views.buttons["error"].setEnabled(self.format != STORED)

    def _implied(self) -> dict[str, Any]:
        """What the settings that are left open have come to."""
        figures, options = self._reached, self.session.document.compress
        implied = {name: figures.get(name) for name in ("colors", "block", "codes")}
        for name, key in (("bpp", "bpp"), ("psnr", "psnr"), ("size", "bytes")):
            if math.isfinite(value := figures.get(key, math.nan)):
                implied[name] = float(f"{value:.3g}")
        if self.format in PALETTE_FORMATS:
            implied |= {"colors": implied["colors"] or MAX_COLOURS, "quality": (0, 100)}
        elif options.mode in ("auto", "subband") and not options.changed().keys() & TARGETS:
            implied["quality"] = DEFAULT_QUALITY
        return implied

    def show_result(self) -> None:
        result = self.result
        if result is not None and result.final:
            self._reached = result.figures
        figures = result.figures if result else {}
        has_original = self.image is not None and self.format != STORED
        self.costs.setEnabled(True)
        self.costs.show_figures(
            figures, self.image.source.file_bytes if self.image and has_original else None
        )
        self.notes.setText("\n".join(result.notes if result else ()))
        self.notes.setVisible(bool(self.notes.text()))
        facts = [f"{figures['mode']} mode"] if "mode" in figures else []
        if "textbook_bpp" in figures:
            facts.append(f"textbook rate {figures['textbook_bpp']:.3g} bits per pixel")
        self.detail.setText(", ".join(facts))
        if result is None or result.final:
            tiles = result.codebook if result else None
            self._codebook_box.setVisible(tiles is not None)
            self.codebook.show_tiles(tiles)
            if tiles is not None:
                what = "PALETTE" if tiles.shape[1] == 1 else "CODEBOOK"
                self.codebook_title.setText(f"{what} ({len(tiles):,})")
        self.show_settings()
        self._draw()

    def follow_up(self) -> None:
        self._ask_for_heat_map()
        self.rates.mark(self._reached)

    def command(self) -> Command:
        assert self.image is not None
        if self.format == STORED:
            return Command(
                "decompress", self.image.source, batch.job_type("decompress").options_type()
            )
        command = self.session.document.compressor
        extension = f".{self.format}" if command == "quantize" else ""
        return Command(
            command, self.image.source, self.session.document.settings(command), (), extension
        )

    def export(self, report: bool = False) -> None:
        if self.format == STORED:
            self.write_file(
                "Export the decoded picture",
                "-decompressed.png",
                [("PNG", ".png"), ("TIFF", ".tif")],
            )
        else:
            suffix = f".{self.format}"
            another_kind = self.format == "svq" and self.image and not self.image.source.is_svq
            ending = suffix if another_kind else f"-small{suffix}"
            self.write_file("Export", ending, [(FORMATS[self.format][0], suffix)], report=report)

    def _save_palette(self) -> None:
        kinds = [("GIMP palette", ".gpl"), ("JSON", ".json"), ("Swatch picture", ".png")]
        if path := dialogs.file_to_save(
            self, "Save palette", self.suggested_path("-palette"), kinds
        ):
            self.saving.submit(compressing.save_palette, *self.arguments(), path)

    # The picture

    def _choose_view(self) -> None:
        self._ask_for_heat_map()
        self._draw()

    @property
    def _shows_error(self) -> bool:
        return self.views.choice == "error" and self.format != STORED

    def _ask_for_heat_map(self) -> None:
        if self.can_export and self._shows_error and self.heat_map is None:
            self.mapping.submit(compressing.error_map, *self.arguments())

    def _show_heat_map(self, heat_map: HeatMap) -> None:
        self.heat_map = heat_map
        self._draw()

    def _draw(self) -> None:
        caption, heat = self.viewer.after_caption, self.heat_map
        if self.result is None:
            caption.say("")
        elif self._shows_error and heat is not None:
            caption.say("Error", ramp("inferno"), ("0", f"{heat.high:.2g}"))
            self.viewer.show_layers(AFTER, [PictureLayer(heat.picture, ramp("inferno"))])
        else:
            name = "Decoded" if self.format == STORED else FORMATS[self.format][0]
            caption.say(name if self.result.final else "Preview")
            self.viewer.show_layers(AFTER, [PictureLayer(self.result.picture)])
