"""The kinds of value that only segmentation's options take: colours and edits of classes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..options import Kind, Number, Several

CLASS_ID = Number(1, whole=True)


class Colour(Kind):
    """A colour, in the normal form #rrggbb; given as that, by name, or as three numbers."""

    def convert(self, value: Any) -> Any:
        from PIL import ImageColor

        levels = ImageColor.getrgb(value.strip())[:3] if isinstance(value, str) else value
        red, green, blue = Several(Number(0, 255, whole=True)).convert(levels)
        return f"#{red:02x}{green:02x}{blue:02x}"

    def describe(self) -> str:
        return "a colour such as green or #00aa00"


class PixelValue(Kind):
    """A colour, or a tuple of values in the file's own units: one, or one for each channel."""

    def convert(self, value: Any) -> Any:
        try:
            return Several(Number()).convert([value] if isinstance(value, int | float) else value)
        except ValueError:
            return Colour().convert(value)

    def describe(self) -> str:
        return "a colour such as white or #00aa00, or channel values such as 0 or 12,40,255"

    def format(self, value: Any) -> str:
        return value if isinstance(value, str) else ",".join(f"{level:.12g}" for level in value)


class Group(Kind):
    """Two or more class ids, typed as 1+3."""

    def convert(self, value: Any) -> Any:
        ids = set(Several(CLASS_ID).convert(value.split("+") if isinstance(value, str) else value))
        if len(ids) < 2:
            raise ValueError
        return tuple(sorted(ids))

    def describe(self) -> str:
        return "ids joined by +, such as 1+3"

    def format(self, value: Any) -> str:
        return "+".join(map(str, value))


@dataclass(frozen=True)
class ByClass(Several):
    """A value for some of the classes, as (id, value) pairs; typed as 1=leaf,2=soil."""

    example: str

    def convert(self, value: Any) -> Any:
        if isinstance(value, str):  # only a comma before "ID=" separates, so names may hold commas
            items = re.split(r",(?=\s*\d+\s*=)", value)
            value = [map(str.strip, item.split("=", 1)) for item in items if item]
        pairs = value.items() if isinstance(value, Mapping) else value
        return tuple(sorted({CLASS_ID.convert(i): self.each.convert(v) for i, v in pairs}.items()))

    def describe(self) -> str:
        return f"a list such as {self.example}"

    def format(self, value: Any) -> str:
        return ",".join(f"{number}={self.each.format(item)}" for number, item in value)
