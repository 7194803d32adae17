"""From one file to a smaller one: what the command and the desktop app write."""

import dataclasses
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SegmenterError, UsageError
from ..image import Image, ImageSource, encode_image, strip_metadata
from ..image.formats import identify_format
from ..metrics.fidelity import pooled_psnr, psnr_and_ssim
from ..progress import checkpoint
from .encoding import NOTE_BYTES, noted_quality_goal
from .options import SUFFIXES, QuantizeOptions
from .quantizer import Quantizer, needs_srgb, shortfall
from .result import Quantized
from .source import load_source

_OWN_SUFFIXES = {"JPEG": ".jpg", "TIFF": ".tif"}  # the rest are named as their formats are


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
    decoded: Image | None = None,
) -> Shrunk:
    """Quantize and encode, as PNG unless `suffix` or the options name a format.

    A file is kept, less its metadata, where the result would be no smaller or would fall below
    the least quality. A format, a colour count or colours that were named are delivered anyway.
    A caller that has read a one-frame file already can pass it as `decoded`.
    """
    suffix = _named_suffix(suffix, options)
    source = load_source(
        decoded or image,
        in_srgb=needs_srgb(options) or suffix == ".gif",
        binary_alpha=suffix == ".gif",
        max_pixels=max_pixels,
    )
    contents = _contents(image)
    options, goal = _without_second_loss(options, contents)
    copy, copy_suffix = _clean_copy(contents, suffix)
    del contents
    suffix = suffix or ".png"
    copy_fits = 0 < len(copy) <= (options.size or math.inf)
    may_keep = copy_fits and not needs_srgb(options)
    if may_keep and not options.colors:
        options = dataclasses.replace(options, size=None)  # whichever is smaller will fit
    result = Quantizer(source, options, goal).run(suffix)
    frames, reduced = source.frames, source.reduced
    del source  # and with it four bytes a pixel

    kept = shortfall(result, options)
    if kept and not copy_fits:
        if options.size or suffix == ".gif":
            raise SegmenterError(f"{kept}, and the original cannot be kept in this size and format")
        data = encode_image(frames, suffix, plays=result.plays)
        return Shrunk(data=data, suffix=suffix, quantized=result, kept=kept)
    checkpoint("encoding", 0.8)
    count_is_met = result.exact or not options.colors
    if not kept and may_keep and count_is_met and len(result.encode(suffix)) > len(copy):
        kept = "a palette image would be larger"
    if kept:
        return Shrunk(data=copy, suffix=copy_suffix, quantized=result, kept=kept)
    data, scores = result.encode(suffix), _scores(frames, result)
    return Shrunk(data=data, suffix=suffix, quantized=result, reduced=reduced, **scores)


def _named_suffix(suffix: str, options: QuantizeOptions) -> str:
    """The suffix that the caller or the options ask for, if either does."""
    named = f".{options.format}" if options.format else ""
    suffix = suffix.lower() or named
    if named and suffix.replace(".apng", ".png") != named:
        raise UsageError(f"the format is {options.format}, but the output ends in {suffix}")
    return suffix


def _contents(image: ImageSource) -> bytes:
    """The input's bytes; none unless it is a file."""
    if isinstance(image, str | os.PathLike):
        return Path(image).read_bytes()
    return image if isinstance(image, bytes) else b""


def _clean_copy(contents: bytes, suffix: str) -> tuple[bytes, str]:
    """The file less its metadata, and its suffix; nothing if it cannot be written as `suffix`."""
    format = identify_format(contents[:64]) or ""
    own_suffix = _OWN_SUFFIXES.get(format, f".{format.lower()}")
    if not format or suffix.replace(".apng", ".png") not in ("", own_suffix):
        return b"", ""
    try:
        copy = strip_metadata(contents)
    except SegmenterError:  # what cannot be cleaned cannot be kept
        return b"", ""
    # Other formats are blanked in place, so that their length tells nothing of what they held.
    may_have_note = own_suffix in SUFFIXES and 0 < len(contents) - len(copy) <= NOTE_BYTES
    has_only_note = may_have_note and noted_quality_goal(contents) is not None
    return contents if has_only_note else copy, suffix or own_suffix


def _without_second_loss(
    options: QuantizeOptions, contents: bytes
) -> tuple[QuantizeOptions, int | None]:
    """The options to use, and the quality to note in the output.

    Quality is measured against the input, so a file already reduced to it would lose as much again.
    """
    if options.quality is None:
        return options, None
    least, most = options.quality
    if (noted := noted_quality_goal(contents)) is not None and noted <= most:
        return dataclasses.replace(options, quality=(least, 100)), noted
    return options, most


def _scores(frames: list[Image], result: Quantized) -> dict[str, Any]:
    """PSNR and SSIM over all the frames."""
    ratios, similarities = np.array(list(map(psnr_and_ssim, frames, result.frames()))).T
    return {"psnr": pooled_psnr(ratios), "ssim": float(similarities.mean())}
