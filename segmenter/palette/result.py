"""A picture as a palette and indices."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..image.model import strips
from ..jit import kernel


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
        pixels = np.empty((*self.indices.shape, self.palette.shape[1]), np.uint8)
        _expand(self.indices.reshape(-1), self.palette, pixels.reshape(-1))
        return pixels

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
