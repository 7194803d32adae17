"""Measurements as rows of plain values, for tables, CSV and JSON."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .classes import to_hex

if TYPE_CHECKING:
    from .measure import Measurements
    from .result import Segmentation

Row = dict[str, Any]

_BATCH = 4096
_CHANNEL_NAMES = {1: ("grey",), 3: ("red", "green", "blue")}


def class_rows(result: "Segmentation") -> list[Row]:
    figures = _figures(result, result.measurements)
    return [
        {"class": entry.id, "name": entry.name, "colour": to_hex(entry.colour)}
        | row
        | {"mean_colour": to_hex(mean) if row["pixels"] else None}
        for entry, row, mean in zip(
            result.classes, figures, result.mean_colours.tolist(), strict=True
        )
    ]


def region_rows(result: "Segmentation", measured: "Measurements") -> Iterator[Row]:
    owners, classes = result.regions[1].tolist(), result.whole_classes
    for number, (owner, row) in enumerate(zip(owners, _figures(result, measured), strict=True), 1):
        yield {"region": number, "class": owner, "name": classes[owner - 1].name, **row}


def _figures(result: "Segmentation", measured: "Measurements") -> Iterator[Row]:
    """What is not defined, such as the mean of an absent class, is None."""
    size, channels = result.pixel_size, result.image.colour.shape[2]
    columns = {"pixels": measured.pixels, "share": measured.share}
    if measured.area is not None:
        columns["area"] = measured.area
    columns["perimeter"] = measured.perimeter
    columns["centroid_x"], columns["centroid_y"] = measured.centroid.T
    for channel, name in enumerate(_CHANNEL_NAMES.get(channels, range(1, channels + 1))):
        columns[f"mean_{name}"] = measured.mean[:, channel]
        columns[f"spread_{name}"] = measured.spread[:, channel]
    unit = {} if size is None else {"unit": size.unit}
    for start in range(0, len(measured.pixels), _BATCH):
        batch = (column[start : start + _BATCH] for column in columns.values())
        cells = (np.where(np.isnan(part), None, part).tolist() for part in batch)  # type: ignore[call-overload]
        for values in zip(*cells, strict=True):
            yield dict(zip(columns, values, strict=True), **unit)
