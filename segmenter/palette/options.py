"""The settings of `quantize`."""

import re
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from ..options import ByteSize, Choice, File, Kind, Number, Options, Several, Switch, option

MAX_COLOURS = 256
SUFFIXES = (".png", ".gif", ".webp", ".apng")
PALETTE_EXPORTS = {"gpl": ".gpl", "json": ".json", "swatch": ".png"}

_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{8}|[0-9a-f]{6}|[0-9a-f]{3,4})", re.IGNORECASE)


def split_colours(text: str) -> list[str]:
    """The items of a list as people type it: with commas, spaces, quotes or brackets."""
    return re.findall(r"[^\s,;|'\"\u2018\u2019\u201c\u201d\[\](){}]+", text)


def normal_hex(text: str) -> str | None:
    """ "#rrggbb" or "#rrggbbaa" for a colour typed as F80, #FF8800 or 0xff8800; else None."""
    if not (match := _HEX.fullmatch(text)):
        return None
    digits = match[1].lower()
    is_bare_number = text.isdigit() and len(text) < 6 and text != text[0] * 3
    if is_bare_number:  # 255,128,100 is one colour in decimal, not three in hex
        return None
    digits = digits if len(digits) > 4 else "".join(digit * 2 for digit in digits)
    return "#" + (digits[:6] if digits[6:] == "ff" else digits)


class Colours(Kind):
    """Hex colours. Python callers may also give rows of 3 or 4 numbers from 0 to 255."""

    def convert(self, value: Any) -> Any:
        items = split_colours(value) if isinstance(value, str) else value
        return tuple(dict.fromkeys(self._one(item) for item in items))

    def _one(self, item: Any) -> str:
        if not isinstance(item, str) and len(item) in (3, 4):
            item = bytes(Number(0, 255, whole=True).convert(level) for level in item).hex()
        if not (colour := normal_hex(item)):
            raise ValueError
        return colour

    def describe(self) -> str:
        return "a list of hex colours such as ff8800,000000"

    def format(self, value: Any) -> str:
        return ",".join(colour[1:] for colour in value)


class PaletteSource(File):
    """A file's name or a typed list, told apart when it is read; or the colours themselves."""

    def convert(self, value: Any) -> Any:
        value = super().convert(value)
        return value if isinstance(value, str) else ",".join(Colours().convert(value))

    def describe(self) -> str:
        return "a file or a list of hex colours"


class QualityRange(Kind):
    """(least, most), typed as 60-80. One number is the most, with no least."""

    def convert(self, value: Any) -> Any:
        if isinstance(value, str):
            low, high = re.split("[-\N{EN DASH}]", value) if not value.isdigit() else (0, value)
            value = str(low).strip() or 0, high.strip() or 100
        ends = value if isinstance(value, tuple | list) else (0, value)
        low, high = (Number(0, 100, whole=True).convert(end) for end in ends)
        if low > high:
            raise ValueError
        return low, high

    def describe(self) -> str:
        return "MIN-MAX from 0 to 100, such as 60-80"

    def format(self, value: Any) -> str:
        return f"{value[0]}-{value[1]}"


@dataclass(frozen=True, kw_only=True)
class QuantizeOptions(Options):
    colors: int | None = option(
        None, Number(2, MAX_COLOURS, whole=True), "The most colours to use; 256 if left out."
    )
    dither: float = option(
        1.0, Number(0, 1), "How far to mix colours against banding; 0 takes the nearest colour."
    )
    quality: tuple[int, int] | None = option(
        None,
        QualityRange(),
        "Use the fewest colours that reach MAX, and leave an image alone below MIN.",
    )
    size: int | None = option(None, ByteSize(), "Give the best picture that fits in this size.")
    effort: int = option(
        4, Number(1, 9, whole=True), "Higher is slower and gives smaller files.", advanced=True
    )
    format: str | None = option(
        None,
        Choice(("png", "gif", "webp")),
        "The format to write, where no output file's extension names one.",
        advanced=True,
    )
    pattern: str = option(
        "diffusion",
        Choice(("diffusion", "ordered")),
        "Dither by error diffusion, or in a regular 8 x 8 pattern.",
        advanced=True,
    )
    palette: str | None = option(
        None,
        PaletteSource(),
        "Use these colours: an image, a .gpl, .json or text file, or hex colours.",
        advanced=True,
    )
    lock: tuple[str, ...] = option(
        (), Colours(), "Hex colours that the palette must hold exactly.", advanced=True
    )
    shared: bool = option(False, Switch(), "Design one palette for all the inputs.", advanced=True)
    save: tuple[str, ...] = option(
        (),
        Several(Choice(tuple(PALETTE_EXPORTS))),
        "Also write the palette, with each colour's share, beside the result.",
        advanced=True,
    )
    save_palette: str | None = option(
        None, File(), "Write the palette to this .gpl, .json or .png file.", advanced=True
    )
    seed: int = option(
        0, Number(0, whole=True), "Chooses the pixels sampled from large images.", advanced=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.palette is not None and (self.colors or self.shared):
            other = "colors" if self.colors else "shared"
            raise UsageError(f"palette already fixes the colours; leave out {other}")
        if self.size and (self.shared or self.palette is not None):
            raise UsageError("size chooses each image's own colours; leave out shared and palette")
        if len(self.lock) > (self.colors or MAX_COLOURS):
            raise UsageError(f"{len(self.lock)} locked colours do not fit in the palette")
        if self.save_palette and not self.save_palette.lower().endswith((".gpl", ".json", ".png")):
            raise UsageError("save_palette must name a .gpl, .json or .png file")
