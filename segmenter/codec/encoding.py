"""From an image to an .svq file."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import SegmenterError
from ..image import Image, ImageSource, as_image
from ..image.formats import MAX_PIXELS
from ..metrics import psnr, ssim
from .blocks import encode_blocks
from .container import MAX_PROFILE_BYTES
from .decoding import decode, describe
from .options import CompressOptions
from .targets import Goal, OutOfReach


@dataclass(frozen=True, eq=False)
class Compressed:
    """An image and the file that was made of it."""

    original: Image = field(repr=False)
    data: bytes = field(repr=False)
    notes: tuple[str, ...] = ()
    """Lines for the user, such as why the file is well under its target."""

    @cached_property
    def picture(self) -> Image:
        """What the file decodes to."""
        return decode(self.data, max_pixels=self.original.width * self.original.height)

    @cached_property
    def figures(self) -> dict[str, Any]:
        """mode, bytes, ratio, bpp, psnr and ssim; with a codebook, block, codes, textbook_bpp."""
        facts = describe(self.data)
        names = ("mode", "bytes", "ratio", "bpp", "block", "codes", "textbook_bpp")
        return {name: facts[name] for name in names if name in facts} | {
            "psnr": psnr(self.original, self.picture),
            "ssim": ssim(self.original, self.picture),
        }


def compress(image: ImageSource, *, max_pixels: int = MAX_PIXELS, **settings: Any) -> bytes:
    """The bytes of an .svq file. The keywords are the flags of `segmenter compress`."""
    return encode(image, CompressOptions.from_settings(settings), max_pixels=max_pixels).data


def encode(
    source: ImageSource, options: CompressOptions, *, max_pixels: int = MAX_PIXELS
) -> Compressed:
    """Compress a path, an Image or an array."""
    image = as_image(source, max_pixels=max_pixels)
    _check_storable(image)
    try:
        trial = encode_blocks(image, options, Goal.from_options(options, image))
    except OutOfReach as error:
        raise OutOfReach(f"{image.name}: {error}") from None
    return Compressed(image, trial.data, trial.notes)


def _check_storable(image: Image) -> None:
    if image.pixels.dtype.kind == "f":
        cause = "its samples are floating-point"
    elif image.colour.shape[2] not in (1, 3):
        cause = f"it has {image.colour.shape[2]} channels besides any alpha"
    elif len(image.icc_profile or b"") > MAX_PROFILE_BYTES:
        raise SegmenterError(f"{image.name}: its colour profile is over 16 MiB; convert it to sRGB")
    else:
        return
    raise SegmenterError(
        f"{image.name}: {cause}, and .svq holds grey or RGB of 8 or 16 bits; keep it as TIFF"
    )
