"""PNG: the container, row filters and libdeflate."""

import io
import math
import re
import struct
import sys
import zlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import imagecodecs
import numpy as np

from ..progress import checkpoint
from ..threads import map_chunks
from .formats import PNG_SIGNATURE
from .model import MICROMETRES_IN, Image, PixelSize, micrometres_in, strips

INDEXED = 3
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channel count
_CHANNELS = {kind: count for count, kind in _COLOUR_TYPES.items()}
FILTERS = _NONE, _SUB, _UP, _AVERAGE = range(4)
_LARGEST_CHUNK = 1 << 30
_LARGEST_PROFILE = 1 << 24
_TRIAL_ROWS = 4
_FEW_PIXELS = 3000  # libpng has read these before we have listed the chunks
_LIBPNG_LONGEST_SIDE = 1_000_000
_ANCILLARY = rb"(?:(?!tRNS)[a-z][a-zA-Z][A-Z][a-zA-Z])*"
_PLAIN_ORDER = re.compile(rb"IHDR%b(?:IDAT)+%bIEND" % (_ANCILLARY, _ANCILLARY))
_PIECE_BYTES = 3 << 20  # at least; each piece starts with nothing to copy from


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


def header_and_profile(file: BinaryIO) -> tuple[bytes, bytes | None]:
    """What Pillow is to see of a file, which for a still ends at the pixels, and the ICC profile.

    It refuses a profile or a text of over 1 MiB, and takes a text named "gamma" for the gamma.
    """
    pieces, kinds, profile = [file.read(len(PNG_SIGNATURE))], set[bytes](), None
    while b"IEND" not in kinds and len(start := file.read(8)) == 8:
        size, kind = struct.unpack(">I4s", start)
        kinds.add(kind)
        if kind == b"IDAT" and b"acTL" not in kinds:
            return b"".join([*pieces, start]), profile
        if kind in (b"tEXt", b"zTXt", b"iTXt"):
            file.seek(size + 4, io.SEEK_CUR)
        elif kind == b"iCCP":
            inflater, stream = zlib.decompressobj(), file.read(size + 4).partition(b"\0")[2][1:]
            with suppress(zlib.error):  # viewers ignore a damaged profile too
                inflated = inflater.decompress(stream, _LARGEST_PROFILE)
                profile = inflated if inflater.eof else None
        else:
            pieces += start, file.read(size + 4)
    if b"IDAT" not in kinds and b"IEND" not in kinds:
        raise EOFError
    return b"".join(pieces), profile


def stated_pixel_size(head: bytes) -> PixelSize | None:
    """From an sCAL chunk in metres. The pHYs chunk is for printing, and says nothing of a scene."""
    for kind, whole in chunks_of(head):
        if kind == b"sCAL" and whole[8:9] == b"\1":
            with suppress(ValueError):
                x, y = map(float, bytes(whole[9:-4]).split(b"\0"))
                unit = "m" if x >= 1 else "mm" if x >= 1e-3 else "µm"
                x, y = (float(f"{side * 1e6 / MICROMETRES_IN[unit]:.12g}") for side in (x, y))
                return PixelSize(x, y, unit)
    return None


def _scale_chunks(size: PixelSize | None) -> list[tuple[bytes, bytes]]:
    if size is None or not (metres := micrometres_in(size.unit) / 1e6):
        return []
    return [(b"sCAL", b"\1%.12g\0%.12g" % (size.x * metres, size.y * metres))]


def decode_png(contents: bytes) -> np.ndarray:
    """The pixels of a still, at its own depth."""
    kind, *sides = struct.unpack_from(">4sII", contents, 12)
    is_long = kind == b"IHDR" and max(sides) > _LIBPNG_LONGEST_SIDE
    # Our kernel is several times as quick as libpng, but not worth importing numba for.
    if (is_long or "numba" in sys.modules) and (pixels := _decode_plain(contents)) is not None:
        return pixels
    if is_long:
        raise NotImplementedError("it has a side of over a million pixels and is not plain")
    try:
        return imagecodecs.png_decode(contents)
    except (imagecodecs.PngError, UnicodeError) as error:
        raise error if b"IEND" in contents else EOFError from None


def _decode_plain(contents: bytes) -> np.ndarray | None:
    """A sound file of whole samples in order. Palettes, passes and faults are left to libpng."""
    from .unfiltering import inflate_rows

    width, height, depth, colour_type, methods = struct.unpack_from(">IIBB3s", contents, 16)
    if depth < 8 or colour_type not in _CHANNELS or any(methods) or width * height < _FEW_PIXELS:
        return None
    chunks = list(chunks_of(contents))
    if len(chunks[0][1]) != 25 or not _PLAIN_ORDER.fullmatch(b"".join(kind for kind, _ in chunks)):
        return None
    data = [whole for kind, whole in chunks if kind == b"IDAT"]
    if any(imagecodecs.deflate_crc32(whole[4:-4]) != int.from_bytes(whole[-4:]) for whole in data):
        return None
    stream = data[0][8:-4] if len(data) == 1 else b"".join(whole[8:-4] for whole in data)
    if stream[:1] != b"\x78":  # a small window, to which libpng holds the stream
        return None
    rows = inflate_rows(stream, (height, width, _CHANNELS[colour_type] * depth // 8))
    return rows if rows is None or depth == 8 else rows.view("<u2").byteswap(inplace=True)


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
        ((box, deflate_rows(frame.samples, _plan_for_picture)) for frame in frames),
        icc_profile=first.icc_profile,
        tables=_scale_chunks(first.pixel_size),
        durations=[frame.duration or 0 for frame in frames] if len(frames) > 1 else (),
        plays=plays,
    )


def _plan_for_picture(samples: np.ndarray) -> tuple[int, int]:
    kind, ratio = best_filter(samples)
    # In photographs a longer search for matches finds next to nothing.
    return kind, 1 if ratio > 0.35 else 2 if ratio > 0.25 else 5


def best_filter(samples: np.ndarray, kinds: Sequence[int] = FILTERS) -> tuple[int, float]:
    """The filter under which a few rows deflate best, and the share of their size that is left."""
    height = len(samples)
    trial = [slice(top, top + _TRIAL_ROWS) for top in (height // 4, height // 2, height * 3 // 4)]
    ratios = []
    for kind in kinds:
        rows = np.concatenate([_filtered(samples, part, kind) for part in trial])
        ratios.append(len(imagecodecs.deflate_encode(rows, level=1)) / rows.size)
    return kinds[ratios.index(min(ratios))], min(ratios)


def deflate_rows(samples: np.ndarray, plan: Callable[[np.ndarray], tuple[int, int]]) -> bytes:
    """The stream of (H, W, C) samples. A large picture is deflated in pieces, in parallel.

    For the rows of each piece, `plan` gives one of `FILTERS` and a libdeflate level of 1 to 12.
    """
    height, width = samples.shape[:2]
    line_size = 1 + samples[0].nbytes

    def deflate(start: int, stop: int) -> bytes:
        kind, level = plan(samples[start:stop])
        lines = np.empty((stop - start, line_size), np.uint8)
        lines[:, 0] = kind
        for part in strips(stop - start, width):
            lines[part, 1:] = _filtered(samples, slice(start + part.start, start + part.stop), kind)
        checkpoint()
        return imagecodecs.deflate_encode(lines, level=level)

    if (count := samples.nbytes // _PIECE_BYTES) < 2:
        return deflate(0, height)
    from .splicing import Piece, join, open_ended

    def piece(start: int, stop: int) -> Piece:
        return open_ended(deflate(start, stop), (stop - start) * line_size)

    return join(map_chunks(piece, height, math.ceil(height / count)))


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
