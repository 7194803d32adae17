"""Blocks mode: the textbook vector quantizer. Each block becomes the index of a k-means centre."""

import math
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from ..image import Image
from ..threads import map_items
from .coverage import split_coverage
from .indices import encode_indexed, expand
from .options import DEFAULT_BLOCK, DEFAULT_CODES, MAX_CODES, CompressOptions
from .palettes import packed
from .quantizer import Quantizer, train
from .targets import Dial, Goal, Trial, quality_goal, reach, used_range

_LARGEST_FULL_SEARCH = 1024
_CODES_FOR_TARGETS = (DEFAULT_CODES, _LARGEST_FULL_SEARCH, MAX_CODES)
_FREE = -8  # the price of a bit, in octaves of squared 8-bit levels, that stands for none
_SAMPLES_AT_ONCE = 1 << 19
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
        self.image, self.mode, self.side = image, mode, side
        self.parts = split_coverage(image)
        self.samples = self.parts.samples
        self.vectors = _training_vectors(self.samples, side, seed)

    @cached_property
    def _weighted_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """Single pixels repeat so often that it pays to train on each colour once."""
        if self.side > 1:
            return self.vectors, np.ones(len(self.vectors))
        keys = packed(self.vectors[None].astype(self.samples.dtype))
        keys, counts = np.unique(keys, return_counts=True)
        colours = keys.view(self.samples.dtype).reshape(-1, 4)[:, : self.samples.shape[2]]
        return colours.astype(np.float32), counts.astype(np.float64)

    def store(self, quantizer: Quantizer) -> Trial:
        side, (height, width, channels) = self.side, self.samples.shape

        def assign(strip: np.ndarray) -> np.ndarray:
            return quantizer.assign(_block_vectors(strip, side)).astype(np.uint16)

        labels = np.concatenate(map_items(assign, _strips(self.samples, side)))
        labels = labels.reshape(-1, -(-width // side))
        codes = quantizer.codes.astype(self.samples.dtype).reshape(-1, side, side, channels)
        draw = partial(expand, codes, labels, height, width)
        return self.parts.trial(self.mode, partial(encode_indexed, codes, labels), draw)

    def reach(self, goal: Goal, start: Quantizer, finest: Trial) -> Trial:
        """Meet `goal` by the price of a bit. `finest` is what `start` gives with bits for free."""
        is_settled = not goal.is_within_reach_of(finest) or 0 <= goal.slack(finest) <= 1
        guess = _FREE if is_settled else 6
        trained: WeakKeyDictionary[Trial, Quantizer] = WeakKeyDictionary()

        def attempt(octaves: float) -> Trial:
            if octaves == _FREE:
                return finest
            price = 2**octaves * (used_range(self.image) * self.image.peak / 255) ** 2
            quantizer = start.constrained(*self._weighted_vectors, price)
            trial = self.store(quantizer)
            trained[trial] = quantizer
            return trial

        dial = Dial(
            attempt=attempt, finest=_FREE, coarsest=30, guess=guess, decibels=1, octaves=0.3
        )
        trial = reach(goal, dial)
        if goal.slack(trial) <= 1 or trial is finest:
            return trial
        # The file jumps where a code dies out. With the codes held, the price moves it smoothly.
        held = trained[trial]

        def reprice(octaves: float) -> Trial:
            return self.store(replace(held, price=held.price * 2**octaves))

        return reach(goal, replace(dial, attempt=reprice, finest=-2, coarsest=2, guess=0))


def _strips(samples: np.ndarray, block: int) -> list[np.ndarray]:
    rows = block * max(_SAMPLES_AT_ONCE // (block * samples[0].size), 1)
    return [samples[top : top + rows] for top in range(0, len(samples), rows)]


def _block_vectors(strip: np.ndarray, block: int) -> np.ndarray:
    """The blocks as float32 rows. Edge pixels repeat to fill the last ones."""
    height, width, channels = strip.shape
    strip = np.pad(strip, ((0, -height % block), (0, -width % block), (0, 0)), "edge")
    # Moving each row of a block as one item is several times as quick as moving its samples.
    rows = strip.reshape(len(strip), -1).view(f"V{block * channels * strip.itemsize}")
    blocks = np.stack([rows[y::block] for y in range(block)], axis=-1).view(strip.dtype)
    return blocks.astype(np.float32).reshape(-1, block * block * channels)


def _training_vectors(samples: np.ndarray, block: int, seed: int) -> np.ndarray:
    strips = (_block_vectors(strip, block) for strip in _strips(samples, block))
    share = _TRAINING_SAMPLES / samples.size
    if share >= 1:
        return np.vstack(list(strips))
    rng = np.random.default_rng(seed)
    return np.vstack([strip[rng.random(len(strip)) < share] for strip in strips])
