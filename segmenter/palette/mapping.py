"""Each pixel's nearest palette entry. Opaque pixels stay opaque, and clear ones clear."""

import numpy as np
from numpy import uint64 as u64

from ..cluster.nearest import nearest_centres
from ..jit import kernel
from ..threads import map_chunks
from .space import LEAST_OPAQUE, to_points

_CHUNK = 1 << 15


def nearest_entries(
    colours: np.ndarray, points: np.ndarray, palette: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and squared distances. `points` and `centres` are the colours' and the palette's."""
    labels, distances = nearest_centres(points, centres)
    is_opaque = palette >= LEAST_OPAQUE
    if is_opaque.any() and not is_opaque.all():
        wrong = np.flatnonzero((colours >= LEAST_OPAQUE) & ~is_opaque.take(labels))
        if len(wrong):
            choices, distances[wrong] = nearest_centres(points[wrong], centres[is_opaque])
            labels[wrong] = np.flatnonzero(is_opaque)[choices]
    return labels, distances


def map_pixels(pixels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """The uint8 index of every packed pixel. A run of one colour is searched for once."""
    flat, centres = pixels.reshape(-1), to_points(palette)
    indices = np.empty(len(flat), np.uint8)

    def map_chunk(start: int, stop: int) -> None:
        part = flat[start:stop]
        heads = np.empty(len(part), np.uint32)
        heads = heads[: _run_heads(part, heads)]
        labels, _ = nearest_entries(heads, to_points(heads), palette, centres)
        _spread_over_runs(part, labels, indices[start:stop])

    map_chunks(map_chunk, len(flat), _CHUNK)
    return indices.reshape(pixels.shape)


@kernel
def _run_heads(pixels: np.ndarray, heads: np.ndarray) -> int:
    run, previous = u64(0), pixels[0]
    for colour in pixels:
        run += u64(colour != previous)
        heads[run] = previous = colour
    return np.int64(run) + 1


@kernel
def _spread_over_runs(pixels: np.ndarray, labels: np.ndarray, indices: np.ndarray) -> None:
    run, previous = u64(0), pixels[0]
    for i in range(len(pixels)):
        run += u64(pixels[i] != previous)
        indices[i], previous = labels[run], pixels[i]
