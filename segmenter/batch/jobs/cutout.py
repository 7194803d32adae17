"""Cutting an object out of one file."""

from dataclasses import dataclass

from ...errors import UsageError
from ...options import File, Options, option
from ..job import Job, Result, Task


@dataclass(frozen=True, kw_only=True)
class CutoutOptions(Options):
    strokes: str | None = option(
        None,
        File(),
        "A picture of the image's size, with green strokes on the object and red ones on the "
        "background: a blank layer, or a copy of the image.",
    )


@dataclass(frozen=True)
class CutoutJob(Job[CutoutOptions]):
    command = "cutout"
    options_type = CutoutOptions
    tag = "cutout"
    tags_files = True
    extensions = (".png", ".tif", ".tiff", ".webp")

    def process(self, task: Task) -> Result:
        if self.options.strokes is None:
            raise UsageError("name the picture that holds the strokes with --strokes FILE")
        from ...image import as_image, write_image
        from ...segmentation.cutout import cut_out

        strokes = as_image(self.options.strokes, max_pixels=self.max_pixels)
        result = cut_out(self.read(task), strokes)
        fits_png = result.pixels.dtype.kind == "u" and result.channels in (2, 4)
        write_image(task.output(task.extension or (".png" if fits_png else ".tif")), result)
        pixels = int((result.pixels[..., -1] > 0).sum())
        share = pixels / (result.height * result.width)
        return Result(f"the object is {share:.1%} of the image", {"pixels": pixels, "share": share})
