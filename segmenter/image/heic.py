"""HEIC, as phones write it. libheif turns the pictures upright."""

from typing import BinaryIO

import numpy as np
import pi_heif

from .model import Image, ImageInfo
from .profiles import coded_profile, fitting_profile


class HeicDecoder:
    """The primary picture comes first. Thumbnails and depth maps are not frames."""

    def __init__(self, file: BinaryIO) -> None:
        self._coded_profile = coded_profile(file.read(8192))
        file.seek(0)
        pictures = pi_heif.open_heif(file, convert_hdr_to_8bit=False)
        self._pictures = sorted(pictures, key=lambda picture: not picture.info["primary"])
        first = self._pictures[0]
        self.largest_frame = max((p.size for p in self._pictures), key=lambda s: s[0] * s[1])
        self.info = ImageInfo(
            format="HEIC",
            width=first.size[0],
            height=first.size[1],
            channels=len(first.mode.split(";")[0]),
            dtype="uint16" if ";16" in first.mode else "uint8",
            has_alpha=first.has_alpha,
            has_profile=bool(first.info.get("icc_profile") or self._coded_profile),
            frame_count=len(self._pictures),
        )

    def frame(self, index: int) -> Image:
        picture = self._pictures[index]
        pixels = np.atleast_3d(np.asarray(picture))[:, : picture.size[0]]
        colours = pixels.shape[2] - picture.has_alpha
        profile = fitting_profile(picture.info.get("icc_profile") or self._coded_profile, colours)
        return Image(pixels, has_alpha=picture.has_alpha, icc_profile=profile)
