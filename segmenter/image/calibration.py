"""The pixel size of a TIFF, from wherever the program that wrote it has put it."""

import re
from typing import Any
from xml.etree import ElementTree

from tifffile import RESUNIT

from .model import MICROMETRES_IN, PixelSize, usual_spelling

SOFTWARE = "Segmenter"
_PLACEHOLDER_DPI = (1, 72, 96)  # what programs write when they know no size


def tiff_pixel_size(tiff: Any, series: Any) -> PixelSize | None:
    """The size for one series of a `TiffFile`. An instrument's own record outranks the tags."""
    for find in _from_ome, _from_instrument, _from_imagej, _from_resolution:
        try:
            size = find(tiff, series)
        except (LookupError, TypeError, ValueError, ElementTree.ParseError):
            continue  # metadata that cannot be read is no reason to refuse the pixels
        if size is not None:
            return size
    return None


def _from_ome(tiff: Any, series: Any) -> PixelSize | None:
    if not tiff.is_ome:
        return None
    images = [e.attrib for e in ElementTree.fromstring(tiff.ome_metadata).findall(".//{*}Pixels")]
    sizes = [{key: text for key, text in image.items() if "Physical" in key} for image in images]
    if len(sizes) != len(tiff.series) and any(size != sizes[0] for size in sizes):
        return None  # some are in other files, and there is no telling which
    size = sizes[tiff.series.index(series) if len(sizes) == len(tiff.series) else 0]
    x = size["PhysicalSizeX"], size.get("PhysicalSizeXUnit", "µm")
    y = size.get("PhysicalSizeY"), size.get("PhysicalSizeYUnit", x[1])
    return _in_one_unit(*x, *(x if y[0] is None else y))


def _from_instrument(tiff: Any, series: Any) -> PixelSize | None:
    """Electron microscopes and slide scanners, whose resolution tags are those of a printout."""
    if tiff.is_fei:
        scan = tiff.fei_metadata["Scan"]
        return PixelSize(scan["PixelWidth"] * 1e6, scan["PixelHeight"] * 1e6, "µm")
    if tiff.is_sem:  # Zeiss
        _, side, unit = tiff.sem_metadata["ap_image_pixel_size"]
        return _in_one_unit(side, unit, side, unit)
    if found := re.search(r"^Aperio.*\|MPP = ([\d.]+)", series.keyframe.description, re.DOTALL):
        return PixelSize(float(found[1]), float(found[1]), "µm")
    return None


def _from_imagej(tiff: Any, series: Any) -> PixelSize | None:
    unit = str((tiff.imagej_metadata or {}).get("unit", "pixel"))
    if unit.startswith("pixel"):
        return None
    x, y = _tagged_sides(series.keyframe)
    return _in_one_unit(x, unit, y, str(tiff.imagej_metadata.get("yunit", unit)))


def _from_resolution(tiff: Any, series: Any) -> PixelSize | None:
    page = series.keyframe
    x, y = _tagged_sides(page)
    inches = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 1 / 2.54}[page.resolutionunit]
    if page.software != SOFTWARE and (x == 1 or round(1 / (x * inches)) in _PLACEHOLDER_DPI):
        return None
    if page.resolutionunit == RESUNIT.INCH:
        return PixelSize(x * 25.4, y * 25.4, "mm")
    return PixelSize(x, y, "cm") if x >= 1e-3 else PixelSize(x * 1e4, y * 1e4, "µm")


def _tagged_sides(page: Any) -> tuple[float, float]:
    x_count, x_length = page.tags["XResolution"].value
    y_count, y_length = page.tags.valueof("YResolution", (x_count, x_length))
    if not (x_count and y_count and x_length):
        raise ValueError
    return x_length / x_count, y_length / y_count


def _in_one_unit(x: Any, x_unit: str, y: Any, y_unit: str) -> PixelSize:
    x_unit, y_unit = _spelling(x_unit), _spelling(y_unit)
    factor = 1 if x_unit == y_unit else MICROMETRES_IN[y_unit] / MICROMETRES_IN[x_unit]
    return PixelSize(float(x), float(y) * factor, x_unit)


def _spelling(unit: str) -> str:
    """ImageJ escapes what is not ASCII."""
    return usual_spelling(re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit))
