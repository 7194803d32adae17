"""A picture as a palette and indices."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..image.model import Image, strips
from ..jit import kernel
from ..threads import map_chunks

_CHUNK = 1 << 21


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantized:
    """What `quantize` gives."""

    palette: np.ndarray = field(repr=False)
    """uint8, (n, 3) RGB, or (n, 4) if the image has alpha."""
    indices: np.ndarray = field(repr=False)
    """uint8, (H, W), or (frames, H, W) for an animation."""
    quality: float
    """How well the palette serves the image, from 0 to 100, before any dithering."""
    exact: bool = False
    """Whether the image's 8-bit colours all fit, so that nothing visible was lost."""
    icc_profile: bytes | None = field(default=None, repr=False)
    durations: tuple[float, ...] = ()
    """For an animation, the milliseconds of each frame."""
    plays: int = 0
    effort: int = 4
    quality_goal: int | None = None
    """If set, files note that they were reduced to this quality."""
    _files: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)

    @property
    def pixels(self) -> np.ndarray:
        """The picture: `palette[indices]`."""
        return self._colours_of(self.indices)

    def frames(self) -> Iterator[Image]:
        """The picture, or each frame of the animation, with its profile and timing."""
        has_alpha, profile = self.palette.shape[1] == 4, self.icc_profile
        for i, indices in enumerate(self.indices if self.durations else [self.indices]):
            pixels, duration = (
                self._colours_of(indices),
                self.durations[i] if self.durations else None,
            )
            yield Image(pixels, has_alpha=has_alpha, icc_profile=profile, duration=duration)

    @cached_property
    def shares(self) -> np.ndarray:
        """The share of the pixels that each entry has."""
        rows = self.indices.reshape(-1, self.indices.shape[-1])
        parts = (rows[part].reshape(-1) for part in strips(*rows.shape))
        counts = [np.bincount(part, minlength=len(self.palette)) for part in parts]
        return np.sum(counts, axis=0) / rows.size

    def encode(self, suffix: str = ".png") -> bytes:
        """The bytes of an indexed PNG, a GIF or a lossless WebP."""
        from .encoding import encode

        if suffix not in self._files:
            self._files[suffix] = encode(self, suffix)
        return self._files[suffix]

    def _colours_of(self, indices: np.ndarray) -> np.ndarray:
        flat, channels = indices.reshape(-1), self.palette.shape[1]
        pixels = np.empty((len(flat), channels), np.uint8)
        map_chunks(
            lambda start, stop: _expand(flat[start:stop], self.palette, pixels[start:].reshape(-1)),
            len(flat),
            _CHUNK,
        )
        return pixels.reshape(*indices.shape, channels)


@kernel
def _expand(indices: np.ndarray, palette: np.ndarray, out: np.ndarray) -> None:
    channels = np.uint64(palette.shape[1])
    for i in range(len(indices)):
        at, entry = np.uint64(i) * channels, indices[i]
        red, green, blue, last = (
            palette[entry, 0],
            palette[entry, 1],
            palette[entry, 2],
            palette[entry, -1],
        )
        out[at], out[at + np.uint64(1)], out[at + np.uint64(2)] = red, green, blue
        out[at + channels - np.uint64(1)] = last
