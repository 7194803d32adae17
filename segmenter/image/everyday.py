"""PNG, JPEG, GIF, WebP, BMP and AVIF: Pillow reads headers and, up to 8 bits, pixels."""

import importlib
import io
import warnings
from contextlib import suppress
from functools import cached_property
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import PIL.Image

from .model import Image, ImageInfo, PixelSize, is_sideways, strips, upright
from .png import decode_png, header_and_profile, stated_pixel_size
from .profiles import cmyk_to_srgb, coded_profile, described_profile, fitting_profile

_PLUGINS = {
    "PNG": "Png",
    "JPEG": "Jpeg",
    "GIF": "Gif",
    "WebP": "WebP",
    "BMP": "Bmp",
    "AVIF": "Avif",
}
_ORIENTATION_TAG = 0x0112
_PNG_DEPTH_OFFSET = 24
_PNG_GREY_TYPES = (0, 4)

# Of EXIF only the orientation is used, so its other faults are no news.
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin", category=UserWarning)


class EverydayDecoder:
    """Frames of animations come out whole, as a viewer shows them."""

    def __init__(self, file: BinaryIO, format: str) -> None:
        self._file, profile = file, None
        if format == "PNG":
            header, profile = header_and_profile(file)
            file = io.BytesIO(header)
        head = file.read(1024)
        file.seek(0)
        # The plugin is used directly: `PIL.Image.open` has a pixel limit that only a global lifts.
        plugin = importlib.import_module(f"PIL.{_PLUGINS[format]}ImagePlugin")
        self._picture = picture = getattr(plugin, f"{_PLUGINS[format]}ImageFile")(file)
        self._orientation = exif_orientation(picture.info.get("exif"))
        # An animated PNG may start with a still that stands in for it in old viewers.
        self._first = int(bool(picture.info.get("default_image")))
        count = getattr(picture, "n_frames", 1) - self._first

        grey, deep = picture.mode in ("1", "L", "LA"), False
        size: PixelSize | None = None
        if format == "PNG":
            size = stated_pixel_size(header)
            depth, colour_type = head[_PNG_DEPTH_OFFSET : _PNG_DEPTH_OFFSET + 2]
            grey, deep = colour_type in _PNG_GREY_TYPES, depth == 16
        elif format == "AVIF" and count == 1:
            deep = _avif_depth(head) > 8
        elif format == "GIF":
            grey = False  # later frames may bring colour
        has_alpha = picture.has_transparency_data
        self._mode = ("L" if grey else "RGB") + "A" * has_alpha
        profile = picture.info.get("icc_profile", profile)
        self._profile = profile or _stated_profile(picture, head, grey)

        width, height = picture.size[:: -1 if is_sideways(self._orientation) else 1]
        self.largest_frame = width, height
        self.info = ImageInfo(
            format=format,
            width=width,
            height=height,
            channels=len(self._mode),
            dtype="uint16" if deep else "uint8",
            has_alpha=has_alpha,
            has_profile=bool(self._profile),
            pixel_size=size and size.upright(self._orientation),
            frame_count=count,
            plays=_plays(picture),
        )

    def frame(self, index: int) -> Image:
        info = self.info
        animated = info.frame_count > 1 or self._first > 0
        if info.format == "PNG" and not animated:
            pixels = upright(decode_png(self._contents()), self._orientation)
        elif info.format == "PNG" and info.dtype == "uint16":
            self._picture.seek(index + self._first)
            pixels = upright(self._deep_frames[index - info.frame_count], self._orientation)
        elif info.dtype == "uint16":
            pixels = upright(self._deep_avif(), self._orientation)
        else:
            self._picture.seek(index + self._first)
            pixels = self._copy_out()
        return Image(
            pixels,
            has_alpha=pixels.shape[2:] in [(2,), (4,)],
            icc_profile=fitting_profile(self._profile, 1 if self._mode[0] == "L" else 3),
            pixel_size=info.pixel_size,
            duration=float(self._picture.info.get("duration", 0)) if animated else None,
        )

    def _contents(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    @cached_property
    def _deep_frames(self) -> np.ndarray:
        return imagecodecs.apng_decode(self._contents())

    def _deep_avif(self) -> np.ndarray:
        contents = self._contents()
        depth = _avif_depth(contents[:1024])
        pixels = imagecodecs.avif_decode(contents)
        pixels <<= 16 - depth
        pixels |= pixels >> depth
        return pixels

    def _copy_out(self) -> np.ndarray:
        """The current frame, upright. Strips spare the two whole copies of `np.asarray`."""
        picture, info = self._picture, self.info
        picture.load()
        pixels = np.empty((info.height, info.width, info.channels), np.uint8)
        inverse = {6: 8, 8: 6}.get(self._orientation, self._orientation)
        stored = upright(pixels, inverse)
        for rows in strips(picture.height, picture.width):
            strip = picture.crop((0, rows.start, picture.width, rows.stop))
            if strip.mode == "CMYK":
                strip = cmyk_to_srgb(strip, self._profile)
            if strip.mode != self._mode:
                strip = strip.convert(self._mode)
            stored[rows] = np.atleast_3d(np.asarray(strip))
        return pixels


def exif_orientation(exif: bytes | None) -> int:
    """From 1 to 8. Viewers show a picture with broken EXIF as it is stored, and so does this."""
    if exif:
        with suppress(Exception):
            tags = PIL.Image.Exif()
            tags.load(exif)
            return tags[_ORIENTATION_TAG] if tags[_ORIENTATION_TAG] in range(1, 9) else 1
    return 1


def _stated_profile(picture: Any, head: bytes, grey: bool) -> bytes | None:
    """For a file with no ICC profile, the one that its other colour information amounts to."""
    if picture.format == "AVIF" or (picture.format == "PNG" and b"cICP" in head):
        return coded_profile(head)
    if picture.format != "PNG" or "srgb" in picture.info:
        return None
    gamma = picture.info.get("gamma")
    return described_profile(
        1 if grey else 3, picture.info.get("chromaticity"), 1 / gamma if gamma else None
    )


def _plays(picture: Any) -> int:
    loop = picture.info.get("loop")
    if picture.format != "GIF":
        return loop or 0
    return 1 if loop is None else loop and loop + 1  # GIF counts the repeats


def _avif_depth(head: bytes) -> int:
    """The bits a sample, from the AV1 configuration box."""
    box = head.find(b"av1C", 0, len(head) - 6)
    flags = head[box + 6] if box > 0 else 0
    return (12 if flags & 0x20 else 10) if flags & 0x40 else 8
