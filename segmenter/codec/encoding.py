"""From an image to an .svq file."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import SegmenterError
from ..image import Image, ImageSource, as_image, probe_image
from ..image.formats import MAX_PIXELS
from ..metrics import psnr, ssim
from .container import MAX_PROFILE_BYTES, MAX_SIDE
from .decoding import decode, describe
from .options import CompressOptions
from .palettes import Palette, encode_palette, may_be_graphic
from .subband import encode_subband
from .targets import Goal, OutOfReach, Trial

_WORTH_OF_EXACT = 1.5  # an exact picture is preferred up to this many times the bytes
_SHARE_OF_JPEG = 0.8


@dataclass(frozen=True, eq=False)
class Compressed:
    """An image and the file that was made of it."""

    original: Image = field(repr=False)
    data: bytes = field(repr=False)
    notes: tuple[str, ...] = ()
    """Lines for the user, such as why the file is well under its target."""

    @cached_property
    def picture(self) -> Image:
        """What the file decodes to."""
        return decode(self.data, max_pixels=self.original.width * self.original.height)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """mode, bytes, ratio, bpp, psnr and ssim; with a codebook, block, codes, textbook_bpp."""
        facts = describe(self.data)
        names = ("mode", "bytes", "ratio", "bpp", "block", "codes", "textbook_bpp")
        return {name: facts[name] for name in names if name in facts} | {
            "psnr": psnr(self.original, self.picture),
            "ssim": ssim(self.original, self.picture),
        }


def compress(image: ImageSource, *, max_pixels: int = MAX_PIXELS, **settings: Any) -> bytes:
    """The bytes of an .svq file. The keywords are the flags of `segmenter compress`."""
    return encode(image, CompressOptions.from_settings(settings), max_pixels=max_pixels).data


def encode(
    source: ImageSource, options: CompressOptions, *, max_pixels: int = MAX_PIXELS
) -> Compressed:
    """Compress a path, an Image or an array."""
    image = as_image(source, max_pixels=max_pixels)
    _check_storable(image)
    goal = Goal.from_options(options, image)
    try:
        trial = _ENCODERS[options.mode](image, options, goal)
    except OutOfReach as error:
        raise OutOfReach(f"{image.name}: {error}") from None
    if goal is not None:
        return Compressed(image, trial.data, goal.notes_on(trial))
    if options.quality is None and options.mode in ("auto", "subband"):
        # Past this, the bytes would go on copying the JPEG's own flaws.
        budget = _budget_for_jpeg(source, image)
        if len(trial.data) > budget:
            trial = encode_subband(image, options, Goal(size=int(budget)))
    return Compressed(image, trial.data)


def _encode_auto(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """Subband mode, unless the image may be a graphic and a palette does better."""
    if not may_be_graphic(image):
        return encode_subband(image, options, goal)
    palette = Palette(image, options)
    if goal is None:
        subband = encode_subband(image, options, None)
        if palette.is_exact and len(palette.finest.data) <= _WORTH_OF_EXACT * len(subband.data):
            return palette.finest
        return _better(subband, palette, Goal(size=len(subband.data)))
    if palette.is_exact and goal.size is not None and goal.slack(palette.finest) >= 0:
        return palette.finest
    try:
        subband = encode_subband(image, options, goal)
    except OutOfReach as error:
        with suppress(OutOfReach):
            return palette.reach(goal)
        raise error
    return _better(subband, palette, goal)


def _better(subband: Trial, palette: Palette, goal: Goal) -> Trial:
    if palette.psnr >= subband.psnr:
        with suppress(OutOfReach):
            return min(subband, palette.reach(goal), key=goal.cost)
    return subband


def _encode_blocks(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    from .blocks import encode_blocks  # a photo's path need not load k-means

    return encode_blocks(image, options, goal)


_ENCODERS = {
    "auto": _encode_auto,
    "subband": encode_subband,
    "blocks": _encode_blocks,
    "palette": encode_palette,
}


def _budget_for_jpeg(source: ImageSource, image: Image) -> float:
    if not isinstance(source, bytes | str | os.PathLike) or probe_image(source).format != "JPEG":
        return math.inf
    size = len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    return size - (1 - _SHARE_OF_JPEG) * (size - len(image.icc_profile or b""))


def _check_storable(image: Image) -> None:
    holds = "and .svq holds grey or RGB of 8 or 16 bits; keep it as TIFF"
    if image.pixels.dtype.kind == "f":
        fault = f"its samples are floating-point, {holds}"
    elif image.colour.shape[2] not in (1, 3):
        fault = f"it has {image.colour.shape[2]} channels, {holds}"
    elif max(image.width, image.height) > MAX_SIDE:
        fault = f".svq holds sides of up to {MAX_SIDE:,} pixels; cut it into parts"
    elif len(image.icc_profile or b"") > MAX_PROFILE_BYTES:
        fault = "its colour profile is over 16 MiB; convert it to sRGB"
    else:
        return
    raise SegmenterError(f"{image.name}: {fault}")
