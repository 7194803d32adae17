"""Reading the segmentations in BSDS `.mat` files."""

import os

import numpy as np

from ..errors import SegmenterError


def read_mat(path: str | os.PathLike[str]) -> list[np.ndarray]:
    """The label arrays of a BSDS file: one a person in `groundTruth`, or one a scale in `segs`."""
    from scipy.io import loadmat

    try:
        with open(path, "rb") as file:  # noqa: PTH123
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
