"""Pictures in the form that the window draws quickly."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import PIL.Image

from segmenter.progress import checkpoint

SMALLEST_SIDE = 512


@dataclass(frozen=True, eq=False)
class Picture:
    """uint8 grey, RGB or RGBA pixels, followed by copies of half the size, a quarter, and so on."""

    levels: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        levels = [np.ascontiguousarray(pixels)]
        smaller = PIL.Image.fromarray(levels[0])
        while max(smaller.size) > SMALLEST_SIDE:
            checkpoint()
            smaller = smaller.reduce(2)
            levels.append(np.asarray(smaller))
        return cls(tuple(levels))


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Values from `low` to `high`, as a grey picture to be drawn through a colour ramp."""

    picture: Picture
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray, low: float = 0.0, high: float | None = None) -> Self:
        """By default the scale ends below the top thousandth, so that a few peaks hide nothing."""
        if high is None:
            sample = values.ravel()[:: values.size // 100_000 + 1]
            high = float(np.quantile(np.nan_to_num(sample, nan=low, posinf=low), 0.999))
        high = high if high > low else low + 1
        grey = np.empty(values.shape, np.uint8)
        for top in range(0, len(values), 256):
            checkpoint()
            scaled = (values[top : top + 256] - low) * (255 / (high - low))
            grey[top : top + 256] = np.nan_to_num(scaled).clip(0, 255)
        return cls(Picture.of(grey), low, high)
