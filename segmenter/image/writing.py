"""The one image writer. It stores pixels, profile, pixel size and timing, and nothing else."""

import dataclasses
import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import SegmenterError, UsageError
from ..files import write_bytes
from .display import over_background, to_8bit
from .formats import WRITABLE_SUFFIXES
from .model import Image
from .profiles import apply_profile
from .reading import as_image

Pictures = Image | np.ndarray | Sequence[Image | np.ndarray]

_LONGEST_SIDE = {"JPEG": 65_500, "WebP": 16_383}
_JPEG_SETTINGS = {"quality": 95, "subsampling": 0, "optimize": True}


def write_image(path: str | os.PathLike[str], image: Pictures, *, plays: int = 0) -> None:
    """Write `image` in the format that the suffix names, whole or not at all."""
    try:
        data = encode_image(image, Path(path).suffix, plays=plays)
    except SegmenterError as error:
        raise type(error)(f"{path}: {error}") from None
    write_bytes(path, data)


def encode_image(image: Pictures, suffix: str = ".png", *, plays: int = 0) -> bytes:
    """The bytes of a file. A list of images makes the pages of a TIFF, or an animation.

    TIFF holds any image exactly, and PNG any grey or RGB one of 8 or 16 bits. Where a format
    holds less, it gets the picture that `to_8bit` gives. All but JPEG are lossless.
    """
    format = WRITABLE_SUFFIXES.get(suffix.lower())
    if format is None:
        raise UsageError(f"cannot write {suffix!r} files; use {', '.join(WRITABLE_SUFFIXES)}")
    frames = [as_image(f) for f in ([image] if isinstance(image, Image | np.ndarray) else image)]
    if not frames:
        raise SegmenterError("there are no frames to write")
    if format == "TIFF":
        from .tiff import encode_tiff

        return encode_tiff(frames)
    if len({(frame.pixels.shape, frame.pixels.dtype) for frame in frames}) > 1:
        raise SegmenterError("only a TIFF can hold frames of different sizes; use .tif")
    if format != "PNG":
        return _encode_with_pillow([to_8bit(frame) for frame in frames], format, plays)
    from .png import encode_png

    if frames[0].pixels.dtype == np.float32 or frames[0].colour.shape[2] not in (1, 3):
        frames = [to_8bit(frame) for frame in frames]
    return encode_png(frames, plays=plays)


def _encode_with_pillow(frames: list[Image], format: str, plays: int) -> bytes:
    import PIL.Image

    from .webp import encode_webp

    first = frames[0]
    if max(first.width, first.height) > _LONGEST_SIDE.get(format, 2**31):
        raise SegmenterError(
            f"{format} holds at most {_LONGEST_SIDE[format]} pixels a side; use .png"
        )
    if len(frames) > 1 and format != "WebP":
        raise SegmenterError(f"{format} cannot hold {len(frames)} frames; use .png or .tif")
    if format == "BMP" or (format == "WebP" and first.colour.shape[2] == 1):
        frames = [apply_profile(frame) for frame in frames]  # it has no place in these files
    if format == "WebP":
        return encode_webp(frames, plays=plays)
    if first.has_alpha:
        flat = np.rint(over_background(frames[0].samples, 255)).astype(np.uint8)
        frames = [dataclasses.replace(frames[0], pixels=flat, has_alpha=False)]
    buffer, picture = io.BytesIO(), PIL.Image.fromarray(frames[0].pixels)
    picture.save(buffer, format, icc_profile=frames[0].icc_profile, **_JPEG_SETTINGS)
    return buffer.getvalue()
