"""Superpixels as categorical records, for the methods that cluster categories."""

import numpy as np

from ..cluster.centres.kmeans import KMeans
from ..features.evidence import gather_evidence
from .contract import Problem

# Words have no order, so one codebook could not say that two colours are close. With codebooks of
# many sizes, the closer two superpixels are, the more words they share.
_COLOUR_CODEBOOKS = (2, 3, 4, 5, 6, 8, 11, 16)
_TEXTURE_CODEBOOKS = (2, 4, 7)


def code_word_records(problem: Problem) -> np.ndarray:
    """Each cell's word in several codebooks of colour and of texture: (n, attributes) int32.

    The colour words are made from `problem.points`, and so follow the features that were chosen.
    """
    scene = problem.scene
    assert scene is not None
    textons = gather_evidence(scene.picture, scene.picture_mask, problem.cells).texture_words
    textures = np.sqrt(textons / textons.sum(axis=1, keepdims=True))  # for Hellinger distances
    sizes = list(_COLOUR_CODEBOOKS)
    if problem.k is not None and problem.k > sizes[-1]:
        sizes.append(problem.k)
    codebooks = [(problem.points, size) for size in sizes]
    codebooks += [(textures, size) for size in _TEXTURE_CODEBOOKS]
    return np.column_stack(
        [
            KMeans(size, init="split").fit_predict(points, sample_weight=problem.weights)
            for points, size in codebooks
        ]
    )
