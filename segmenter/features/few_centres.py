"""The quick way back for the commonest model: a few centres in a three-channel colour space.

With so few, it is cheaper to try them all at every pixel than to find the distinct colours first.
The arithmetic is that of `Scaling.apply` and `nearest_centres`, so the labels are the same.
"""

import numpy as np

from ..cluster.nearest import TILE, Search, as_codebook, new_search, search_tile
from ..jit import ZERO, kernel
from ..threads import map_chunks
from .describe import Features
from .scaling import Scaling
from .scene import Scene

_MOST_CENTRES = 12
_CHUNK = 1 << 15


def are_few(scene: Scene, features: Features, scaling: Scaling, centres: np.ndarray) -> bool:
    """Whether `paint_nearest` applies."""
    plain_colour = features.names == ("colour",) and scaling.projection is None
    three = scene.image.channels == scene.channels == len(scaling.scale) == centres.shape[1] == 3
    return plain_colour and three and len(centres) <= _MOST_CENTRES


def paint_nearest(
    scene: Scene, features: Features, scaling: Scaling, centres: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """At each pixel, the entry in `ids` of the nearest centre; 0 where pixels are left out."""
    pixels, codebook = scene.image.pixels.reshape(-1, 3), as_codebook(centres)
    frame = np.array([scaling.centre, scaling.scale], np.float32)
    out = np.empty(len(pixels), ids.dtype)

    def label(start: int, stop: int) -> None:
        colours = features.colour(pixels[start:stop]).reshape(-1)
        tile = np.zeros((1, 3, TILE), np.float32)
        _label(colours, frame, codebook.centres, ids, tile, new_search(codebook), out[start:stop])

    map_chunks(label, len(pixels), _CHUNK)
    if scene.mask is not None:
        out *= scene.flat_mask
    return out.reshape(scene.shape)


@kernel(counted=False)
def _label(
    colours: np.ndarray,
    frame: np.ndarray,
    centres: np.ndarray,
    ids: np.ndarray,
    tile: np.ndarray,
    search: Search,
    out: np.ndarray,
) -> None:
    for centre in range(len(centres)):
        search.shortlist[centre] = centre
    x, y, z = frame[0, 0], frame[0, 1], frame[0, 2]
    x_scale, y_scale, z_scale = frame[1, 0], frame[1, 1], frame[1, 2]
    for first in range(0, len(out), TILE):
        triples, labels = colours[3 * first :], out[first : first + TILE]
        for lane in range(len(labels)):
            tile[0, 0, lane] = (triples[3 * lane] - x) * x_scale
            tile[0, 1, lane] = (triples[3 * lane + 1] - y) * y_scale
            tile[0, 2, lane] = (triples[3 * lane + 2] - z) * z_scale
        search_tile(tile, ZERO, centres, search, len(centres))
        for lane in range(len(labels)):
            labels[lane] = ids[np.uint32(search.labels[lane])]
