"""Timing, peak memory and tables, the same way for every benchmark."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

Result = TypeVar("Result")

SEGMENTER = [sys.executable, "-m", "segmenter"]

# A child's peak includes its parent's size at the fork, so a small process does the starting.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """A parser that takes the folder of public test sets."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds kodak/, bsds/, photos/, ...")
    return parser


def best_time(function: Callable[[], Result], repeats: int = 3) -> tuple[float, Result]:
    """The least seconds of several calls, which leaves out compiling, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def run_process(command: Sequence[Any], **environment: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command."""
    measure = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    seconds, peak = subprocess.check_output(measure, env=os.environ | environment).split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6


def large_photo(data: Path, height: int = 4000, width: int = 6000) -> np.ndarray:
    """An RGB mosaic of the photos at their own resolution: 24 megapixels by default."""
    side = 1000
    paths = sorted((data / "photos").glob("*.png"))
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in paths]
    tiles = [crop for p in photos for crop in (p[:side, :side], p[-side:, -side:])]
    tiles = [tile for tile in tiles if tile.shape[:2] == (side, side)]
    tiles += [tile[:, ::-1] for tile in tiles]
    rows, columns = -(-height // side), -(-width // side)
    strips = [
        np.hstack([tiles[(row * columns + column) % len(tiles)] for column in range(columns)])
        for row in range(rows)
    ]
    return np.ascontiguousarray(np.vstack(strips)[:height, :width])


def photo_points(path: Path, count: int) -> np.ndarray:
    """The Lab colour and position of `count` of a photo's pixels, in reading order."""
    from skimage.color import rgb2lab

    photo = np.asarray(Image.open(path))
    position = np.indices(photo.shape[:2]).transpose(1, 2, 0) * 0.05
    points = np.dstack([rgb2lab(photo), position]).reshape(-1, 5)
    return points[np.sort(np.random.default_rng(0).permutation(len(points))[:count])]


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, row by row as they are measured."""
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
