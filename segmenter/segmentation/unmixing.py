"""Labelling an image of even materials by undoing its blur and noise.

Judged one by one, noisy pixels stray into other classes, small things shrink, and a blurred border
between a dark material and a bright one leaves a false rim of any that lies between them. So the
image is denoised and sharpened, each pixel takes the nearest material, and one on a slope as steep
as a border between two others goes to the nearer of those. A real coating makes the slope gentler.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..features.scaling import Scaling
from ..features.scene import Scene
from ..features.texture import blur
from ..image.model import strip_height
from ..jit import kernel
from ..threads import map_chunks

MOST_MATERIALS = 8  # a bit of one byte for each
MOST_BLUR = 6.0
SHARP = 0.15
"""With less blur than this, no pixel is a mixture."""

# Of a plain border's slope. A coating twice as wide as the blur's deviation leaves about 0.6.
_LEAST_STEEPNESS, _DOUBT = 0.84, 0.3
_OFF_LINE = 0.2  # how far a mixture may be from the line between two levels, as a share of it
_SLOPES = 32
_POOLING = 2.0  # the deviation, in pixels, of the neighbourhood that judges a rim together

normal_cdf = np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2)


@dataclass(frozen=True, eq=False)
class Materials:
    """What each material looks like when pure, and how the optics and the sensor spoil that."""

    levels: np.ndarray
    """(materials, channels) float32, in the image's own values."""
    parts: np.ndarray
    """For each, a part of the model, whose class it shares."""
    blur: float
    """The deviation of the image's blur, in pixels."""
    denoise: float
    """The deviation of the further blur that its noise calls for."""

    @property
    def width(self) -> float:
        return math.hypot(self.blur, self.denoise)

    def restore(self, plane: np.ndarray) -> None:
        """Denoise a channel in place, then sharpen it by one step of van Cittert's method."""
        denoised = blur(plane, self.denoise) if self.denoise else plane
        softer = blur(denoised, max(self.width, SHARP))
        np.multiply(denoised, 2, out=plane)
        plane -= softer

    @cached_property
    def slopes(self) -> np.ndarray:
        """How a restored border from 0 to 1 rises over two pixels, at each of `_SLOPES` heights."""
        x = np.linspace(-1.2, 1.2, 25) + np.array([[-1], [0], [1]]) / self.width
        before, at, after = 2 * normal_cdf(x) - normal_cdf(x / math.sqrt(2))
        heights = (np.arange(_SLOPES) + 0.5) / _SLOPES
        return np.interp(heights, at, after - before).astype(np.float32)


def channel_weights(scaling: Scaling) -> np.ndarray:
    """How much each channel counts in a model of colour alone: 1, unless they are standardized."""
    return (scaling.scale / scaling.scale.max()).astype(np.float32)


def unmix(scene: Scene, materials: Materials, weights: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The entry in `ids` of each pixel's material; 0 at and near the pixels that are left out."""
    height, width = scene.shape
    reach = math.ceil(1.5 * materials.width) + 1
    margin = reach + int(2.5 * (materials.width + materials.denoise + _POOLING)) + 4
    levels = materials.levels * weights
    labels, ids = np.empty(scene.shape, ids.dtype), np.insert(ids, 0, 0)

    def label(top: int, bottom: int) -> None:
        rows = slice(max(top - margin, 0), bottom + margin)
        nearest = np.zeros(labels[rows].shape, np.uint8)
        planes: np.ndarray = np.empty((len(weights), *nearest.shape), np.float32)
        for channel, plane in enumerate(planes):
            np.multiply(scene.image.colour[rows, :, channel], weights[channel], out=plane)
            if scene.mask is not None:
                plane[~scene.mask[rows]] = np.nan  # which the filters spread
            materials.restore(plane)
        _take_nearest(planes, levels, np.empty((2, width), np.float32), nearest)
        if len(levels) > 2 and materials.blur >= SHARP:
            sides, excess = nearest.copy(), np.zeros(nearest.shape, np.float32)
            near = classes_near(nearest, reach)
            _find_rims(planes, levels, materials.slopes, near, sides, excess)
            # One pixel's slope is too noisy to tell a rim from a coating.
            np.copyto(nearest, sides, where=blur(excess, _POOLING) > 0)
        labels[top:bottom] = ids.take(nearest[top - rows.start : bottom - rows.start])

    map_chunks(label, height, max(strip_height(width) // 2, 5 * margin))
    return labels


def classes_near(labels: np.ndarray, reach: int) -> np.ndarray:
    """Bit i says whether the id i + 1 is within `reach` pixels, down and across the last axes."""
    near = np.left_shift(np.uint8(1), labels - np.uint8(1))
    for view in near, near.mT:
        for _ in range(reach):
            view[..., 1:] |= view[..., :-1]
            view[..., :-1] |= view[..., 1:]
    return near


@kernel(fastmath=True, counted=False)
def _take_nearest(
    planes: np.ndarray, levels: np.ndarray, scratch: np.ndarray, labels: np.ndarray
) -> None:
    least, gaps = scratch[0], scratch[1]
    for y in range(len(labels)):
        row = labels[y]
        for x in range(len(row)):
            least[x] = np.inf
        for number in range(len(levels)):
            for x in range(len(row)):
                gaps[x] = 0
            for channel in range(len(planes)):
                values, level = planes[channel, y], levels[number, channel]
                for x in range(len(row)):
                    gaps[x] += (values[x] - level) * (values[x] - level)
            for x in range(len(row)):
                nearer = gaps[x] < least[x]  # never, for NaN
                row[x] = number + 1 if nearer else row[x]
                least[x] = gaps[x] if nearer else least[x]


@kernel(fastmath=True, counted=False)
def _find_rims(
    planes: np.ndarray,
    levels: np.ndarray,
    slopes: np.ndarray,
    near: np.ndarray,
    labels: np.ndarray,
    excess: np.ndarray,
) -> None:
    """Where a pixel may be a mix of two others nearby, give it to the nearer of them.

    `excess` says by how much its slope passes, or falls short of, the least for their border.
    """
    channels, height, width = planes.shape
    for y in range(height):
        up, down = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            others = near[y, x] & ~(1 << (labels[y, x] - 1 & 7))
            if others & (others - 1) == 0 or labels[y, x] == 0:
                continue
            left, right, best = max(x - 1, 0), min(x + 1, width - 1), 0.0
            for a in range(len(levels)):
                for b in range(a if others >> a & 1 else 0):
                    if not others >> b & 1:
                        continue
                    length = along = distance = across = downwards = 0.0
                    for c in range(channels):
                        line, offset = levels[b, c] - levels[a, c], planes[c, y, x] - levels[a, c]
                        length += line * line
                        along += line * offset
                        distance += offset * offset
                        across += line * (planes[c, y, right] - planes[c, y, left])
                        downwards += line * (planes[c, down, x] - planes[c, up, x])
                    off_line = distance - along * along / length
                    if not (0 < along < length and off_line < _OFF_LINE**2 * length):
                        continue
                    plain = length * slopes[min(int(_SLOPES * along / length), _SLOPES - 1)]
                    steepness = math.sqrt(across * across + downwards * downwards) / plain
                    # A step that is only part of the true one seems too steep, and so fits worse.
                    fit = min(steepness, 1 / steepness)
                    if fit > best and steepness > _LEAST_STEEPNESS - _DOUBT:
                        labels[y, x], best = 1 + (b if 2 * along > length else a), fit
                        excess[y, x] = min(steepness - _LEAST_STEEPNESS, _DOUBT)
