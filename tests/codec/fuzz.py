"""Decode mutations of the golden files with their checksums repaired.

    NUMBA_BOUNDSCHECK=1 python tests/codec/fuzz.py 100000

Every one must give a picture or a SegmenterError. Anything else ends the run with a traceback.
"""

import random
import sys
import time
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from segmenter import SegmenterError
from segmenter.codec import decode, describe
from segmenter.codec.container import Header, pack
from segmenter.codec.entropy import code_integers, encoder, finish

MAX_PIXELS = 100_000


def mutated(data: bytes, rng: random.Random) -> bytes:
    body = bytearray(data[:-4])
    for _ in range(rng.choice((1, 1, 2, 5))):
        # The start decides the most: the header, then the codebook or the plan.
        at = min(5 + int(rng.expovariate(1 / rng.choice((8, 60, len(body))))), len(body) - 1)
        length = rng.randint(1, 12)
        match rng.randrange(8):
            case 0 | 1 | 2:
                body[at] ^= 1 << rng.randrange(8)
            case 3 | 4:
                body[at] = rng.randrange(256)
            case 5:
                body[at : at + length] = rng.choice((b"\0", b"\xff")) * length
            case 6:
                body[at : at + length] = rng.randbytes(length)
            case 7:
                body[at : at + length] = rng.randbytes(rng.randint(1, 12))
    return bytes(body) + zlib.crc32(body).to_bytes(4)


def overflowing() -> bytes:
    """A file whose low band has differences of 2**31, which mutations would hardly hit on."""

    def stream(*arrays: list) -> bytes:
        coder = encoder(1000)
        for values in arrays:
            code_integers(coder, np.array(values))
        return finish(coder)

    plan = stream([681_082], [0, 0], [0, 2048] * 8)  # low steps of 2**20
    header = Header(mode="subband", width=32, height=2, channels=1, depth=8)
    return pack(header, [plan, stream([1, 1, 1])])


def fuzz(count: int, seed: int = 0) -> tuple[Counter[str], float]:
    """How many pictures and errors came out, and the most seconds of CPU that one took."""
    rng, outcomes, slowest = random.Random(seed), Counter[str](), 0.0
    files = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("golden/*.svq"))]
    for data in files:
        decode(data)  # compiles
    with suppress(SegmenterError):
        decode(overflowing())
    for _ in range(count):
        data, start = mutated(rng.choice(files), rng), time.process_time()
        try:
            image, facts = decode(data, max_pixels=MAX_PIXELS), describe(data)
        except SegmenterError as error:
            assert "\n" not in str(error)
            outcomes["errors"] += 1
        else:
            assert image.samples.shape == (facts["height"], facts["width"], facts["channels"])
            outcomes["pictures"] += 1
        slowest = max(slowest, time.process_time() - start)
    return outcomes, slowest


if __name__ == "__main__":
    outcomes, slowest = fuzz(int(sys.argv[1]))
    print(f"{outcomes['pictures']} pictures, {outcomes['errors']} errors, slowest {slowest:.2f} s")
