"""Blocks mode: the textbook vector quantizer. Each block becomes the index of a k-means centre."""

import math
from collections.abc import Iterator

import numpy as np

from ..image import Image
from .container import header_of, pack
from .coverage import split_coverage
from .indices import encode_indexed
from .options import DEFAULT_BLOCK, DEFAULT_CODES, MAX_CODES, CompressOptions
from .quantizer import Quantizer, train
from .targets import Dial, Goal, Trial, quality_goal, reach, used_range

_LARGEST_FULL_SEARCH = 1024
_CODES_FOR_TARGETS = (DEFAULT_CODES, _LARGEST_FULL_SEARCH, MAX_CODES)
_FREE = -8  # the price of a bit, in octaves of squared 8-bit levels, that stands for none
_SAMPLES_AT_ONCE = 1 << 21
_TRAINING_SAMPLES = 1 << 22


def encode_blocks(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The plain k-means codebook; or, for a target, one trained with bits at the right price."""
    blocks = Blocks(image, "blocks", options.block or DEFAULT_BLOCK, options.seed)
    wanted = goal or (None if options.quality is None else quality_goal(image, options.quality))
    for count in (options.codes,) if options.codes else _CODES_FOR_TARGETS:
        tree = options.search == "tree" if options.search else count > _LARGEST_FULL_SEARCH
        quantizer = train(blocks.vectors, count, tree=tree, seed=options.seed)
        finest = blocks.store(quantizer)
        if wanted is None or wanted.is_within_reach_of(finest) or finest.psnr == math.inf:
            break
    if wanted is None or (goal is None and wanted.slack(finest) < 0):
        return finest
    return blocks.reach(wanted, quantizer, finest)


class Blocks:
    """An image cut into blocks, to be stored with one quantizer after another."""

    def __init__(self, image: Image, mode: str, side: int, seed: int) -> None:
        self.image, self.side = image, side
        self.header = header_of(image, mode, has_coverage=image.has_alpha)
        self.coverage, self.samples = split_coverage(image)
        self.vectors = _training_vectors(self.samples, side, seed)

    def store(self, quantizer: Quantizer) -> Trial:
        side, (_, width, channels) = self.side, self.samples.shape
        strips = block_vectors(self.samples, side)
        labels = np.concatenate([quantizer.assign(strip).astype(np.uint16) for strip in strips])
        codes = quantizer.codes.astype(self.samples.dtype).reshape(-1, side, side, channels)
        streams = encode_indexed(codes, labels.reshape(-1, -(-width // side)))
        return Trial(self.image, pack(self.header, self.coverage + streams))

    def reach(self, goal: Goal, start: Quantizer, finest: Trial) -> Trial:
        """Meet `goal` by the price of a bit. `finest` is what `start` gives with bits for free."""
        is_settled = not goal.is_within_reach_of(finest) or 0 <= goal.slack(finest) <= 1
        guess = _FREE if is_settled else 6

        def attempt(octaves: float) -> Trial:
            if octaves == _FREE:
                return finest
            price = 2**octaves * (used_range(self.image) * self.image.peak / 255) ** 2
            return self.store(start.constrained(self.vectors, price))

        dial = Dial(
            attempt=attempt, finest=_FREE, coarsest=30, guess=guess, decibels=1, octaves=0.3
        )
        return reach(goal, dial)


def block_vectors(samples: np.ndarray, block: int) -> Iterator[np.ndarray]:
    """The blocks as float32 rows, a strip at a time. Edge pixels repeat to fill the last ones."""
    height, width, channels = samples.shape
    rows = block * max(_SAMPLES_AT_ONCE // (block * width * channels), 1)
    for top in range(0, height, rows):
        strip = samples[top : top + rows]
        strip = np.pad(strip, ((0, -len(strip) % block), (0, -width % block), (0, 0)), "edge")
        blocks = strip.reshape(len(strip) // block, block, -1, block * channels).swapaxes(1, 2)
        yield blocks.astype(np.float32, order="C").reshape(-1, block * block * channels)


def _training_vectors(samples: np.ndarray, block: int, seed: int) -> np.ndarray:
    strips = block_vectors(samples, block)
    share = _TRAINING_SAMPLES / samples.size
    if share >= 1:
        return np.vstack(list(strips))
    rng = np.random.default_rng(seed)
    return np.vstack([strip[rng.random(len(strip)) < share] for strip in strips])
