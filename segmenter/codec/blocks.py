"""Blocks mode: the textbook vector quantizer. Each block becomes the index of a k-means centre."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..image import Image
from .container import header_of, pack
from .coverage import split_coverage
from .indices import encode_indexed
from .options import DEFAULT_BLOCK, DEFAULT_CODES, MAX_CODES, CompressOptions
from .quantizer import Quantizer, train
from .targets import Dial, Goal, Trial, reach

_LARGEST_FULL_SEARCH = 1024
_CODES_FOR_TARGETS = (DEFAULT_CODES, _LARGEST_FULL_SEARCH, MAX_CODES)
_SAMPLES_AT_ONCE = 1 << 21
_TRAINING_SAMPLES = 1 << 22


def encode_blocks(image: Image, options: CompressOptions, goal: Goal | None) -> Trial:
    """The plain k-means codebook; or, for a target, one trained with bits at the right price."""
    block = options.block or DEFAULT_BLOCK
    coverage, samples = split_coverage(image)
    vectors = _training_vectors(samples, block, options.seed)

    def store(quantizer: Quantizer) -> Trial:
        labels = np.vstack(
            [
                quantizer.assign(strip).astype(np.uint16).reshape(-1, -(-image.width // block))
                for strip in block_vectors(samples, block)
            ]
        )
        codes = quantizer.codes.astype(samples.dtype).reshape(-1, block, block, samples.shape[2])
        streams = encode_indexed(codes, labels)
        return Trial(image, pack(header_of(image, "blocks"), coverage + streams))

    wanted = goal or (None if options.quality is None else quality_goal(options.quality))
    for count in (options.codes,) if options.codes else _CODES_FOR_TARGETS:
        tree = options.search == "tree" if options.search else count > _LARGEST_FULL_SEARCH
        quantizer = train(vectors, count, tree=tree, seed=options.seed)
        finest = store(quantizer)
        if wanted is None:
            return finest
        if wanted.is_within_reach_of(finest) or finest.psnr == math.inf:
            break
    assert wanted is not None
    if goal is None and wanted.slack(finest) < 0:
        return finest
    return reach(wanted, price_dial(finest, lambda p: store(quantizer.constrained(vectors, p))))


def quality_goal(quality: float) -> Goal:
    """What a quality means to the modes that know only squared error."""
    return Goal(psnr=20 + quality / 4)


def price_dial(finest: Trial, attempt: Callable[[float], Trial]) -> Dial:
    """The price of a bit, in octaves of squared 8-bit levels. At the finest it is nothing."""
    unit = (finest.original.peak / 255) ** 2
    return Dial(
        attempt=lambda setting: finest if setting == -6 else attempt(unit * 2**setting),
        finest=-6,
        coarsest=30,
        guess=6,
        decibels=1,
        octaves=0.3,
    )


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
