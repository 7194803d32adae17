"""Copies of image files without their metadata, which may say where a photo was taken.

The picture is not decoded, so nothing is lost, and no copy is longer than its original. What
affects the look stays: the profile, the orientation and the timing.
"""

import io
import re
import struct
from collections.abc import Iterator

from ..errors import SegmenterError
from .everyday import exif_orientation
from .formats import PNG_SIGNATURE, identify_format
from .png import chunk, chunks_of

_PNG_CHUNKS = b"IHDR PLTE IDAT IEND tRNS iCCP sRGB gAMA cHRM cICP sCAL acTL fcTL fdAT".split()
_WEBP_CHUNKS = b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ICCP", b"ANIM", b"ANMF"
_WEBP_EXIF_FLAG, _WEBP_XMP_FLAG = 0x08, 0x04
_JPEG_APPLICATIONS = b"JFIF\0", b"ICC_PROFILE\0", b"Adobe"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_GIF_APPLICATIONS = b"NETSCAPE2.0", b"ANIMEXTS1.0", b"ICCRGBG1012"
_TIFF_DIRECTORIES = 34665, 34853  # EXIF, GPS
# Description, XMP, IPTC, Photoshop, then GeoTIFF's and GDAL's.
_TIFF_TAGS = 270, 700, 33723, 34377, 33550, 33922, 34264, 34735, 34736, 34737, 42112, 50844
_TIFF_TYPE_SIZES = 0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8


def strip_metadata(contents: bytes) -> bytes:
    """The contents of a file that `read_image` accepts, less its metadata."""
    format = identify_format(contents[:64])
    try:
        return _STRIPPERS[format](contents) if format in _STRIPPERS else contents
    except (struct.error, IndexError, ValueError) as error:
        raise SegmenterError("its metadata is damaged and cannot be removed") from error


def _orientation_only(exif: bytes) -> bytes:
    """EXIF that holds this one's orientation and nothing else; empty if that is upright."""
    orientation = exif_orientation(exif)
    fields = 8, 1, 0x0112, 3, 1, orientation, 0, 0
    return b"MM\0*" + struct.pack(">IHHHIHHI", *fields) if orientation != 1 else b""


def _png(contents: bytes) -> bytes:
    pieces: list[bytes | memoryview] = [PNG_SIGNATURE]
    for kind, whole in chunks_of(contents):
        if kind in _PNG_CHUNKS:
            pieces.append(whole)
        elif kind == b"eXIf" and (exif := _orientation_only(bytes(whole[8:-4]))):
            pieces += chunk(kind, exif)
    return b"".join(pieces)


def _jpeg(contents: bytes) -> bytes:
    """Also drops what follows the picture: phones put videos and second pictures there."""
    pieces, at = [contents[:2]], 2
    while (found := _JPEG_MARKER.search(contents, at)) and found[0] != b"\xff\xd9":
        start, marker = found.start(), found[0][1]
        at = start + 2 + int.from_bytes(contents[start + 2 : start + 4])
        body = contents[start + 4 : at]
        if marker == 0xDA:  # a scan's data runs on to the next marker
            following = _JPEG_MARKER.search(contents, at)
            at = following.start() if following else len(contents)
        if marker < 0xE0 or (marker <= 0xEF and body.startswith(_JPEG_APPLICATIONS)):
            pieces.append(contents[start:at])
        elif body.startswith(b"Exif\0\0") and (exif := _orientation_only(body)):
            pieces.append(b"\xff\xe1" + (len(exif) + 8).to_bytes(2) + b"Exif\0\0" + exif)
    return b"".join([*pieces, b"\xff\xd9"])


def _webp(contents: bytes) -> bytes:
    body, at, flags = bytearray(b"WEBP"), 12, 0
    while at + 8 <= min(len(contents), 8 + int.from_bytes(contents[4:8], "little")):
        kind, size = struct.unpack_from("<4sI", contents, at)
        end = at + 8 + size + size % 2
        if kind in _WEBP_CHUNKS:
            body += contents[at:end]
        elif kind == b"EXIF" and (exif := _orientation_only(contents[at + 8 : end])):
            body += struct.pack("<4sI", kind, len(exif)) + exif
            flags = _WEBP_EXIF_FLAG
        at = end
    if body[4:8] == b"VP8X":
        body[12] = body[12] & ~(_WEBP_EXIF_FLAG | _WEBP_XMP_FLAG) | flags
    return struct.pack("<4sI", b"RIFF", len(body)) + body


def _gif(contents: bytes) -> bytes:
    def table_size(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + table_size(contents[10])
    pieces = [contents[:at]]
    while contents[at : at + 1] in (b",", b"!"):
        start, is_frame = at, contents[at] == ord(",")
        at += 11 + table_size(contents[at + 9]) if is_frame else 2
        while contents[at]:
            at += contents[at] + 1
        at += 1
        is_timing = contents[start + 1] == 0xF9
        if is_frame or is_timing or contents.startswith(_GIF_APPLICATIONS, start + 3):
            pieces.append(contents[start:at])
    return b"".join([*pieces, b";"])


def _tiff(contents: bytes) -> bytes:
    """Offsets point all over a TIFF, so metadata is zeroed where it lies."""
    import tifffile

    copy = bytearray(contents)
    tiff = tifffile.TiffFile(io.BytesIO(contents), _multifile=False)
    form = tiff.tiff

    def blank(start: int, size: int) -> None:
        copy[start : start + size] = bytes(len(copy[start : start + size]))

    def blank_directory(start: int) -> None:
        (count,) = struct.unpack_from(form.tagnoformat, contents, start)
        for entry in range(count):
            at = start + form.tagnosize + entry * form.tagsize
            _, kind, length, value = struct.unpack_from(form.tagheaderformat, contents, at)
            if (size := _TIFF_TYPE_SIZES[kind] * length) > form.offsetsize:
                blank(struct.unpack(form.offsetformat, value)[0], size)
        blank(start, form.tagnosize + count * form.tagsize)

    for page in tiff.pages:
        for tag in page.aspage().tags:
            describes_axes = tag.code == 270 and (tiff.is_imagej or tiff.is_ome or tiff.is_shaped)
            if tag.code in _TIFF_DIRECTORIES:
                pointer = tag.offset + form.tagsize - form.offsetsize
                blank_directory(struct.unpack_from(form.offsetformat, contents, pointer)[0])
            elif tag.code in _TIFF_TAGS and not describes_axes:
                blank(tag.valueoffset, tag.valuebytecount)
    return bytes(copy)


def _boxes(contents: bytes, start: int, stop: int) -> Iterator[tuple[bytes, int, int]]:
    """The type of each ISO base media box in a range, and where its body starts and stops."""
    while start + 8 <= stop:
        size, kind = struct.unpack_from(">I4s", contents, start)
        body = start + (16 if size == 1 else 8)
        size = int.from_bytes(contents[start + 8 : body]) if size == 1 else size
        start = min(start + size, stop) if size >= 8 else stop
        yield kind, body, start


def _heif(contents: bytes) -> bytes:
    """HEIC and AVIF. Their orientation is not in EXIF, so EXIF and XMP items are blanked whole."""
    copy, parts = bytearray(contents), {}
    for kind, start, stop in _boxes(contents, 0, len(contents)):
        if kind == b"meta":
            parts = {box[0]: box[1:] for box in _boxes(contents, start + 4, stop)}
        elif kind == b"moov":
            for inner, first, last in _boxes(contents, start, stop):
                if inner == b"udta":
                    copy[first - 4 : last] = b"free" + bytes(last - first)
        elif kind not in (b"ftyp", b"mdat"):  # such as the video of a motion photo
            copy[start:stop] = bytes(stop - start)
    if b"iinf" not in parts or b"iloc" not in parts:
        return bytes(copy)
    start, stop = parts[b"iinf"]
    fillers = {}
    for _, at, _ in _boxes(contents, start + (8 if contents[start] else 6), stop):
        item, kind = struct.unpack_from(
            ">I2x4s" if contents[at] > 2 else ">H2x4s", contents, at + 4
        )
        if kind in (b"Exif", b"mime"):  # readers insist on a TIFF header in EXIF
            fillers[item] = b"\0\0\0\0MM\0*\0\0\0\x08" if kind == b"Exif" else b""
    for item, is_inline, start, size in _item_extents(contents, parts[b"iloc"][0]):
        if item in fillers:
            start += parts[b"idat"][0] if is_inline else 0
            size = len(copy[start : start + size] if size else copy[start:])
            copy[start : start + size] = fillers[item].ljust(size, b"\0")[:size]
    return bytes(copy)


def _item_extents(contents: bytes, at: int) -> Iterator[tuple[int, bool, int, int]]:
    """From an iloc box: item, whether it lies in the idat box, offset and length."""

    def take(size: int) -> int:
        nonlocal at
        if (at := at + size) > len(contents):
            raise IndexError
        return int.from_bytes(contents[at - size : at])

    version = take(4) >> 24
    offset_size, length_size = divmod(take(1), 16)
    base_size, index_size = divmod(take(1), 16)
    for _ in range(take(4 if version > 1 else 2)):
        item = take(4 if version > 1 else 2)
        is_inline = version > 0 and take(2) & 15 == 1
        take(2)
        base = take(base_size)
        for _ in range(take(2)):
            take(index_size if version else 0)
            yield item, is_inline, base + take(offset_size), take(length_size)


_STRIPPERS = {
    "PNG": _png,
    "JPEG": _jpeg,
    "WebP": _webp,
    "GIF": _gif,
    "TIFF": _tiff,
    "HEIC": _heif,
    "AVIF": _heif,
}
