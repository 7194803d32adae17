"""Outlines of a label image, as SVG and GeoJSON.

They run along the sides of the pixels, so a polygon's area is its pixel count. Two neighbours have
the same vertices along their border, which leaves neither gaps nor overlaps.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np

from ..jit import kernel
from ..progress import checkpoint
from .classes import SegmentClass, to_hex

Ring = np.ndarray  # (corners, 2) x and y; the first is repeated at the end
Polygon = list[Ring]  # the outer ring, then the holes


@dataclass(frozen=True, eq=False)
class Outlines:
    width: int
    height: int
    polygons: dict[int, list[Polygon]]
    """For each id that occurs, one for each of its connected regions."""


def trace_outlines(regions: np.ndarray, ids: np.ndarray) -> Outlines:
    """The outlines of connected `regions`, (H, W) int32 from 1, gathered by their `ids`."""
    height, width = regions.shape
    regions = np.pad(regions, 1)
    sides = np.count_nonzero(regions[1:] != regions[:-1])
    sides += np.count_nonzero(regions[:, 1:] != regions[:, :-1])
    # Room for the worst case; the pages that are never written cost nothing.
    corners, rings = np.empty((3 * sides, 2), np.int32), np.empty((sides // 2, 3), np.int64)
    count = _trace(regions.ravel(), regions.shape[1], np.zeros(regions.size, bool), corners, rings)
    polygons: list[Polygon] = [[] for _ in ids]
    for region, start, stop in rings[:count].tolist():
        polygons[region - 1].append(corners[start:stop])
    outlines: dict[int, list[Polygon]] = {}
    for label, polygon in zip(ids.tolist(), polygons, strict=True):
        outlines.setdefault(label, []).append(polygon)
    return Outlines(width, height, outlines)


@kernel
def _trace(
    regions: np.ndarray, width: int, traced: np.ndarray, corners: np.ndarray, rings: np.ndarray
) -> int:
    """Walk round each region with it on the right. In reading order, its outer ring comes first."""
    count = used = 0
    for first in range(width, len(regions)):
        region = regions[first]
        if region == 0 or regions[first - width] == region or traced[first]:
            continue
        pixel, x, y, dx, dy = first, first % width, first // width - 1, 1, 0
        start = used
        while True:
            # (x, y) is the end of the side that was just walked; `pixel` lies right of that side.
            ahead, left = dy * width + dx, dy - dx * width
            traced[pixel] |= dx == 1
            at_x, at_y, corner = x, y, True
            # Joining pixels that meet at a point keeps any ring from touching itself.
            if regions[pixel + ahead + left] == region:
                pixel, dx, dy = pixel + ahead + left, dy, -dx
            elif regions[pixel + ahead] == region:
                corner = regions[pixel + left] != regions[pixel + ahead + left]
                pixel += ahead
            else:
                dx, dy = -dy, dx
            if corner:
                corners[used, 0], corners[used, 1] = at_x, at_y
                used += 1
            x, y = x + dx, y + dy
            if pixel == first and dx == 1:
                break
        corners[used, 0], corners[used, 1] = corners[start, 0], corners[start, 1]
        used += 1
        rings[count, 0], rings[count, 1], rings[count, 2] = region, start, used
        count += 1
    return count


def svg_outlines(outlines: Outlines, classes: Sequence[SegmentClass]) -> str:
    """One filled path a class, titled with its name."""
    height, width = outlines.height, outlines.width
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges">'
    ]
    for entry in classes:
        checkpoint()
        rings = (ring for polygon in outlines.polygons.get(entry.id, ()) for ring in polygon)
        path = "".join(f"M{' '.join(map(str, ring[:-1].ravel().tolist()))}Z" for ring in rings)
        title = escape("".join(filter(str.isprintable, entry.name)))  # XML has no control codes
        lines.append(
            f'<path id="class-{entry.id}" fill="{to_hex(entry.colour)}" d="{path}">'
            f"<title>{title}</title></path>"
        )
    return "\n".join([*lines, "</svg>\n"])


def geojson_outlines(outlines: Outlines, classes: Sequence[SegmentClass]) -> str:
    """One MultiPolygon for each class that occurs, in pixels from the top left corner."""
    features = [
        {
            "type": "Feature",
            "properties": {"class": entry.id, "name": entry.name, "color": list(entry.colour)},
            "geometry": {"type": "MultiPolygon", "coordinates": outlines.polygons[entry.id]},
        }
        for entry in classes
        if entry.id in outlines.polygons
    ]
    collection = {"type": "FeatureCollection", "features": features}
    return json.dumps(collection, separators=(",", ":"), default=np.ndarray.tolist) + "\n"
