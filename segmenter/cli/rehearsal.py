"""A shorter first run: while a command compiles its early stages, another process does the late.

numba compiles one kernel at a time, and only when it is called. So the other process does a small
job that skips the early stages, and leaves its kernels in the cache. Nothing depends on it.
"""

from __future__ import annotations

import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np


def _segment(picture: np.ndarray) -> None:
    from ..segmentation import SegmentOptions, export, segment

    for k in 1, 3:  # one class needs no fit, so the way back to the pixels comes first
        result = segment(picture, method="kmeans", k=k, reduction="grid")
        list(export(result, SegmentOptions().save))
        result.class_rows()
    segment(picture, method="meanshift", joint=False, reduction="grid")


def _quantize(picture: np.ndarray) -> None:
    from ..metrics import ssim
    from ..palette import quantize

    quantize(picture, palette="000000,808080,ffffff")
    ssim(picture, ~picture)


def _compress(picture: np.ndarray) -> None:
    from ..codec import compress

    compress(picture // 128, mode="palette")
    compress(picture, mode="subband")


REHEARSALS = {"segment": _segment, "cutout": _segment, "quantize": _quantize, "compress": _compress}


def start_rehearsal(command: str, stack: ExitStack) -> None:
    """Start the other process, if a core is free for it. It is stopped when `stack` closes."""
    from subprocess import DEVNULL, Popen

    from ..threads import core_count

    if command in REHEARSALS and core_count() > 1:
        words = sys.executable, "-P", "-m", __name__, command
        process = stack.enter_context(Popen(words, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))
        stack.callback(process.kill)


def rehearse(command: str) -> None:
    import numpy as np

    # Larger than the working picture, as most images are.
    REHEARSALS[command](np.random.default_rng(0).integers(256, size=(600, 600, 3), dtype=np.uint8))


if __name__ == "__main__":
    rehearse(sys.argv[1])
