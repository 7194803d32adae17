"""The strokes that guide a cut-out, and the picture file that holds them."""

import numpy as np

from ..errors import SegmenterError
from ..image import Image, as_image, preview
from ..image.model import strips
from ..image.reading import ImageSource

UNMARKED, FOREGROUND, BACKGROUND = 0, 1, 2

_COLOURS = np.array([(0, 0, 0, 0), (0, 255, 0, 255), (255, 0, 0, 255)], np.uint8)
_LEAST_LEAD = 80  # of a stroke's channel over the others; paint programs' own red and green pass
_UNCHANGED = 40  # what saving as JPEG may do to a pixel


def strokes_picture(strokes: np.ndarray) -> np.ndarray:
    """RGBA pixels that `read_strokes` reads back."""
    return _COLOURS[strokes]


def read_strokes(source: ImageSource, image: Image) -> np.ndarray:
    """Green marks the object and red the background: on a blank layer, or on a copy of `image`."""
    drawing = as_image(source)
    if (drawing.height, drawing.width) != (image.height, image.width):
        raise SegmenterError(
            f"{drawing.name}: it is {drawing.width} x {drawing.height} pixels but the image is "
            f"{image.width} x {image.height}; draw the strokes at the image's size"
        )
    drawn, original = preview(drawing), preview(image)
    strokes = np.zeros((image.height, image.width), np.uint8)
    unchanged = np.empty(strokes.shape, bool)
    unmarked = alike = 0
    for rows in strips(*strokes.shape):
        red, green, blue, *alpha = np.moveaxis(drawn[rows], 2, 0).astype(np.int16)
        opaque = alpha[0] > 64 if alpha else np.True_
        strokes[rows][opaque & (green - np.maximum(red, blue) >= _LEAST_LEAD)] = FOREGROUND
        strokes[rows][opaque & (red - np.maximum(green, blue) >= _LEAST_LEAD)] = BACKGROUND
        gaps = [np.abs(c - original[rows, :, i]) for i, c in enumerate((red, green, blue))]
        unchanged[rows] = opaque & (np.maximum.reduce(gaps) <= _UNCHANGED)
        unmarked += int(np.count_nonzero(strokes[rows] == UNMARKED))
        alike += int(np.count_nonzero(unchanged[rows] & (strokes[rows] == UNMARKED)))
    if alike > unmarked / 2:  # a copy of the image, whose own reds and greens are no strokes
        strokes[unchanged] = UNMARKED
    return strokes
