"""Packed colours, and the space in which their distances are measured.

A packed colour is a little-endian uint32 of the bytes R, G, B, A, so one comparison tests a pixel.
Its point has four coordinates: Oklab about mid-grey, weighted and multiplied by the opacity, and
the opacity itself. The squared distance between two points is then the mean of their squared
differences laid over black and laid over white.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint32 as u32

from ..image.colour import encode_srgb, linear_table, linear_to_oklab, oklab_to_linear
from ..jit import kernel
from ..threads import map_chunks

CLEAR = u32(0)
LEAST_VISIBLE = u32(1 << 24)
LEAST_OPAQUE = u32(255 << 24)

# Tuned for SSIMULACRA2 and CIEDE2000 on photographs, icons and screens outside the benchmarks.
_FLARE = f32(0.003)  # light that the screen reflects; it hides differences near black
_CHROMA = f32(1.25)
_OPACITY = f32(0.4)  # about the distance from mid-grey to black or to white
_MID_GREY = f32(0.55)
_STRAIGHT_CHROMA = f32(0.35)

_CHUNK = 1 << 18


def pack(samples: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """(..., C) uint8 grey or RGB samples, with or without alpha, as (...) packed colours."""
    channels = samples.shape[-1]
    source = np.require(samples, np.uint8, ["C", "W"]).reshape(-1)
    packed = np.empty(samples.shape[:-1], u32) if out is None else out
    flat = packed.reshape(-1)
    map_chunks(
        lambda start, stop: _pack(source[start * channels :], channels, flat[start:stop]),
        len(flat),
        4 * _CHUNK,
    )
    return packed


def unpack(colours: np.ndarray) -> np.ndarray:
    """Packed colours as (..., 4) uint8 RGBA."""
    return np.ascontiguousarray(colours)[..., None].view(np.uint8)


def to_points(colours: np.ndarray, *, straight: bool = False) -> np.ndarray:
    """The (n, 4) float32 points of n packed colours.

    `straight` points are a linear function of the sRGB levels, on about the same scale. They are
    for dithering between distant colours, whose mean in Oklab is not the colour of their mix.
    """
    points = np.empty((len(colours), 4), f32)
    fill_points(colours, linear_table(), straight, points.reshape(-1))
    return points


def to_colours(points: np.ndarray) -> np.ndarray:
    """The packed colours of (n, 4) points."""
    opacity = np.clip(points[:, 3:] / _OPACITY, 1e-6, 1)
    values = (points[:, :3] / opacity / [1, _CHROMA, _CHROMA] + [_MID_GREY, 0, 0]).astype(f32)
    _to_linear(values)
    rgba = np.hstack([encode_srgb(values - _FLARE), opacity])
    colours = pack(np.rint(rgba * 255).astype(np.uint8))
    return np.where(colours < LEAST_VISIBLE, CLEAR, colours)


@kernel(inner=True)
def hashed(colour: u32) -> np.uint64:
    """24 well-mixed bits."""
    return np.uint64(colour) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)


@kernel(inner=True)
def contrast(first: u32, second: u32) -> f32:
    """A rough, quick difference of two packed colours: the levels by which their bytes differ."""
    total = f32(0)
    for byte in range(4):
        shift = u32(8 * byte)
        total += abs(f32(np.uint8(first >> shift)) - f32(np.uint8(second >> shift)))
    return total


@kernel
def _pack(samples: np.ndarray, channels: int, out: np.ndarray) -> None:
    if channels == 4:
        for i in range(len(out)):
            low = samples[4 * i] | samples[4 * i + 1] << 8
            out[i] = low | samples[4 * i + 2] << 16 | samples[4 * i + 3] << 24
    elif channels == 3:
        for i in range(len(out)):
            low = samples[3 * i] | samples[3 * i + 1] << 8
            out[i] = low | samples[3 * i + 2] << 16 | 255 << 24
    else:
        for i in range(len(out)):
            alpha = samples[2 * i + 1] if channels == 2 else 255
            out[i] = samples[channels * i] * 0x010101 | alpha << 24


@kernel(fastmath=True)
def fill_points(colours: np.ndarray, linear: np.ndarray, straight: bool, out: np.ndarray) -> None:
    """`to_points` for kernels: `linear` is `linear_table()`, and `out` is flat."""
    if straight:
        for i in range(len(colours)):
            red, green = f32(colours[i] & u32(255)), f32(colours[i] >> u32(8) & u32(255))
            blue, opacity = f32(colours[i] >> u32(16) & u32(255)), f32(colours[i] >> u32(24))
            luma, scale = (
                f32(0.3) * red + f32(0.59) * green + f32(0.11) * blue,
                opacity / f32(255**2),
            )
            out[4 * i] = scale * (luma - f32(127.5)) * 2 * _OPACITY
            out[4 * i + 1] = scale * (red - luma) * _STRAIGHT_CHROMA
            out[4 * i + 2] = scale * (blue - luma) * _STRAIGHT_CHROMA
            out[4 * i + 3] = opacity * f32(1 / 255) * _OPACITY
        return
    for i in range(len(colours)):  # the look-ups go first, so that the rest vectorizes
        colour = colours[i]
        out[4 * i] = linear[colour & u32(255)]
        out[4 * i + 1] = linear[colour >> u32(8) & u32(255)]
        out[4 * i + 2] = linear[colour >> u32(16) & u32(255)]
    for i in range(len(colours)):
        opacity = f32(colours[i] >> u32(24)) * f32(1 / 255)
        red, green, blue = out[4 * i], out[4 * i + 1], out[4 * i + 2]
        lightness, a, b = linear_to_oklab(red + _FLARE, green + _FLARE, blue + _FLARE)
        out[4 * i] = opacity * (lightness - _MID_GREY)
        out[4 * i + 1] = opacity * a * _CHROMA
        out[4 * i + 2] = opacity * b * _CHROMA
        out[4 * i + 3] = opacity * _OPACITY


@kernel
def _to_linear(values: np.ndarray) -> None:
    for i in range(len(values)):
        red, green, blue = oklab_to_linear(values[i, 0], values[i, 1], values[i, 2])
        values[i, 0], values[i, 1], values[i, 2] = red, green, blue
