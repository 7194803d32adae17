"""A picture as a codebook and a map of its indices, cut into stripes that are coded in parallel.

Blocks, palettes and the outline of an alpha channel are all stored this way.
"""

import itertools
import math

import numpy as np

from ..image.model import strips
from ..threads import map_items
from .codebook import Codebook, arrange, write_codebook
from .container import DamagedFile, Streams, joined, varint
from .entropy import decoder, encoder, finish
from .stages import stages_of
from .turns import code_stripe

# Each stripe learns from nothing, which costs bytes, and the most where text repeats.
_STRIPE_PIXELS = 1 << 21
_BYTES_PER_INDEX = 16  # far more than any picture takes
_MEMORY_BITS = range(8, 23)
# Photos gain 2% from the larger memory, and then spend half of their time waiting for it.
_PHOTO_MEMORY_BITS, _GRAPHIC_MEMORY_BITS = 15, 20
_SAMPLED_RUNS, _RUN, _MOST_VARIETY = 4096, 8, 0.4


def encode_indexed(codes: np.ndarray, labels: np.ndarray) -> list[bytes]:
    """The streams of a picture made of (count, block, block, channels) `codes`, placed by `labels`.

    Codes that are not used are left out.
    """
    parts = [labels[rows].reshape(-1) for rows in strips(*labels.shape)]
    counts = np.sum(map_items(lambda part: np.bincount(part, minlength=len(codes)), parts), axis=0)
    used = np.flatnonzero(counts)
    codebook, order = arrange(codes[used], counts[used])
    if len(used) == 1:
        return [write_codebook(codebook), b""]
    leaf_of_label = np.zeros(len(codes), np.uint16)
    leaf_of_label[used[order]] = range(len(used))
    stages, memory_bits = stages_of(codebook), _memory_bits_for(labels)

    def encode_stripe(rows: slice) -> bytes:
        coder = encoder(_BYTES_PER_INDEX * labels[rows].size)
        code_stripe(coder, stages, leaf_of_label.take(labels[rows]), memory_bits)
        return finish(coder)

    count = math.ceil(labels.size * codes.shape[1] ** 2 / _STRIPE_PIXELS)
    count += count > 1 and count % 2  # in pairs, to keep two cores busy
    stripes = map_items(encode_stripe, _stripes(len(labels), min(count, len(labels))))
    return [write_codebook(codebook), varint(memory_bits) + joined(stripes)]


def decode_indexed(codebook: Codebook, stream: bytes, height: int, width: int) -> np.ndarray:
    """The (height, width, channels) picture whose indices are in `stream`."""
    block = codebook.codes.shape[1]
    indices = np.zeros((-(-height // block), -(-width // block)), np.uint16)
    if len(codebook.codes) > 1:
        streams = Streams(stream)
        memory_bits, stripes = streams.number(), streams.rest()
        if memory_bits not in _MEMORY_BITS or not 1 <= len(stripes) <= len(indices):
            raise DamagedFile("its indices are not valid")
        stages, rows = stages_of(codebook), _stripes(len(indices), len(stripes))

        def decode_stripe(i: int) -> None:
            part = indices[rows[i]]
            part[:] = code_stripe(decoder(stripes[i]), stages, part, memory_bits)

        map_items(decode_stripe, range(len(stripes)))
    return expand(codebook.codes, indices, height, width)


def expand(codes: np.ndarray, labels: np.ndarray, height: int, width: int) -> np.ndarray:
    """The (height, width, channels) picture of `codes` placed by `labels`."""
    block, channels = codes.shape[2:]
    picture = np.empty((height, width, channels), codes.dtype)

    def expand_strip(rows: slice) -> None:
        part = picture[block * rows.start : block * rows.stop]
        for row in range(min(block, len(part))):
            lines = part[row::block]
            pieces = codes[:, row].take(labels[rows][: len(lines)], axis=0)
            lines[:] = pieces.reshape(len(lines), -1, channels)[:, :width]

    map_items(expand_strip, list(strips(*labels.shape)))
    return picture


def _stripes(rows: int, count: int) -> list[slice]:
    return [
        slice(*ends) for ends in itertools.pairwise(rows * i // count for i in range(count + 1))
    ]


def _memory_bits_for(labels: np.ndarray) -> int:
    """The larger memory is for a map in which short runs of indices repeat."""
    bits = min(labels.size.bit_length(), _GRAPHIC_MEMORY_BITS)
    if bits <= _PHOTO_MEMORY_BITS:
        return _PHOTO_MEMORY_BITS
    starts = np.linspace(0, labels.size - _RUN, _SAMPLED_RUNS, dtype=int)
    runs = labels.reshape(-1)[starts[:, None] + np.arange(_RUN)] @ 251 ** np.arange(_RUN)
    return bits if len(np.unique(runs)) < _MOST_VARIETY * len(runs) else _PHOTO_MEMORY_BITS
