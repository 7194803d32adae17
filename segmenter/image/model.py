"""An image in memory, and what a file's header says of one."""

import math
import re
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Protocol

import numpy as np

from ..errors import SegmenterError

DTYPES = (np.uint8, np.uint16, np.float32)
MICROMETRES_IN = {
    "pm": 1e-6,
    "Å": 1e-4,
    "nm": 1e-3,
    "µm": 1,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "km": 1e9,
    "inch": 25400,
}
_MICROMETRES = re.compile(r"[uµ]m|microns?|micromet(er|re)s?", re.IGNORECASE)
_STRIP_PIXELS = 1 << 18


@dataclass(frozen=True)
class PixelSize:
    """The width and height of one pixel in the world, in a unit such as "µm"."""

    x: float
    y: float
    unit: str

    def __post_init__(self) -> None:
        if not (self.x > 0 and 0 < self.area < math.inf):
            raise SegmenterError(f"a pixel size is positive and finite, not {self.x} x {self.y}")

    @property
    def area(self) -> float:
        return self.x * self.y

    def upright(self, orientation: int) -> "PixelSize":
        """The size once the picture is turned as an EXIF orientation says."""
        return PixelSize(self.y, self.x, self.unit) if is_sideways(orientation) else self


@dataclass(frozen=True, eq=False)
class Image:
    """One upright picture at its file's own depth."""

    pixels: np.ndarray = field(repr=False)
    """C-ordered (H, W), or (H, W, C) with C > 1; uint8, uint16 or float32."""
    _: KW_ONLY
    has_alpha: bool = False
    """Whether the last channel is opacity. Colours are not premultiplied by it."""
    icc_profile: bytes | None = field(default=None, repr=False)
    """What the grey or RGB values mean. None is sRGB."""
    pixel_size: PixelSize | None = None
    frame_count: int = 1
    """Above 1, `pixels` is only the first of a file's frames, and jobs refuse the image."""
    duration: float | None = None
    """For a frame of an animation, the milliseconds for which it shows."""
    name: str = "the image"
    """What messages call it."""

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        if pixels.ndim not in (2, 3) or pixels.size == 0:
            raise SegmenterError(
                f"an image has the shape (height, width) or (height, width, channels), "
                f"not {pixels.shape}"
            )
        if pixels.dtype not in DTYPES:
            raise SegmenterError(f"pixels must be uint8, uint16 or float32, not {pixels.dtype}")
        if self.has_alpha and pixels.ndim == 2:
            raise SegmenterError("an image with alpha needs at least one other channel")
        # Kernels compile again for every other layout, and for read-only arrays.
        object.__setattr__(self, "pixels", np.require(pixels, requirements=["C", "W", "A"]))

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def channels(self) -> int:
        """Alpha included."""
        return self.samples.shape[2]

    @property
    def samples(self) -> np.ndarray:
        """`pixels` as (H, W, C), even where C is 1."""
        return self.pixels.reshape(self.height, self.width, -1)

    @property
    def colour(self) -> np.ndarray:
        """An (H, W, C) view of the channels other than alpha."""
        return self.samples[..., :-1] if self.has_alpha else self.samples

    @property
    def alpha(self) -> np.ndarray | None:
        """An (H, W) view of the opacity, if there is any."""
        return self.pixels[..., -1] if self.has_alpha else None

    @property
    def peak(self) -> float:
        """The value of white and of full opacity: 255, 65535 or 1."""
        return full_scale(self.pixels.dtype)


@dataclass(frozen=True, kw_only=True)
class ImageInfo:
    """What reading a file would give, from its header alone. Sizes are the first frame's."""

    format: str
    width: int
    height: int
    channels: int
    """Alpha included."""
    dtype: str
    has_alpha: bool
    has_profile: bool = False
    pixel_size: PixelSize | None = None
    frame_count: int = 1
    plays: int = 0
    """How often an animation runs; 0 is for ever."""

    @property
    def frame_bytes(self) -> int:
        """The memory that one frame's pixels take."""
        return self.width * self.height * self.channels * np.dtype(self.dtype).itemsize


class Decoder(Protocol):
    """An open file of one format. It decodes nothing until it is asked for a frame."""

    info: ImageInfo
    largest_frame: tuple[int, int]
    """Width and height."""

    def frame(self, index: int) -> Image: ...


def usual_spelling(unit: str) -> str:
    """Micrometres go by many names."""
    return "µm" if _MICROMETRES.fullmatch(unit) else unit


def micrometres_in(unit: str) -> float:
    """0 for a unit that is not a known length."""
    return MICROMETRES_IN.get(usual_spelling(unit), 0)


def full_scale(dtype: np.dtype) -> float:
    """The value that stands for white in this type."""
    return 1.0 if dtype.kind == "f" else float(np.iinfo(dtype).max)


def strip_height(width: int) -> int:
    """The rows to work on at once, so that temporary copies stay small."""
    return max(1, _STRIP_PIXELS // width)


def strips(height: int, width: int) -> Iterator[slice]:
    """The rows of an image, a strip at a time."""
    step = strip_height(width)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of `stored` as an EXIF orientation, 1 to 8, says to show it."""
    view = stored.swapaxes(0, 1) if is_sideways(orientation) else stored
    if orientation in (2, 3, 6, 7):
        view = view[:, ::-1]
    return view[::-1] if orientation in (3, 4, 7, 8) else view


def is_sideways(orientation: int) -> bool:
    """Whether an EXIF orientation swaps width and height."""
    return orientation in (5, 6, 7, 8)
