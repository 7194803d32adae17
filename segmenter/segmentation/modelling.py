"""From weighted points to a model that has a class for each part of their fit."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ..features.reduce import Reduction, WeightedPoints, reduce
from ..features.scene import Scene
from . import materials
from .classes import default_classes
from .classifier import make_classifier
from .fitting import Fit, fit
from .model import Model, PixelType
from .options import SegmentOptions


class Modelled(NamedTuple):
    model: Model
    fit: Fit
    points: WeightedPoints
    parts: np.ndarray
    """The part of each of those points."""


def fit_model(
    reduced: WeightedPoints,
    reduction: Reduction,
    pixel_type: PixelType,
    options: SegmentOptions,
    method: str,
    draw: materials.Draw,
    scene: Scene | None = None,
) -> Modelled:
    """Fit, split, and look for materials. Merging and naming come later."""

    def modelled(fitted: Fit, points: WeightedPoints, split: tuple[int, ...] = ()) -> Modelled:
        classifier, parts = make_classifier(fitted, points, split)
        if points is not reduced:  # the maps of chances and outliers judge pixels with their noise
            gaps = classifier.distances(reduced.points, classifier.parts(reduced.points))
            variance = classifier.variance * np.average(np.square(gaps), weights=reduced.weights)
            classifier = dataclasses.replace(classifier, variance=float(variance))
        count = len(classifier.centres)
        model = Model(
            method=method,
            pixel_type=pixel_type,
            reduction=reduction,
            scaling=points.scaling,
            classifier=classifier,
            id_of_part=np.arange(1, count + 1),
            classes=default_classes(count, noise=classifier.part_of_label[-1] + 1),
        )
        return Modelled(model, fitted, points, parts)

    best = modelled(fit(reduced, options, method, scene), reduced)
    found, slices_noise = materials.survey(best.model, draw) if options.unmix else (None, False)
    if slices_noise:
        # Beside a rare material, it can pay to split the noise of a common one instead.
        sample = materials.denoised_sample(best.model, draw, reduced.weights.sum())
        calm = reduce(sample, reduction, pixel_type.channels, reduced.scaling)
        second = modelled(fit(calm, options, method), calm)
        if found := materials.survey(second.model, draw).materials:
            best = second
    if options.split:
        return modelled(best.fit, best.points, options.split)
    return best._replace(model=dataclasses.replace(best.model, materials=found))


def with_materials(model: Model, options: SegmentOptions, draw: materials.Draw) -> Model:
    """An edited model, with any materials that its classes form only after their edits."""
    if model.materials or not options.unmix or not (options.merge or options.split):
        return model
    return dataclasses.replace(model, materials=materials.survey(model, draw).materials)
