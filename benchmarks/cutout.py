"""The cut-out beside OpenCV's GrabCut, on objects from BSDS truth and the same made-up strokes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from segmenter.metrics.truth import read_mat
from segmenter.segmentation.cutout import cut_out

from .harness import argument_parser, best_time, print_table


def objects(data: Path, split: str) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Of each photo, the largest drawn region of 4 to 50% that keeps away from the frame."""
    for path in sorted((data / "bsds" / "images" / split).iterdir()):
        truth = read_mat(data / "bsds" / "truth" / split / f"{path.stem}.mat")[0]
        shares = np.bincount(truth.ravel()) / truth.size
        frame = np.concatenate([truth[0], truth[-1], truth[:, 0], truth[:, -1]])
        shares[(np.bincount(frame, minlength=len(shares)) > len(frame) / 20) | (shares > 0.5)] = 0
        if shares.max() >= 0.04:
            region = truth == shares.argmax()
            rng = np.random.default_rng(int(path.stem))
            strokes = scribble(region, 3, rng) + 2 * scribble(~region, 5, rng)
            yield np.asarray(Image.open(path).convert("RGB")), strokes, region


def scribble(region: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Straight strokes, 120 x 3 pixels at most, spread over the region and clear of its border."""
    depth = ndimage.distance_transform_edt(np.pad(region, 1))[1:-1, 1:-1]
    room, strokes = depth.copy(), np.zeros(region.shape, np.uint8)
    for _ in range(count):
        middle = np.array(np.unravel_index(room.argmax(), room.shape)[::-1])
        angle = rng.uniform(0, np.pi)
        half = (60 * np.array([np.cos(angle), np.sin(angle)])).astype(int)
        cv2.line(strokes, (middle - half).tolist(), (middle + half).tolist(), 1, 2)
        strokes *= depth > min(6, depth.max() / 2)
        room = np.minimum(room, ndimage.distance_transform_edt(strokes == 0) / 3)
    return strokes


def ours(photo: np.ndarray, strokes: np.ndarray) -> np.ndarray:
    return cut_out(photo, strokes).pixels[..., 3] > 0


def grabcut(photo: np.ndarray, strokes: np.ndarray, iterations: int, guess: str) -> np.ndarray:
    """GrabCut needs a first guess for the unmarked pixels."""
    mask = np.full(strokes.shape, cv2.GC_PR_BGD, np.uint8)
    if guess == "nearest stroke":
        nearest = ndimage.distance_transform_edt(strokes == 0, return_indices=True)[1]
        mask[strokes[*nearest] == 1] = cv2.GC_PR_FGD
    mask[strokes == 1], mask[strokes == 2] = cv2.GC_FGD, cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(photo, mask, None, None, None, iterations, cv2.GC_INIT_WITH_MASK)
    return mask % 2 == 1


def overlap(found: np.ndarray, region: np.ndarray) -> float:
    return (found & region).sum() / (found | region).sum()


def rows(data: Path) -> Iterator[list]:
    cases = list(objects(data, "val"))
    ours(*cases[0][:2])
    methods = {"Segmenter": ours}
    for n, guess in (1, "background"), (3, "background"), (1, "nearest stroke"):
        methods[f"GrabCut x {n}, from {guess}"] = partial(grabcut, iterations=n, guess=guess)
    for name, method in methods.items():
        runs = [best_time(partial(method, *case[:2]), 1) for case in cases]
        overlaps = [overlap(run[1], case[2]) for run, case in zip(runs, cases, strict=True)]
        yield [name, len(cases), np.mean(overlaps), round(1e3 * np.mean([run[0] for run in runs]))]


if __name__ == "__main__":
    header = ["Method", "Objects", "Mean intersection over union", "ms"]
    print_table(header, rows(argument_parser(__doc__).parse_args().data))
