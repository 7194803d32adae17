"""ICC profiles. Pixels keep their file's values and carry the profile; these convert to sRGB."""

import dataclasses
import io
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import imagecodecs
import numpy as np

from ..threads import map_items
from .model import Image, strips

_SPACES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_SRGB_CHROMATICITIES = 0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06
_CODED_PRIMARIES = {
    9: (0.3127, 0.329, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),  # Rec. 2020
    12: (0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),  # Display P3
}
_FIXED_DATE = bytes.fromhex("07d0 0001 0001 0000 0000 0000")  # the same input, the same output


def decode_srgb(encoded: np.ndarray) -> np.ndarray:
    """Linear light from sRGB values of 0 to 1."""
    curve = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)


def fitting_profile(profile: bytes | None, channels: int) -> bytes | None:
    """`profile`, if it describes this many colour channels. Viewers ignore one that does not."""
    fits = profile and profile[36:40] == b"acsp" and profile[16:20] == _SPACES.get(channels)
    return profile if fits else None


def described_profile(
    channels: int, chromaticities: Sequence[float] | None, gamma: float | None
) -> bytes | None:
    """A profile for a file that states its colour space in numbers; None if that is about sRGB.

    `chromaticities` are x and y of white, red, green and blue; `gamma` is the decoding exponent.
    """
    if chromaticities is None and gamma is None:
        return None
    points = np.array(chromaticities or _SRGB_CHROMATICITIES)
    is_usual_curve = gamma is None or abs(gamma - 2.2) < 0.05
    if is_usual_curve and (channels == 1 or np.allclose(points, _SRGB_CHROMATICITIES, atol=0.01)):
        return None
    levels = np.linspace(0, 1, 256)
    curve = decode_srgb(levels) if gamma is None else levels**gamma
    try:
        profile = imagecodecs.cms_profile(
            "gray" if channels == 1 else "rgb",
            whitepoint=[*points[:2], 1],
            primaries=None if channels == 1 else np.insert(points[2:], [2, 4, 6], 1).tolist(),
            transferfunction=np.rint(curve * 65535).astype(np.uint16),
        )
    except imagecodecs.CmsError:  # viewers ignore impossible numbers too
        return None
    return profile[:24] + _FIXED_DATE + profile[36:]


def coded_profile(head: bytes) -> bytes | None:
    """The profile for the wide primaries that a PNG, AVIF or HEIC header may name by number."""
    found = re.search(rb"(?:\0\0\0\x04cICP|colrnclx\0)(.)", head, re.DOTALL)
    return described_profile(3, _CODED_PRIMARIES.get(found[1][0]) if found else None, None)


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

    def convert(rows: slice) -> None:
        result.colour[rows] = _convert(image.colour[rows], profile)

    map_items(convert, list(strips(image.height, image.width)))
    return result
