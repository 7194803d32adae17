"""Filter responses on a working-size picture: blur, gradients and oriented texture energy.

Responses vary slowly, so they are kept at half size: a quarter of the work, and they fit the cache.
"""

import numpy as np

from ..jit import kernel

DERIVATIVES = 10
"""Two first and three second derivatives, at two scales."""
_FINE, _COARSE, _POOLING = 0.7, 0.8, 1.2
"""Gaussian widths: the first in pixels, the others in half-size pixels."""


def texture_responses(picture: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """(h, w, 8): the log energy of the first channel in four directions at two scales."""
    height, width, _ = picture.shape
    energies = oriented_texture(fill_masked(picture[..., :1], mask)[..., 0])[1]
    return np.dstack(energies)[np.arange(height)[:, None] // 2, np.arange(width) // 2]


def fill_masked(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Give each left-out pixel its nearest valid pixel's value, so that filters see no edge."""
    if mask is None or mask.all():
        return picture
    sources = np.arange(mask.size).reshape(mask.shape)
    _spread_sources(sources, np.where(mask, 0, mask.size))
    return picture.reshape(mask.size, -1).take(sources, axis=0)


def halve(plane: np.ndarray) -> np.ndarray:
    """The means of 2 x 2 blocks of an (h, w) plane. An odd last row or column stands alone."""
    half = np.empty([(side + 1) // 2 for side in plane.shape], np.float32)
    _halve(np.require(plane, np.float32, ["C", "W"]), half)
    return half


def blur(plane: np.ndarray, sigma: float, margin: int = 0) -> np.ndarray:
    """An (h, w) plane, its rim repeated outwards, under a Gaussian filter; with a margin around."""
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma) + 2) / sigma) ** 2)
    taps = (taps / (2 * taps.sum() - 1)).astype(np.float32)
    blurred = np.empty([side + 2 * margin for side in plane.shape], np.float32)
    line = np.empty(blurred.shape[1] + 2 * len(taps), np.float32)
    _blur(np.require(plane, np.float32, ["C", "W"]), taps, margin, line, blurred)
    return blurred


def log_gradient(planes: list[np.ndarray], sigma: float) -> np.ndarray:
    """(h, w): the log of 1 plus the planes' joint change over a width of twice `sigma`."""
    squares = np.zeros(planes[0].shape, np.float32)
    for plane in planes:
        _add_squared_gradient(blur(plane, sigma, 1), squares)
    return np.log(np.sqrt(squares, out=squares) * np.float32(sigma) + 1)


def oriented_texture(plane: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The texture of an (h, w) plane, at half size.

    Returns (h/2, w/2, DERIVATIVES) derivatives, compressed in length so that faint patterns count
    too; and for each scale, the pooled log energy across, down, and along the two diagonals.
    """
    half = halve(plane)
    derivatives = np.empty((*half.shape, DERIVATIVES), np.float32)
    energies = np.empty((2, 4, *half.shape), np.float32)
    _differentiate(blur(plane, _FINE, 1), 2, _FINE, derivatives, 0, energies[0])
    _differentiate(blur(half, _COARSE, 1), 1, _COARSE, derivatives, 5, energies[1])
    pooled = (blur(energy, _POOLING) for scale in energies for energy in scale)
    return derivatives, [np.log(energy + np.float32(0.25)) for energy in pooled]


@kernel(counted=False)
def _spread_sources(sources: np.ndarray, distances: np.ndarray) -> None:
    """A city-block distance transform in two sweeps. SciPy's takes a quarter second to import."""
    height, width = sources.shape
    for step in (1, -1):
        for row in range(height):
            y = row if step > 0 else height - 1 - row
            for column in range(width):
                x = column if step > 0 else width - 1 - column
                for passed in (y - step if row else y, x), (y, x - step if column else x):
                    if distances[passed] + 1 < distances[y, x]:
                        distances[y, x], sources[y, x] = distances[passed] + 1, sources[passed]


@kernel(counted=False)
def _halve(plane: np.ndarray, half: np.ndarray) -> None:
    height, width = plane.shape
    for y in range(len(half)):
        upper, lower, result = plane[2 * y], plane[min(2 * y + 1, height - 1)], half[y]
        result[-1] = (upper[-1] + lower[-1]) * 0.5
        for x in range(width // 2):
            total = (upper[2 * x] + lower[2 * x]) + (upper[2 * x + 1] + lower[2 * x + 1])
            result[x] = total * np.float32(0.25)


@kernel(fastmath=True, counted=False)
def _blur(
    plane: np.ndarray, taps: np.ndarray, margin: int, line: np.ndarray, blurred: np.ndarray
) -> None:
    """Filter down into `line`, then along it. Slices keep indices positive, so loops vectorize."""
    height, width = plane.shape
    reach, last = len(taps), height - 1
    inside, outside = line[reach + margin :], line[reach:]
    for y in range(-margin, height + margin):
        row, result, centre = plane[min(max(y, 0), last)], blurred[y + margin], taps[0]
        for x in range(width):
            inside[x] = centre * row[x]
        for step in range(1, reach):
            above, below, tap = plane[max(y - step, 0)], plane[min(y + step, last)], taps[step]
            for x in range(width):
                inside[x] += tap * (above[x] + below[x])
        for x in range(reach + margin):
            line[x], inside[width + x] = inside[0], inside[width - 1]
        for x in range(len(result)):
            result[x] = centre * outside[x]
        for step in range(1, reach):
            left, right, tap = line[reach - step :], line[reach + step :], taps[step]
            for x in range(len(result)):
                result[x] += tap * (left[x] + right[x])


@kernel(fastmath=True, counted=False)
def _add_squared_gradient(padded: np.ndarray, squares: np.ndarray) -> None:
    for y in range(len(squares)):
        above, row, below, result = padded[y], padded[y + 1], padded[y + 2], squares[y]
        for x in range(len(result)):
            result[x] += (row[x + 2] - row[x]) ** 2 + (below[x + 1] - above[x + 1]) ** 2


@kernel(fastmath=True, counted=False)
def _differentiate(
    padded: np.ndarray,
    stride: int,
    sigma: float,
    derivatives: np.ndarray,
    first: int,
    energies: np.ndarray,
) -> None:
    """Fill five channels of `derivatives`, from `first` on, and the four planes of `energies`."""
    for row in range(derivatives.shape[0]):
        y = row * stride
        above, level, below = padded[y], padded[y + 1], padded[y + 2]
        for column in range(derivatives.shape[1]):
            x = column * stride
            dx = (level[x + 2] - level[x]) * (sigma / 2)
            dy = (below[x + 1] - above[x + 1]) * (sigma / 2)
            dxx = (level[x + 2] - 2 * level[x + 1] + level[x]) * sigma**2
            dyy = (below[x + 1] - 2 * level[x + 1] + above[x + 1]) * sigma**2
            dxy = (below[x + 2] - below[x] - above[x + 2] + above[x]) * (sigma**2 / 4)
            bend = (dxx + dyy) / 2
            across, down = np.sqrt(dx**2 + dxx**2), np.sqrt(dy**2 + dyy**2)
            energies[0, row, column], energies[1, row, column] = across, down
            energies[2, row, column] = np.sqrt((dx + dy) ** 2 / 2 + (bend + dxy) ** 2)
            energies[3, row, column] = np.sqrt((dx - dy) ** 2 / 2 + (bend - dxy) ** 2)
            scale = 1 / (1 + across + down)
            for index, value in enumerate((dx, dy, dxx, dyy, dxy)):
                derivatives[row, column, first + index] = value * scale
