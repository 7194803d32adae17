"""Pictures in the form that the window draws quickly."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import PIL.Image

from segmenter.progress import checkpoint
from segmenter.threads import map_chunks

SMALLEST_SIDE = 512
STRIP_ROWS = 128


@dataclass(frozen=True, eq=False)
class Picture:
    """uint8 grey, RGB or RGBA pixels, followed by copies of half the size, a quarter, and so on."""

    levels: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        levels = [np.ascontiguousarray(pixels)]
        while max(shape := levels[-1].shape) > SMALLEST_SIDE:
            halved = -(-shape[0] // 2), -(-shape[1] // 2), *shape[2:]
            levels.append(np.empty(halved, np.uint8))

        def shrink(top: int, bottom: int) -> None:
            strip = PIL.Image.fromarray(levels[0][top:bottom])
            for level in levels[1:]:
                strip, top = strip.reduce(2), top // 2
                level[top : top + strip.height] = strip

        # Strips that halve evenly down to the last level give what the whole picture would.
        map_chunks(shrink, len(pixels), max(2 ** (len(levels) - 1), STRIP_ROWS))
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
        for top in range(0, len(values), STRIP_ROWS):
            checkpoint()
            scaled = (values[top : top + STRIP_ROWS] - low) * (255 / (high - low))
            grey[top : top + STRIP_ROWS] = np.nan_to_num(scaled).clip(0, 255)
        return cls(Picture.of(grey), low, high)
