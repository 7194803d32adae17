"""The file formats, by name and by content. Imports nothing slow."""

MAX_PIXELS = 500_000_000

WRITABLE_SUFFIXES = {
    ".png": "PNG",
    ".apng": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".webp": "WebP",
    ".bmp": "BMP",
}
IMAGE_SUFFIXES = frozenset({*WRITABLE_SUFFIXES, ".jfif", ".gif", ".avif", ".heic", ".heif"})

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_SIGNATURES = {
    "PNG": (PNG_SIGNATURE,),
    "JPEG": (b"\xff\xd8\xff",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "GIF": (b"GIF87a", b"GIF89a"),
}


def identify_format(head: bytes) -> str | None:
    """The format of a file that starts with these 64 bytes. Its name is no guide."""
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "WebP"
    if head[:2] == b"BM" and not any(head[15:18]):  # a header's size, unlike text such as "BMW"
        return "BMP"
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        if b"avif" in brands or b"avis" in brands:
            return "AVIF"
        return "HEIC" if any(brand in brands for brand in (b"hei", b"hev", b"mif1")) else None
    return next((name for name, starts in _SIGNATURES.items() if head.startswith(starts)), None)
