"""The distinct colours of an image whose pixels have at most 24 bits.

A photo has ten or twenty pixels to each colour, so whatever depends on colour alone is worked
out once a colour and then painted. A bit for each possible colour says whether it occurs, and
counting the bits before it gives its row: 3 MB, where a plain table would miss the cache.
"""

from dataclasses import dataclass

import numpy as np

from ..jit import kernel
from ..progress import checkpoint
from ..threads import map_chunks
from .scene import Scene

_CHUNK = 1 << 17
# Below this many pixels, clearing the bits costs more than they save.
_LEAST_PIXELS = 1 << 14


@dataclass(frozen=True, eq=False)
class DistinctColours:
    values: np.ndarray
    """(n, C), in the image's own type."""
    _pixels: np.ndarray
    _colour_bytes: int
    _mask: np.ndarray
    _present: np.ndarray
    _before: np.ndarray

    def counts(self) -> np.ndarray:
        """The pixels of each colour."""
        counts = np.zeros(len(self.values))
        for start in range(0, len(self._pixels), _CHUNK):
            checkpoint()
            _count(*self._chunk(start, start + _CHUNK), counts)
        return counts

    def paint(self, by_colour: np.ndarray, out: np.ndarray) -> None:
        """Set each used pixel of the flat array `out` to its colour's entry in `by_colour`."""
        map_chunks(lambda a, b: _paint(*self._chunk(a, b), by_colour, out[a:b]), len(out), _CHUNK)

    def _chunk(self, start: int, stop: int) -> tuple[object, ...]:
        pixels, mask = self._pixels[start:stop], self._mask[start:stop]
        return pixels, self._colour_bytes, mask, self._present, self._before


def distinct_colours(scene: Scene) -> DistinctColours | None:
    """The colours of the pixels in use, or None if the image is too deep or too small."""
    colour_bytes = scene.channels * scene.image.pixels.itemsize
    if colour_bytes > 3 or scene.pixel_count < _LEAST_PIXELS:
        return None
    return scene.cached("distinct colours", lambda: _find(scene, colour_bytes))


def _find(scene: Scene, colour_bytes: int) -> DistinctColours:
    pixels, mask = scene.pixel_bytes, scene.flat_mask
    present = np.zeros(256**colour_bytes // 64, np.uint64)
    for start in range(0, len(pixels), _CHUNK):
        checkpoint()
        _mark(pixels[start : start + _CHUNK], colour_bytes, mask[start : start + _CHUNK], present)
    before = np.empty(len(present), np.uint32)
    values = np.empty((int(np.bitwise_count(present).sum()), colour_bytes), np.uint8)
    _list_colours(present, before, values)
    values = values.view(scene.image.pixels.dtype)
    return DistinctColours(values, pixels, colour_bytes, mask, present, before)


@kernel(inner=True)
def _word_and_bit(pixels: np.ndarray, pixel: int, colour_bytes: int) -> tuple[np.uint64, np.uint64]:
    code = np.uint64(pixels[pixel, 0])
    if colour_bytes > 1:
        code |= np.uint64(pixels[pixel, 1]) << np.uint64(8)
    if colour_bytes > 2:
        code |= np.uint64(pixels[pixel, 2]) << np.uint64(16)
    return code >> np.uint64(6), np.uint64(1) << (code & np.uint64(63))


@kernel(inner=True)
def _bits_below(word: np.uint64, bit: np.uint64) -> np.uint64:
    # LLVM knows this way of counting bits, and makes one instruction of it.
    bits = word & (bit - np.uint64(1))
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    bits = (bits & pairs) + ((bits >> np.uint64(2)) & pairs)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (bits * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel(counted=False)
def _mark(pixels: np.ndarray, colour_bytes: int, mask: np.ndarray, present: np.ndarray) -> None:
    for pixel in range(len(pixels)):
        if not len(mask) or mask[pixel]:
            word, bit = _word_and_bit(pixels, pixel, colour_bytes)
            present[word] |= bit


@kernel(counted=False)
def _list_colours(present: np.ndarray, before: np.ndarray, values: np.ndarray) -> None:
    row = 0
    for word in range(len(present)):
        bits = present[word]
        if bits:  # pages of `before` that no pixel will read are left untouched
            before[word] = row
        while bits:
            lowest = bits & (~bits + np.uint64(1))
            code = 64 * word + np.int64(_bits_below(~np.uint64(0), lowest))
            for byte in range(values.shape[1]):
                values[row, byte] = (code >> (8 * byte)) & 255
            bits ^= lowest
            row += 1


@kernel(counted=False)
def _count(
    pixels: np.ndarray,
    colour_bytes: int,
    mask: np.ndarray,
    present: np.ndarray,
    before: np.ndarray,
    counts: np.ndarray,
) -> None:
    for pixel in range(len(pixels)):
        if not len(mask) or mask[pixel]:
            word, bit = _word_and_bit(pixels, pixel, colour_bytes)
            counts[before[word] + _bits_below(present[word], bit)] += 1


@kernel(counted=False)
def _paint(
    pixels: np.ndarray,
    colour_bytes: int,
    mask: np.ndarray,
    present: np.ndarray,
    before: np.ndarray,
    by_colour: np.ndarray,
    out: np.ndarray,
) -> None:
    for pixel in range(len(pixels)):
        if not len(mask) or mask[pixel]:
            word, bit = _word_and_bit(pixels, pixel, colour_bytes)
            out[pixel] = by_colour[before[word] + _bits_below(present[word], bit)]
