"""The one image reader."""

import dataclasses
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

import numpy as np

from ..errors import SegmenterError
from ..progress import checkpoint
from .formats import MAX_PIXELS, identify_format
from .model import DTYPES, Decoder, Image, ImageInfo

FileSource: TypeAlias = str | os.PathLike[str] | bytes
ImageSource: TypeAlias = FileSource | Image | np.ndarray

# These log remarks on sound files, such as interlaced ones. Real faults are raised.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_image(
    source: FileSource, *, max_pixels: int | None = None, frame: int | None = None
) -> Image:
    """Read a PNG, JPEG, TIFF, WebP, GIF, BMP, AVIF or HEIC file, given as a path or as its bytes.

    Of an animation or a stack this gives the first frame, marked with the file's `frame_count`,
    which jobs refuse so that none loses the others unseen. Choose one with `frame`, counted
    from 0, or take them all with `read_frames`. `max_pixels` is 500 million if left out.
    """
    with _opened(source, max_pixels) as decoder:
        count, name = decoder.info.frame_count, source_name(source)
        if frame is None:
            return dataclasses.replace(decoder.frame(0), name=name, frame_count=count)
        if not 0 <= frame < count:
            raise SegmenterError(f"{name}: there is no frame {frame}; it has 0 to {count - 1}")
        return dataclasses.replace(decoder.frame(frame), name=name)


def read_frames(source: FileSource, *, max_pixels: int | None = None) -> Iterator[Image]:
    """Every frame or page of a file, whole and in order, decoded one at a time."""
    with _opened(source, max_pixels) as decoder:
        for index in range(decoder.info.frame_count):
            checkpoint()
            yield dataclasses.replace(decoder.frame(index), name=source_name(source))


def probe_image(source: FileSource) -> ImageInfo:
    """Describe a file of any size without decoding its pixels."""
    with _opened(source, sys.maxsize) as decoder:
        return decoder.info


def as_image(source: ImageSource, *, max_pixels: int | None = None) -> Image:
    """The single picture that a job works on. A file of several frames is refused.

    In a uint8 array of two or four channels the last is alpha; build an `Image` to say otherwise.
    """
    if isinstance(source, str | os.PathLike | bytes):
        source = read_image(source, max_pixels=max_pixels)
    if not isinstance(source, Image):
        pixels = _supported_depth(np.asarray(source))
        return Image(
            pixels, has_alpha=pixels.dtype == np.uint8 and pixels.shape[2:] in [(2,), (4,)]
        )
    if source.frame_count > 1:
        raise SegmenterError(
            f"{source.name}: it has {source.frame_count} frames, and this job takes one picture; "
            f"save the frames as separate files"
        )
    return source


def source_name(source: FileSource) -> str:
    """What messages call a file."""
    return "the input" if isinstance(source, bytes) else os.fspath(source)


def _supported_depth(array: np.ndarray) -> np.ndarray:
    if array.dtype in DTYPES or array.size == 0 or array.dtype.kind not in "biuf":
        return array
    if array.dtype == bool:
        return array * np.uint8(255)
    if array.dtype.kind != "f" and array.min() >= 0 and (largest := array.max()) <= 0xFFFF:
        return array.astype(np.uint16 if largest > 0xFF or array.itemsize == 2 else np.uint8)
    return array.astype(np.float32)


@contextmanager
def _opened(source: FileSource, max_pixels: int | None) -> Iterator[Decoder]:
    """A decoder for `source`. Whatever goes wrong in the block becomes one line for the user."""
    name = source_name(source)
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")  # noqa: SIM115
    except OSError as error:
        raise SegmenterError(f"{name}: cannot read it: {error.strerror}") from error
    with file:
        head = file.read(64)
        if not head:
            raise SegmenterError(f"{name}: the file is empty; copy it again")
        if not (format := identify_format(head)):
            raise SegmenterError(
                f"{name}: not a PNG, JPEG, TIFF, WebP, GIF, BMP, AVIF or HEIC image; "
                f"save it as one of those"
            )
        try:
            file.seek(0)
            decoder = _decoder(file, format)
            check_pixel_count(name, *decoder.largest_frame, max_pixels)
            yield decoder
        except SegmenterError:
            raise
        except MemoryError:
            raise SegmenterError(f"{name}: there is not enough memory to read it") from None
        except NotImplementedError as error:
            raise SegmenterError(f"{name}: {error}; save it as a plain TIFF or PNG") from error
        except Exception as error:  # the libraries share no base class for bad data
            ends_early = isinstance(error, EOFError) or "truncated" in str(error).lower()
            cause = "the file ends early" if ends_early else f"the {format} file is damaged"
            raise SegmenterError(f"{name}: {cause}; copy it again") from error


def check_pixel_count(name: str, width: int, height: int, max_pixels: int | None) -> None:
    """Refuse a picture that is past the limit, before any memory is set aside for it."""
    max_pixels = max_pixels or MAX_PIXELS
    if width * height > max_pixels:
        raise SegmenterError(
            f"{name}: {width} x {height} pixels is over the limit of {max_pixels / 1e6:g} "
            f"megapixels; raise it with --max-pixels"
        )


def _decoder(file: BinaryIO, format: str) -> Decoder:
    if format == "TIFF":
        from .tiff import TiffDecoder

        return TiffDecoder(file)
    if format == "HEIC":
        from .heic import HeicDecoder

        return HeicDecoder(file)
    from .everyday import EverydayDecoder

    return EverydayDecoder(file, format)
