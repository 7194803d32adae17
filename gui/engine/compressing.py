"""The jobs of the Compress tab."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from segmenter import codec, metrics, palette
from segmenter import image as images
from segmenter.files import write_bytes

from ..state.document import STORED
from .pictures import HeatMap, Picture
from .sources import Source, load


@dataclass(frozen=True, eq=False)
class Packed:
    """What a compressed file looks like and costs. A preview has a picture and no figures."""

    picture: Picture
    final: bool
    figures: Mapping[str, Any]
    """bytes, ratio and bpp; as they apply, psnr, ssim, mode, colors, codes and textbook_bpp."""
    codebook: np.ndarray | None = None
    """(codes, side, side, 3 or 4) uint8 sRGB. A palette's colours are tiles of one pixel."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Curves:
    """Bits per pixel and PSNR by format, of the `whole` image or else of its middle."""

    points: Mapping[str, Sequence[tuple[float, float]]]
    whole: bool


@dataclass(frozen=True, eq=False)
class _File:
    decoded: images.Image
    figures: Mapping[str, Any]
    codebook: np.ndarray | None
    notes: Sequence[str] = ()
    shares: np.ndarray | None = None
    """Of each colour of a palette."""


def _file(source: Source, format: str, options: Any) -> _File:
    """The file that the command line would write, decoded from its bytes."""

    def make() -> _File:
        source.check_unchanged()
        if format == STORED:
            return _File(image, codec.describe(source.path), codec.codebook_of(source.path))
        # The file's own format and size bear on the result, so its pixels alone will not do.
        given = loaded.stand_in()[1] if source.is_svq else source.path
        if format == "svq":
            return _svq_file(codec.encode(given, options, decoded=loaded.still()))
        only_page = image if loaded.page_count == 1 else None
        shrunk = palette.shrink(given, options, f".{format}", decoded=only_page)
        return _palette_file(shrunk, source.page)

    loaded = load(source)
    image = loaded.image
    return loaded.keep("file", (format, options), make)


def _svq_file(packed: codec.Compressed) -> _File:
    return _File(packed.picture, packed.figures, codec.codebook_of(packed.data), packed.notes)


def _palette_file(shrunk: palette.Shrunk, page: int) -> _File:
    pages = images.probe_image(shrunk.data).frame_count
    decoded = images.read_image(shrunk.data, frame=min(page, pages - 1))
    pixels, size = decoded.width * decoded.height * pages, len(shrunk.data)
    figures = {
        "bytes": size,
        "ratio": pixels * decoded.channels / size,
        "bpp": 8 * size / pixels,
        "psnr": shrunk.psnr,
        "ssim": shrunk.ssim,
    }
    if shrunk.kept:
        return _File(decoded, figures, None, [f"Kept the original picture: {shrunk.kept}."])
    colours = shrunk.quantized.palette
    figures["colors"] = len(colours)
    return _File(decoded, figures, colours[:, None, None], (), shrunk.quantized.shares)


def compress(source: Source, format: str, options: Any, quick: bool) -> Iterator[Packed]:
    """The job that compresses the image; or if `quick`, a sample of its pixels."""
    loaded = load(source)
    if not quick:
        file = _file(source, format, options)
        yield Packed(loaded.picture_of(file.decoded), True, file.figures, _tiles(file), file.notes)
        return
    if options.size is not None:
        options = replace(options, size=options.size // loaded.preview_step**2 + 1)
    yield Packed(loaded.picture_of(_rough(loaded.sampled(), format, options)), False, {})


def _rough(image: images.Image, format: str, options: Any) -> images.Image:
    if format == "svq":
        return codec.encode(image, options).picture
    result = palette.quantize(image, **options.changed())
    pixels = result.pixels
    return images.Image(pixels, has_alpha=pixels.shape[2] == 4, icc_profile=result.icc_profile)


def _tiles(file: _File) -> np.ndarray | None:
    if file.codebook is None:
        return None
    count, side, _, channels = file.codebook.shape
    strip = file.codebook.reshape(count * side, side, channels)
    strip = np.ascontiguousarray(strip if channels > 1 else strip[..., 0])
    image = images.Image(strip, has_alpha=channels in (2, 4), icc_profile=file.decoded.icc_profile)
    return images.preview(image).reshape(count, side, side, -1)


def error_map(source: Source, format: str, options: Any) -> Iterator[HeatMap]:
    """The job that finds each pixel's colour difference, in CIEDE2000."""
    pair = load(source).image, _file(source, format, options).decoded
    original, decoded = (images.apply_profile(images.to_8bit(image)) for image in pair)
    yield HeatMap.of(metrics.ciede2000_map(original, decoded))


def rate_distortion(source: Source, options: codec.CompressOptions) -> Iterator[Curves]:
    """The job that finds PSNR against bits per pixel, for .svq and for other formats."""
    from segmenter.codec.curves import comparable

    image = load(source).still()
    part = comparable(image)
    whole = (part.width, part.height) == (image.width, image.height)
    yield Curves(codec.rate_distortion(part, options), whole)


def save_palette(source: Source, format: str, options: Any, path: Path) -> Iterator[Path]:
    """The job that writes the palette in the format that `path` names."""
    file = _file(source, format, options)
    assert file.codebook is not None and file.shares is not None
    replace(options, save_palette=path)  # checks the name
    colours = file.codebook[:, 0, 0]
    write_bytes(path, palette.encode_palette(colours, file.shares, path.suffix.lower()))
    yield path
