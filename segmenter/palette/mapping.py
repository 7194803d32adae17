"""Each pixel's nearest palette entry. Opaque pixels stay opaque, and clear ones clear."""

import math

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from ..cluster.nearest import nearest_centres
from ..jit import kernel
from ..threads import map_chunks
from .space import LEAST_OPAQUE, hashed, to_points

_CHUNK = 300_000  # at most; smaller ones search for the same colours again
_RECENT_BITS = 16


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
    """The uint8 index of every packed pixel. A colour that comes again is not searched again."""
    flat, centres = pixels.reshape(-1), to_points(palette)
    indices = np.empty(len(flat), np.uint8)

    def map_chunk(start: int, stop: int) -> None:
        part = flat[start:stop]
        recent = np.zeros(1 << min(len(part).bit_length(), _RECENT_BITS), u32)
        colours, places = np.empty(len(part) + 1, u32), np.empty(len(part), u32)
        colours = colours[: _list_colours(part, recent, colours, places)]
        labels, _ = nearest_entries(colours, to_points(colours), palette, centres)
        _look_up(labels, places, indices[start:stop])

    map_chunks(map_chunk, len(flat), math.ceil(len(flat) / math.ceil(len(flat) / _CHUNK)))
    return indices.reshape(pixels.shape)


@kernel
def _list_colours(
    pixels: np.ndarray, recent: np.ndarray, colours: np.ndarray, places: np.ndarray
) -> int:
    """List the colours, and each pixel's place in the list. Returns the list's length.

    A colour that another has pushed out of `recent` is listed twice, which does no harm. New
    colours come too irregularly for a branch to be guessed, so they are counted by arithmetic.
    """
    last, count, place = u64(len(recent) - 1), u64(1), u64(0)
    previous = colours[0] = pixels[0]
    for i in range(len(pixels)):
        if pixels[i] != previous:
            previous = colours[count] = pixels[i]
            slot = hashed(previous) & last
            place = u64(recent[slot])
            is_new = u64(colours[place] != previous)
            recent[slot] = place = place + is_new * (count - place)
            count += is_new
        places[i] = place
    return int(count)


@kernel
def _look_up(labels: np.ndarray, places: np.ndarray, indices: np.ndarray) -> None:
    for i in range(len(places)):
        indices[i] = labels[places[i]]
