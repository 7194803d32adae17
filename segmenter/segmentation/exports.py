"""The files that `--save` writes."""

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SegmenterError
from ..files import write_bytes
from ..image import Image, encode_image
from ..options import Choice, Several
from ..progress import checkpoint
from ..tables import csv_bytes
from .options import SAVE_WORDS
from .outlines import geojson_outlines, svg_outlines
from .result import Segmentation
from .rows import Row
from .views import clear_outside

# The end of a file's name, and a picture, a table or the bytes themselves.
Output = tuple[str, Image | Iterable[Row] | bytes]

_MOST_FILES_A_WORD = 512


def save(
    result: Segmentation, words: Sequence[str], folder: str | os.PathLike[str], name: str
) -> list[Path]:
    """Write `folder/name.labels.png` and so on, for each of the `SAVE_WORDS` in `words`."""
    paths = []
    for suffix, data in export(result, words):
        paths.append(Path(folder) / f"{name}.{suffix}")
        write_bytes(paths[-1], data)
    return paths


def export(result: Segmentation, words: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """The end of each file's name, such as "labels.png", with its bytes."""
    for suffix, content in _outputs(result, words):
        if isinstance(content, Image):
            yield suffix, encode_image(content, Path(suffix).suffix)
        else:
            yield suffix, content if isinstance(content, bytes) else _table(content)


def export_pages(
    pages: Iterable[Segmentation], words: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    """As `export`, for a stack: each picture is a TIFF of all pages, and tables gain a column."""
    words = ["tiff" if word == "labels" else word for word in words]
    pictures: dict[str, list[Image]] = defaultdict(list)
    tables: dict[str, list[Row]] = defaultdict(list)
    for page, result in enumerate(pages, 1):
        for suffix, content in _outputs(result, words):
            name = Path(suffix)
            if isinstance(content, Image):
                pictures[f"{name.stem}.tif"].append(content)
            elif isinstance(content, bytes):
                yield f"{name.stem}-page-{page}{name.suffix}", content
            else:
                tables[suffix] += ({"page": page} | row for row in content)
    yield from ((suffix, _table(rows)) for suffix, rows in tables.items())
    for suffix, images in pictures.items():
        yield suffix, encode_image(_alike(images), ".tif")


def _alike(pages: list[Image]) -> list[Image]:
    """The pages with the widest type of any, and alpha if any has it, so that they form a stack."""
    dtype = np.result_type(*{page.pixels.dtype for page in pages})
    has_alpha = any(page.has_alpha for page in pages)
    for number, page in enumerate(pages):
        pixels = page.pixels.astype(dtype, copy=False)
        if has_alpha and not page.has_alpha:
            pixels = np.dstack([pixels, np.full(pixels.shape[:2], page.peak, dtype)])
        pages[number] = dataclasses.replace(page, pixels=pixels, has_alpha=has_alpha)
    return pages


def _table(rows: Iterable[Row]) -> bytes:
    rows = iter(rows)
    first = next(rows, None)
    return (
        csv_bytes(["class"], []) if first is None else csv_bytes(list(first), chain([first], rows))
    )


def _outputs(result: Segmentation, words: Sequence[str]) -> Iterator[Output]:
    words = list(dict.fromkeys(Several(Choice(SAVE_WORDS)).convert(words)))
    if "labels" in words and len(result.classes) > 0xFFFF:  # more than a PNG can hold
        words = list(dict.fromkeys("tiff" if word == "labels" else word for word in words))
    for done, word in enumerate(words):
        checkpoint("saving", done / len(words))
        yield from _outputs_for(result, word)


def _outputs_for(result: Segmentation, word: str) -> Iterator[Output]:
    def picture(pixels: np.ndarray, **details: Any) -> Image:
        return Image(pixels, pixel_size=result.pixel_size, **details)

    match word:
        case "labels":
            yield "labels.png", Image(_storable(result))
        case "tiff":
            yield "labels.tif", picture(_storable(result))
        case "masks":
            for number in _class_ids(result):
                yield f"mask-{number}.png", picture((result.class_labels == number) * np.uint8(255))
        case "cutouts":
            for number in _class_ids(result):
                pixels = clear_outside(result.image, result.class_labels == number)
                profile = result.image.icc_profile
                yield f"cutout-{number}.png", picture(pixels, has_alpha=True, icc_profile=profile)
        case "probabilities":
            for number, chances in _probabilities(result):
                yield f"probability-{number}.png", picture(chances)
            if (density := result.log_density()) is not None:
                yield "log-density.tif", picture(density)
        case "csv":
            yield "classes.csv", result.by_class().class_rows()
        case "regions":
            yield "regions.csv", result.region_rows()
        case "svg" | "geojson":
            outline = svg_outlines if word == "svg" else geojson_outlines
            yield f"outlines.{word}", outline(result.outlines, result.classes).encode()
        case "chart":
            from .plots import draw_charts

            yield "chart.png", draw_charts(result)
        case _:
            view = result.view(word)
            yield f"{word}.png", picture(view, has_alpha=view.shape[2] == 4)


def _storable(result: Segmentation) -> np.ndarray:
    """The labels in the narrowest type that an image file, and Fiji, can hold them in."""
    count = len(result.classes)
    if count > 1 << 24:
        raise SegmenterError(f"{count} regions are more than a file can hold; use --min-size")
    return result.labels.astype(np.min_scalar_type(count) if count <= 0xFFFF else "f4", copy=False)


def _class_ids(result: Segmentation) -> list[int]:
    if len(result.whole_classes) > _MOST_FILES_A_WORD:
        raise SegmenterError(
            f"a file for each class is written for at most {_MOST_FILES_A_WORD} classes, "
            f"not {len(result.whole_classes)}; save the labels instead"
        )
    return [entry.id for entry in result.whole_classes]


def _probabilities(result: Segmentation) -> Iterator[tuple[int, np.ndarray]]:
    """Each class's chances in 16 bits. Four share a 64-bit value, and so a pass over the image."""

    def pack(first: int, chances: np.ndarray) -> np.ndarray:
        packed = np.zeros((chances.shape[1], 4), np.uint16)
        for column, row in zip(packed.T, chances[first:], strict=False):
            column[:] = np.rint(row * 0xFFFF)
        return packed.view(np.uint64).ravel()

    ids = _class_ids(result)
    for first in range(0, len(ids), 4):
        packed = result.paint_chances(partial(pack, first), np.uint64).view(np.uint16)
        for place, number in enumerate(ids[first : first + 4]):
            yield number, packed[:, place::4].copy()
