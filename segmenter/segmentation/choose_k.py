"""`-k auto` by the elbow of the squared error, or by the silhouette."""

from collections.abc import Callable

import numpy as np

from ..features.reduce import draw_rows
from ..metrics import silhouette_score, squared_error
from .contract import Chart, Problem

MOST_AUTO_CLASSES = 10
_SILHOUETTE_POINTS = 2000

LabelsFor = Callable[[int], np.ndarray]


def by_elbow(problem: Problem, labels_for: LabelsFor) -> tuple[int, Chart]:
    """The k, up to `problem.k`, at which the logarithm of the error lies furthest below its chord.

    On a plain scale the first split dwarfs the rest, and the elbow comes too soon.
    """
    assert problem.k is not None
    counts = np.arange(1, problem.k + 1)
    partitions = [np.zeros(len(problem.points), np.int32), *map(labels_for, counts[1:].tolist())]
    errors = np.array([squared_error(problem.points, p, problem.weights) for p in partitions])
    shares = errors / errors[0]
    logarithms = np.log(np.maximum(shares, 1e-9))
    below_chord = np.linspace(logarithms[0], logarithms[-1], len(counts)) - logarithms
    best = int(counts[1 + np.argmax(below_chord[1:])])
    return best, _curve("Elbow", "share of the squared error left", counts, shares, best)


def by_silhouette(problem: Problem, labels_for: LabelsFor) -> tuple[int, Chart]:
    """The k, from 2 to `problem.k`, with the highest mean silhouette."""
    assert problem.k is not None
    counts = np.arange(2, problem.k + 1)
    scores = np.array(
        [
            sampled_silhouette(problem.points, labels_for(k), problem.weights)
            for k in counts.tolist()
        ]
    )
    best = int(counts[np.argmax(np.nan_to_num(scores, nan=-1))])
    return best, _curve("Silhouette", "mean silhouette", counts, scores, best)


def sampled_silhouette(points: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The mean silhouette, on as many of the points as it takes to know it to two digits."""
    rows, weights = draw_rows(weights, _SILHOUETTE_POINTS)
    return silhouette_score(points[rows], labels[rows], weights)


def _curve(title: str, y_label: str, counts: np.ndarray, y: np.ndarray, best: int) -> Chart:
    return Chart(
        kind="curve", title=title, x_label="k", y_label=y_label, x=counts, y=y, marked=best
    )
