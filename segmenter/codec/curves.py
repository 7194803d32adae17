"""Rate against distortion for one image, in .svq and in the formats that it competes with."""

import io

import numpy as np
import PIL.Image

from ..image import Image, ImageSource, as_image, to_8bit
from ..image.display import over_background
from ..metrics import psnr
from ..progress import checkpoint
from .encoding import encode
from .options import CompressOptions
from .targets import OutOfReach

PEERS = {"JPEG": {"optimize": True}, "WebP": {}, "AVIF": {}}
"""Pillow's encoders, and the settings that differ from its defaults."""

_PEER_QUALITIES = (10, 25, 45, 65, 80, 92)
_RATES = (0.125, 0.25, 0.5, 1, 2, 3)
_MOST_SIDE = 1280

Curve = list[tuple[float, float]]
"""Bits per pixel and PSNR, by rate."""


def comparable(source: ImageSource) -> Image:
    """What every format can hold, and soon: the middle of the image, 8 bits deep, over white."""
    image = as_image(source)
    top, left = (max(side - _MOST_SIDE, 0) // 2 for side in (image.height, image.width))
    middle = image.pixels[top : top + _MOST_SIDE, left : left + _MOST_SIDE]
    part = to_8bit(Image(middle, has_alpha=image.has_alpha))
    samples = over_background(part.samples, 255) if part.has_alpha else part.samples
    return Image(np.rint(samples).astype(np.uint8), name=image.name)


def rate_distortion(source: ImageSource, options: CompressOptions) -> dict[str, Curve]:
    """The curves of "svq", in the mode of `options`, and of the peers, on `comparable(source)`."""
    image = comparable(source)
    curves: dict[str, Curve] = {name: [] for name in ("svq", *PEERS)}
    for done, (rate, quality) in enumerate(zip(_RATES, _PEER_QUALITIES, strict=True)):
        checkpoint("measuring rates", done / len(_RATES))
        points = {"svq": _encode_own(image, options, rate)}
        for peer in PEERS:
            checkpoint()
            points[peer] = encode_peer(image, peer, quality)
        for name, point in points.items():
            if point is not None:
                size, picture = point
                curves[name].append((8 * size / (image.width * image.height), psnr(image, picture)))
    return {name: sorted(set(curve)) for name, curve in curves.items()}


def _encode_own(
    image: Image, options: CompressOptions, bpp: float
) -> tuple[int, np.ndarray] | None:
    """The bytes and the picture with `options` at a rate, unless that is out of reach."""
    try:
        result = encode(image, options.at_rate(bpp))
    except OutOfReach:
        return None
    return len(result.data), result.picture.pixels


def encode_peer(image: Image, peer: str, quality: int) -> tuple[int, np.ndarray]:
    """The bytes and the picture of one of PEERS."""
    original, file = PIL.Image.fromarray(image.pixels), io.BytesIO()
    original.save(file, peer, quality=quality, **PEERS[peer])
    return file.tell(), np.array(PIL.Image.open(file).convert(original.mode))
