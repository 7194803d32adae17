"""`-m all`: every method on one image, and the contact sheet that compares them."""

import dataclasses
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont

from ..errors import SegmenterError
from ..image import Image, ImageSource, as_image, preview
from ..progress import checkpoint
from .options import SegmentOptions
from .registry import method_names
from .workspace import Workspace

_TILE, _GAP, _CAPTION = 360, 12, 46
_COLUMNS = 5
_REHEARSAL_SIDE = 160


@dataclass(frozen=True, kw_only=True)
class Trial:
    """How one method did. If it could not run, `error` says why."""

    method: str
    classes: int = 0
    seconds: float = 0.0
    scores: dict[str, float] = field(default_factory=dict)
    thumbnail: PIL.Image.Image | None = None
    error: str | None = None

    def row(self) -> dict[str, Any]:
        """Its line in a table."""
        figures = {"classes": self.classes, "seconds": round(self.seconds, 4), **self.scores}
        return {"method": self.method, **({} if self.error else figures), "error": self.error}


def compare_methods(image: ImageSource, options: SegmentOptions | None = None) -> list[Trial]:
    """Run each method from scratch, with `options` apart from the method and any edits."""
    image, options = as_image(image), (options or SegmentOptions()).unedited()
    trials = []
    for done, name in enumerate(method_names()):
        checkpoint(name, done / len(method_names()))
        try:
            trials.append(_try(image, dataclasses.replace(options, method=name)))
        except SegmenterError as error:
            trials.append(Trial(method=name, error=str(error)))
    if all(trial.error for trial in trials):
        raise SegmenterError(trials[0].error)
    return trials


def _try(image: Image, options: SegmentOptions) -> Trial:
    # A rehearsal on a few pixels loads the kernels, which should not count as the method's time.
    step = max(min(image.height, image.width) // _REHEARSAL_SIDE, 2)
    rehearsal = Image(image.colour[::step, ::step])
    unmasked = dataclasses.replace(options, mask=None, background=None)
    Workspace(rehearsal).segment(unmasked).labels  # noqa: B018

    start = time.perf_counter()
    result = Workspace(image).segment(options)
    result.labels  # noqa: B018
    seconds = time.perf_counter() - start
    return Trial(
        method=options.method,
        classes=len(result.classes),
        seconds=seconds,
        scores=result.scores(),
        thumbnail=_thumbnail(result.view("mean")),
    )


def contact_sheet(image: ImageSource, trials: Sequence[Trial]) -> np.ndarray:
    """The original, then each method's classes in their mean colours, with its figures."""
    original = _thumbnail(preview(as_image(image)))
    tiles = [(trial.thumbnail, trial.method, _caption(trial)) for trial in trials]
    tiles.insert(0, (original, "original", ""))
    width, height = _TILE + _GAP, original.height + _CAPTION + _GAP
    columns, rows = min(len(tiles), _COLUMNS), math.ceil(len(tiles) / _COLUMNS)
    sheet = PIL.Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), "white")
    pen, large, small = (
        ImageDraw.Draw(sheet),
        ImageFont.load_default(18),
        ImageFont.load_default(13),
    )
    for index, (picture, title, caption) in enumerate(tiles):
        left, top = _GAP + index % columns * width, _GAP + index // columns * height
        if picture is not None:
            sheet.paste(picture, (left, top), picture)
        pen.text((left, top + original.height + 4), title, "black", large)
        pen.text((left, top + original.height + 27), caption, "#555555", small)
    return np.array(sheet)


def _caption(trial: Trial) -> str:
    if trial.error:
        return "cannot run with these options"
    parts = [
        f"{trial.classes} class{'es' * (trial.classes != 1)}",
        f"{1000 * trial.seconds:.0f} ms",
    ]
    if trial.classes > 1:
        parts.append(f"silhouette {trial.scores['silhouette']:.2f}")
        parts.append(f"error {trial.scores['squared_error']:.0%}")
    return ",  ".join(parts)


def _thumbnail(pixels: np.ndarray) -> PIL.Image.Image:
    picture = PIL.Image.fromarray(pixels)
    scale = _TILE / max(picture.size)
    size = max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)
    resampling = PIL.Image.Resampling.BOX if scale < 1 else PIL.Image.Resampling.NEAREST
    return picture.resize(size, resampling).convert("RGBA")
