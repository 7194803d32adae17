"""Filter responses on a working-size picture: blur, gradients and oriented texture energy."""

import numpy as np

from ..jit import kernel
from ..threads import map_items

TEXTURE_SCALES = (0.7, 1.8)
"""The Gaussian widths, in pixels, at which texture is measured."""
_POOLING = 2.5
"""The width over which energy is averaged."""


def texture_responses(picture: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """(h, w, 8): the log energy of the first channel in four directions at two scales."""
    lightness = fill_masked(picture[..., :1], mask)[..., 0]
    scales = map_items(lambda sigma: oriented_texture(lightness, sigma)[1], TEXTURE_SCALES)
    return interleave(np.concatenate(scales))


def fill_masked(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Give each left-out pixel its nearest valid pixel's value, so that filters see no edge."""
    if mask is None or mask.all():
        return picture
    from scipy.ndimage import distance_transform_edt

    return picture[*distance_transform_edt(~mask, return_distances=False, return_indices=True)]


def blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    """An (h, w) plane under a Gaussian filter, as float32. Its rim is repeated outwards."""
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma) + 2) / sigma) ** 2)
    taps = (taps / (2 * taps.sum() - 1)).astype(np.float32)
    blurred = np.empty(plane.shape, np.float32)
    line = np.empty(plane.shape[1] + 2 * len(taps), np.float32)
    _blur(np.require(plane, np.float32, ["C", "W"]), taps, line, blurred)
    return blurred


def log_gradient(planes: np.ndarray, sigma: float) -> np.ndarray:
    """(h, w): the log of 1 plus the change of (C, h, w) planes over a width of `sigma`."""
    squares = np.zeros(planes.shape[1:], np.float32)
    for plane in planes:
        _add_squared_gradient(np.pad(blur(plane, sigma), 1, "edge"), squares)
    np.sqrt(squares, out=squares)
    squares *= sigma
    squares += 1
    return np.log(squares, out=squares)


def oriented_texture(plane: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
    """The texture of an (h, w) plane at one scale.

    Returns its five first and second derivatives, compressed in length so that faint patterns
    count too, and the pooled log energy across, down, and along the two diagonals.
    """
    derivatives = np.empty((5, *plane.shape), np.float32)
    energies = np.empty((4, *plane.shape), np.float32)
    _differentiate(np.pad(blur(plane, sigma), 1, "edge"), np.float32(sigma), derivatives, energies)
    for energy in energies:
        np.log(blur(energy, _POOLING) + np.float32(0.25), out=energy)
    return derivatives, energies


def interleave(planes: np.ndarray) -> np.ndarray:
    """(C, h, w) float32 planes as one (h, w, C) picture, several times as fast as numpy's copy."""
    picture = np.empty((*planes.shape[1:], len(planes)), np.float32)
    _interleave(np.ascontiguousarray(planes), picture)
    return picture


@kernel(fastmath=True)
def _blur(plane: np.ndarray, taps: np.ndarray, line: np.ndarray, blurred: np.ndarray) -> None:
    height, width = plane.shape
    margin = len(taps)
    middle = line[margin:]
    for y in range(height):
        row, result, centre = plane[y], blurred[y], taps[0]
        for x in range(width):
            middle[x] = centre * row[x]
        for step in range(1, margin):
            above, below, tap = (
                plane[max(y - step, 0)],
                plane[min(y + step, height - 1)],
                taps[step],
            )
            for x in range(width):
                middle[x] += tap * (above[x] + below[x])
        for x in range(margin):
            line[x], middle[width + x] = middle[0], middle[width - 1]
        for x in range(width):
            result[x] = centre * middle[x]
        for step in range(1, margin):
            left, right, tap = line[margin - step :], line[margin + step :], taps[step]
            for x in range(width):
                result[x] += tap * (left[x] + right[x])


@kernel(fastmath=True)
def _add_squared_gradient(padded: np.ndarray, squares: np.ndarray) -> None:
    for y in range(squares.shape[0]):
        above, row, below, result = padded[y], padded[y + 1], padded[y + 2], squares[y]
        for x in range(len(result)):
            result[x] += (row[x + 2] - row[x]) ** 2 + (below[x + 1] - above[x + 1]) ** 2


@kernel(fastmath=True)
def _differentiate(
    padded: np.ndarray, sigma: float, derivatives: np.ndarray, energies: np.ndarray
) -> None:
    half, root_half, one = np.float32(0.5), np.float32(0.5**0.5), np.float32(1)
    first, second = sigma * half, sigma * sigma
    for y in range(derivatives.shape[1]):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        dx, dy, dxx = derivatives[0, y], derivatives[1, y], derivatives[2, y]
        dyy, dxy = derivatives[3, y], derivatives[4, y]
        across, down, falling, rising = (
            energies[0, y],
            energies[1, y],
            energies[2, y],
            energies[3, y],
        )
        # Each loop writes few rows: with more, LLVM cannot rule out overlaps and stays scalar.
        for x in range(len(dx)):
            dx[x] = (row[x + 2] - row[x]) * first
            dxx[x] = (row[x + 2] - row[x + 1] + row[x] - row[x + 1]) * second
        for x in range(len(dx)):
            dy[x] = (below[x + 1] - above[x + 1]) * first
            dyy[x] = (below[x + 1] - row[x + 1] + above[x + 1] - row[x + 1]) * second
        for x in range(len(dx)):
            dxy[x] = (below[x + 2] - below[x] - above[x + 2] + above[x]) * (first * first)
        for x in range(len(dx)):
            across[x] = np.sqrt(dx[x] ** 2 + dxx[x] ** 2)
            down[x] = np.sqrt(dy[x] ** 2 + dyy[x] ** 2)
        for x in range(len(dx)):
            bend = (dxx[x] + dyy[x]) * half
            falling[x] = np.sqrt(((dx[x] + dy[x]) * root_half) ** 2 + (bend + dxy[x]) ** 2)
            rising[x] = np.sqrt(((dx[x] - dy[x]) * root_half) ** 2 + (bend - dxy[x]) ** 2)
        for index in range(5):
            values = derivatives[index, y]
            for x in range(len(dx)):
                values[x] /= one + across[x] + down[x]


@kernel
def _interleave(planes: np.ndarray, picture: np.ndarray) -> None:
    channels, height, width = planes.shape
    for y in range(height):
        for channel in range(channels):
            for x in range(width):
                picture[y, x, channel] = planes[channel, y, x]
