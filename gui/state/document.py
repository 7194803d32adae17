"""Everything that decides the results: one value, replaced whole at every change."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from segmenter.batch import Recipe
from segmenter.codec.options import CompressOptions
from segmenter.errors import UsageError
from segmenter.options import Options
from segmenter.palette.options import QuantizeOptions
from segmenter.segmentation.options import SegmentOptions

from .settings import for_one_image
from .strokes import Stroke

PALETTE_FORMATS = ("png", "gif", "webp")
STORED = "stored"
"""The format that leaves an opened .svq file as it is."""
FORMATS = (*PALETTE_FORMATS, "svq", STORED)


@dataclass(frozen=True, kw_only=True)
class Document:
    """An image, the settings of each command, and what has been painted on it."""

    image: Path | None = None
    segment: SegmentOptions = field(default_factory=SegmentOptions)
    """Includes the edits to classes: merges, splits, names and colours."""
    left_out: tuple[Stroke, ...] = ()
    marks: tuple[Stroke, ...] = ()
    """The foreground and background strokes of the cut-out."""
    format: str = "png"
    """What the Compress tab makes: one of `FORMATS`."""
    quantize: QuantizeOptions = field(default_factory=QuantizeOptions)
    compress: CompressOptions = field(default_factory=CompressOptions)

    @property
    def has_handiwork(self) -> bool:
        """Whether it holds anything that would not carry over to another image."""
        return bool(self.left_out or self.marks) or self.segment != self.segment.unedited()

    @property
    def compressor(self) -> str:
        """The command that makes the chosen format."""
        return "quantize" if self.format in PALETTE_FORMATS else "compress"

    def drops_edits_of(self, earlier: Self) -> bool:
        """Whether a new fit has swept away the edits that `earlier` made to its classes."""
        unedited = earlier.segment.unedited()
        refitted = (self.segment, self.left_out) != (unedited, earlier.left_out)
        return earlier.segment != unedited and self.segment == self.segment.unedited() and refitted

    def settings(self, command: str) -> Options:
        """The settings of "segment", "quantize" or "compress"."""
        return getattr(self, command)

    def for_any_image(self, command: str) -> Options:
        """The settings for a recipe or a folder, where no output's name gives the format."""
        if command == "quantize" and self.format in ("gif", "webp"):
            return replace(self.quantize, format=self.format)
        return self.settings(command)

    def following(self, recipe: Recipe) -> Self:
        """With the settings of `recipe`, less those that the app leaves to the Batch tab."""
        if recipe.command not in ("segment", "quantize", "compress"):
            raise UsageError(f"the app takes no recipe for {recipe.command}")
        options = recipe.options({})
        changes: dict[str, Any] = {recipe.command: for_one_image(options)}
        if isinstance(options, CompressOptions):
            changes["format"] = "svq"
        elif isinstance(options, QuantizeOptions):
            changes["format"] = options.format or "png"
        return replace(self, **changes)

    def for_image(self, image: Path) -> Self:
        """The same settings on another image."""
        stored = image.suffix.lower() == ".svq"
        return replace(
            self,
            image=image,
            segment=replace(self.segment.unedited(), mask=None),
            left_out=(),
            marks=(),
            format=STORED if stored else "svq" if self.format == STORED else self.format,
        )
