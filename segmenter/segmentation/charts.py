"""What a segmentation shows of its points: chart data, small maps and validity scores."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from .. import metrics
from ..cluster.nearest import nearest_centres
from ..features.reduce import draw_rows
from ..features.scaling import principal_plane
from ..features.shrink import working_shape
from .choose_k import sampled_silhouette
from .contract import NOISE, Chart

if TYPE_CHECKING:
    from ..cluster.tree import MergeTree
    from .result import Segmentation

_SAMPLE_POINTS = 3000
_LEAST_LEAVES, _MOST_LEAVES = 40, 200


def validity_scores(result: "Segmentation") -> dict[str, float]:
    """Noise takes no part. The squared error is the share of the variance that classes leave."""
    reduced, division = result.division.reduced, result.division
    points, weights = reduced.points, reduced.weights
    noise = division.model.classifier.part_of_label[-1]
    labels = np.where(division.parts == noise, NOISE, result.point_ids - 1)
    total = metrics.squared_error(points, np.minimum(labels, 0), weights)
    rows, drawn = draw_rows(weights, _SAMPLE_POINTS)
    return {
        "squared_error": metrics.squared_error(points, labels, weights) / total if total else 0.0,
        "silhouette": sampled_silhouette(points, labels, weights),
        "calinski_harabasz": metrics.calinski_harabasz_score(points, labels, weights),
        "davies_bouldin": metrics.davies_bouldin_score(points, labels, weights),
        "dunn": metrics.dunn_score(points[rows], labels[rows], drawn),
    }


def method_charts(result: "Segmentation") -> tuple[Chart, ...]:
    fit = result.division.fit
    if fit is None:
        return ()
    # A method colours its chart by its own labels. A split class takes the id of one of its halves.
    id_of_label = np.zeros(len(fit.groups) + 1, int)
    id_of_label[fit.labels] = result.point_ids
    charts = [
        chart
        if chart.groups is None
        else dataclasses.replace(chart, groups=id_of_label[chart.groups])
        for chart in fit.clustering.charts
    ]
    if fit.clustering.tree is not None and fit.clustering.tree.leaf_count > 1:
        charts.append(_dendrogram(fit.clustering.tree, fit.count, id_of_label[:-1]))
    return (*charts, fit.curve) if fit.curve else tuple(charts)


def _dendrogram(tree: "MergeTree", count: int, id_of_leaf: np.ndarray) -> Chart:
    """The top of the tree, with the cut that leaves `count`; `groups` has its leaves' ids."""
    leaves = min(max(2 * count, _LEAST_LEAVES), _MOST_LEAVES, tree.leaf_count)
    top = tree.linkage[tree.leaf_count - leaves :].copy()
    heights = np.maximum.accumulate(tree.heights)[tree.leaf_count - leaves :]
    finite = heights[np.isfinite(heights)]
    top[:, 2] = np.minimum(heights, 1.2 * finite.max() if finite.any() else 1.0)
    nodes, renumbered = np.unique(top[:, :2], return_inverse=True)
    top[:, :2] = renumbered.reshape(-1, 2)
    sizes = [1.0] * leaves
    for first, second in top[:, :2].astype(int).tolist():
        sizes.append(sizes[first] + sizes[second])
    top[:, 3] = sizes[leaves:]
    mean_ids = tree.node_sums(id_of_leaf) / tree.node_sums(np.ones(tree.leaf_count))
    steps = np.concatenate([[0], top[:, 2], [1.05 * top[-1, 2]]])
    return Chart(
        kind="dendrogram",
        title="Dendrogram",
        y_label="height of the merge",
        linkage=top,
        groups=np.rint(mean_ids[nodes[:leaves].astype(int)]).astype(int),
        level=float(steps[max(leaves - count, 0) :][:2].mean()),
    )


def scatter(result: "Segmentation") -> Chart:
    reduced = result.division.reduced
    rows, weights = draw_rows(reduced.weights, _SAMPLE_POINTS)
    plane, groups = principal_plane(reduced.points[rows], weights), result.point_ids[rows]
    one_dimension = plane.shape[1] == 1
    return Chart(
        kind="scatter",
        title="Classes in feature space",
        x_label="scaled value" if one_dimension else "first principal axis",
        y_label="pixels" if one_dimension else "second principal axis",
        x=plane[:, 0],
        y=reduced.weights[rows] if one_dimension else plane[:, 1],
        groups=groups,
    )


def point_maps(result: "Segmentation") -> dict[str, np.ndarray]:
    division = result.division
    if division.fit is None:
        return {}
    values = dict(division.fit.clustering.maps)
    if division.fit.clustering.outlier_scores is not None:
        values["outlier score"] = division.fit.clustering.outlier_scores
    if not values:
        return {}
    points, shape = division.reduced.points, division.scene.shape
    step = math.ceil(shape[0] / working_shape(*shape)[0])
    if division.by_cells:
        numbers = division.paint(lambda _: np.arange(1, len(points) + 1), np.int32, step)
    else:
        numbers = division.paint(lambda p: nearest_centres(p, points)[0] + 1, np.int32, step)
    return {name: np.append(np.nan, v).astype(np.float32)[numbers] for name, v in values.items()}
