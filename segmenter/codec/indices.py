"""A map of codebook indices, each coded given its neighbours.

Blocks, palettes and the outline of an alpha channel are all stored this way. Some contexts are the
neighbours' indices, which learn patterns that repeat, such as text. Others are where the
neighbouring pixels lie against the plane of a turn, which learns quickly on photos.
"""

from typing import Any

import numpy as np

from ..jit import kernel
from ..progress import checkpoint
from ..threads import map_items
from .codebook import NORMAL_BITS, Codebook, Tree, arrange, write_codebook
from .container import Streams
from .entropy import Coder, decoder, encoder, finish
from .mixing import Mixer, code_mixed, hashed, new_mixer

# Each stripe learns from nothing, which costs bytes; but stripes are coded in parallel.
_STRIPE_INDICES = 1 << 21
_INDICES_PER_CALL = 1 << 15
_MAX_DISTANCE = 4095
# How fast each context learns at first. Tuned on two photos and a screenshot of text.
_RATES = (300, 300, 400, 800, 2560, 256, 256, 400)
_SEEDS = np.arange(1, 9) << 20
_BY_INDICES = 5  # the contexts that are made of neighbours' indices come first


def _distance_groups() -> np.ndarray:
    # About two groups an octave.
    edges = (1, 2, 4, 6, 9, 13, 19, 28, 42, 64, 100, 160, 280)
    return np.searchsorted(edges, np.arange(_MAX_DISTANCE + 1), side="right").astype(np.int8)


_GROUPS = _distance_groups()


def encode_indexed(codes: np.ndarray, labels: np.ndarray) -> list[bytes]:
    """The streams of a picture made of (count, block, block, channels) `codes`, placed by `labels`.

    Codes that are not used are left out.
    """
    parts = np.array_split(labels.reshape(-1), 1 + labels.size // _STRIPE_INDICES)
    counts = np.sum([np.bincount(part, minlength=len(codes)) for part in parts], axis=0)
    used = np.flatnonzero(counts)
    codebook, order = arrange(codes[used], counts[used])
    leaf_of_label = np.zeros(len(codes), np.uint16)
    leaf_of_label[used[order]] = range(len(used))
    stripes = _stripes(leaf_of_label[labels])
    coders = [encoder(16 * stripe.size) for stripe in stripes]
    _code_stripes(coders, codebook, stripes)
    return [write_codebook(codebook), *map(finish, coders)]


def decode_indexed(codebook: Codebook, streams: Streams, height: int, width: int) -> np.ndarray:
    """The (height, width, channels) picture whose indices come next in `streams`."""
    count, block, _, channels = codebook.codes.shape
    shape = -(-height // block), -(-width // block)
    coders = [decoder(stream) for stream in streams.take(len(stripe_tops(*shape)))]
    indices = np.zeros(shape, np.uint16)
    _code_stripes(coders, codebook, _stripes(indices))
    picture = np.empty((height, width, channels), codebook.codes.dtype)
    for row in range(min(block, height)):
        lines = picture[row::block]
        pieces = codebook.codes[:, row].reshape(count, -1)[indices[: len(lines)]]
        lines[:] = pieces.reshape(len(lines), -1, channels)[:, :width]
    return picture


def stripe_tops(rows: int, columns: int) -> range:
    """The first row of each stripe of a map of this size."""
    return range(0, rows, -(-rows // -(-rows * columns // _STRIPE_INDICES)))


def _stripes(indices: np.ndarray) -> list[np.ndarray]:
    return np.split(indices, stripe_tops(*indices.shape)[1:])


def _code_stripes(coders: list[Coder], codebook: Codebook, stripes: list[np.ndarray]) -> None:
    if len(codebook.codes) == 1:
        return
    tree, codes = codebook.tree(), codebook.coarse()

    def code_stripe(number: int) -> None:
        coder, stripe = coders[number], stripes[number]
        mixer = new_mixer(min(max(stripe.size.bit_length() + 3, 14), 22), _RATES)
        guesses = np.zeros((3, codes[0].size), np.int32)
        for start in range(0, stripe.size, _INDICES_PER_CALL):
            checkpoint()
            stop = min(start + _INDICES_PER_CALL, stripe.size)
            _code_run(coder, mixer, tree, codes, stripe, start, stop, guesses)

    map_items(code_stripe, range(len(stripes)))


@kernel(inner=True)
def _index_at(indices: np.ndarray, y: int, x: int, outside: int) -> Any:
    return np.int64(indices[y, x]) if y >= 0 and 0 <= x < indices.shape[1] else outside


@kernel(inner=True)
def _guess_block(codes: np.ndarray, w: int, n: int, nw: int, ne: int, guesses: np.ndarray) -> int:
    """Continue the neighbours' pixels into the block in three ways; return how busy they are."""
    _, side, _, channels = codes.shape
    last, at, activity = side - 1, 0, 0
    for y in range(side):
        for x in range(side):
            for c in range(channels):
                west, north = codes[w, y, last, c], codes[n, last, x, c]
                corner, beyond = codes[nw, last, last, c], codes[ne, last, 0, c]
                guesses[0, at], guesses[1, at] = west, north
                blend = 4 * (west * (y + 1) + north * (x + 1)) // (x + y + 2)
                guesses[2, at] = blend + beyond - corner
                activity += abs(west - corner) + abs(north - corner) + abs(north - beyond)
                at += 1
    return _GROUPS[min(activity // at, _MAX_DISTANCE)]


@kernel(inner=True)
def _signed_group(distance: int) -> int:
    group = _GROUPS[min(abs(distance) >> NORMAL_BITS, _MAX_DISTANCE)]
    return 2 * group + (distance < 0)


@kernel(inner=True)
def _side(index: int, first: int, split: int, end: int) -> int:
    """0 for a neighbour that is not under the node, 1 if on its left, 2 if on its right."""
    return (index >= first) + (index >= split) - 2 * (index >= end)


@kernel(counted=False)
def _code_run(
    coder: Coder,
    mixer: Mixer,
    tree: Tree,
    codes: np.ndarray,
    indices: np.ndarray,
    start: int,
    stop: int,
    guesses: np.ndarray,
) -> None:
    hashes, count = mixer.hashes, len(codes)
    for position in range(start, stop):
        y, x = divmod(position, indices.shape[1])
        n = _index_at(indices, y - 1, x, _index_at(indices, y, x - 1, count >> 1))
        w = _index_at(indices, y, x - 1, n)
        nw, ne = _index_at(indices, y - 1, x - 1, n), _index_at(indices, y - 1, x + 1, n)
        ww, nn = _index_at(indices, y, x - 2, w), _index_at(indices, y - 2, x, n)
        by_w, by_n = hashed(_SEEDS[0], w), hashed(_SEEDS[1], n)
        by_two = hashed(by_w, n)
        by_four = hashed(hashed(by_two, ne), nw)
        by_many = hashed(hashed(by_four, ww), nn)
        for dy, dx in ((1, -2), (1, 2), (2, -1), (2, 1), (0, -3), (3, 0)):
            by_many = hashed(by_many, _index_at(indices, y - dy, x + dx, n))

        # Where all is flat, one bit usually settles it. Is this index the same again?
        asking = w == n and n == nw and n == ne
        index, activity = np.int64(indices[y, x]), -1
        node, first, end, turns = 0, 0, count, 16
        while end - first > 1:
            if turns >= 16:
                # Four turns share a cache line, as waiting for memory is what takes the time.
                for i in range(_BY_INDICES):
                    hashes[i] = hashed((by_w, by_n, by_two, by_four, by_many)[i], node) & ~15
                turns = 1
            for i in range(_BY_INDICES):
                hashes[i] = hashes[i] & ~15 | (0 if asking else turns)
            if asking:
                bit, split = int(index == w), 0
                hashes[5] = hashed(_SEEDS[2], (ww == w) + 2 * (nn == w))
                hashes[6] = hashed(hashed(_SEEDS[3], _index_at(indices, y - 1, x + 2, n)), w)
                hashes[7] = hashed(hashed(hashed(_SEEDS[4], ww), nn), w)
            else:
                if activity < 0:
                    activity = _guess_block(codes, w, n, nw, ne, guesses)
                split = int(tree.splits[node])
                west = north = blend = 0
                for at in range(guesses.shape[1]):
                    along = tree.normals[np.uint32(node), at]
                    west += along * guesses[0, at]
                    north += along * guesses[1, at]
                    blend += along * guesses[2, at]
                offset, sides = tree.offsets[node], 0
                for neighbour in (ww, nn, nw, ne, w, n):
                    sides = 3 * sides + _side(neighbour, first, split, end)
                bit = int(index >= split)
                plain = 32 * _signed_group(2 * (west - offset)) + _signed_group(
                    2 * (north - offset)
                )
                blended = _signed_group(blend - 4 * offset) + 32 * (activity >> 1)
                hashes[5] = hashed(_SEEDS[5], _GROUPS[end - first - 1]) + sides
                hashes[6] = hashed(_SEEDS[6], activity >> 1) + plain
                hashes[7] = hashed(_SEEDS[7], node) + blended
            bit = code_mixed(coder, mixer, bit)
            if asking:
                asking = False
                if bit:
                    first, end = w, w + 1
            elif bit:
                node, first, turns = node + split - first, split, 2 * turns + 1
            else:
                node, end, turns = node + 1, split, 2 * turns
        indices[y, x] = first
