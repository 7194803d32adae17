"""What a segmentation method declares, is given, and gives back.

A method is a file in `methods/` that defines `METHOD`. Such a file is imported just to list its
options, so, like this one, it imports numpy and numba only inside functions.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

from ..errors import SegmenterError
from ..options import Options

if TYPE_CHECKING:
    import numpy as np

    from ..cluster.tree import MergeTree
    from ..features.scene import Scene

NOISE = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """The weighted points to cluster. There are at least three, more than `k`, not all equal."""

    points: np.ndarray
    """(n, d) float32, centred. Each feature's root-mean-square length is its weight."""
    weights: np.ndarray
    """(n,) float64: the pixels that each point stands for."""
    k: int | None
    """None only for a method that finds its own number of classes."""
    detail: float | None = None
    seed: int = 0
    spacing: float = 0.0
    """The step of the lattice on which near points were merged, or 0 if none were."""
    cells: np.ndarray | None = None
    """For grid cells and superpixels: the point of each pixel of `scene.picture`, or -1."""
    scene: Scene | None = None
    """None when the points come from several images."""
    deep: np.ndarray | None = None
    """The points' deep features before PCA, if those were asked for."""

    @property
    def variance(self) -> float:
        """The points' mean squared distance from their mean: the scale of the whole problem."""
        return float(((self.points**2).sum(axis=1) * self.weights).sum() / self.weights.sum())


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart:
    """The data of one chart, which the desktop app and `--save chart` each draw their own way."""

    kind: Literal["curve", "bars", "scatter", "dendrogram"]
    title: str
    x_label: str = ""
    y_label: str = ""
    x: Any = ()
    y: Any = ()
    groups: Any = None
    """The class of each x: a method gives its own labels, and a result gives ids."""
    marked: float | None = None
    """An x to point out, such as the chosen k."""
    level: float | None = None
    """A y to point out, such as the height of a cut."""
    linkage: Any = None
    """A dendrogram's merges, in SciPy's form."""

    def dendrogram_lines(self) -> tuple[list[float], list[float], list[float]]:
        """The x of each leaf, then the x and y of the lines, with NaN between two merges."""
        count = len(self.linkage) + 1
        children = self.linkage[:, :2].astype(int).tolist()
        places, waiting, placed = [0.0] * count, [2 * count - 2], 0
        while waiting:
            if (node := waiting.pop()) < count:
                places[node], placed = placed, placed + 1
            else:
                waiting += reversed(children[node - count])
        heights = [0.0] * count + self.linkage[:, 2].tolist()
        x, y = [], []
        for node, (left, right) in enumerate(children, count):
            places.append((places[left] + places[right]) / 2)
            x += [places[left], places[left], places[right], places[right], math.nan]
            y += [heights[left], heights[node], heights[node], heights[right], math.nan]
        return places[:count], x, y


class Predictor(Protocol):
    """Classifies new points. A frozen dataclass of arrays, numbers and strings, as models store it.

    It may also have `probabilities(points)`, giving (n, labels), and `log_density(points)`.
    """

    def predict(self, points: np.ndarray) -> np.ndarray:
        """The label of each row. Fields may come from a file, so this checks their shapes."""


@dataclass(frozen=True, eq=False)
class NearestCentre:
    """Gives a point the label of the nearest of `centres`: by default, that centre's index."""

    centres: np.ndarray
    labels: np.ndarray | None = None

    def predict(self, points: np.ndarray) -> np.ndarray:
        from ..cluster.nearest import nearest_centres
        from ..metrics.points import as_points

        centres = as_points(self.centres, width=points.shape[1])
        if self.labels is not None and self.labels.shape != (len(centres),):
            raise SegmenterError("each centre needs one label")
        nearest, _ = nearest_centres(points, centres)
        return nearest if self.labels is None else self.labels[nearest]


@dataclass(frozen=True, kw_only=True, eq=False)
class Clustering:
    """A method's answer: labels or a tree, and whatever else it has to show."""

    labels: np.ndarray | None = None
    """Each point's cluster, from 0, or `NOISE`. With a tree over subclusters, each point's leaf."""
    tree: MergeTree | None = None
    count_at: Callable[[float], int] | None = None
    """How many clusters of the tree a `detail` from 0 to 1 leaves."""
    predictor: Predictor | None = None
    """By default, a new point takes the label of the nearest point of the problem."""
    outlier_scores: np.ndarray | None = None
    charts: tuple[Chart, ...] = ()
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named values, one a point, to be shown as pictures."""


def _never(options: Any) -> bool:
    return False


@dataclass(frozen=True, kw_only=True)
class Method:
    """One entry of `segment -m`. Its name is that of its file."""

    suits: str
    """One line on when to use it."""
    fit: Callable[[Problem, Any], Clustering]
    options: type[Options] = Options
    """Its own options. Methods that share an option's name must give it the same kind."""
    k: int | None = 5
    """The default number of classes, or None if the method finds its own."""
    reduction: Literal["colours", "pixels", "grid", "superpixels"] = "colours"
    max_points: int = 4000
    features: str = "colour"
    tree: bool = False
    """Whether `fit` gives a tree, so that another `k` or `detail` needs no new fit."""
    choose_k: Literal["elbow", "silhouette"] | Callable[[Problem, Any], tuple[int, Chart]] = (
        "silhouette"
    )
    """How `-k auto` chooses. A function tries up to `problem.k` classes."""
    spatial: Callable[[Any], bool] = _never
    """Whether, with these options, `fit` needs `problem.cells`."""
    local: Callable[[Any], bool] = _never
    """Whether, with these options, the classes mean nothing in another image."""
    own_evidence: Callable[[Any], bool] = _never
    """Whether, with these options, it goes by the fitted linkage and not by the points."""
    predictor: type[Any] = NearestCentre
    """The class of `Clustering.predictor`, for loading saved models."""
