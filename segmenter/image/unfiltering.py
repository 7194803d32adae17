"""Undoing PNG's row filters, with all the bytes of a pixel in one vector."""

import imagecodecs
import numpy as np

from ..jit import kernel, simd
from ..jit.simd import LANES


def inflate_rows(stream: bytes | memoryview, shape: tuple[int, int, int]) -> np.ndarray | None:
    """The (H, W, bytes a pixel) array in a zlib stream of filtered rows; None if it is not one."""
    height, width, step = shape
    data = np.empty(height * (1 + width * step), np.uint8)
    try:
        is_whole = len(imagecodecs.deflate_decode(stream, out=data)) == len(data)
    except imagecodecs.DeflateError:
        return None
    if not is_whole or data[:: 1 + width * step].max() > 4:
        return None
    _unfilter(data, width * step, step, *np.zeros((3, width * step + LANES), np.int32))
    return data[:-height].reshape(shape)


@kernel(counted=False)
def _unfilter(
    data: np.ndarray, size: int, step: int, stored: np.ndarray, above: np.ndarray, here: np.ndarray
) -> None:
    """Restore rows of `size` bytes in place, closing the gaps that their filter types leave.

    Where a pixel waits for the one to its left, the lanes past its own bytes hold nothing of use,
    and the next pixels overwrite them.
    """
    for y in range(len(data) // (size + 1)):
        kind, source, target = data[y * (size + 1)], data[y * (size + 1) + 1 :], data[y * size :]
        for i in range(size):
            stored[i] = source[i]
        left = corner = simd.splat(0)
        if kind == 4:  # Paeth's choice of the nearest to left + up - corner, without distances
            for i in range(0, size, step):
                up = simd.load(above, i)
                low, high = simd.minimum(left, up), simd.maximum(left, up)
                bound = corner + corner + corner - up - left
                guess = simd.where(bound <= low, high, simd.where(high <= bound, low, corner))
                left, corner = simd.load(stored, i) + guess & 255, up
                simd.store(here, i, left)
        elif kind & 1:  # the left pixel, or its mean with the one above
            for i in range(0, size, step):
                guess = left + simd.load(above, i) >> 1 if kind == 3 else left
                left = simd.load(stored, i) + guess & 255
                simd.store(here, i, left)
        else:  # nothing, or the pixel above
            mask = 255 if kind else 0
            for i in range(0, size, LANES):
                simd.store(here, i, simd.load(stored, i) + (simd.load(above, i) & mask) & 255)
        for i in range(size):
            target[i] = here[i]
        above, here = here, above
