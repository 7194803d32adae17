"""Reading segmentations: label images, colour-coded pictures and BSDS `.mat` files."""

import os
from pathlib import Path

import numpy as np

from ..errors import SegmenterError
from ..image import as_image, probe_image
from ..image.formats import MAX_PIXELS


def read_label_image(
    source: str | os.PathLike[str] | bytes, max_pixels: int = MAX_PIXELS
) -> np.ndarray:
    """(H, W) ids. Those of a picture in colours count from 1, with 0 for its clear pixels."""
    image = as_image(source, max_pixels=max_pixels)
    if probe_image(source).format == "JPEG":
        raise SegmenterError(f"{image.name}: JPEG blurs labels into new ones; save them as PNG")
    first, *others = np.moveaxis(image.colour, 2, 0)
    ids = first
    if not all(np.array_equal(first, channel) for channel in others):
        colours = image.colour.reshape(first.size, -1)
        changes = np.logical_or.reduce([c[1:] != c[:-1] for c in colours.T])
        starts = np.flatnonzero(np.r_[True, changes])  # only one pixel of each run is sorted
        runs = np.unique(colours[starts], axis=0, return_inverse=True)[1].astype(np.int32) + 1
        ids = runs.repeat(np.diff(starts, append=first.size)).reshape(first.shape)
    elif image.alpha is not None and not image.alpha.all():
        ids = ids + np.float32(1)  # so that black is not taken for clear
    return ids if image.alpha is None else np.where(image.alpha > 0, ids, 0)


def read_mat(path: str | os.PathLike[str]) -> list[np.ndarray]:
    """The label arrays of a BSDS file: one a person in `groundTruth`, or one a scale in `segs`."""
    from scipy.io import loadmat

    try:
        with Path(path).open("rb") as file:
            contents = loadmat(file, variable_names=("groundTruth", "segs"))
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise SegmenterError(f"{path}: cannot read it: {error.strerror}") from error
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file
        raise SegmenterError(
            f"{path}: it is damaged, or not a MATLAB file up to version 7; save it with -v7"
        ) from error
    try:
        if "segs" in contents:
            arrays = list(contents["segs"].flat)
        else:
            arrays = [entry["Segmentation"].item() for entry in contents["groundTruth"].flat]
    except (KeyError, IndexError, ValueError):
        arrays = []
    if not arrays or not all(
        np.ndim(array) == 2 and array.dtype.kind in "buif" for array in arrays
    ):
        raise SegmenterError(f"{path}: it holds no BSDS cell array named groundTruth or segs")
    return arrays
