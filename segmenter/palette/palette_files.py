"""Palettes as people keep them: pictures, GIMP's .gpl, JSON, and lists of hex colours."""

import json
import math
import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..errors import SegmenterError, UsageError
from ..image.formats import identify_format
from .design import design_palette
from .histogram import count_colours, index_exactly
from .options import MAX_COLOURS, Colours, normal_hex, split_colours
from .result import Quantized
from .source import load_source
from .space import CLEAR, LEAST_VISIBLE, unpack

JSON_VERSION = 1
_SWATCH_SIDE, _SWATCH_COLUMNS = 48, 16


def from_hex(colours: Iterable[str]) -> np.ndarray:
    """Packed colours from "#rrggbb" and "#rrggbbaa". Every clear colour is the same one."""
    data = b"".join(bytes.fromhex(colour[1:]).ljust(4, b"\xff") for colour in colours)
    packed = np.frombuffer(data, np.uint32)
    return np.where(packed < LEAST_VISIBLE, CLEAR, packed)


def to_hex(palette: np.ndarray) -> list[str]:
    """(n, 3) or (n, 4) uint8 colours as hex, with alpha only where they are not opaque."""
    return ["#" + bytes(row[:3] if row[3:] == [255] else row).hex() for row in palette.tolist()]


def read_palette(source: str | os.PathLike[str]) -> np.ndarray:
    """The distinct (n, 4) uint8 sRGB colours of a file, or of a typed list of hex colours.

    Of a picture with more than 256 colours, these are the 256 that suit it best.
    """
    name = os.fspath(source)
    if os.path.exists(name):  # noqa: PTH110 (a long list of colours is not a valid Path)
        colours = _file_colours(name)
    else:
        typed = split_colours(name)
        if wrong := [item for item in typed if not normal_hex(item)]:
            cause = "there is no such palette file" if "." in name else f"{wrong[0]!r} is no colour"
            raise UsageError(f"{name}: {cause}; name a file, or hex colours such as ff8800,000000")
        colours = [str(normal_hex(item)) for item in typed]
    colours = list(dict.fromkeys(colours))
    if not 1 <= len(colours) <= MAX_COLOURS:
        raise UsageError(f"{name}: it has {len(colours)} colours; a palette has 1 to {MAX_COLOURS}")
    return unpack(from_hex(colours))


def _file_colours(name: str) -> list[str]:
    try:
        contents = Path(name).read_bytes()
    except OSError as error:
        raise SegmenterError(f"{name}: cannot read it: {error.strerror}") from error
    if identify_format(contents[:64]):
        pixels = load_source(name, in_srgb=True).rows
        if exact := index_exactly(pixels, MAX_COLOURS, merge_clear=True):
            return to_hex(unpack(exact[0]))
        return to_hex(unpack(design_palette(count_colours(pixels), MAX_COLOURS, from_hex([]))))
    if b"\0" in contents:
        raise UsageError(f"{name}: it is not a picture or UTF-8 text; save the palette as one")
    text = contents.decode("utf-8-sig", errors="replace").strip()
    if text.startswith("{") or '"colors":' in text:
        return _json_colours(name, text)
    is_gimp = text.lower().startswith("gimp palette")
    colours: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            line = line.strip()
            colours += _gimp_line(line, text) if is_gimp else _hex_line(line, text, not colours)
        except ValueError as error:
            raise UsageError(f"{name}, line {number}: {error}") from None
    return colours


def _gimp_line(line: str, text: str) -> list[str]:
    if re.match(r"$|#|gimp palette|name:|columns:|channels:", line, re.IGNORECASE):
        return []
    levels = line.split()[: 4 if "Channels: RGBA" in text else 3]
    if len(levels) < 3 or not all(level.isdecimal() and int(level) < 256 for level in levels):
        raise ValueError(f"{line!r} should start with red, green and blue from 0 to 255")
    return [str(normal_hex("#" + bytes(map(int, levels)).hex()))]


def _hex_line(line: str, text: str, is_first: bool) -> list[str]:
    """Colours may have names beside them; comments, and titles before the first, hold none."""
    if re.match(r"#\s|#$|;\s*[^#\s]|//", line):
        return []
    items = split_colours(re.sub(r"[:=]|\s#\s.*", " ", line))
    if "paint.net" in text.lower():  # which puts alpha first
        items = [item[2:] + item[:2] if len(item) == 8 else item for item in items]
    marked = [item for item in items if item.startswith("#")]
    long = [item for item in items if len(item) >= 6 and normal_hex(item)]
    if marked:
        if bare := [item for item in long if item not in marked]:  # a colour, a name or a count?
            raise ValueError(f"{bare[0]!r} may be a colour; give it a # too, or take it out")
        items = marked
    elif long:  # a plain word beside these is a name, even "bed", but "fff" is no word
        items = [item for item in items if item in long or re.search(r"\d|^(.)\1\1$", item)]
    elif is_first and not any(normal_hex(item) or re.search(r"\d", item) for item in items):
        return []
    if wrong := [item for item in items if not normal_hex(item)]:
        raise ValueError(f"{wrong[0]!r} is not a hex colour such as #ff8800")
    return [str(normal_hex(item)) for item in items]


def _json_colours(name: str, text: str) -> list[str]:
    try:
        document = json.loads(text)
        if float(document.get("version", JSON_VERSION)) > JSON_VERSION:
            raise UsageError(f"{name}: it is from a newer version; upgrade Segmenter")
        texts = [entry if isinstance(entry, str) else entry["hex"] for entry in document["colors"]]
        return list(Colours().convert(texts))
    except UsageError:
        raise
    except json.JSONDecodeError as error:
        raise UsageError(f"{name}, line {error.lineno}: it is not JSON: {error.msg}") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UsageError(f'{name}: JSON palettes look like {{"colors": ["#ff8800"]}}') from None


def encode_palette(palette: np.ndarray, shares: np.ndarray, suffix: str) -> bytes:
    """A .gpl file, JSON, or a .png of swatches, each of which `read_palette` reads back."""
    suffix, names = suffix.lower(), to_hex(palette)
    if suffix == ".png":
        return Quantized(palette=palette, indices=_swatches(shares), quality=100).encode()
    if suffix == ".json":
        entries = [
            {"hex": name, "share": round(float(share), 6)}
            for name, share in zip(names, shares, strict=True)
        ]
        return json.dumps({"version": JSON_VERSION, "colors": entries}, indent=1).encode() + b"\n"
    if suffix != ".gpl":
        raise UsageError(f"palettes are written as .gpl, .json or .png, not {suffix!r}")
    # Alpha is Aseprite's extension of the format.
    has_alpha = bool((palette[:, 3:] < 255).any())
    lines = ["GIMP Palette", "Name: Segmenter", *["Channels: RGBA"] * has_alpha, "#"]
    for colour, name, share in zip(palette[:, : 3 + has_alpha], names, shares, strict=True):
        lines.append(" ".join(f"{level:3}" for level in colour) + f"\t{name} {share:.2%}")
    return "\n".join([*lines, ""]).encode()


def _swatches(shares: np.ndarray) -> np.ndarray:
    """A square for each entry, above a bar in which each is as wide as its share."""
    columns = min(len(shares), _SWATCH_COLUMNS)
    grid = np.minimum(np.arange(columns * math.ceil(len(shares) / columns)), len(shares) - 1)
    squares = grid.reshape(-1, columns).repeat(_SWATCH_SIDE, 0).repeat(_SWATCH_SIDE, 1)
    width = squares.shape[1]
    bar = np.cumsum(shares)[:-1].searchsorted((np.arange(width) + 0.5) / width)
    return np.vstack([squares, np.tile(bar, (_SWATCH_SIDE, 1))]).astype(np.uint8)
