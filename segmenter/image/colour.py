"""Colour spaces: sRGB, linear light, Oklab and CIELAB (D65).

`from_srgb` and `to_srgb` convert arrays. The inner kernels convert one float32 colour, have no
branches or calls, and vectorize inside the loops of other kernels.

Oklab: Ottosson, "A perceptual color space for image processing", 2020.
"""

from functools import cache

import numpy as np
from numpy import float32 as f32
from numpy.typing import ArrayLike, DTypeLike

from ..errors import SegmenterError
from ..jit import Kernel, kernel
from ..threads import map_chunks
from .model import full_scale
from .profiles import decode_srgb

Triple = tuple[f32, f32, f32]
Matrix = tuple[Triple, Triple, Triple]

_CHUNK = 1 << 15


def _both_ways(rows: ArrayLike) -> list[Matrix]:
    """A matrix and its inverse as tuples, which kernels compile in as constants."""
    matrices = np.array([rows, np.linalg.inv(np.asarray(rows))], f32)
    return [(tuple(a), tuple(b), tuple(c)) for a, b, c in matrices]


_TO_CONES, _FROM_CONES = _both_ways(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_OPPONENTS, _FROM_OPPONENTS = _both_ways(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_TO_XYZ, _FROM_XYZ = _both_ways(_XYZ / _XYZ.sum(axis=1, keepdims=True))  # relative to white
_LAB_KNEE = f32(6 / 29)
_LAB_SLOPE = f32(841 / 108)
_LAB_BLACK = f32(4 / 29)


def encode_srgb(linear: np.ndarray) -> np.ndarray:
    """sRGB values of 0 to 1 from linear light, which is clipped to that range."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


@cache
def linear_table(levels: int = 256) -> np.ndarray:
    """The float32 linear light of each sRGB level, for kernels to look up."""
    return decode_srgb(np.linspace(0, 1, levels)).astype(f32)


@kernel(inner=True, fastmath=True)
def cube_root(value: f32) -> f32:
    """The cube root to about six digits, and nearly 0 for anything below 0."""
    x = max(value, f32(1e-24))
    # A third of the exponent gives x ** (-1/3) within 4%; two steps of third order refine it.
    root = np.int32(f32(0x54A21D2A) - f32(f32(x).view(np.int32)) * f32(1 / 3)).view(f32)
    error = f32(1) - x * root * root * root
    root += root * error * (f32(1 / 3) + f32(2 / 9) * error)
    error = f32(1) - x * root * root * root
    root += root * error * (f32(1 / 3) + f32(2 / 9) * error)
    return x * root * root


@kernel(inner=True, fastmath=True)
def _times(m: Matrix, x: f32, y: f32, z: f32) -> Triple:
    return (
        m[0][0] * x + m[0][1] * y + m[0][2] * z,
        m[1][0] * x + m[1][1] * y + m[1][2] * z,
        m[2][0] * x + m[2][1] * y + m[2][2] * z,
    )


@kernel(inner=True, fastmath=True)
def linear_to_oklab(red: f32, green: f32, blue: f32) -> Triple:
    """L from 0 to 1; a and b within about 0.3 of 0."""
    long, medium, short = _times(_TO_CONES, red, green, blue)
    return _times(_TO_OPPONENTS, cube_root(long), cube_root(medium), cube_root(short))


@kernel(inner=True, fastmath=True)
def oklab_to_linear(lightness: f32, a: f32, b: f32) -> Triple:
    """Not clipped to the gamut."""
    x, y, z = _times(_FROM_OPPONENTS, lightness, a, b)
    return _times(_FROM_CONES, x * x * x, y * y * y, z * z * z)


@kernel(inner=True, fastmath=True)
def _lab_curve(t: f32) -> f32:
    root = cube_root(t)
    return root if root > _LAB_KNEE else _LAB_SLOPE * t + _LAB_BLACK


@kernel(inner=True, fastmath=True)
def _inverse_lab_curve(t: f32) -> f32:
    return t * t * t if t > _LAB_KNEE else (t - _LAB_BLACK) / _LAB_SLOPE


@kernel(inner=True, fastmath=True)
def linear_to_lab(red: f32, green: f32, blue: f32) -> Triple:
    """L from 0 to 100; a and b within about 110 of 0."""
    x, y, z = _times(_TO_XYZ, red, green, blue)
    x, y, z = _lab_curve(x), _lab_curve(y), _lab_curve(z)
    return f32(116) * y - f32(16), f32(500) * (x - y), f32(200) * (y - z)


@kernel(inner=True, fastmath=True)
def lab_to_linear(lightness: f32, a: f32, b: f32) -> Triple:
    """Not clipped to the gamut."""
    y = (lightness + f32(16)) / f32(116)
    x, z = y + a / f32(500), y - b / f32(200)
    return _times(_FROM_XYZ, _inverse_lab_curve(x), _inverse_lab_curve(y), _inverse_lab_curve(z))


@kernel
def _look_up(levels: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = table[levels[i]]


def _in_place(convert: Kernel) -> Kernel:
    """A kernel that applies an inner one to a flat array of triples."""

    @kernel(fastmath=True)
    def convert_triples(flat: np.ndarray) -> None:
        for i in range(len(flat) // 3):
            x, y, z = convert(flat[3 * i], flat[3 * i + 1], flat[3 * i + 2])
            flat[3 * i], flat[3 * i + 1], flat[3 * i + 2] = x, y, z

    return convert_triples


_FROM_LINEAR = {"oklab": _in_place(linear_to_oklab), "lab": _in_place(linear_to_lab)}
_TO_LINEAR = {"oklab": _in_place(oklab_to_linear), "lab": _in_place(lab_to_linear)}


def from_srgb(colours: np.ndarray, space: str) -> np.ndarray:
    """(..., 3) sRGB colours as float32 in `space`: "linear", "oklab" or "lab".

    The colours are uint8, uint16, or floats from 0 to 1.
    """
    source = _triples(colours, space)
    result = np.empty(source.shape, f32)

    def convert(start: int, stop: int) -> None:
        levels, out = source[start:stop].ravel(), result[start:stop].reshape(-1)
        if source.dtype in (np.uint8, np.uint16):
            _look_up(levels, linear_table(1 << 8 * source.itemsize), out)
        else:
            out[:] = decode_srgb(levels.astype(f32))
        if space != "linear":
            _FROM_LINEAR[space](out)

    map_chunks(convert, len(source), _CHUNK)
    return result.reshape(colours.shape)


def to_srgb(colours: np.ndarray, space: str, dtype: DTypeLike = np.uint8) -> np.ndarray:
    """The inverse of `from_srgb`. Colours outside the gamut are clipped."""
    source = _triples(colours, space)
    result = np.empty(source.shape, dtype)
    peak = full_scale(result.dtype)

    def convert(start: int, stop: int) -> None:
        linear = source[start:stop].astype(f32, order="C")
        if space != "linear":
            _TO_LINEAR[space](linear.reshape(-1))
        encoded = encode_srgb(linear)
        result[start:stop] = encoded if peak == 1 else np.rint(encoded * peak)

    map_chunks(convert, len(source), _CHUNK)
    return result.reshape(colours.shape)


def _triples(colours: np.ndarray, space: str) -> np.ndarray:
    if space != "linear" and space not in _FROM_LINEAR:
        raise SegmenterError(f"the colour space must be linear, oklab or lab, not {space!r}")
    if colours.shape[-1:] != (3,):
        raise SegmenterError(f"colours must have three channels, not the shape {colours.shape}")
    return colours.reshape(-1, 3)
