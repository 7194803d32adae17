"""Writing to disk, whole or not at all, and the folder for what can be made again."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import SegmenterError

PARTIAL_SUFFIX = ".segmenter-partial"


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the name `path` when the block ends well. Until then the old one stands."""
    path = Path(path)
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("xb+") as file:
            yield file
        partial.replace(path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise SegmenterError(f"{path}: cannot write it: {error.strerror or error}") from error
        raise


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` to `path` atomically."""
    with atomic_write(path) as file:
        file.write(data)


def cache_folder() -> Path:
    """The user's cache folder, or the one that SEGMENTER_CACHE names. It is safe to delete."""
    import platformdirs

    return Path(
        os.environ.get("SEGMENTER_CACHE") or platformdirs.user_cache_dir("segmenter", False)
    )
