"""The .svq file: a header, a list of streams and a checksum. docs/svq-format.md specifies it."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..errors import SegmenterError
from ..image import Image, PixelSize

MAGIC = b"\x89SVQ"
VERSION = 1
MODES = ("subband", "blocks", "palette")
MAX_SIDE = 1 << 18
MAX_PROFILE_BYTES = 1 << 24

_MAX_NUMBER_BYTES = 5
_PROFILE, _PIXEL_SIZE = b"\x01", b"\x02"
_SIDES = struct.Struct(">dd")


class DamagedFile(SegmenterError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"the file is damaged ({cause}); copy it again")


@dataclass(frozen=True, kw_only=True)
class Header:
    mode: str
    width: int
    height: int
    channels: int
    """1 is grey and 3 is RGB; 2 and 4 add alpha."""
    depth: int
    """8 or 16 bits a sample."""
    has_coverage: bool = False
    """Whether the clear and the opaque pixels are stored apart from the rest of alpha."""
    icc_profile: bytes | None = None
    pixel_size: PixelSize | None = None

    @property
    def has_alpha(self) -> bool:
        return self.channels in (2, 4)

    @property
    def dtype(self) -> str:
        return f"uint{self.depth}"


def header_of(image: Image, mode: str, *, has_coverage: bool) -> Header:
    """The header of `image` stored in `mode`."""
    return Header(
        mode=mode,
        width=image.width,
        height=image.height,
        channels=image.channels,
        depth=8 * image.pixels.itemsize,
        has_coverage=has_coverage,
        icc_profile=image.icc_profile,
        pixel_size=image.pixel_size,
    )


def pack(header: Header, streams: Iterable[bytes]) -> bytes:
    """The bytes of a file."""
    layout = MODES.index(header.mode) << 4 | header.has_coverage << 3
    layout |= (header.depth == 16) << 2 | header.channels - 1
    body = MAGIC + bytes([VERSION, layout]) + varint(header.width) + varint(header.height)
    body += joined([joined(_properties(header)), *streams])
    return body + zlib.crc32(body).to_bytes(4)


def joined(streams: Iterable[bytes]) -> bytes:
    """The bytes from which `Streams` reads these."""
    return b"".join(varint(len(stream)) + stream for stream in streams)


def varint(value: int) -> bytes:
    """The bytes from which `Streams.number` reads `value`."""
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def unpack(data: bytes) -> tuple[Header, "Streams"]:
    """The header and the streams of a file whose checksum holds."""
    if not data.startswith(MAGIC):
        raise SegmenterError("this is not an .svq file" if data else "the file is empty")
    if len(data) < len(MAGIC) + 6 or zlib.crc32(data[:-4]).to_bytes(4) != data[-4:]:
        raise DamagedFile("it is cut short or altered")
    version, layout = data[len(MAGIC) : len(MAGIC) + 2]
    if version > VERSION or layout >> 4 >= len(MODES):
        kind = f"version {version}" if version > VERSION else f"mode {layout >> 4}"
        raise SegmenterError(f"it has .svq {kind}; update Segmenter to read it")
    if version != VERSION or layout & 9 == 8:
        raise DamagedFile("its header is not valid")
    streams = Streams(data[len(MAGIC) + 2 : -4])
    width, height = streams.number(), streams.number()
    if not (1 <= width <= MAX_SIDE and 1 <= height <= MAX_SIDE):
        raise DamagedFile(f"it claims {width} x {height} pixels")
    properties = {stream[:1]: stream[1:] for stream in Streams(next(streams)).rest()}
    header = Header(
        mode=MODES[layout >> 4],
        width=width,
        height=height,
        channels=(layout & 3) + 1,
        depth=16 if layout & 4 else 8,
        has_coverage=bool(layout & 8),
        icc_profile=_read_profile(properties.get(_PROFILE)),
        pixel_size=_read_pixel_size(properties.get(_PIXEL_SIZE)),
    )
    return header, streams


class Streams(Iterator[bytes]):
    """The streams of a file, in order. To ask for one more than there are is an error."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def __next__(self) -> bytes:
        return self._bytes(self.number())

    def take(self, count: int) -> list[bytes]:
        return [next(self) for _ in range(count)]

    def rest(self) -> list[bytes]:
        streams = []
        while self._position < len(self._data):
            streams.append(next(self))
        return streams

    def number(self) -> int:
        value = 0
        for place in range(_MAX_NUMBER_BYTES):
            (byte,) = self._bytes(1)
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value
        raise DamagedFile("a number in it is too long")

    def expect_end(self) -> None:
        if self._position != len(self._data):
            raise DamagedFile("it holds more than its picture")

    def _bytes(self, count: int) -> bytes:
        self._position += count
        if self._position > len(self._data):
            raise DamagedFile("a part of it is missing")
        return self._data[self._position - count : self._position]


def _properties(header: Header) -> Iterator[bytes]:
    if header.icc_profile:
        yield _PROFILE + zlib.compress(header.icc_profile, 9)
    if size := header.pixel_size:
        yield _PIXEL_SIZE + _SIDES.pack(size.x, size.y) + size.unit.encode(errors="replace")


def _read_pixel_size(stream: bytes | None) -> PixelSize | None:
    if stream is None:
        return None
    try:
        x, y = _SIDES.unpack_from(stream)
        return PixelSize(x, y, stream[_SIDES.size :].decode(errors="replace"))
    except (struct.error, SegmenterError):
        raise DamagedFile("its pixel size is not valid") from None


def _read_profile(stream: bytes | None) -> bytes | None:
    if stream is None:
        return None
    inflater = zlib.decompressobj()
    try:
        profile = inflater.decompress(stream, MAX_PROFILE_BYTES)
    except zlib.error:
        raise DamagedFile("its colour profile is not valid") from None
    if not inflater.eof:
        raise DamagedFile("its colour profile does not end")
    return profile
