"""Indexed PNG, GIF and lossless WebP. An animation stores only the box that each frame changes."""

import itertools
import re
import struct
from typing import TYPE_CHECKING

import numpy as np

from ..errors import SegmenterError, UsageError
from ..image import Image, apply_profile, png
from ..threads import map_items
from .options import SUFFIXES

if TYPE_CHECKING:
    from .result import Quantized

Box = tuple[int, int, int, int]  # left, top, width, height

# By effort. libdeflate's levels from 10 search for the best parse.
_DEFLATE_LEVELS = 1, 3, 5, 6, 9, 10, 11, 12, 12
_TRY_FILTERS_FROM = 6
_REPETITIVE = 0.25  # where deflate leaves less than this, a deeper search is quick and pays
_LONGEST_SIDE = {".gif": 65_535, ".webp": 16_383}
_GOAL_NOTE = b"segmenter quality %d;"


def encode(result: "Quantized", suffix: str) -> bytes:
    suffix = suffix.lower()
    if suffix not in SUFFIXES:
        raise UsageError(f"palette images are written as {', '.join(SUFFIXES)}, not {suffix!r}")
    frames = result.indices.reshape(-1, *result.indices.shape[-2:])
    if max(frames.shape[1:]) > _LONGEST_SIDE.get(suffix, 2**31):
        raise SegmenterError(
            f"{suffix} holds at most {_LONGEST_SIDE[suffix]} pixels a side; use .png"
        )
    note = b"" if result.quality_goal is None else _GOAL_NOTE % result.quality_goal
    return {".gif": _gif, ".webp": _webp}.get(suffix, _png)(result, frames, note)


def noted_quality_goal(contents: bytes) -> int | None:
    """The quality that a file was already reduced to, if `encode` made it."""
    found = re.search(_GOAL_NOTE.replace(b"%d", rb"(\d+)"), contents)
    return int(found[1]) if found else None


def _changed_boxes(frames: np.ndarray) -> list[tuple[Box, np.ndarray]]:
    """Each frame's box and the indices in it. A frame like the last keeps one pixel."""
    parts = [((0, 0, frames.shape[2], frames.shape[1]), frames[0])]
    for previous, frame in itertools.pairwise(frames):
        changed = previous != frame
        changed[0, 0] |= not changed.any()
        rows, columns = (np.flatnonzero(changed.any(axis=axis)).tolist() for axis in (1, 0))
        part = frame[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        parts.append(((columns[0], rows[0], part.shape[1], part.shape[0]), part))
    return parts


def _png(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    depth = next(bits for bits in (1, 2, 4, 8) if len(result.palette) <= 1 << bits)
    tables = [(b"PLTE", result.palette[:, :3].tobytes())]
    if opacities := result.palette[:, 3:].tobytes().rstrip(b"\xff"):
        tables.append((b"tRNS", opacities))
    if note:
        tables.append((b"tEXt", b"Comment\0" + note))
    streams = map_items(
        lambda part: (part[0], _deflate(_pack_bits(part[1], depth), result)), _changed_boxes(frames)
    )
    return png.assemble_png(
        (frames.shape[2], frames.shape[1]),
        depth,
        png.INDEXED,
        streams,
        icc_profile=result.icc_profile,
        tables=tables,
        durations=result.durations,
        plays=result.plays,
    )


def _pack_bits(indices: np.ndarray, depth: int) -> np.ndarray:
    """(H, bytes, 1) rows, with the leftmost pixel in the highest bits."""
    per_byte = 8 // depth
    if per_byte == 1:
        return indices[..., None]
    rows = np.zeros((len(indices), -(-indices.shape[1] // per_byte)), np.uint8)
    for place in range(per_byte):
        column = indices[:, place::per_byte]
        rows[:, : column.shape[1]] |= column * np.uint8(1 << 8 - depth * (place + 1))
    return rows[..., None]


def _deflate(rows: np.ndarray, result: "Quantized") -> bytes:
    """Indices are best left unfiltered, unless the palette is a ramp, as a grey one is."""
    level = _DEFLATE_LEVELS[result.effort - 1]
    if result.effort >= _TRY_FILTERS_FROM:
        trial_level = 9 if result.effort == 9 else 6
        streams = map_items(lambda kind: png.deflate_rows(rows, kind, trial_level), png.FILTERS)
        return png.deflate_rows(rows, int(np.argmin([len(stream) for stream in streams])), level)
    is_grey = (result.palette[:, :2] == result.palette[:, 2:3]).all()
    kind, ratio = png.best_filter(rows, png.FILTERS if is_grey else png.FILTERS[:1])
    if level >= 6 and ratio < _REPETITIVE:
        # Up to 16 colours there are at most half the bytes, which leaves time for the best parse.
        level = 9 if len(result.palette) > 16 else 10
    return png.deflate_rows(rows, kind, level)


def _gif(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    """GIF has no profile, and one clear entry for alpha. Pillow does the LZW coding."""
    import PIL.GifImagePlugin
    import PIL.Image

    colours = apply_profile(Image(result.palette[None, :, :3], icc_profile=result.icc_profile))
    hidden = np.flatnonzero(result.palette[:, 3:] < 128)
    if len(hidden) > 1:
        frames = np.where(np.isin(frames, hidden), np.uint8(hidden[0]), frames)
    bits = max(1, (len(result.palette) - 1).bit_length())
    height, width = frames.shape[1:]
    pieces = [b"GIF89a", struct.pack("<HHBBB", width, height, 0xF0 | bits - 1, 0, 0)]
    pieces.append(colours.pixels.tobytes().ljust(3 << bits, b"\0"))
    if result.durations and result.plays != 1:
        pieces.append(
            b"!\xff\x0bNETSCAPE2.0\3\1"
            + struct.pack("<HB", min(max(result.plays - 1, 0), 65_535), 0)
        )
    if note:
        pieces.append(b"!\xfe" + bytes([len(note)]) + note + b"\0")
    # A frame cannot clear what the last one drew, so with clear pixels each starts afresh.
    parts = [((0, 0, width, height), f) for f in frames] if len(hidden) else _changed_boxes(frames)
    flags, clear = (2 << 2 | 1, hidden[0]) if len(hidden) else (1 << 2, 0)
    # Rounding the moments, not the delays, to hundredths of a second keeps the total.
    moments = np.rint(np.cumsum([0, *(result.durations or [0])]) / 10).astype(int)
    for (box, indices), delay in zip(parts, np.diff(moments), strict=True):
        if result.durations or len(hidden):
            pieces.append(struct.pack("<3sBHBB", b"!\xf9\4", flags, min(delay, 65_535), clear, 0))
        pieces += PIL.GifImagePlugin.getdata(PIL.Image.fromarray(indices), box[:2])
    return b"".join([*pieces, b";"])


def _webp(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    from ..image.webp import encode_webp

    return encode_webp(list(result.frames()), plays=result.plays, effort=result.effort, note=note)
