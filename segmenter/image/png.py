"""PNG: the container, row filters and libdeflate."""

import struct
from collections.abc import Container, Iterable, Iterator, Sequence

import imagecodecs
import numpy as np

from ..progress import checkpoint
from .formats import PNG_SIGNATURE
from .model import Image, strips

INDEXED = 3
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channel count
FILTERS = _NONE, _SUB, _UP, _AVERAGE = range(4)
_LARGEST_CHUNK = 1 << 30
_TRIAL_ROWS = 4
_MOST_INFLATED = 1 << 25  # bytes, of which `_inflated` holds three copies


def chunk(kind: bytes, *parts: bytes | memoryview) -> list[bytes | memoryview]:
    """The pieces of one chunk. They are joined once, with the whole file."""
    checksum = imagecodecs.deflate_crc32(kind)
    for part in parts:
        checksum = imagecodecs.deflate_crc32(part, checksum)
    return [struct.pack(">I4s", sum(map(len, parts)), kind), *parts, checksum.to_bytes(4)]


def chunks_of(contents: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The type of each chunk of a file, and the chunk from its length to its checksum."""
    at, kind = len(PNG_SIGNATURE), b""
    while kind != b"IEND" and at + 12 <= len(contents):
        size, kind = struct.unpack_from(">I4s", contents, at)
        yield kind, memoryview(contents)[at : at + size + 12]
        at += size + 12


def decode_png(contents: bytes) -> np.ndarray:
    """The pixels of a still, by libpng, which keeps 16-bit colour."""
    try:
        return imagecodecs.png_decode(_inflated(contents))
    except (imagecodecs.PngError, UnicodeError) as error:
        raise error if b"IEND" in contents else EOFError from None


def _inflated(contents: bytes) -> bytes:
    """The same file with its rows stored plainly, where that is the quicker way to read it.

    On photographs, libdeflate inflates in less than half the time that libpng takes.
    """
    width, height, depth, colour_type = struct.unpack_from(">IIBB", contents, 16)
    channels = {kind: count for count, kind in _COLOUR_TYPES.items()}.get(colour_type, 1)
    size = height * (1 + (width * channels * depth + 7) // 8)
    if not 10_000 < size < min(_MOST_INFLATED, 6 * len(contents)):
        return contents
    chunks = list(chunks_of(contents))
    data = [whole for kind, whole in chunks if kind == b"IDAT"]
    if any(imagecodecs.deflate_crc32(whole[4:-4]) != int.from_bytes(whole[-4:]) for whole in data):
        return contents
    try:
        rows = imagecodecs.deflate_decode(b"".join(whole[8:-4] for whole in data), out=size)
    except imagecodecs.DeflateError:  # interlaced, padded or damaged: libpng knows which
        return contents
    needed = [whole for kind, whole in chunks if kind in (b"IHDR", b"PLTE", b"tRNS")]
    stored = chunk(b"IDAT", imagecodecs.deflate_encode(rows, level=0))
    return b"".join([PNG_SIGNATURE, *needed, *stored, *chunk(b"IEND")])


def assemble_png(
    size: tuple[int, int],
    depth: int,
    colour_type: int,
    streams: Iterable[tuple[tuple[int, int, int, int], bytes]],
    *,
    icc_profile: bytes | None = None,
    tables: Sequence[tuple[bytes, bytes]] = (),
    durations: Sequence[float] = (),
    plays: int = 0,
    overlays: Container[int] = (),
) -> bytes:
    """A file from each frame's box (left, top, width, height) and deflated rows.

    `tables` are chunks such as PLTE. With `durations` in milliseconds it is an animation, in
    which each frame replaces what was in its box, or is laid over it if listed in `overlays`.
    """
    header = struct.pack(">IIBBBBB", *size, depth, colour_type, 0, 0, 0)
    pieces = [PNG_SIGNATURE, *chunk(b"IHDR", header)]
    if icc_profile:
        pieces += chunk(b"iCCP", b"ICC\0\0", imagecodecs.deflate_encode(icc_profile, level=9))
    for kind, data in tables:
        pieces += chunk(kind, data)
    if durations:
        pieces += chunk(b"acTL", struct.pack(">II", len(durations), plays))
    sequence = 0
    for index, ((left, top, width, height), stream) in enumerate(streams):
        if durations:
            control = sequence, width, height, left, top, *_delay(durations[index]), 0
            pieces += chunk(b"fcTL", struct.pack(">IIIIIHHBB", *control, index in overlays))
            sequence += 1
        for start in range(0, len(stream), _LARGEST_CHUNK):
            part = memoryview(stream)[start : start + _LARGEST_CHUNK]
            pieces += chunk(b"fdAT", sequence.to_bytes(4), part) if index else chunk(b"IDAT", part)
            sequence += bool(index)
    return b"".join([*pieces, *chunk(b"IEND")])


def _delay(milliseconds: float) -> tuple[int, int]:
    """Seconds as a fraction of 16-bit numbers."""
    from fractions import Fraction

    seconds = Fraction(min(milliseconds, 65_535_000)) / 1000
    return seconds.limit_denominator(int(65_535 / max(float(seconds), 1))).as_integer_ratio()


def encode_png(frames: Sequence[Image], *, plays: int = 0) -> bytes:
    """A grey or RGB file, with or without alpha, of 8 or 16 bits. Several frames animate."""
    first = frames[0]
    box = 0, 0, first.width, first.height
    return assemble_png(
        box[2:],
        8 * first.pixels.itemsize,
        _COLOUR_TYPES[first.channels],
        ((box, _deflate_picture(frame.samples)) for frame in frames),
        icc_profile=first.icc_profile,
        durations=[frame.duration or 0 for frame in frames] if len(frames) > 1 else (),
        plays=plays,
    )


def _deflate_picture(samples: np.ndarray) -> bytes:
    kind, ratio = best_filter(samples)
    # In photographs a longer search for matches finds next to nothing.
    return deflate_rows(samples, kind, 1 if ratio > 0.35 else 5)


def best_filter(samples: np.ndarray, kinds: Sequence[int] = FILTERS) -> tuple[int, float]:
    """The filter under which a few rows deflate best, and the share of their size that is left."""
    height = len(samples)
    trial = [slice(top, top + _TRIAL_ROWS) for top in (height // 4, height // 2, height * 3 // 4)]
    ratios = []
    for kind in kinds:
        rows = np.concatenate([_filtered(samples, part, kind) for part in trial])
        ratios.append(len(imagecodecs.deflate_encode(rows, level=1)) / rows.size)
    return kinds[ratios.index(min(ratios))], min(ratios)


def deflate_rows(samples: np.ndarray, kind: int, level: int) -> bytes:
    """The stream of (H, W, C) samples under one of `FILTERS`, at a libdeflate level of 1 to 12."""
    height, width, channels = samples.shape
    lines = np.empty((height, 1 + width * channels * samples.itemsize), np.uint8)
    lines[:, 0] = kind
    for part in strips(height, width):
        lines[part, 1:] = _filtered(samples, part, kind)
    checkpoint()
    return imagecodecs.deflate_encode(lines, level=level)


def _filtered(samples: np.ndarray, rows: slice, kind: int) -> np.ndarray:
    """The bytes of `rows`, less their prediction."""
    block = samples[max(rows.start - 1, 0) : rows.stop]
    block = block.astype(block.dtype.newbyteorder(">"), copy=False)
    block = block.reshape(len(block), -1).view(np.uint8)
    if rows.start == 0:
        block = np.vstack([np.zeros_like(block[:1]), block])
    above, here = block[:-1], block[1:]
    if kind in (_NONE, _UP):
        return here - above if kind == _UP else here
    step = samples.shape[2] * samples.itemsize
    left = np.zeros_like(here)
    left[:, step:] = here[:, :-step]
    return here - (left if kind == _SUB else (left & above) + ((left ^ above) >> 1))
