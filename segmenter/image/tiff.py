"""TIFF, as microscopes, Fiji and photo editors write it."""

import io
import itertools
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ..errors import SegmenterError
from ..threads import thread_count
from .calibration import SOFTWARE, tiff_pixel_size
from .model import (
    Image,
    ImageInfo,
    PixelSize,
    full_scale,
    is_sideways,
    micrometres_in,
    strips,
    upright,
)
from .profiles import cmyk_to_srgb, fitting_profile

_MOST_UNLABELLED_CHANNELS = 16


class _Stack:
    """One series of a file, seen as frames: every axis but Y, X and the channels counts frames."""

    def __init__(self, series: Any) -> None:
        self.series = series
        self.page = page = series.keyframe
        axes, shape = series.axes, series.shape
        if axes == "QYX" and shape[2] <= _MOST_UNLABELLED_CHANNELS and shape[2] < min(shape[:2]):
            axes = "YXC"  # an (H, W, C) array that was saved with no word on its axes
        self._axes = axes
        sizes = list(zip(axes, shape, strict=True))
        self.height = math.prod(size for axis, size in sizes if axis == "Y")
        self.width = math.prod(size for axis, size in sizes if axis == "X")
        self.stored_channels = math.prod(size for axis, size in sizes if axis in "CS")
        self._frame_shape = [size for axis, size in sizes if axis not in "YXCS"]
        self.frame_count = math.prod(self._frame_shape)
        self.orientation = page.tags.valueof("Orientation", 1)

        # Fiji's colour tables only tint or invert the display; the measurements are what is stored.
        self.indexed = page.photometric == PHOTOMETRIC.PALETTE and not series.parent.is_imagej
        self.inverted = page.photometric == PHOTOMETRIC.MINISWHITE and not series.parent.is_imagej
        self.cmyk = page.photometric == PHOTOMETRIC.SEPARATED and self.stored_channels >= 4
        self.lab = page.photometric == PHOTOMETRIC.CIELAB
        self.has_alpha = (
            "C" not in axes
            and len(page.extrasamples) > 0
            and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED
        )
        converted = self.indexed or self.cmyk or self.lab
        self.channels = 3 + self.has_alpha if converted else self.stored_channels
        self.dtype: np.dtype = np.dtype(np.float32)
        if converted or series.dtype in (bool, np.uint8):
            self.dtype = np.dtype(np.uint8)
        elif series.dtype == np.uint16:
            self.dtype = series.dtype
        if series.dtype.kind == "c":
            raise NotImplementedError("its samples are complex numbers")

    def stored(self, index: int) -> np.ndarray:
        """The (H, W, C) samples of one frame, for which only its own pages are decoded."""
        series = self.series
        position = iter(np.unravel_index(index, self._frame_shape) if self._frame_shape else ())
        chosen = tuple(slice(None) if axis in "YXCS" else next(position) for axis in self._axes)
        outer = series.ndim - self.page.ndim  # the axes that run across pages
        if self.frame_count == 1:
            data = series.asarray(maxworkers=thread_count())[chosen]
        elif (
            series.shape[outer:] == self.page.shape and len(series) * self.page.size == series.size
        ):
            pages = np.arange(len(series)).reshape(series.shape[:outer])[chosen[:outer]]
            data = series.parent.asarray(key=np.ravel(pages).tolist(), series=series)
            data = data.reshape(np.shape(pages) + self.page.shape)[(..., *chosen[outer:])]
        else:  # Fiji's largest stacks list only their first page
            data = series.asarray(out="memmap")[chosen].copy()
        kept = [axis for axis in self._axes if axis in "YXCS"]
        order = sorted(range(len(kept)), key=lambda i: "YXCS".index(kept[i]))
        return data.transpose(order).reshape(self.height, self.width, -1)

    def pixels(self, index: int) -> np.ndarray:
        """One frame as grey, RGB or plain channels, with straight alpha."""
        page, data = self.page, self.stored(index)
        colours = data.shape[2] - self.has_alpha
        if self.indexed or self.cmyk or self.lab:
            return self._as_rgb(data)
        if page.photometric == PHOTOMETRIC.YCBCR and "JPEG" not in page.compression.name:
            return _through_pillow(data, "YCbCr", None)
        if isinstance(page.bitspersample, int) and page.bitspersample < 8:
            data = data * np.uint8(255 // (2**page.bitspersample - 1))
        if self.inverted and data.dtype.kind == "u":
            np.invert(data[..., :colours], out=data[..., :colours])
        data = data.astype(self.dtype, copy=False)
        if self.has_alpha and page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:
            _unpremultiply(data)
        return data

    def _as_rgb(self, data: np.ndarray) -> np.ndarray:
        if self.indexed:
            table = self.page.colormap.T
            rgb = (table >> 8 if table.max() > 255 else table).astype(np.uint8)[data[..., 0]]
        if data.dtype == np.uint16:
            data = (data >> 8).astype(np.uint8)
        if self.cmyk:
            rgb = _through_pillow(data[..., :4], "CMYK", self.page.iccprofile)
        elif self.lab:
            rgb = _through_pillow(data[..., :3], "LAB", None)
        return np.dstack([rgb, data[..., -1]]) if self.has_alpha else rgb


def _through_pillow(data: np.ndarray, mode: str, profile: bytes | None) -> np.ndarray:
    import PIL.Image

    if data.dtype != np.uint8:
        raise NotImplementedError(f"it holds {mode} colours as {data.dtype}")
    picture = PIL.Image.frombytes(mode, (data.shape[1], data.shape[0]), data.tobytes())
    return np.array(cmyk_to_srgb(picture, profile) if mode == "CMYK" else picture.convert("RGB"))


def _unpremultiply(pixels: np.ndarray) -> None:
    peak = full_scale(pixels.dtype)
    for rows in strips(*pixels.shape[:2]):
        alpha = pixels[rows, :, -1:] / np.float32(peak)
        colour = pixels[rows, :, :-1] / np.where(alpha > 0, alpha, 1)
        pixels[rows, :, :-1] = colour if peak == 1 else np.minimum(colour + 0.5, peak)


class TiffDecoder:
    """Frames are the planes of every series in turn. Thumbnails and pyramid levels are not."""

    def __init__(self, file: BinaryIO) -> None:
        # Other files that an OME header names are not this input.
        tiff = tifffile.TiffFile(file, _multifile=False)
        _require_whole(tiff)
        full_size = [s for s in tiff.series if not s.keyframe.is_reduced] or tiff.series
        stacks = [_Stack(series) for series in full_size]
        self._stacks = stacks
        self._ends = list(itertools.accumulate(stack.frame_count for stack in stacks))
        self._tiff = tiff
        self._order: Sequence[int] = range(self._ends[-1])
        if len(stacks) > 1 and full_size[0].kind == "generic":  # pages come grouped by their size
            places = [page.treeindex[0] for series in full_size for page in series]
            if len(places) == len(self._order):
                self._order = np.argsort(places).tolist()
        largest = max(stacks, key=lambda stack: stack.width * stack.height)
        self.largest_frame = largest.width, largest.height
        first = stacks[0]
        width, height = (first.width, first.height)[:: -1 if is_sideways(first.orientation) else 1]
        self.info = ImageInfo(
            format="TIFF",
            width=width,
            height=height,
            channels=first.channels,
            dtype=first.dtype.name,
            has_alpha=first.has_alpha,
            has_profile=bool(first.page.iccprofile),
            pixel_size=self._pixel_size(first),
            frame_count=self._ends[-1],
        )

    def frame(self, index: int) -> Image:
        index = self._order[index]
        number = int(np.searchsorted(self._ends, index, side="right"))
        stack = self._stacks[number]
        pixels = stack.pixels(index - self._ends[number] + stack.frame_count)
        return Image(
            upright(pixels, stack.orientation),
            has_alpha=stack.has_alpha,
            icc_profile=None
            if stack.cmyk
            else fitting_profile(stack.page.iccprofile, stack.channels - stack.has_alpha),
            pixel_size=self._pixel_size(stack),
        )

    def _pixel_size(self, stack: _Stack) -> PixelSize | None:
        size = tiff_pixel_size(self._tiff, stack.series)
        return size and size.upright(stack.orientation)


def _require_whole(tiff: Any) -> None:
    """Raise for a cut file, of which tifffile would give the pages that are left."""
    handle = tiff.filehandle
    if not tiff.pages:
        raise EOFError
    last = tiff.pages[len(tiff.pages) - 1]
    ends = (start + size for start, size in zip(last.dataoffsets, last.databytecounts, strict=True))
    handle.seek(tiff.pages.next_page_offset)
    next_page = handle.read(tiff.tiff.offsetsize)
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    is_cut = promised > len(tiff.pages) and promised * last.nbytes > handle.size
    if is_cut or any(next_page) or max(ends) > handle.size:
        raise EOFError


def encode_tiff(frames: Sequence[Image]) -> bytes:
    """A deflated TIFF that Fiji opens as a calibrated stack, where the frames allow one."""
    first = frames[0]
    colours = first.colour.shape[2]
    uniform = all(
        (f.pixels.shape, f.pixels.dtype) == (first.pixels.shape, first.pixels.dtype) for f in frames
    )
    buffer = io.BytesIO()
    big = sum(frame.pixels.nbytes for frame in frames) > 2**32 - 2**26
    # ImageJ's layout has no alpha, and no RGB but 8-bit.
    is_rgb = colours == 3 and (first.pixels.dtype == np.uint8 or first.icc_profile is not None)
    imagej = uniform and not (big or first.has_alpha or (is_rgb and first.peak != 255))
    with tifffile.TiffWriter(buffer, imagej=imagej, bigtiff=big) as writer:
        if imagej:
            _write_hyperstack(writer, frames, is_rgb)
        else:
            for frame in frames:
                _write_page(writer, frame)
    return buffer.getvalue()


def _write_hyperstack(writer: Any, frames: Sequence[Image], is_rgb: bool) -> None:
    first, size = frames[0], frames[0].pixel_size
    if is_rgb:
        axes, shape = "ZYXS", first.pixels.shape
        planes = (frame.pixels for frame in frames)
    else:
        axes, shape = "ZCYX", (first.channels, first.height, first.width)
        planes = (f.samples[..., channel] for f in frames for channel in range(first.channels))
    metadata = {"axes": axes}
    if size:
        escaped = (c if " " <= c <= "~" else f"\\u{ord(c):04X}" for c in size.unit)
        metadata["unit"] = "um" if size.unit == "µm" else "".join(escaped)
    writer.write(
        planes,
        shape=(len(frames), *shape),
        dtype=first.pixels.dtype,
        photometric="rgb" if is_rgb else "minisblack",
        compression="zlib",
        maxworkers=thread_count(),
        resolution=size and _resolution(size, 1),
        iccprofile=first.icc_profile,
        metadata=metadata,
    )


def _resolution(size: PixelSize, scale: float) -> tuple[float, float]:
    """The pixels in one of the file's units, of which `size`'s own is `scale`."""
    sides = size.x * scale, size.y * scale
    if not all(2.5e-10 < side < 4e9 for side in sides):  # they are fractions of 32-bit numbers
        raise SegmenterError(
            f"TIFF cannot hold a pixel size of {size.x:g} {size.unit}; use another unit or .png"
        )
    return 1 / sides[0], 1 / sides[1]


def _write_page(writer: Any, frame: Image) -> None:
    colours, size = frame.colour.shape[2], frame.pixel_size
    extra = ["unspecified"] * (0 if colours == 3 else colours - 1) + [
        "unassalpha"
    ] * frame.has_alpha
    centimetres = micrometres_in(size.unit) / 1e4 if size else 0
    writer.write(
        frame.pixels,
        photometric="rgb" if colours == 3 else "minisblack",
        planarconfig="contig" if frame.channels > 1 else None,
        extrasamples=extra,
        compression="zlib",
        maxworkers=thread_count(),
        resolution=_resolution(size, centimetres) if size and centimetres else None,
        resolutionunit="centimeter" if centimetres else None,
        software=SOFTWARE,
        iccprofile=frame.icc_profile,
        metadata=None,
    )
