"""Running a method: its reduction, the cases too plain to need it, and the number of classes."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import UsageError
from ..features.adjacency import connected_pieces
from ..features.describe import Features, choose_space
from ..features.lattice import number_rows, pool
from ..features.options import FeatureWeights
from ..features.reduce import CELL_REDUCTIONS, Reduction, WeightedPoints
from ..features.scene import Scene
from .choose_k import MOST_AUTO_CLASSES, by_elbow, by_silhouette
from .contract import NOISE, Chart, Clustering, Method, NearestCentre, Predictor, Problem
from .options import SegmentOptions
from .registry import get_method

# What a method that works on colours gets instead when it is given cells.
_SUPERPIXELS = 700
_MOST_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Fit:
    """A method's clustering at one number of classes."""

    clustering: Clustering
    labels: np.ndarray
    """What the method calls each point: its cluster, or its leaf of the tree."""
    groups: np.ndarray
    """The class, from 0, of each of those labels."""
    predictor: Predictor
    """Gives new points such labels."""
    curve: Chart | None = None

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


def plan_reduction(
    scene: Scene, options: SegmentOptions, name: str, *, shared: bool = False
) -> Reduction:
    """The user's choice of features and points, with the method's defaults for the rest."""
    method, own_options = get_method(name), options.method_options(name)
    weights = options.features or FeatureWeights().convert(method.features)
    features = Features(
        weights=weights,
        space=choose_space(scene, options.space, shared=shared),
        block=options.block,
    )
    kind = options.reduction or method.reduction
    spatial = method.spatial(own_options)
    if (spatial or "deep" in features.names) and kind not in CELL_REDUCTIONS:
        if options.reduction:
            cause = name if spatial else "the deep feature"
            raise UsageError(f"{cause} needs the reduction superpixels or grid, not {kind}")
        kind = "superpixels"
    count = method.max_points
    if kind in CELL_REDUCTIONS and method.reduction not in CELL_REDUCTIONS:
        count = min(count, _SUPERPIXELS)
    count = max(options.points or count, 2 * options.k if isinstance(options.k, int) else 0)
    return Reduction(
        features=features,
        kind=kind,
        count=min(count, _MOST_CELLS) if kind in CELL_REDUCTIONS else count,
        pca=options.pca,
        seed=options.seed,
        deep_model=options.deep_model,
        share_deep=not method.local(own_options),  # local methods weigh the borders themselves
    )


def fit(
    reduced: WeightedPoints, options: SegmentOptions, name: str, scene: Scene | None = None
) -> Fit:
    """Cluster the points by the method called `name`. A `scene` keeps the fit for the next cut."""
    method, own_options = get_method(name), options.method_options(name)
    problem = Problem(
        points=reduced.points,
        weights=reduced.weights,
        k=_class_count(method, options),
        detail=options.detail,
        seed=options.seed,
        spacing=reduced.spacing,
        cells=reduced.cells,
        scene=scene,
        deep=reduced.deep,
    )
    plain = _plain_labels(problem, method, method.local(own_options), options)
    if plain is not None:
        centres, _ = pool(problem.points, problem.weights, plain)
        return Fit(Clustering(labels=plain), plain, np.arange(len(centres)), NearestCentre(centres))

    def run(k: int | None) -> Clustering:
        asked = dataclasses.replace(problem, k=k, detail=None if method.tree else problem.detail)
        key = reduced, name, own_options, k, asked.detail
        fit_it = partial(method.fit, asked, own_options)
        return fit_it() if scene is None else scene.cached(key, fit_it)

    def clustered(k: int | None) -> Clustering:
        if not method.tree:
            return run(k)
        whole = run(method.k and min(method.k, len(problem.points) - 1))
        assert whole.tree is not None
        # A tree over subclusters may have too few leaves, and is then grown again with more.
        return run(k) if whole.labels is not None and (k or 0) > whole.tree.leaf_count else whole

    k, curve = problem.k, None
    if options.k == "auto" and (method.tree or method.k is not None):
        k, curve = _choose_k(problem, method, own_options, clustered)
    clustering = clustered(k)
    if method.tree and (options.detail is not None or k is None):
        k = (clustering.count_at or _count_at)(0.5 if options.detail is None else options.detail)
    labels, groups = _cut(problem, clustering, k)
    predictor = clustering.predictor or NearestCentre(problem.points, labels)
    return Fit(clustering, labels, groups, predictor, curve)


def _count_at(detail: float) -> int:
    return round(2 * 32**detail)


def _class_count(method: Method, options: SegmentOptions) -> int | None:
    if isinstance(options.k, int):
        return options.k
    if method.k is None or options.detail is None:
        return method.k
    return _count_at(options.detail)


def _plain_labels(
    problem: Problem, method: Method, local: bool, options: SegmentOptions
) -> np.ndarray | None:
    """The answer, if it is one class, or a class for each distinct point; else None."""
    count = len(problem.points)
    flat = problem.scene is not None and problem.scene.is_flat
    one_asked = problem.k == 1 and (count <= 2 or not method.tree)
    if flat or one_asked or number_rows(problem.points, 1) is not None:
        return np.zeros(count, np.int32)
    enough = MOST_AUTO_CLASSES if options.k == "auto" else problem.k or 2
    if not local:
        return number_rows(problem.points, enough)
    # Equal points far apart may well be different classes.
    count_is_open = not isinstance(options.k, int) and options.detail is None
    if (
        count_is_open
        and not method.tree
        and (patches := _even_patches(problem, enough)) is not None
    ):
        return patches
    return np.arange(count, dtype=np.int32) if count <= enough else None


def _even_patches(problem: Problem, most: int) -> np.ndarray | None:
    """Each cell's patch, if the image is made of at most `most` patches of equal cells."""
    kinds, cells = number_rows(problem.points, most), problem.cells
    if kinds is None or cells is None:
        return None
    patches, owners = connected_pieces(np.append(kinds, -1)[cells])
    labels = np.empty_like(kinds)
    labels[cells[cells >= 0]] = patches[cells >= 0]
    return np.unique(labels, return_inverse=True)[1] if len(owners) <= most else None


def _choose_k(
    problem: Problem, method: Method, own_options: object, run: Callable[[int], Clustering]
) -> tuple[int, Chart]:
    problem = dataclasses.replace(problem, k=MOST_AUTO_CLASSES)
    if callable(method.choose_k):
        return method.choose_k(problem, own_options)

    def labels_for(k: int) -> np.ndarray:
        labels, groups = _cut(problem, run(k), k)
        return np.where(labels == NOISE, NOISE, groups[labels])

    return (by_elbow if method.choose_k == "elbow" else by_silhouette)(problem, labels_for)


def _cut(problem: Problem, clustering: Clustering, k: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The method's label for each point, and the class of each label when at most `k` are left."""
    labels = np.arange(len(problem.points)) if clustering.labels is None else clustering.labels
    labels = labels.astype(np.int32)
    if clustering.tree is not None:
        return labels, clustering.tree.cut(k or 1)
    if labels.max() == NOISE:  # nothing stands out from the rest, so all is one class
        labels[:] = 0
    groups = np.arange(labels.max() + 1)
    if k is not None and len(groups) > k:
        from ..cluster import AgglomerativeClustering

        clustered = labels != NOISE
        centres, sizes = pool(
            problem.points[clustered], problem.weights[clustered], labels[clustered]
        )
        ward = AgglomerativeClustering(min(k, int(np.count_nonzero(sizes))), linkage="ward")
        groups[:] = 0
        groups[sizes > 0] = ward.fit_predict(centres[sizes > 0], sample_weight=sizes[sizes > 0])
    return labels, groups
