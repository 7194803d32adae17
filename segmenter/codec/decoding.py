"""From an .svq file to its picture, or to a description of it."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SegmenterError
from ..image import Image
from ..image.formats import MAX_PIXELS
from ..image.reading import check_pixel_count
from .codebook import read_codebook
from .container import VERSION, unpack
from .coverage import join_coverage, read_kinds
from .indices import decode_indexed
from .pyramid import decode_pyramid
from .tables import shipped_tables

Source = bytes | bytearray | memoryview | str | os.PathLike[str]
"""The bytes of an .svq file, or its path."""


def decompress(source: Source, *, max_pixels: int = MAX_PIXELS) -> np.ndarray:
    """The pixels of an .svq file: (H, W) or (H, W, C), uint8 or uint16."""
    return decode(source, max_pixels=max_pixels).pixels


def decode(source: Source, *, max_pixels: int = MAX_PIXELS) -> Image:
    """The picture in an .svq file, with its colour profile and pixel size."""
    name = _name(source)
    with _opened(source) as data:
        header, streams = unpack(data)
    height, width = header.height, header.width
    check_pixel_count(name, width, height, max_pixels)
    with _naming(name):
        kinds, channels = read_kinds(header, streams)
        coverage = decode_indexed(kinds, next(streams), height, width)[..., 0] if kinds else None
        if header.mode == "subband":
            samples = np.empty((height, width, channels), header.dtype)
            decode_pyramid(streams, shipped_tables(), samples)
        else:
            codebook = read_codebook(next(streams), channels, header.dtype)
            samples = decode_indexed(codebook, next(streams), height, width)
        streams.expect_end()
    if coverage is not None:
        samples = join_coverage(coverage, samples, header.channels)
    return Image(
        samples,
        has_alpha=header.has_alpha,
        icc_profile=header.icc_profile,
        pixel_size=header.pixel_size,
        name=name,
    )


def describe(source: Source) -> dict[str, Any]:
    """What an .svq file holds and how densely, without decoding its picture. Fit for JSON."""
    with _opened(source) as data:
        header, _ = unpack(data)
        codes = _codes(data)
    pixels = header.width * header.height
    facts = {
        "format": "SVQ",
        "version": VERSION,
        "mode": header.mode,
        "width": header.width,
        "height": header.height,
        "channels": header.channels,
        "dtype": header.dtype,
        "has_alpha": header.has_alpha,
        "has_profile": header.icc_profile is not None,
        "pixel_size": asdict(header.pixel_size) if header.pixel_size else None,
        "bytes": len(data),
        "ratio": pixels * header.channels * header.depth / 8 / len(data),
        "bpp": 8 * len(data) / pixels,
    }
    if codes is not None:
        count, block = codes.shape[:2]
        facts |= {"block": block, "codes": count, "textbook_bpp": math.log2(count) / block**2}
    return facts


def codebook_of(source: Source) -> np.ndarray | None:
    """The (count, block, block, channels) codes of a file, with like ones together.

    A palette has blocks of 1. Subband mode has no stored codebook, and gives None.
    """
    with _opened(source) as data:
        return _codes(data)


def _codes(data: bytes) -> np.ndarray | None:
    header, streams = unpack(data)
    if header.mode == "subband":
        return None
    kinds, channels = read_kinds(header, streams)
    if kinds is not None:
        next(streams)
    return read_codebook(next(streams), channels, header.dtype).codes


def _name(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the input"


@contextmanager
def _opened(source: Source) -> Iterator[bytes]:
    with _naming(_name(source)):
        yield Path(source).read_bytes() if isinstance(source, str | os.PathLike) else bytes(source)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SegmenterError(f"{name}: cannot read it: {error.strerror}") from None
    except SegmenterError as error:
        raise SegmenterError(f"{name}: {error}") from None
