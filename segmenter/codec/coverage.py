"""Which pixels are clear, which are opaque, and which are between.

That much of alpha is stored exactly, so outlines stay sharp at any rate. The lossy modes are then
free to put anything under clear pixels, and in the alpha of those that are not between.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..image import Image
from .codebook import Codebook, read_codebook
from .container import DamagedFile, Header, Streams, header_of, pack
from .indices import encode_indexed
from .targets import Trial

CLEAR, PARTIAL, OPAQUE = range(3)


def coverage_of(alpha: np.ndarray) -> np.ndarray:
    """CLEAR, PARTIAL or OPAQUE for each value."""
    table = np.full(np.iinfo(alpha.dtype).max + 1, PARTIAL, np.uint8)
    table[0], table[-1] = CLEAR, OPAQUE
    return table[alpha]


@dataclass(frozen=True)
class Parts:
    """An image's coverage, already coded, and the (H, W, C) samples that are left to a mode."""

    image: Image
    samples: np.ndarray
    coverage: np.ndarray | None = None
    streams: tuple[bytes, ...] = ()

    def trial(
        self, mode: str, streams: Callable[[], list[bytes]], draw: Callable[[], np.ndarray]
    ) -> Trial:
        """The whole file, given ways to the `streams` of the samples and to what they decode to."""
        image, coverage = self.image, self.coverage
        header = header_of(image, mode, has_coverage=coverage is not None)

        def write() -> bytes:
            return pack(header, [*self.streams, *streams()])

        if coverage is None:
            return Trial(image, write, draw)
        return Trial(image, write, lambda: join_coverage(coverage, draw(), image.channels))


def split_coverage(image: Image) -> Parts:
    if image.alpha is None:
        return Parts(image, image.samples)
    coverage = coverage_of(image.alpha)
    streams = encode_indexed(np.arange(3, dtype=np.uint8).reshape(3, 1, 1, 1), coverage)
    samples = np.array(image.samples if PARTIAL in coverage else image.colour)
    for channel in range(samples.shape[2]):
        known = coverage == PARTIAL if channel == image.channels - 1 else coverage != CLEAR
        samples[..., channel] = _filled(samples[..., channel], known)
    return Parts(image, samples, coverage, tuple(streams))


def _filled(plane: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`plane`, continued smoothly into the places that are not known, which makes them cheap."""
    import PIL.Image

    if known.all() or not known.any():
        return plane * known
    halves = np.zeros((2, (len(plane) + 1) // 2, (plane.shape[1] + 1) // 2), np.float32)
    for y, x in np.ndindex(2, 2):
        part = known[y::2, x::2]
        halves[0, : len(part), : part.shape[1]] += plane[y::2, x::2] * part
        halves[1, : len(part), : part.shape[1]] += part
    coarse = PIL.Image.fromarray(_filled(halves[0] / np.maximum(halves[1], 1), halves[1] > 0))
    smooth = np.asarray(coarse.resize(plane.shape[::-1], PIL.Image.Resampling.BILINEAR))
    return np.where(known, plane, smooth.astype(plane.dtype))


def read_kinds(header: Header, streams: Streams) -> tuple[Codebook | None, int]:
    """The codebook of the coverage, if the file has one, and how many channels its mode stores."""
    if not header.has_coverage:
        return None, header.channels
    kinds = read_codebook(next(streams), 1, "uint8")
    if kinds.codes.shape[1] != 1 or kinds.codes.max() > OPAQUE:
        raise DamagedFile("its transparency is not valid")
    return kinds, header.channels - (PARTIAL not in kinds.codes)


def join_coverage(coverage: np.ndarray, samples: np.ndarray, channels: int) -> np.ndarray:
    """The finished picture. Clear pixels are all zeros."""
    if samples.shape[2] < channels:
        samples = np.pad(samples, ((0, 0), (0, 0), (0, 1)))
    alpha, peak = samples[..., -1], np.iinfo(samples.dtype).max
    np.clip(alpha, 1, peak - 1, out=alpha)
    alpha[coverage == OPAQUE] = peak
    samples *= (coverage != CLEAR)[..., None]
    return samples
