"""Turn each .svq file back into an ordinary image."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...image.formats import WRITABLE_SUFFIXES
from ...options import Options
from ..job import Job, Result, Task


@dataclass(frozen=True)
class DecompressJob(Job[Options]):
    command = "decompress"
    options_type = Options
    tag = "decompressed"
    extensions = (".png", *(suffix for suffix in WRITABLE_SUFFIXES if suffix != ".png"))
    input_extensions = (".svq",)

    def process(self, task: Task) -> Result:
        from ...codec import decode
        from ...image import write_image

        image = decode(task.source, max_pixels=self.max_pixels)
        write_image(task.output(task.extension or ".png"), image)
        size = {"width": image.width, "height": image.height}
        return Result("{width} x {height} pixels".format(**size), size)

    def input_pixels(self, path: Path) -> int:
        from ...codec import describe

        facts = describe(path)
        pixels = facts["width"] * facts["height"]
        return pixels if pixels <= self.max_pixels else 0

    def pictures(self, task: Task, outputs: Mapping[str, Path]) -> tuple[Any, Any]:
        from ...codec import decode

        image = decode(task.source, max_pixels=self.max_pixels)
        return image, image
