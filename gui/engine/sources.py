"""The open image: reading it, keeping it, and keeping what has been worked out from it."""

from __future__ import annotations

import hashlib
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import segmenter_samples

from segmenter import codec
from segmenter import image as images
from segmenter.errors import SegmenterError
from segmenter.files import cache_folder, write_bytes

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

    @property
    def size(self) -> tuple[int, int]:
        return self.values.shape[1], self.values.shape[0]

    @property
    def needs_preview(self) -> bool:
        return math.prod(self.size) > PREVIEW_PIXELS


class Loaded:
    """An image in the engine's memory, with the last of each thing that was made from it."""

    def __init__(self, source: Source) -> None:
        from segmenter.features.scene import Memo  # not in the window's process: it needs numba

        source.check_unchanged()
        self._path = source.path
        self._kept: dict[str, Memo] = defaultdict(lambda: Memo(1))
        if source.is_svq:
            self.image, self.page_count = codec.decode(source.path), 1
        else:
            self.page_count = images.probe_image(source.path).frame_count
            self.image = images.read_image(source.path, frame=source.page)

    @property
    def preview_step(self) -> int:
        return math.ceil(math.sqrt(self.image.width * self.image.height / PREVIEW_PIXELS))

    def still(self, quick: bool = False) -> images.Image:
        """The image, or a sample of it, for work that refuses a file of several pages."""
        if self.page_count > 1:
            return images.as_image(self._path)
        return self.sampled() if quick else self.image

    def picture_of(self, result: images.Image) -> Picture:
        """`result` for the screen; if as deep as the image, stretched in the same way."""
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
        return self._kept[what](key, make)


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


def open_file(path: Path, page: int) -> Iterator[OpenImage]:
    """The job that opens an image or an .svq file."""
    source = Source(path, _stamp(path), page)
    loaded = load(source)
    picture = loaded.picture_of(loaded.image)
    shown, values = picture.levels[0], loaded.image.pixels
    if values.dtype == shown.dtype and np.array_equal(values, shown):
        values = shown  # one array crosses the pipe, not two
    yield OpenImage(source, picture, values, loaded.page_count)


def open_pasted(pixels: np.ndarray) -> Iterator[OpenImage]:
    """The job that opens RGBA pixels. They are given a file, so that commands can name them."""
    opaque = pixels[..., 3].min() == 255
    data = images.encode_image(pixels[..., : 4 - opaque].copy())
    yield from open_file(cached_file("pasted.png", data), 0)


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise SegmenterError(f"{path}: cannot read it: {error.strerror}") from error
    return status.st_size, status.st_mtime_ns


def cached_file(name: str, data: bytes) -> Path:
    """A file called `name` that holds `data`, for a command to name, such as a painted mask."""
    path = cache_folder() / "app" / hashlib.sha256(data).hexdigest()[:12] / name
    if not path.exists():
        write_bytes(path, data)
    return path


def is_users_own(path: Path) -> bool:
    """Whether `path` is neither a sample nor in the cache, so that results may go beside it."""
    samples = segmenter_samples.sample_paths().values()
    return not path.is_relative_to(cache_folder() / "app") and path not in samples


def keep_beside(image: Path, project: Path) -> Path:
    """A lasting path for `image`: its own, or if it is in the cache, that of a new copy."""
    if not image.is_relative_to(cache_folder() / "app"):
        return image
    copy = project.absolute().with_name(f"{image.stem}-{image.parent.name}{image.suffix}")
    write_bytes(copy, image.read_bytes())
    return copy
