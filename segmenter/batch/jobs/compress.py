"""Compress each file to .svq."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...codec.options import CompressOptions
from ...files import write_bytes
from ..job import Job, Result, Task


@dataclass(frozen=True)
class CompressJob(Job[CompressOptions]):
    command = "compress"
    options_type = CompressOptions
    tag = "compressed"
    extensions = (".svq",)
    shrinks = True
    own_report = True

    def process(self, task: Task) -> Result:
        from ...codec import encode

        result = encode(task.source, self.options, max_pixels=self.max_pixels)
        write_bytes(task.output(".svq"), result.data)
        if task.report:
            from ...codec.report import report_page

            write_bytes(task.output(".report.html"), report_page(result, self.options, task.name))
        figures = result.figures
        fidelity = "PSNR {psnr:.2f} dB, SSIM {ssim:.3f}" if figures["psnr"] < math.inf else "exact"
        summary = f"{{mode}}, {{bpp:.3f}} bpp, {fidelity}".format(**figures)
        return Result("; ".join((summary, *result.notes)), figures)

    def pictures(self, task: Task, outputs: Mapping[str, Path]) -> tuple[Any, Any]:
        from ...codec import decode

        return self.read(task), decode(outputs[".svq"], max_pixels=self.max_pixels)
