"""The Cut out tab."""

from typing import Any

from segmenter.batch.jobs.cutout import CutoutOptions

from ..engine import segmenting
from ..engine.commands import Command
from ..engine.segmenting import CutOut
from ..session import Session
from ..state.strokes import BACKGROUND, ERASED, FOREGROUND, Stroke
from ..widgets.canvas import AFTER, BEFORE, Pen
from ..widgets.layers import PictureLayer
from ..widgets.parts import STRETCH, column, label, set_kind, toolbar
from ..widgets.viewer import Tools, tool
from .base import ImageTab
from .painted import Painted

COLOURS = {FOREGROUND: "#1fd17c", BACKGROUND: "#ff4757"}


class CutOutTab(ImageTab):
    """Lifts an object from its background, by a few strokes on each."""

    result: CutOut | None

    def __init__(self, session: Session) -> None:
        super().__init__(session, "Cutting out")
        buttons = {
            "object": tool("brush", "Paint over the object", "F", "good", "Object"),
            "background": tool("brush", "Paint over the background", "B", "bad", "Background"),
            "eraser": tool("eraser", "Erase strokes", "E"),
            "pan": tool("hand", "Move the picture", "V"),
        }
        pens = {
            "object": Pen(FOREGROUND, 6, COLOURS[FOREGROUND]),
            "background": Pen(BACKGROUND, 6, COLOURS[BACKGROUND]),
            "eraser": Pen(ERASED, 6, "white"),
        }
        self.tools = Tools(
            self.viewer, buttons, pens, lambda: session.edit("Clear strokes", marks=())
        )
        self.viewer.add_tools(self.tools)
        self.viewer.arrange("side")
        self.painted = Painted(session, COLOURS, self)
        self.painted.changed.connect(self.show_settings)
        self.viewer.drawn.connect(self._paint)
        self.steps = [
            label("1   Paint a few strokes on the object"),
            label("2   Paint a few on the background"),
            label("3   Add strokes where it went wrong, then export"),
        ]
        bar = toolbar(STRETCH, self.steps[0], 28, self.steps[1], 28, self.steps[2], STRETCH)
        self.setLayout(column(bar, self.viewer, spacing=0))

    @property
    def _step(self) -> int:
        """The first of `steps` that is still to do."""
        values = {stroke.value for stroke in self.session.document.marks}
        return 0 if FOREGROUND not in values else 1 if BACKGROUND not in values else 2

    def request(self) -> tuple[Any, ...] | None:
        return (segmenting.cut_out, self.session.document.marks) if self._step == 2 else None

    def show_settings(self) -> None:
        marks = self.session.document.marks
        self.painted.show(marks, self.image)
        self.viewer.show_layers(BEFORE, [*self.original, *self.painted.layers])
        self.tools.clear_button.setEnabled(bool(marks))
        for place, step in enumerate(self.steps):
            set_kind(step, "step" if place == self._step else "muted")

    def show_result(self) -> None:
        self.viewer.after_caption.say("Cut-out" if self.result else "")
        self.show_settings()
        if self.result is not None:
            self.viewer.show_layers(AFTER, [PictureLayer(self.result.picture)])

    def command(self) -> Command:
        assert self.image is not None
        return Command("cutout", self.image.source, CutoutOptions(), self.session.document.marks)

    def export(self) -> None:
        kinds = [("PNG", ".png"), ("WebP", ".webp"), ("TIFF", ".tif")]
        self.write_file("Export the cut-out", "-cutout.png", kinds)

    def _paint(self, stroke: Stroke) -> None:
        self.session.edit("Stroke", marks=(*self.session.document.marks, stroke))
