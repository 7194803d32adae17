"""What is to be quantized: one picture, or all the frames of an animation."""

import dataclasses
import os
from dataclasses import dataclass

import numpy as np

from ..errors import SegmenterError
from ..image import Image, ImageSource, apply_profile, as_image, probe_image, read_frames, to_8bit
from ..image.model import strips
from ..image.profiles import is_srgb
from ..image.reading import check_pixel_count
from .space import CLEAR, LEAST_OPAQUE, pack

_PAGE_DURATION = 1000.0  # milliseconds, for the pages of a stack


@dataclass(frozen=True, eq=False)
class Source:
    frames: list[Image]
    """At 8 bits, grey or RGB."""
    pixels: np.ndarray
    """(frames, H, W) packed colours."""
    plays: int
    reduced: bool
    """Whether the frames had more than 8 bits, or channels that are not grey or RGB."""

    @property
    def rows(self) -> np.ndarray:
        """The frames one below the other, as (frames * H, W)."""
        return self.pixels.reshape(-1, self.pixels.shape[2])

    @property
    def durations(self) -> tuple[float, ...]:
        times = (_PAGE_DURATION if f.duration is None else f.duration for f in self.frames)
        return tuple(times) if len(self.frames) > 1 else ()


def load_source(
    image: ImageSource,
    *,
    in_srgb: bool = False,
    binary_alpha: bool = False,
    max_pixels: int | None = None,
) -> Source:
    """A profile is kept unless the colours must be `in_srgb`. The limit covers all the frames."""
    plays, reduced, frames = 0, False, list[Image]()
    file = image if isinstance(image, str | os.PathLike | bytes) else None
    for frame in [as_image(image)] if file is None else read_frames(file, max_pixels=max_pixels):
        if file is not None and len(frames) == 1:
            info = probe_image(file)
            check_pixel_count(frame.name, info.width, info.height * info.frame_count, max_pixels)
            plays = info.plays
        shallow = to_8bit(frame)
        reduced |= shallow is not frame
        frames.append(_settle_profile(shallow, in_srgb))
    first = frames[0]
    if any((frame.height, frame.width) != (first.height, first.width) for frame in frames):
        raise SegmenterError(f"{first.name}: its pages differ in size; save them as separate files")
    if any(frame.icc_profile != first.icc_profile for frame in frames):
        frames = [apply_profile(frame) for frame in frames]
    if len(frames) == 1 and first.channels == 4 and not binary_alpha:  # already packed
        return Source(frames, frames[0].pixels.view(np.uint32)[None, ..., 0], plays, reduced)
    pixels = np.empty((len(frames), first.height, first.width), np.uint32)
    for frame, packed in zip(frames, pixels, strict=True):
        pack(frame.samples, packed)
        if binary_alpha and frame.has_alpha:
            for rows in strips(*packed.shape):
                packed[rows] = np.where(packed[rows] >> 31, packed[rows] | LEAST_OPAQUE, CLEAR)
    return Source(frames, pixels, plays, reduced)


def _settle_profile(frame: Image, in_srgb: bool) -> Image:
    if is_srgb(frame.icc_profile):  # it would cost some kilobytes and change nothing
        return dataclasses.replace(frame, icc_profile=None)
    is_grey = frame.colour.shape[2] == 1  # a palette is RGB, and cannot carry a grey profile
    return apply_profile(frame) if in_srgb or is_grey else frame
