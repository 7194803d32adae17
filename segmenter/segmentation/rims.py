"""Removing false rims.

Where a dark material meets a bright one, blur leaves a line of pixels with the value of a third
material that lies between them. Every border then adds to that third one's area.
"""

import numpy as np

from ..image.model import strip_height
from ..jit import kernel
from ..threads import map_chunks
from .measure import measure_roughly

# A class is a blend of two others if it is nearer than this to the line between their means,
# as a share of that line's length.
OFF_LINE = 0.25


def remove_rims(labels: np.ndarray, samples: np.ndarray, channels: int, width: int) -> np.ndarray:
    """Dissolve bands of up to `width` pixels whose class is a blend of those on their two sides.

    Each pixel of such a band joins the side that it is more like, in the first `channels` of
    `samples`. Ids start at 1, and 0 takes no part.
    """
    count = int(labels.max())
    if count < 3:
        return labels
    means = np.full((count + 1, channels), np.nan)
    means[1:] = measure_roughly(labels, samples, count).mean[:, :channels]
    resolved = labels.copy()
    map_chunks(
        lambda top, bottom: _resolve(labels, samples, means, width, top, bottom, resolved),
        len(labels),
        max(strip_height(labels.shape[1]) // width, 1),
    )
    return resolved


@kernel(inner=True)
def _walk(labels: np.ndarray, y: int, x: int, down: int, right: int, most: int) -> tuple[int, int]:
    """The first other id in this direction, and the steps to it; 0 if none is within `most`."""
    for steps in range(1, most + 1):
        row, column = y + steps * down, x + steps * right
        if not (0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]):
            break
        if labels[np.uint64(row), np.uint64(column)] != labels[y, x]:
            return int(labels[np.uint64(row), np.uint64(column)]), steps
    return 0, 0


@kernel(counted=False)
def _resolve(
    labels: np.ndarray,
    samples: np.ndarray,
    means: np.ndarray,
    width: int,
    top: int,
    bottom: int,
    resolved: np.ndarray,
) -> None:
    for y in range(top, bottom):
        for x in range(labels.shape[1]):
            own = labels[y, x]
            for direction in range(4 if own else 0):  # right, then the three ways down
                down, right = (0, 1) if direction == 0 else (1, direction - 2)
                first, steps = _walk(labels, y, x, down, right, width)
                if first == 0:
                    continue
                second, _ = _walk(labels, y, x, -down, -right, width + 1 - steps)
                if second == 0 or second == first:
                    continue
                length = along = distance = pixel_along = 0.0
                for channel in range(means.shape[1]):
                    origin = means[first, channel]
                    line, offset = means[second, channel] - origin, means[own, channel] - origin
                    length += line * line
                    along += line * offset
                    distance += offset * offset
                    pixel_along += line * (samples[y, x, channel] - origin)
                off_line = distance - along * along / length
                if 0 < along < length and off_line < OFF_LINE**2 * length:
                    resolved[y, x] = second if 2 * pixel_along > length else first
                    break
