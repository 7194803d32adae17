"""Writing lossless WebP."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from .model import Image

_METHODS = 0, 1, 2, 3, 4, 5, 5, 6, 6  # by effort
_FLAGS_OFFSET, _ALPHA_FLAG = 20, 0x10


def encode_webp(
    frames: Sequence[Image], *, plays: int = 0, effort: int = 5, note: bytes = b""
) -> bytes:
    """8-bit frames, of which several animate. libwebp finds a palette by itself."""
    first, *rest = (PIL.Image.fromarray(frame.pixels) for frame in frames)
    settings: dict[str, Any] = {"method": _METHODS[effort - 1], "quality": 11 * effort}
    if rest:
        moments = np.rint(np.cumsum([0, *(frame.duration or 0 for frame in frames)])).astype(int)
        settings |= {"append_images": rest, "duration": np.diff(moments).tolist(), "loop": plays}
    buffer, profile = io.BytesIO(), frames[0].icc_profile
    first.save(buffer, "WebP", lossless=True, exact=True, icc_profile=profile, xmp=note, **settings)
    data = buffer.getbuffer()
    # libwebp leaves this flag off where it can crop every frame to an opaque box.
    if rest and frames[0].has_alpha and data[12:16] == b"VP8X":
        data[_FLAGS_OFFSET] |= _ALPHA_FLAG
    return bytes(data)
