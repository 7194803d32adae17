"""Writing to disk, whole or not at all, and the folder for what can be made again."""

import errno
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
        replace_file(partial, path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            raise SegmenterError(f"{path}: cannot write it: {error.strerror or error}") from error
        raise


def replace_file(new: Path, path: str | os.PathLike[str]) -> None:
    """Rename `new` to `path`. It takes the permissions of the file that it replaces."""
    if (old := Path(path)).exists():
        if not old.is_file():
            raise OSError(errno.EEXIST, "it is not an ordinary file")
        with suppress(OSError):  # some file systems have no permissions to set
            new.chmod(old.stat().st_mode & 0o777)
    new.replace(old)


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
