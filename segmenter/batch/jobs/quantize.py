"""Reduce each file to a palette: its own, a given one, or one designed for them all."""

import dataclasses
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ...files import write_bytes
from ...palette.options import PALETTE_EXPORTS, SUFFIXES, QuantizeOptions
from ..job import Job, Result, Task
from ..units import counted

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class QuantizeJob(Job[QuantizeOptions]):
    command = "quantize"
    options_type = QuantizeOptions
    tag = "quantized"
    tags_files = True
    extensions = SUFFIXES
    bytes_per_pixel = 12
    shrinks = True

    colours: str | None = None
    """The given or shared palette in hex, so that it is read or designed only once."""

    def prepare(self) -> Self:
        if self.options.palette is None:
            return self
        from ...palette import read_palette

        return self._with_palette(read_palette(self.options.palette))

    def sample(self, task: Task, total: int) -> Any:
        from ...palette import sharing

        return sharing.sample(task.source, total, self.options, max_pixels=self.max_pixels)

    def fit(self, samples: list[Any], task: Task) -> Self:
        from ...palette import sharing

        palette, shares = sharing.shared_palette(samples, self.options)
        self._export(palette, shares, task)
        return self._with_palette(palette)

    def process(self, task: Task) -> Result:
        from ...palette import shrink

        options = self.options
        if self.colours is not None:
            options = dataclasses.replace(options, palette=self.colours, colors=None, shared=False)
        shrunk = shrink(task.source, options, task.extension, max_pixels=self.max_pixels)
        write_bytes(task.output(task.extension or shrunk.suffix), shrunk.data)
        result = shrunk.quantized
        if not self.shared and (options.save or options.save_palette):
            self._export(result.palette, result.shares, task)

        frames = max(len(result.durations), 1)
        figures = {
            "colors": None if shrunk.kept else len(result.palette),
            "quality": 100.0 if shrunk.kept else round(result.quality, 1),
            "psnr": shrunk.psnr,
            "ssim": shrunk.ssim,
            "frames": frames,
            "kept": bool(shrunk.kept),
        }
        if shrunk.kept:
            return Result(f"kept the original picture: {shrunk.kept}", figures)
        fidelity = (
            f"quality {int(result.quality)}, PSNR {shrunk.psnr:.1f} dB, SSIM {shrunk.ssim:.3f}"
        )
        words = ["reduced to 8-bit colour"] * shrunk.reduced + [f"{frames} frames"] * (frames > 1)
        words.append(counted(len(result.palette), "colour"))
        words.append("exact" if math.isinf(shrunk.psnr) else fidelity)
        return Result(", ".join(words), figures)

    def _with_palette(self, palette: "np.ndarray") -> Self:
        from ...palette.palette_files import to_hex

        return dataclasses.replace(self, colours=",".join(to_hex(palette)))

    def _export(self, palette: "np.ndarray", shares: "np.ndarray", task: Task) -> None:
        from ...palette import encode_palette

        paths = [task.output(f".palette{PALETTE_EXPORTS[word]}") for word in self.options.save]
        if self.options.save_palette:
            paths.append(task.output_named(self.options.save_palette))
        for path in paths:
            write_bytes(path, encode_palette(palette, shares, path.suffix))
