"""What DBSCAN, OPTICS and HDBSCAN have in common as image methods: a radius, and their noise."""

import numpy as np

from ..cluster.neighbours import KDTree
from ..cluster.spanning import minimum_spanning_tree
from ..cluster.tree import MergeTree
from .contract import NOISE, Problem
from .density_options import DensityOptions, least_size

# Chosen by eye on photos.
_NOISE_AVERSION = 3
_LEAST_EPS = 0.03


def least_eps(problem: Problem) -> float:
    """The narrowest gap between clusters that is not just the grain of the pixel values."""
    return max(problem.spacing, _LEAST_EPS)


def estimate_eps(problem: Problem, options: DensityOptions) -> float:
    """The radius whose clusters say most about the image, while leaving little of it as noise.

    The spanning tree of mutual reachabilities holds the core clusters of every radius, so all are
    tried. With `problem.k`, only radii that give as many clusters, or else the most, compete.
    """
    index = KDTree.build(problem.points)
    cores = index.core_squares(options.least_weight(problem), problem.weights)
    edges, lengths = minimum_spanning_tree(index, cores)
    tree = MergeTree.from_merges(edges[:, 0], edges[:, 1], lengths, len(cores))
    sizes = tree.node_sums(problem.weights)
    shares = sizes / sizes[-1]
    counted = sizes >= max(least_size(problem), options.least_weight(problem))

    def at_each_level(values: np.ndarray) -> np.ndarray:
        values = values * counted
        changes = values[len(cores) :] - values[tree.children].sum(axis=1)
        return np.cumsum([values[: len(cores)].sum(), *changes])

    counts, covered = at_each_level(np.ones(len(sizes))), at_each_level(shares).clip(1e-9)
    entropy = at_each_level(-shares * np.log(shares)) / covered + np.log(covered)
    lows = np.maximum(np.append(0, lengths), least_eps(problem))
    highs = np.append(lengths, 2 * lows[-1])
    possible = highs > lows
    possible &= counts >= min(problem.k or 1, counts[possible].max())
    scores = (entropy + 1e-6) * covered**_NOISE_AVERSION
    best = np.argmax(np.where(possible, scores, -1))
    return float(lows[best] + highs[best]) / 2


def settle_noise(problem: Problem, labels: np.ndarray, options: DensityOptions) -> np.ndarray:
    """Count clusters below the least size as noise, and give noise away if the options say so."""
    large = np.bincount(labels + 1, problem.weights)[1:] >= least_size(problem)
    labels = np.append(np.where(large, np.cumsum(large) - 1, NOISE), NOISE)[labels]
    return assign_noise(problem, labels) if options.noise == "assign" else labels


def assign_noise(problem: Problem, labels: np.ndarray) -> np.ndarray:
    """The labels, with each noise point given that of the nearest point in a cluster."""
    labels, noise = labels.copy(), labels == NOISE
    if noise.any() and not noise.all():
        _, nearest = KDTree.build(problem.points[~noise]).query(1, problem.points[noise])
        labels[noise] = labels[~noise][nearest[:, 0]]
    return labels
