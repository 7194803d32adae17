"""`segment`, and the workspace that makes a second run on the same image cheap."""

import dataclasses
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SegmenterError, UsageError
from ..features.reduce import gather, reduce
from ..features.scene import Memo, Scene
from ..image import ImageSource, apply_profile, as_image
from ..progress import checkpoint
from .division import Division
from .fitting import plan_reduction
from .masks import pixels_in_use
from .materials import tiles
from .model import Model, PixelType
from .modelling import fit_model
from .options import SegmentOptions
from .result import Segmentation


def segment(image: ImageSource, **settings: Any) -> Segmentation:
    """Divide an image (a path, an `Image` or an array) into classes.

    The keywords are the flags of `segmenter segment`, which `SegmentOptions` declares:

        result = segment("leaf.png", method="kmeans", k=5)
        result.labels          # (H, W) ids from 1; 0 where pixels are left out
        result.class_rows()    # pixels, share and area of each class
    """
    options = SegmentOptions.from_settings(settings)
    options.reject_unused(settings)
    if options.shared or "save" in settings:
        raise UsageError("in Python, use segmentation.shared to share a fit, and segmentation.save")
    result = Workspace(image).segment(options)
    if options.save_model is not None:
        result.model().save(options.save_model)
    return result


class _Identity:
    """A key that stands for one array or image, and keeps it alive so that its id stays its own."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


class Workspace:
    """One image, and each stage of its latest segmentations, to be reused while they still apply.

    Arrays passed to it, the image and masks alike, must not be changed in place afterwards.
    """

    def __init__(self, image: ImageSource) -> None:
        self.image = as_image(image)
        is_8bit = self.image.pixels.dtype == np.uint8
        # In sRGB, a model means the same in photos with different profiles.
        self._whole = Scene(apply_profile(self.image) if is_8bit else self.image)
        self._scenes, self._divisions = Memo(1), Memo(2)
        self.labellings = Memo(1)

    def scene(self, options: SegmentOptions) -> Scene:
        """The image, with the pixels that these options leave out."""
        mask = options.mask
        if isinstance(mask, str) and Path(mask).is_file():
            mask_key: Any = mask, Path(mask).stat().st_mtime_ns
        else:
            mask_key = _Identity(mask)

        def make() -> Scene:
            used = pixels_in_use(self.image, mask, options.background, options.tolerance)
            return self._whole.with_mask(used)

        return self._scenes((mask_key, options.background, options.tolerance), make)

    def segment(self, options: SegmentOptions) -> Segmentation:
        """Fit, or apply `options.model`. The pixels are labelled when they are first asked for."""
        if options.model is not None:
            return Segmentation(self, options, self._apply(options))
        if options.method == "all":
            raise UsageError("all makes a sheet, not one segmentation; use compare_methods")
        name = options.method_name()
        if options.save_model is not None:
            options.require_carry_over(name)
        scene = self.scene(options)
        if not scene.pixel_count:
            raise SegmenterError(
                f"{self.image.name}: every pixel is masked, clear, NaN or background, "
                f"so there is nothing to segment"
            )
        reduction = plan_reduction(scene, options, name)

        def divide() -> Division:
            checkpoint("features", 0.0)
            reduced = scene.cached(
                reduction, lambda: reduce(gather(scene, reduction), reduction, scene.channels)
            )
            checkpoint("clustering", 0.3)
            kind, draw = PixelType.of(self.image), partial(tiles, scene)
            return Division(scene, *fit_model(reduced, reduction, kind, options, name, draw, scene))

        cut = options.k, options.detail, options.split, options.unmix
        key = scene, reduction, name, options.method_options(name), cut
        return Segmentation(self, options, self._divisions(key, divide))

    def _apply(self, options: SegmentOptions) -> Division:
        model = options.model if isinstance(options.model, Model) else Model.load(options.model)
        model.check_fits(self.image)
        if options.split:
            raise UsageError("a saved model's classes cannot be split; split them when fitting it")
        unset = {k: v for k, v in model.settings.items() if getattr(options, k) is None}
        scene = self.scene(dataclasses.replace(options, **unset) if unset else options)
        reduction = dataclasses.replace(model.reduction, deep_model=options.deep_model)
        return self._divisions(
            (scene, model, reduction),
            lambda: Division(scene, dataclasses.replace(model, reduction=reduction)),
        )
