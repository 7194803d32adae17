"""One palette for many images, from a sample whose size does not grow with their number."""

from collections.abc import Sequence

import numpy as np

from ..image import ImageSource
from .histogram import Histogram, merge, sample_colours
from .mapping import nearest_entries
from .options import MAX_COLOURS, QuantizeOptions
from .quantizer import choose_palette
from .source import load_source
from .space import to_points, unpack

_SAMPLE_COLOURS = 400_000
_LEAST_SAMPLE = 4


def sample(
    image: ImageSource, total: int, options: QuantizeOptions, *, max_pixels: int | None = None
) -> Histogram:
    """One image's part of the sample of `total` images."""
    is_gif = options.format == "gif"
    source = load_source(image, in_srgb=True, binary_alpha=is_gif, max_pixels=max_pixels)
    return sample_colours(source.rows, max(_SAMPLE_COLOURS // total, _LEAST_SAMPLE), options.seed)


def shared_palette(
    samples: Sequence[Histogram], options: QuantizeOptions
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 4) uint8 palette, and about what share of all the pixels each entry serves."""
    histogram = merge(samples)
    palette = choose_palette(histogram, options, options.colors or MAX_COLOURS)
    labels, _ = nearest_entries(histogram.colours, histogram.points, palette, to_points(palette))
    counts = np.bincount(labels, histogram.counts, len(palette))
    return unpack(palette), counts / counts.sum()
