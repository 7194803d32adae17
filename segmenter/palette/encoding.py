"""Indexed PNG, GIF and lossless WebP. An animation stores only what each frame changes."""

import itertools
import re
import struct
from typing import TYPE_CHECKING, NamedTuple

import imagecodecs
import numpy as np

from ..errors import SegmenterError, UsageError
from ..image import Image, apply_profile, png
from ..threads import map_items
from .options import SUFFIXES
from .space import pack, unpack

if TYPE_CHECKING:
    from .result import Quantized

# By effort. libdeflate's levels from 10 search for the best parse.
_DEFLATE_LEVELS = 1, 3, 5, 6, 9, 10, 11, 12, 12
_TRY_FILTERS_FROM, _ZOPFLI_FROM = 6, 9
_MOST_ZOPFLI_PIXELS = 6_000_000  # it takes seconds a megapixel, and cannot be cancelled
_REPETITIVE = 0.25  # where deflate leaves less than this, a deeper search pays
_LONGEST_SIDE = {".gif": 65_535, ".webp": 16_383}
_GOAL_NOTE = b"segmenter quality %d;"
NOTE_BYTES = 42  # the most that it adds to a file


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


class _Update(NamedTuple):
    """The part of a frame that differs from the last."""

    box: tuple[int, int, int, int]  # left, top, width, height
    indices: np.ndarray
    changed: np.ndarray | None = None  # in the box; None for a whole frame

    def overlay(self, clear: int | None) -> np.ndarray | None:
        """The indices with a `clear` entry wherever the last frame can show through."""
        if clear is None or self.changed is None:
            return None
        return np.where(self.changed, self.indices, np.uint8(clear))


def _whole(frame: np.ndarray) -> _Update:
    return _Update((0, 0, frame.shape[1], frame.shape[0]), frame)


def _updates(frames: np.ndarray) -> list[_Update]:
    """One for each frame. A frame like the last keeps one pixel."""
    updates = [_whole(frames[0])]
    for previous, frame in itertools.pairwise(frames):
        changed = previous != frame
        changed[0, 0] |= not changed.any()
        rows, columns = (np.flatnonzero(changed.any(axis=axis)).tolist() for axis in (1, 0))
        area = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        box = columns[0], rows[0], columns[-1] + 1 - columns[0], rows[-1] + 1 - rows[0]
        updates.append(_Update(box, frame[area], changed[area].copy()))
    return updates


def _clear_entry(is_clear: np.ndarray, bits: int) -> int | None:
    """The first clear entry, or else the first free one, if the bits leave one."""
    entry = int(np.append(is_clear, True).argmax())
    return entry if entry < 1 << bits else None


def _png(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    depth = next(bits for bits in (1, 2, 4, 8) if len(result.palette) <= 1 << bits)
    palette = unpack(pack(result.palette))
    clear = _clear_entry(palette[:, 3] == 0, depth)

    def deflate(update: _Update) -> tuple[bytes, bool]:
        """The shorter stream, and whether it is to be laid over the last frame."""
        plain, overlay = _deflate(_pack_bits(update.indices, depth), result), update.overlay(clear)
        if overlay is None or (palette[update.indices[update.changed], 3] < 255).any():
            return plain, False
        stream = _deflate(_pack_bits(overlay, depth), result)
        return (stream, True) if len(stream) < len(plain) else (plain, False)

    updates = _updates(frames)
    streams, is_overlay = zip(*map_items(deflate, updates), strict=True)
    if any(is_overlay) and clear == len(palette):
        palette = np.pad(palette, ((0, 1), (0, 0)))
    tables = [(b"PLTE", palette[:, :3].tobytes())]
    if opacities := palette[:, 3].tobytes().rstrip(b"\xff"):
        tables.append((b"tRNS", opacities))
    if note:
        tables.append((b"tEXt", b"Comment\0" + note))
    return png.assemble_png(
        (frames.shape[2], frames.shape[1]),
        depth,
        png.INDEXED,
        zip((update.box for update in updates), streams, strict=True),
        icc_profile=result.icc_profile,
        tables=tables,
        durations=result.durations,
        plays=result.plays,
        overlays=set(np.flatnonzero(is_overlay).tolist()),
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
        trials = map_items(lambda kind: png.deflate_rows(rows, lambda _: (kind, 6)), png.FILTERS)
        kind = int(np.argmin([len(trial) for trial in trials]))
        coders = [lambda: png.deflate_rows(rows, lambda _: (kind, level))]
        may_pay = len(trials[kind]) < _REPETITIVE * rows.size
        if result.effort >= _ZOPFLI_FROM and may_pay and result.indices.size <= _MOST_ZOPFLI_PIXELS:
            lines = imagecodecs.deflate_decode(trials[kind], out=rows.size + len(rows))
            coders.append(lambda: imagecodecs.zopfli_encode(lines, level=3))
        return min(map_items(lambda coder: coder(), coders), key=len)
    is_grey = (result.palette[:, :2] == result.palette[:, 2:3]).all()
    kind, ratio = png.best_filter(rows, png.FILTERS if is_grey else png.FILTERS[:1])
    if level >= 6 and ratio < _REPETITIVE:
        # Up to 16 colours there are at most half the bytes, which leaves time for the best parse.
        level = max(level, 8 if len(result.palette) > 16 else 10)
    return png.deflate_rows(rows, lambda _: (kind, level))


def _gif(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    """GIF has no profile, and one clear entry for alpha."""
    colours = apply_profile(Image(result.palette[None, :, :3], icc_profile=result.icc_profile))
    is_hidden = pack(result.palette) < 128 << 24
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
    clear = _clear_entry(is_hidden, bits)
    if is_hidden.sum() > 1:
        frames = np.where(is_hidden[frames], np.uint8(is_hidden.argmax()), frames)
    # A frame cannot clear what the last one drew. Where one must, each is wiped after it is shown.
    wipes = is_hidden.any() and any(
        ((frame == clear) & (previous != clear)).any()
        for previous, frame in itertools.pairwise([frames[-1], *frames])
    )
    updates = [_whole(frame) for frame in frames] if wipes else _updates(frames)
    for update, delay in zip(updates, _gif_delays(result.durations), strict=True):
        data, has_clear = _lzw(update.indices, update.box), bool(is_hidden.any())
        overlay = update.overlay(clear)
        if overlay is not None and len(other := _lzw(overlay, update.box)) < len(data):
            data, has_clear = other, True
        if result.durations or has_clear:
            flags = (2 if wipes else 1) << 2 | has_clear
            pieces.append(struct.pack("<3sBHBB", b"!\xf9\4", flags, delay, clear or 0, 0))
        pieces.append(data)
    return b"".join([*pieces, b";"])


def _gif_delays(durations: tuple[float, ...]) -> list[int]:
    """Hundredths of a second. Rounding the moments, not the delays, keeps the total."""
    times = np.array(durations or [0])
    delays = np.diff(np.rint(np.cumsum(times) / 10), prepend=0)
    # Browsers show a frame of one hundredth or less for ten, which would make 60 a second crawl.
    return np.clip(delays, 2 * (times > 10), 65_535).astype(int).tolist()


def _lzw(indices: np.ndarray, box: tuple[int, int, int, int]) -> bytes:
    """A frame's descriptor and coded pixels, by Pillow."""
    import PIL.GifImagePlugin
    import PIL.Image

    return b"".join(PIL.GifImagePlugin.getdata(PIL.Image.fromarray(indices), box[:2]))


def _webp(result: "Quantized", frames: np.ndarray, note: bytes) -> bytes:
    from ..image.webp import encode_webp

    return encode_webp(list(result.frames()), plays=result.plays, effort=result.effort, note=note)
