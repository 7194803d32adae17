"""The settings of `compress`."""

from dataclasses import dataclass, replace
from typing import Self

from ..errors import UsageError
from ..options import ByteSize, Choice, Number, Options, option

MAX_BLOCK = 8
MAX_CODES = 4096
DEFAULT_BLOCK = 2
DEFAULT_CODES = 200
DEFAULT_QUALITY = 85

TARGETS = ("quality", "bpp", "psnr", "size")
"""The options that say how far to compress. At most one may be set."""

_BLOCKS = {"mode": ("blocks",)}


@dataclass(frozen=True, kw_only=True)
class CompressOptions(Options):
    mode: str = option(
        "auto",
        Choice(("auto", "subband", "blocks", "palette")),
        "Use subband for photos, palette for graphics, or blocks for textbook vector quantization; "
        "auto picks one of the first two.",
    )
    quality: float | None = option(
        None,
        Number(0, 100),
        f"How good the picture should look; {DEFAULT_QUALITY} if there is no other target.",
    )
    bpp: float | None = option(None, Number(0.001, 128), "The most bits per pixel to spend.")
    psnr: float | None = option(None, Number(1, 150), "The least PSNR to reach, in dB.")
    size: int | None = option(None, ByteSize(), "The largest file to write.")
    tune: str | None = option(
        None,
        Choice(("eye", "psnr")),
        "What to spend bits on; if left out, psnr for the targets bpp and psnr, else eye.",
        advanced=True,
        when={"mode": ("auto", "subband")},
    )
    block: int | None = option(
        None,
        Number(1, MAX_BLOCK, whole=True),
        f"The side of a block in pixels; {DEFAULT_BLOCK} if left out.",
        when=_BLOCKS,
    )
    codes: int | None = option(
        None,
        Number(1, MAX_CODES, whole=True),
        f"The size of the codebook; if left out, {DEFAULT_CODES} or what the target needs.",
        when=_BLOCKS,
    )
    search: str | None = option(
        None,
        Choice(("full", "tree")),
        "Compare each block with every code, or descend a tree of them, which is quicker and a "
        "little worse; if left out, tree above 1,024 codes.",
        advanced=True,
        when=_BLOCKS,
    )
    colors: int | None = option(
        None,
        Number(2, 256, whole=True),
        f"The most colours to keep; if left out, all of up to {MAX_CODES:,}, or else 256.",
        when={"mode": ("palette",)},
    )
    seed: int = option(
        0, Number(0, 2**32 - 1, whole=True), "Seeds k-means.", advanced=True, when=_BLOCKS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        targets = [name for name in TARGETS if getattr(self, name) is not None]
        if len(targets) > 1:
            raise UsageError(f"{' and '.join(targets)} are each a target; give only one")
        # An option of one mode asks for that mode.
        for name, mode in _MODE_OF_OPTION.items():
            if getattr(self, name) is not None and self.mode != mode:
                if self.mode != "auto":
                    raise UsageError(f"{name} is for mode {mode}, not {self.mode}; leave it out")
                object.__setattr__(self, "mode", mode)

    def at_rate(self, bpp: float) -> Self:
        """The same settings, with `bpp` as the target."""
        return replace(self, quality=None, psnr=None, size=None, bpp=bpp)


_MODE_OF_OPTION = {"block": "blocks", "codes": "blocks", "search": "blocks", "colors": "palette"}
