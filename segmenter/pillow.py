"""Import this, and Pillow opens and saves .svq files.

    import segmenter.pillow
    Image.open("a.png").save("a.svq", bpp=1.0)    # the keywords of `segmenter.compress`
    Image.open("a.svq").show()

Pillow has no mode for 16-bit colour, so such files open with 8 bits; `decompress` keeps all 16.
"""

from typing import IO, Any

import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps

from . import codec
from .codec.container import MAGIC, unpack
from .codec.options import CompressOptions
from .errors import SegmenterError
from .image import Image, to_8bit
from .options import declared

_MODES = ("L", "LA", "RGB", "RGBA")
_OPAQUE_MODES = {"1": "L", "L": "L", "P": "RGB", "PA": "RGB", "RGB": "RGB"}


class SvqImageFile(PIL.ImageFile.ImageFile):
    format = "SVQ"
    format_description = "Segmenter vector quantization"

    def _open(self) -> None:
        assert self.fp is not None
        start = self.fp.tell()
        try:
            header, _ = unpack(self.fp.read())
        except SegmenterError as error:
            raise OSError(str(error)) from None
        self._size = header.width, header.height
        is_deep_grey = (header.channels, header.depth) == (1, 16)
        self._mode = "I;16" if is_deep_grey else _MODES[header.channels - 1]
        if header.icc_profile:
            self.info["icc_profile"] = header.icc_profile
        self.tile = [PIL.ImageFile._Tile("svq", (0, 0, *self.size), start)]


class _Decoder(PIL.ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        assert self.fd is not None
        try:
            # Pillow has applied its own limit on the size by now.
            image = codec.decode(self.fd.read(), max_pixels=self.state.xsize * self.state.ysize)
        except SegmenterError as error:
            raise OSError(str(error)) from None
        pixels = image.pixels.astype("<u2") if self.mode == "I;16" else to_8bit(image).pixels
        self.set_as_raw(pixels.tobytes())
        return -1, 0


def _save(picture: PIL.Image.Image, file: IO[bytes], name: str | bytes) -> None:
    given = picture.encoderinfo
    names = [entry.name for entry in declared(CompressOptions)]
    profile = given.get("icc_profile", picture.info.get("icc_profile"))
    picture = PIL.ImageOps.exif_transpose(picture)  # an .svq file has no orientation
    if picture.mode in _OPAQUE_MODES:
        picture = picture.convert(_OPAQUE_MODES[picture.mode] + "A" * picture.has_transparency_data)
    if picture.mode not in _MODES and not picture.mode.startswith("I;16"):
        raise OSError(f"cannot write mode {picture.mode} as SVQ")
    pixels = np.array(picture, np.uint8 if picture.mode in _MODES else np.uint16)
    image = Image(pixels, has_alpha=picture.mode.endswith("A"), icc_profile=profile)
    file.write(codec.compress(image, **{key: given[key] for key in names if key in given}))


PIL.Image.register_open(SvqImageFile.format, SvqImageFile, lambda head: head.startswith(MAGIC))
PIL.Image.register_decoder("svq", _Decoder)
PIL.Image.register_save(SvqImageFile.format, _save)
PIL.Image.register_extension(SvqImageFile.format, ".svq")
