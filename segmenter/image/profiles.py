"""ICC profiles. Pixels keep their file's values and carry the profile; these convert to sRGB."""

import dataclasses
import io
from functools import lru_cache
from typing import Any

import numpy as np

from .model import Image, strips

_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}


def fitting_profile(profile: bytes | None, channels: int) -> bytes | None:
    """`profile`, if it describes this many colour channels. Viewers ignore one that does not."""
    fits = profile and profile[36:40] == b"acsp" and profile[16:20] == _SPACES.get(channels)
    return profile if fits else None


@lru_cache(maxsize=8)
def _transform(profile: bytes, mode: str) -> Any:
    """From `profile` to sRGB; None if the profile is damaged, as viewers then ignore it."""
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            # The one-pixel cache is all that keeps threads from sharing a transform.
            flags=ImageCms.Flags.NOCACHE | (ImageCms.Flags.NOOPTIMIZE if mode == "L" else 0),
        )
    except ImageCms.PyCMSError:
        return None


def cmyk_to_srgb(picture: Any, profile: bytes | None) -> Any:
    """A Pillow CMYK image in sRGB: by its profile, or as ideal inks if it has none."""
    profile = fitting_profile(profile, 4)
    transform = profile and _transform(profile, "CMYK")
    return transform.apply(picture) if transform else picture.convert("RGB")


def _convert(colour: np.ndarray, profile: bytes) -> np.ndarray:
    """(H, W, 1) or (H, W, 3) uint8 values in sRGB, in the same shape."""
    import PIL.Image

    grey = colour.shape[2] == 1
    transform = _transform(profile, "L" if grey else "RGB")
    if transform is None:
        return colour
    if grey:
        levels = transform.apply(PIL.Image.frombytes("L", (256, 1), bytes(range(256))))
        return np.asarray(levels)[0, :, 1][colour]
    return np.asarray(transform.apply(PIL.Image.fromarray(colour)))


@lru_cache(maxsize=8)
def is_srgb(profile: bytes | None) -> bool:
    """Whether leaving the profile out would change no colour by more than one level in 255."""
    if profile is None:
        return True
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    if fitting_profile(profile, 1):
        probe = levels.reshape(1, -1, 1)
    else:
        probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    return bool(np.abs(_convert(probe, profile).astype(int) - probe).max() <= 1)


def apply_profile(image: Image) -> Image:
    """An 8-bit grey or RGB image with its values in sRGB, and no profile."""
    profile = fitting_profile(image.icc_profile, image.colour.shape[2])
    if profile is None or is_srgb(profile):
        return dataclasses.replace(image, icc_profile=None)
    result = dataclasses.replace(image, pixels=image.pixels.copy(), icc_profile=None)
    for rows in strips(image.height, image.width):
        result.colour[rows] = _convert(image.colour[rows], profile)
    return result
