"""The Compress tab's chart of fidelity against size, beside other formats."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PyQt6.QtWidgets import QWidget

from segmenter.codec.options import TARGETS, CompressOptions

from ..client import Engine, Lane
from ..engine import compressing
from ..engine.compressing import Curves
from ..engine.sources import OpenImage, Source
from ..widgets.charts import ChartView, Points
from ..widgets.parts import STRETCH, button, column, heading, label, row

CHARTED_UNASKED = 1_000_000
"""For more pixels than this, encoding the image dozens of times waits for the user's word."""
_NOTE = "Fidelity against size for this image, as .svq, JPEG, WebP and AVIF."
_CROPPED = "Measured on the middle of the image."


class RateChart(QWidget):
    """The curves of one image, and a dot for the present file. `extra` joins its heading."""

    def __init__(self, engine: Engine, extra: QWidget) -> None:
        super().__init__()
        self.curves: Curves | None = None
        self._subject: tuple[Source, CompressOptions] | None = None
        self._automatic = False
        self._dot: Points = ()
        self.lane = Lane(engine, "Charting other formats", self)
        self.lane.result.connect(self._show)
        self.lane.failed.connect(partial(self._show, None))
        self.lane.changed.connect(self._offer)
        self.chart = ChartView()
        self.chart.setMinimumHeight(140)
        self.note = label("", "note", wrap=True)
        tip = "Encode this image at many sizes in each format"
        self.draw_button = button("Draw", self._draw, kind="quiet", tip=tip)
        title = row(heading("Beside other formats"), STRETCH, self.draw_button, extra, spacing=0)
        layout = column(title, self.note, self.chart, STRETCH)
        layout.setStretchFactor(self.chart, 1000)
        self.setLayout(layout)
        self._show(None)

    def follow(self, image: OpenImage | None, options: CompressOptions) -> None:
        """Drop the curves if they no longer hold. They depend on every setting but the target."""
        untargeted: dict[str, Any] = dict.fromkeys(TARGETS)
        subject = (image.source, replace(options, **untargeted)) if image else None
        if subject != self._subject:
            self._subject, self._dot = subject, ()
            self._automatic = image is not None and math.prod(image.size) <= CHARTED_UNASKED
            self.lane.drop()
            self._show(None)

    def mark(self, figures: Mapping[str, Any]) -> None:
        """Put the dot at a file's figures, and start on the curves if they come cheaply."""
        known = math.isfinite(figures.get("psnr", math.nan))
        self._dot = [(figures["bpp"], figures["psnr"])] if known else ()
        if self.curves:
            self._show(self.curves)
        elif self._automatic:
            self._draw()

    def _draw(self) -> None:
        assert self._subject is not None
        self._automatic = False
        self.lane.submit(compressing.rate_distortion, *self._subject)

    def _offer(self) -> None:
        self.draw_button.setVisible(not self.curves and not self.lane.busy)

    def _show(self, curves: Curves | None, problem: str = "") -> None:
        self.curves = curves
        if curves:  # the whole file's figures cannot be set beside those of a part
            self.chart.show_rates(curves.points, self._dot if curves.whole else ())
        self.chart.setVisible(bool(curves))
        self.note.setText(_CROPPED if curves else problem or _NOTE)
        self.note.setHidden(curves is not None and curves.whole)
        self._offer()
