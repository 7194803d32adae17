"""One image divided into parts by a fit or a saved model, and the way back to its pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..features.few_centres import are_few, paint_nearest
from ..features.paint import paint_cells, paint_pixels, paint_points
from ..features.reduce import WeightedPoints, gather, reduce
from ..features.scene import Scene
from .cleanup import remove_small_regions
from .fitting import Fit
from .model import Model
from .unmixing import Materials, channel_weights, unmix


@dataclass(frozen=True, eq=False)
class Division:
    scene: Scene
    model: Model
    """Before any merging or naming that the options ask for."""
    fit: Fit | None = None
    """None for a saved model, as are the next two."""
    fitted_points: WeightedPoints | None = None
    fitted_parts: np.ndarray | None = None

    @property
    def by_cells(self) -> bool:
        return self.model.reduction.by_cells

    @cached_property
    def reduced(self) -> WeightedPoints:
        """The points that stand for this image."""
        if self.fitted_points is not None:
            return self.fitted_points
        sample = gather(self.scene, self.model.reduction)
        return reduce(sample, self.model.reduction, self.scene.channels, self.model.scaling)

    @cached_property
    def parts(self) -> np.ndarray:
        """The part of each of those points."""
        if self.fitted_parts is not None:
            return self.fitted_parts
        return self.model.classifier.parts(self.reduced.points)

    def label(self, id_of_part: np.ndarray, materials: Materials | None) -> np.ndarray:
        """Each pixel's id: that of its material, where there are any and it can be told."""
        if materials is None:
            return self.paint_ids(id_of_part)
        weights = channel_weights(self.model.scaling)
        labels = unmix(self.scene, materials, weights, id_of_part[materials.parts])
        if self.scene.mask is not None:
            np.copyto(labels, self.paint_ids(id_of_part), where=labels == 0)
        return labels

    def paint_ids(self, id_of_part: np.ndarray, step: int | None = None) -> np.ndarray:
        """Each pixel's id by the classifier. With a `step`, a sketch at every `step`-th pixel."""
        if self.by_cells and self.scene.pixel_count:
            return self._expand_cells(id_of_part, step)
        if step and self.fit and self.fit.clustering.tree:
            return self._sketch_cut(self.fit, id_of_part, step)
        classifier = self.model.classifier
        space = self.scene, self.model.reduction.features, self.model.scaling
        if not step and (rule := classifier.nearest_centre_rule()) and are_few(*space, rule[0]):
            return paint_nearest(*space, rule[0], id_of_part[rule[1]])
        return self.paint(lambda p: id_of_part.take(classifier.parts(p)), id_of_part.dtype, step)

    def _expand_cells(self, id_of_part: np.ndarray, step: int | None) -> np.ndarray:
        from ..features.expand import expand_labels

        cells, ids = self.reduced.cells, id_of_part[self.parts]
        assert cells is not None
        if step is not None:
            return paint_cells(self.scene, cells, ids, step)
        small = np.append(ids.astype(np.int32) - 1, -1)[cells]
        expanded = expand_labels(small, self.scene.image.colour, self.scene.mask)
        labels = np.add(expanded, 1, out=np.empty(expanded.shape, ids.dtype), casting="unsafe")
        if labels.shape == cells.shape:
            return labels
        # Following edges through texture leaves specks: none larger than a few working pixels,
        # and all far smaller than a cell.
        del expanded
        speck = min(6 * labels.size / cells.size, 0.2 * self.scene.pixel_count / len(ids))
        return remove_small_regions(labels, int(speck))

    def _sketch_cut(self, fit: Fit, id_of_part: np.ndarray, step: int) -> np.ndarray:
        """Each pixel's leaf is kept, so that a slider can move the cut at no cost."""
        dtype = np.min_scalar_type(len(fit.groups))
        leaves = self.scene.cached(
            (fit.clustering, step),
            lambda: self.paint(lambda points: fit.predictor.predict(points) + 1, dtype, step),
        )
        id_of_leaf = id_of_part[self.model.classifier.part_of_label[:-1]]
        return np.insert(id_of_leaf, 0, 0).take(leaves)

    def paint(
        self,
        function: Callable[[np.ndarray], np.ndarray],
        dtype: DTypeLike,
        step: int | None = None,
    ) -> np.ndarray:
        """A function of points, at each pixel or each `step`-th; 0 where pixels are left out."""
        step = step or 1
        if not self.scene.pixel_count:
            return np.zeros(self.scene.shape, dtype)[::step, ::step]
        if self.by_cells:
            assert self.reduced.cells is not None
            values = function(self.reduced.points).astype(dtype)
            return paint_cells(self.scene, self.reduced.cells, values, step)
        features = self.model.reduction.features
        return paint_points(self.scene, features, self.model.scaling, function, dtype, step)

    def distances(self) -> np.ndarray:
        """How far each pixel is from the centre of its part, in root mean squares."""
        classifier, features = self.model.classifier, self.model.reduction.features
        if not self.by_cells:
            return self.paint(lambda p: classifier.distances(p, classifier.parts(p)), np.float32)
        if "deep" in features.names:  # which only cells have
            return self.paint(lambda p: classifier.distances(p, self.parts), np.float32)
        ids = self.paint_ids(np.arange(1, len(classifier.centres) + 1, dtype=np.uint16)).ravel()
        return paint_pixels(
            self.scene,
            features,
            self.model.scaling,
            lambda points, pixels: classifier.distances(points, ids[pixels] - 1),
            np.float32,
        )
