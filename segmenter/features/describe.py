"""The features of pixels, before scaling: colour, position, blocks and texture."""

from dataclasses import dataclass

import numpy as np

from ..errors import SegmenterError
from ..image import from_srgb
from .scene import Scene

_PERCEPTUAL = ("lab", "oklab")
# Texture is a log energy with a floor that suits values up to 100. Deep images may use a small part
# of their range, so their floor is set far lower.
_TEXTURE_SCALES = {"uint8": 100 / 255, "uint16": 1.0, "float32": 65535.0}


@dataclass(frozen=True, kw_only=True)
class Features:
    """Which features describe a pixel. With blocks, a block's pixels are all described alike."""

    weights: tuple[tuple[str, float], ...]
    space: str
    block: int = 2

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.weights)

    @property
    def tile(self) -> int:
        """The side of the squares within which features do not change."""
        return self.block if "blocks" in self.names else 1

    def colour(self, values: np.ndarray) -> np.ndarray:
        """Pixel values, (..., C) in the image's own type, as float32 in this colour space."""
        if self.space in _PERCEPTUAL:
            return from_srgb(np.ascontiguousarray(values), self.space)
        return values.astype(np.float32, order="C")

    def at(self, scene: Scene, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Each feature but deep, (n, width) float32, at the used pixels with these flat indices."""
        if self.names == ("colour",):
            return {"colour": self.colour(scene.values_at(pixels))}
        height, width = scene.shape
        rows, columns = np.divmod(pixels, width)
        found = {}
        if "blocks" in self.names:
            rows, columns = rows - rows % self.block, columns - columns % self.block
            found["colour"], found["blocks"] = self._blocks(scene, rows, columns)
        elif "colour" in self.names:
            found["colour"] = self.colour(scene.values_at(pixels))
        if "position" in self.names:
            found["position"] = np.stack(
                [columns, rows], axis=1, dtype=np.float32, casting="unsafe"
            )
            found["position"] /= max(height, width)
        if "texture" in self.names:
            responses = scene.cached("texture", lambda: _texture(scene))
            h, w, depth = responses.shape
            under = rows * h // height * w + columns * w // width
            found["texture"] = responses.reshape(-1, depth).take(under, axis=0)
        return {name: found[name] for name in self.names if name != "deep"}

    def tone(self, name: str, width: int, channels: int) -> np.ndarray:
        """The direction in which the feature `name` grows brighter, which orders the classes."""
        if self.space in _PERCEPTUAL and name in ("colour", "blocks"):
            return (np.arange(width) % channels == 0).astype(float)
        return np.ones(width)

    def _blocks(
        self, scene: Scene, top: np.ndarray, left: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each block's mean colour, and its pixels, where the mean stands in for any left out."""
        height, width = scene.shape
        down, across = np.divmod(np.arange(self.block**2), self.block)
        pixels = np.minimum(top[:, None] + down, height - 1) * width
        pixels += np.minimum(left[:, None] + across, width - 1)
        values = scene.values_at(pixels)
        if scene.mask is None:
            blocks = self.colour(values)
            return np.einsum("npc->nc", blocks) / self.block**2, blocks.reshape(len(top), -1)
        used = scene.flat_mask[pixels][..., None]
        blocks = self.colour(np.where(used, values, 0)) * used
        mean = np.einsum("npc->nc", blocks) / used.sum(axis=1, dtype=np.float32)
        return mean, np.where(used, blocks, mean[:, None]).reshape(len(top), -1)


def choose_space(scene: Scene, asked: str, *, shared: bool = False) -> str:
    """The colour space for this image. If `shared`, the choice rests on its type alone."""
    is_rgb = scene.channels == 3
    if is_rgb and scene.image.pixels.dtype.kind == "f":
        colour = scene.image.colour
        is_rgb = asked != "auto" or (
            not shared and np.nanmin(colour) >= 0 and np.nanmax(colour) <= 1
        )
    if asked == "auto":
        return "lab" if is_rgb else "raw"
    if asked in _PERCEPTUAL and not is_rgb:
        if scene.channels == 1:
            return "raw"
        raise SegmenterError(f"{asked} needs three channels, not {scene.channels}; use --space raw")
    return asked


def _texture(scene: Scene) -> np.ndarray:
    """The texture of the mean of the channels, on a scale that is the same in every image."""
    from .texture import texture_responses

    tone = (
        scene.shrunk().mean(axis=2, keepdims=True) * _TEXTURE_SCALES[scene.image.pixels.dtype.name]
    )
    return texture_responses(tone, scene.picture_mask)
