"""What an input's outputs are called, and what their names tell."""

import os
import re

from .manifest import Entry, Output

_USUAL_SPELLING = {
    ".jpeg": ".jpg",
    ".jfif": ".jpg",
    ".tiff": ".tif",
    ".apng": ".png",
    ".heif": ".heic",
}


def output_name(stem: str, source: str, suffix: str, typed: str) -> str:
    """The stem and the suffix. Beside `a.jpg`, `a.png` gives `a.png`, not `a.png.png`.

    An output in its input's format is spelt as that is, so that links to `a.JPEG` still work.
    One that the user named keeps the extension as `typed`.
    """
    if typed:
        return stem + (typed if suffix.lower() == typed.lower() else suffix)
    whole_name = os.path.basename(stem) == os.path.basename(source)
    own = os.path.splitext(source)[1]
    if _USUAL_SPELLING.get(own.lower(), own.lower()) != suffix:
        return stem + suffix
    return stem if whole_name else stem + own


def superseded(output: Output, previous: Entry, entry: Entry, in_any_format: bool) -> bool:
    """Whether an earlier output, whose name the new result does not use, is a stale part of it.

    Such are `a.mask-7.png` when there are now five masks, and `a.jpg` when the picture is now
    `a.png`, though the same files were asked for.
    """
    series = {_series(new.name, entry.stem) for new in entry.outputs} - {""}
    if _series(output.name, entry.stem) in series:
        return True
    alike = all(previous.settings.get(key) == entry.settings.get(key) for key in ("save", "format"))
    roots = [os.path.splitext(new.name)[0] for new in entry.outputs]
    renamed = output in previous.outputs and os.path.splitext(output.name)[0] in roots
    return in_any_format and alike and renamed


def _series(name: str, stem: str) -> str:
    """The ".mask" of "STEM.mask-7.png"; nothing for an output that is not one of a series."""
    match = re.fullmatch(r"(\.\w+)-[^/\\]*", name.removeprefix(stem))
    return match[1] if match else ""


def is_result(name: str, stem: str) -> bool:
    """Whether an output counts towards the size after: reports and saved models do not."""
    return name.startswith(stem) and not name.endswith(".html")
