"""The open image: reading it, keeping it, and keeping what has been worked out from it."""

from __future__ import annotations

import math
import tempfile
import threading
import zlib
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import segmenter_samples

from segmenter import codec
from segmenter import image as images
from segmenter.errors import SegmenterError
from segmenter.files import write_bytes
from segmenter.image.formats import MAX_PIXELS

from .pictures import Picture

Value = TypeVar("Value")

PREVIEW_PIXELS = 400_000
"""A larger image is previewed at about this size."""


@dataclass(frozen=True)
class Source:
    """One page of a file, as the file was when it was opened."""

    path: Path
    stamp: tuple[int, int]
    page: int = 0
    pasted: bool = False
    """Whether the file is the app's own, and goes when the app ends."""

    @property
    def is_users_own(self) -> bool:
        """Whether it is neither pasted nor a sample, so that results may go beside it."""
        return not self.pasted and self.path not in segmenter_samples.sample_paths().values()

    @property
    def is_svq(self) -> bool:
        return self.path.suffix.lower() == ".svq"

    @property
    def file_bytes(self) -> int:
        return self.stamp[0]

    def check_unchanged(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise SegmenterError(f"{self.path}: it has changed since it was opened; open it again")


@dataclass(frozen=True, eq=False)
class OpenImage:
    """What the window needs of an image."""

    source: Source
    picture: Picture
    values: np.ndarray
    """The file's own pixels. For an ordinary photo, the same array as the picture's."""
    page_count: int
    checksum: int
    """Tells this picture from another, whatever the file's name and metadata."""

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def needs_preview(self) -> bool:
        return math.prod(self.size) > PREVIEW_PIXELS


class Loaded:
    """An image in the engine's memory, with the last of each thing that was made from it."""

    def __init__(self, source: Source) -> None:
        source.check_unchanged()
        self._path = source.path
        self._kept: dict[str, tuple[Hashable, Any]] = {}
        if source.is_svq:
            facts = codec.describe(source.path)
            _check_size(source.path, facts["width"], facts["height"])
            self.image, self.page_count = codec.decode(source.path), 1
        else:
            header = images.probe_image(source.path)
            _check_size(source.path, header.width, header.height)
            self.page_count = header.frame_count
            self.image = images.read_image(source.path, frame=source.page)

    @property
    def preview_step(self) -> int:
        return math.ceil(math.sqrt(self.image.width * self.image.height / PREVIEW_PIXELS))

    def still(self, quick: bool = False) -> images.Image:
        """The image, or a sample of it, for work that refuses a file of several pages."""
        if self.page_count > 1:
            return images.as_image(self._path)
        return self.sampled() if quick else self.image

    def stand_in(self) -> tuple[str, bytes]:
        """The suffix and bytes of a file to use for an .svq file where only images are read."""
        suffix = ".tif" if self.image.pixel_size else ".png"
        return suffix, self.keep("stand-in", None, lambda: images.encode_image(self.image, suffix))

    def picture_of(self, result: images.Image) -> Picture:
        """`result` for the screen; if as deep as the image, stretched in the same way."""
        if result.pixels.dtype == np.uint8 and result.pixels.ndim == 2 and not result.icc_profile:
            return Picture.of(result.pixels)
        deep = result.pixels.dtype == self.image.pixels.dtype != np.uint8
        limits = (
            self.keep("range", None, lambda: images.display_range(self.image)) if deep else None
        )
        return Picture.of(images.preview(result, limits=limits))

    def sampled(self) -> images.Image:
        """Every `preview_step`th pixel. Averaging would hide the noise and colours that matter."""

        def sample() -> images.Image:
            step = self.preview_step
            return replace(self.image, pixels=self.image.pixels[::step, ::step].copy())

        return self.keep("sampled", None, sample)

    def keep(self, what: str, key: Hashable, make: Callable[[], Value]) -> Value:
        """`make()`, unless `what` was last made for the same `key`. Any thread may call this."""
        if (kept := self._kept.get(what)) is None or kept[0] != key:
            kept = None  # the old one goes first, as each may be as large as the image
            self._kept.pop(what, None)
            kept = self._kept[what] = key, make()
        return kept[1]


_loading = threading.Lock()
_loaded: dict[Source, Loaded] = {}


def load(source: Source) -> Loaded:
    """The image of `source`. Only the last one is held."""
    with _loading:
        if source not in _loaded:
            loaded = Loaded(source)  # first, so that a bad file leaves the last image in place
            _loaded.clear()
            _loaded[source] = loaded
        return _loaded[source]


def _check_size(path: Path, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise SegmenterError(
            f"{path}: {width} x {height} pixels is more than the app opens, which is "
            f"{MAX_PIXELS / 1e6:g} megapixels; the command line takes it with --max-pixels"
        )


def open_source(source: Source) -> Iterator[OpenImage]:
    """The job that opens one page of a file."""
    loaded = load(source)
    picture, values = loaded.picture_of(loaded.image), loaded.image.pixels
    if np.may_share_memory(values, picture.levels[0]):
        values = picture.levels[0]  # one array crosses the pipe, not two
    checksum = zlib.crc32(values[::16].tobytes())
    yield OpenImage(source, picture, values, loaded.page_count, checksum)


def open_file(path: Path) -> Iterator[OpenImage]:
    """The job that opens an image or an .svq file."""
    yield from open_source(Source(path, _stamp(path)))


def open_pasted(content: bytes | np.ndarray, folder: Path) -> Iterator[OpenImage]:
    """The job that opens a PNG's bytes or RGBA pixels, by way of a file under `folder`."""
    if isinstance(content, np.ndarray):
        opaque = content[..., 3].min() == 255
        content = images.encode_image(content[..., : 4 - opaque].copy())
    path = Path(tempfile.mkdtemp(dir=folder), "pasted.png")
    write_bytes(path, content)
    yield from open_source(Source(path, _stamp(path), pasted=True))


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise SegmenterError(f"{path}: cannot read it: {error.strerror}") from error
    return status.st_size, status.st_mtime_ns
