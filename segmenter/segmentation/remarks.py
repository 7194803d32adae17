"""What a user might not expect of a result, and what to do about it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .result import Segmentation


def remarks(result: "Segmentation", *, unmixed: bool) -> Iterator[str]:
    options, division = result.options, result.division
    found = sum(entry.name != "noise" for entry in division.model.classes)
    if division.fit is not None and isinstance(options.k, int) and found < options.k:
        yield f"found {found} of the {options.k} classes asked for"
    if found == 1 and result.method == "regions" and not (options.k or division.scene.is_flat):
        yield "no border stands out (-m kmeans divides it by colour)"
    if unmixed:
        yield "blur and noise were allowed for (--no-unmix judges each pixel alone)"
    if division.scene.mask is None and options.mask is not None:
        yield "the mask leaves nothing out (only black or clear pixels do)"
    if division.scene.mask is None and options.background is not None:
        yield "no pixel matches the background (--tolerance widens it)"
    names = {entry.name for entry in result.whole_classes}
    for number, name in options.rename:
        if name not in names:
            yield f"the name of class {number} was lost in a merge (edits take the ids before it)"
