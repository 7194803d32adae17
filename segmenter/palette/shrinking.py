"""From one file to a smaller one: what the command and the desktop app write."""

import dataclasses
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SegmenterError
from ..image import Image, ImageSource, encode_image, strip_metadata
from ..image.formats import identify_format
from ..metrics import psnr, ssim
from ..progress import checkpoint
from .encoding import noted_quality_goal
from .options import QuantizeOptions
from .quantizer import Quantizer, needs_srgb, shortfall
from .result import Quantized
from .source import Source, load_source

_SUFFIXES = {"JPEG": ".jpg", "TIFF": ".tif"}  # the rest are named as their formats are


@dataclass(frozen=True, eq=False, kw_only=True)
class Shrunk:
    """A file to write, and how it compares with its input at 8 bits."""

    data: bytes = field(repr=False)
    suffix: str
    quantized: Quantized
    """What `data` holds, unless the original was kept."""
    kept: str = ""
    """Why `data` holds the original's picture instead, if it does."""
    psnr: float = math.inf
    ssim: float = 1.0
    reduced: bool = False
    """Whether the input had more bits or channels than those, which the scores do not see."""


def shrink(
    image: ImageSource,
    options: QuantizeOptions,
    suffix: str = "",
    *,
    max_pixels: int | None = None,
) -> Shrunk:
    """Quantize and encode, as PNG unless `suffix` names a format.

    A file is kept, less its metadata, where the result would be no smaller or would fall below
    the least quality. A format, a colour count or colours that were named are delivered anyway.
    """
    suffix = suffix.lower()
    source = load_source(
        image,
        in_srgb=needs_srgb(options) or suffix == ".gif",
        binary_alpha=suffix == ".gif",
        max_pixels=max_pixels,
    )
    contents = image if isinstance(image, bytes) else b""
    if isinstance(image, str | os.PathLike):
        contents = Path(image).read_bytes()
    format = identify_format(contents[:64]) or ""
    own_suffix = _SUFFIXES.get(format, f".{format.lower()}")
    can_copy = bool(format) and suffix.replace(".apng", ".png") in ("", own_suffix)
    may_keep = can_copy and not needs_srgb(options)

    if may_keep and not options.colors and options.size and len(contents) <= options.size:
        options = dataclasses.replace(options, size=None)  # whichever is smaller will fit
    # A quality is measured against the input, so asking twice would lose twice.
    goal = noted_quality_goal(contents) if options.quality else None
    if options.quality and goal is not None and goal <= options.quality[1]:
        options = dataclasses.replace(options, quality=(options.quality[0], 100))
    else:
        goal = options.quality[1] if options.quality else None
    result = Quantizer(source, options, goal).run(suffix or ".png")

    if options.quality and result.quality < options.quality[0]:
        if options.size and not (can_copy and len(contents) <= options.size):
            raise SegmenterError(f"in that size, {shortfall(result, options)}; allow more bytes")
        if suffix == ".gif" and not can_copy:
            raise SegmenterError(f"{shortfall(result, options)}; allow less, or write a PNG")
        if can_copy:
            data, suffix = strip_metadata(contents), suffix or own_suffix
        else:
            data = encode_image(source.frames, suffix := suffix or ".png", plays=source.plays)
        return Shrunk(data=data, suffix=suffix, quantized=result, kept=shortfall(result, options))

    checkpoint("encoding", 0.8)
    data = result.encode(suffix or ".png")
    if may_keep and len(data) > len(contents) and (result.exact or not options.colors):
        reason = "a palette image would be larger"
        data, suffix = strip_metadata(contents), suffix or own_suffix
        return Shrunk(data=data, suffix=suffix, quantized=result, kept=reason)
    scores = _scores(source, result)
    return Shrunk(
        data=data, suffix=suffix or ".png", quantized=result, reduced=source.reduced, **scores
    )


def _scores(source: Source, result: Quantized) -> dict[str, Any]:
    """PSNR and SSIM over all the frames."""
    pictures = result.pixels.reshape(*source.pixels.shape, -1)
    errors, similarities = [], []
    for frame, pixels in zip(source.frames, pictures, strict=True):
        picture = Image(pixels, has_alpha=pixels.shape[2] == 4, icc_profile=result.icc_profile)
        errors.append(10 ** (-psnr(frame, picture) / 10))
        similarities.append(ssim(frame, picture) if errors[-1] else 1.0)
    ratio = -10 * math.log10(np.mean(errors)) if any(errors) else math.inf
    return {"psnr": ratio, "ssim": float(np.mean(similarities))}
