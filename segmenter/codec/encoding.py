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
from ..metrics.fidelity import psnr_and_ssim
from .container import MAX_PROFILE_BYTES, MAX_SIDE
from .decoding import describe
from .options import CompressOptions
from .palettes import Palette, encode_palette, may_be_graphic
from .subband import encode_subband
from .targets import Goal, OutOfReach, Trial

_WORTH_OF_EXACT = 1.5  # an exact picture is preferred up to this many times the bytes
_SHARE_OF_JPEG = 0.8


@dataclass(frozen=True, eq=False)
class Compressed:
    """An image and the file that was made of it."""

    data: bytes = field(repr=False)
    _trial: Trial
    notes: tuple[str, ...] = ()
    """Lines for the user, such as why the file is well under its target."""

    @property
    def original(self) -> Image:
        return self._trial.original

    @property
    def picture(self) -> Image:
        """What the file decodes to."""
        return self._trial.picture

    @cached_property
    def figures(self) -> dict[str, Any]:
        """mode, bytes, ratio, bpp, psnr and ssim; with a codebook, block, codes, textbook_bpp."""
        facts = describe(self.data)
        names = ("mode", "bytes", "ratio", "bpp", "block", "codes", "textbook_bpp")
        psnr, ssim = psnr_and_ssim(self.original, self.picture)
        return {name: facts[name] for name in names if name in facts} | {"psnr": psnr, "ssim": ssim}


def compress(image: ImageSource, *, max_pixels: int = MAX_PIXELS, **settings: Any) -> bytes:
    """The bytes of an .svq file. The keywords are the flags of `segmenter compress`."""
    options = CompressOptions.from_settings(settings)
    return _encode(image, as_image(image, max_pixels=max_pixels), options, measured=False).data


def encode(
    source: ImageSource,
    options: CompressOptions,
    *,
    max_pixels: int = MAX_PIXELS,
    decoded: Image | None = None,
) -> Compressed:
    """Compress a path, an Image or an array. `decoded` spares reading a path again."""
    image = as_image(decoded or source, max_pixels=max_pixels)
    trial = _encode(source, image, options, measured=True)
    goal = Goal.from_options(options, image)
    return Compressed(trial.data, trial, goal.notes_on(trial) if goal else ())


def _encode(source: ImageSource, image: Image, options: CompressOptions, measured: bool) -> Trial:
    _check_storable(image)
    goal = Goal.from_options(options, image)
    try:
        if options.mode == "blocks":
            from .blocks import encode_blocks  # a photo's path need not load k-means

            return encode_blocks(image, options, goal)
        if options.mode == "palette":
            return encode_palette(image, options, goal)
        if options.mode == "auto" and may_be_graphic(image):
            trial = _encode_graphic(image, options, goal)
        else:
            trial = encode_subband(image, options, goal, measured=measured)
    except OutOfReach as error:
        raise OutOfReach(f"{image.name}: {error}") from None
    if goal is None and options.quality is None:
        # Past this, the bytes would go on copying the JPEG's own flaws.
        budget = _budget_for_jpeg(source, image)
        if len(trial.data) > budget:
            return encode_subband(image, options, Goal(size=int(budget)))
    return trial


def _encode_graphic(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """Subband mode, unless a palette does better."""
    palette = Palette(image, options)
    finest = palette.finest
    if goal is None:
        subband = encode_subband(image, options, None, measured=not palette.is_exact)
        if palette.is_exact:
            is_better = len(finest.data) <= _WORTH_OF_EXACT * len(subband.data)
        else:
            is_better = finest.psnr >= subband.psnr and len(finest.data) <= len(subband.data)
        return finest if is_better else subband
    if palette.is_exact and goal.size is not None and goal.slack(finest) >= 0:
        return finest
    try:
        subband = encode_subband(image, options, goal)
    except OutOfReach as error:
        with suppress(OutOfReach):
            return palette.reach(goal)
        raise error
    if finest.psnr >= subband.psnr:
        with suppress(OutOfReach):
            return min(subband, palette.reach(goal), key=goal.cost)
    return subband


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
