"""Classes as users know them: ids, names and colours, and the edits that change them."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import UsageError
from .options import SegmentOptions

RGB = tuple[int, int, int]

# Okabe and Ito's colours, which the colour-blind can tell apart, then three more.
_FIRST_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#f0e442"),
    *("#56b4e9", "#d55e00", "#7b3fbf", "#8bd346", "#b2182b"),
)
_NOISE_COLOUR = (128, 128, 128)


@dataclass(frozen=True)
class SegmentClass:
    id: int
    name: str
    colour: RGB
    hidden: bool = False


def to_hex(colour: Sequence[int]) -> str:
    return "#" + bytes(colour).hex()


def from_hex(text: str) -> RGB:
    red, green, blue = bytes.fromhex(text.removeprefix("#"))
    return red, green, blue


def default_colour(number: int) -> RGB:
    """A colour unlike those of the ids near `number`."""
    if number <= len(_FIRST_COLOURS):
        return from_hex(_FIRST_COLOURS[number - 1])
    hue, saturation, value = (number * step % 1 for step in (0.618034, 0.414214, 0.732051))
    levels = colorsys.hsv_to_rgb(hue, 0.45 + 0.45 * saturation, 0.65 + 0.35 * value)
    red, green, blue = (round(255 * level) for level in levels)
    return red, green, blue


def default_classes(count: int, noise: int) -> tuple[SegmentClass, ...]:
    """Classes 1 to `count`, of which the one with the id `noise`, if any, is the noise."""
    return tuple(
        SegmentClass(number, "noise", _NOISE_COLOUR)
        if number == noise
        else SegmentClass(number, f"class {number}", default_colour(number))
        for number in range(1, count + 1)
    )


def apply_edits(
    unedited: Sequence[SegmentClass], options: SegmentOptions
) -> tuple[tuple[SegmentClass, ...], np.ndarray]:
    """The classes after merging and naming, numbered without gaps, and each old class's new id."""
    names, colours = dict(options.rename), dict(options.recolour)
    merged = [number for group in options.merge for number in group]
    if (last := max([*merged, *names, *colours, *options.hide], default=0)) > len(unedited):
        raise UsageError(f"there is no class {last} to edit; the ids are 1 to {len(unedited)}")
    leaders = np.arange(len(unedited))
    for group in options.merge:
        joined = leaders[np.array(group) - 1]
        leaders[np.isin(leaders, joined)] = joined.min()
    leaders, new_ids = np.unique(leaders, return_inverse=True)
    new_ids += 1

    names = {new_ids[old - 1]: name for old, name in reversed(names.items())}
    colours = {new_ids[old - 1]: colour for old, colour in reversed(colours.items())}
    hidden = {new_ids[old - 1] for old in options.hide}
    classes = []
    for number, old in enumerate((unedited[leader] for leader in leaders.tolist()), 1):
        name = f"class {number}" if old.name == f"class {old.id}" else old.name
        colour = from_hex(colours[number]) if number in colours else old.colour
        classes.append(SegmentClass(number, names.get(number, name), colour, number in hidden))
    return tuple(classes), new_ids
