"""An image ready to be segmented: the pixels that count, and what has been computed from them."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..image import Image, from_srgb, preview
from ..jit import kernel
from .shrink import find_anchors, shrink, working_shape

Value = TypeVar("Value")


class Memo:
    """Keeps the values last asked for, so that memory stays flat however settings change."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
                return self._values[key]
        value = compute()
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                del self._values[next(iter(self._values))]
        return value


@dataclass(frozen=True, eq=False)
class Scene:
    """An image, and a `mask` that is True at the pixels to use (None for all; never all False)."""

    image: Image
    mask: np.ndarray | None = None
    cached: Memo = field(default_factory=lambda: Memo(24))
    """`cached(key, function)` calls the function once, for as long as the key stays in use."""
    _patches: Memo = field(default_factory=lambda: Memo(1))

    def with_mask(self, mask: np.ndarray | None) -> "Scene":
        """The same image under another mask, keeping what does not depend on the mask."""
        return Scene(self.image, mask, _patches=self._patches)

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.height, self.image.width

    @property
    def channels(self) -> int:
        """The channels other than alpha."""
        return self.image.colour.shape[2]

    @cached_property
    def pixel_count(self) -> int:
        """The pixels that are not left out."""
        height, width = self.shape
        return height * width if self.mask is None else int(np.count_nonzero(self.mask))

    @property
    def pixel_bytes(self) -> np.ndarray:
        """A row of bytes for each pixel, which lets one kernel serve every depth."""
        return self.image.samples.reshape(-1, self.image.channels).view(np.uint8)

    @property
    def flat_mask(self) -> np.ndarray:
        """The mask as kernels take it: one dimension, and empty if every pixel is used."""
        return np.empty(0, bool) if self.mask is None else self.mask.reshape(-1)

    def values_at(self, pixels: np.ndarray) -> np.ndarray:
        """The channels other than alpha, as one more axis, at these flat indices."""
        samples = self.image.samples.reshape(-1, self.image.channels)
        return samples.take(pixels, axis=0)[..., : self.channels]

    @cached_property
    def is_flat(self) -> bool:
        """Whether every pixel in use has the same value."""
        colour_bytes = self.channels * self.image.pixels.itemsize
        return _all_alike(self.pixel_bytes, colour_bytes, self.flat_mask)

    @cached_property
    def anchors(self) -> np.ndarray:
        """For each pixel of `picture`, the flat index of a used pixel under it, or -1."""
        return find_anchors(self.shape, working_shape(*self.shape), self.mask)

    @cached_property
    def picture_mask(self) -> np.ndarray | None:
        """True at each pixel of `picture` that covers any pixel in use."""
        return None if self.mask is None else self.anchors >= 0

    def shrunk(self) -> np.ndarray:
        """The image's own values at working size, (h, w, C) float32."""
        return shrink(self.image.samples, self.channels, self.mask, self.anchors.shape)

    @cached_property
    def picture(self) -> np.ndarray:
        """The image at working size, (h, w, C) float32: CIELAB, or channels that span about 100."""
        is_8bit = self.image.pixels.dtype == np.uint8
        if is_8bit and self.channels == 3 and self.anchors.shape == self.shape:
            return from_srgb(self.image.colour, "lab")
        small = self.shrunk()
        low, high = 0.0, 255.0
        if not is_8bit:  # deep images seldom fill their range
            used = small if self.picture_mask is None else small[self.picture_mask]
            low, high = map(float, np.percentile(used, (0.1, 99.9)))
            if low == high:
                low, high = float(used.min()), float(used.max())
        small -= low
        small /= high - low or 1.0
        if self.channels == 3:
            return from_srgb(np.clip(small, 0, 1, out=small), "lab")
        small *= 100
        return np.clip(small, -100, 200, out=small)

    def patches(self, model: str | None = None) -> np.ndarray:
        """The deep features of the image's patches, from the network in the folder `model`."""
        from .deep import patch_features

        return self._patches(model, lambda: patch_features(preview(self.image)[..., :3], model))


@kernel(counted=False)
def _all_alike(pixels: np.ndarray, colour_bytes: int, mask: np.ndarray) -> bool:
    first = -1
    for pixel in range(len(pixels)):
        if len(mask) and not mask[pixel]:
            continue
        if first < 0:
            first = pixel
        for byte in range(colour_bytes):
            if pixels[pixel, byte] != pixels[first, byte]:
                return False
    return True
