"""The settings of `segment`: those of the pipeline, joined by those of every method."""

import dataclasses
from collections.abc import Container
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from ..errors import UsageError
from ..features.options import REDUCTIONS, SPACES, FeatureWeights
from ..options import Choice, File, Number, Option, Options, Several, Switch, Text, declared, option
from .kinds import CLASS_ID, ByClass, Colour, Group, PixelValue
from .registry import get_method, method_names

VIEWS = ("overlay", "borders", "mean", "false-colour", "probability", "outliers")
SAVE_WORDS = (
    *("labels", "tiff", "overlay", "borders", "mean", "false-colour", "masks", "cutouts"),
    *("probabilities", "outliers", "csv", "regions", "svg", "geojson", "chart"),
)
EDITS = ("split", "merge", "rename", "recolour", "hide")
AFTER_FIT = (*EDITS, "smooth", "min_size", "connected", "pixel_size", "unit", "opacity", "save")
"""The options that leave the fitted classes as they are, so that edits outlast a change."""
WITH_MODEL = (
    *(*AFTER_FIT, "mask", "background", "tolerance", "unmix"),
    *("deep_model", "model", "save_model"),
)
"""The options that still matter when a saved model is applied."""
MOST_CLASSES = 4096


def _more(default: Any, kind: Any, help: str) -> Any:
    return option(default, kind, help, advanced=True)


@dataclass(frozen=True, kw_only=True)
class PipelineOptions(Options):
    """The settings that every method has."""

    method: str = option(
        "auto",
        Choice(("auto", *method_names(), "all")),
        "How to cluster. auto is regions; or kmeans where classes must carry over to other images, "
        "or for position, blocks or texture. all compares every method on one sheet.",
        short="-m",
    )
    k: int | str | None = option(
        None,
        Number(1, MOST_CLASSES, whole=True, words=("auto",)),
        "The number of classes, or auto to choose it from the image.",
        short="-k",
    )
    detail: float | None = option(
        None, Number(0, 1), "How finely to divide the image, from 0 to 1, in place of -k."
    )

    features: tuple[tuple[str, float], ...] | None = _more(
        None, FeatureWeights(), "What to cluster on, such as colour,position:0.5,texture."
    )
    space: str = _more(
        "auto",
        Choice(SPACES),
        "The colour space. auto is lab for colour images, else raw. standardized gives "
        "every channel the same spread.",
    )
    block: int = _more(2, Number(1, 8, whole=True), "The side of the blocks feature, in pixels.")
    pca: int | None = _more(
        None, Number(1, whole=True), "Keep only this many principal components of the features."
    )
    reduction: str | None = _more(
        None, Choice(REDUCTIONS), "What the clustered points are. Each method has its default."
    )
    points: int | None = _more(
        None, Number(4, 1_000_000, whole=True), "About how many points to reduce the image to."
    )
    deep_model: Any = _more(None, File(), "A folder that holds the network for deep features.")
    seed: int = _more(0, Number(0, 2**31 - 1, whole=True), "The seed of every random choice.")

    mask: Any = _more(
        None,
        File(),
        "An image whose black or clear pixels are left out, or a folder of such images, "
        "named as the inputs are.",
    )
    background: str | tuple[float, ...] | None = _more(
        None, PixelValue(), "Leave out pixels of this colour, or of these channel values."
    )
    tolerance: float | None = _more(
        None,
        Number(0),
        "How far each channel may be from the background, in the file's units. By default 0 "
        "for channel values, and a tenth of the range for a colour.",
    )

    unmix: bool = _more(
        True,
        Switch(),
        "Where the classes are even materials, allow for blur and noise. Off judges each pixel "
        "by its own value.",
    )
    smooth: int | None = _more(
        None, Number(0, 32, whole=True), "Smooth the labels over this radius, keeping to edges."
    )
    min_size: int | None = _more(
        None, Number(0, whole=True), "Give regions of fewer pixels than this to their neighbours."
    )
    connected: bool | None = _more(None, Switch(), "Give each connected region an id of its own.")

    split: tuple[int, ...] = _more(
        (), Several(CLASS_ID), "Split these classes in two; each new half takes the next free id."
    )
    merge: tuple[tuple[int, ...], ...] = _more(
        (), Several(Group()), "Merge classes, as in 1+3,2+5. Edits name the ids before merging."
    )
    rename: tuple[tuple[int, str], ...] = _more(
        (), ByClass(Text(), "1=leaf,2=soil"), "Name classes, as in 1=leaf,2=soil."
    )
    recolour: tuple[tuple[int, str], ...] = _more(
        (), ByClass(Colour(), "1=green,2=#a0522d"), "Colour classes, as in 1=green,2=#a0522d."
    )
    hide: tuple[int, ...] = _more((), Several(CLASS_ID), "Do not paint these classes in pictures.")

    pixel_size: float | None = _more(
        None, Number(1e-12), "The side of a pixel, for areas. By default, what the file states."
    )
    unit: str = _more("µm", Text(), "The unit of --pixel-size.")
    opacity: float = _more(0.35, Number(0, 1), "How strongly the overlay tints the image.")
    save: tuple[str, ...] = option(
        ("labels", "mean", "overlay"), Several(Choice(SAVE_WORDS)), "What to write for each image."
    )
    shared: bool = option(False, Switch(), "Fit one model to all the inputs, and apply it to each.")
    save_model: Any = option(None, File(), "Write the model to this JSON file.")
    model: Any = option(None, File(), "Apply this saved model instead of fitting.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None and self.detail is not None:
            raise UsageError("k and detail both set the number of classes; give one of them")
        if self.model is not None and self.shared:
            raise UsageError("a saved model is already shared by all inputs; leave out shared")
        if self.method == "all" and (self.shared or self.save_model is not None):
            raise UsageError("all compares the methods and makes no model; choose one method")

    def method_name(self, *, carry_over: bool = False) -> str:
        """The method to run. `carry_over` says that its classes will be used on other images."""
        if self.method != "auto":
            return self.method
        carry_over = carry_over or self.shared or self.save_model is not None
        beyond_regions = dict(self.features or ()).keys() - {"colour", "deep"}
        return "kmeans" if carry_over or beyond_regions else "regions"

    def method_options(self, name: str) -> Options:
        """The options that the method called `name` declares, with the values given here."""
        options = get_method(name).options
        return options(**{entry.name: getattr(self, entry.name) for entry in declared(options)})

    def require_carry_over(self, name: str) -> None:
        """Refuse a method whose classes would mean nothing in another image."""
        if get_method(name).local(self.method_options(name)):
            raise UsageError(
                f"the classes of {name}, with these options, belong to one image and do not carry "
                f"over to others; use a method such as kmeans or gmm"
            )

    def reject_unused(self, given: Container[str]) -> None:
        """Refuse any of the `given` options that has been set but would have no effect."""
        changed = self.changed()
        for entry in declared(type(self)):
            if entry.name in given and entry.name in changed and (why := self.why_unused(entry)):
                raise UsageError(why)

    def why_unused(self, entry: Option) -> str | None:
        """Why this option can have no effect beside the others; None if it can."""
        features = dict(self.features or ())
        needs = {
            "unit": ("--pixel-size", self.pixel_size),
            "tolerance": ("--background", self.background or self.model),
            "block": ("--features blocks", features.get("blocks")),
            "deep_model": ("--features deep", features.get("deep") or self.model),
        }
        if self.model is not None and entry.name not in WITH_MODEL:
            return f"a saved model is applied as it is, so leave out {entry.flag}"
        if entry.name in needs and needs[entry.name][1] is None:
            return f"{entry.flag} has no effect without {needs[entry.name][0]}"
        if self.method == "all":
            is_idle = entry.name in (*EDITS, "save", "opacity", "pixel_size")
            return f"all writes one sheet, so {entry.flag} has no effect" if is_idle else None

        name = self.method_name()
        if name not in (users := entry.when.get("method", (name,))):
            names = " or ".join(user for user in users if user != "auto")
            return f"{entry.flag} is an option of {names}; choose that with -m"
        method, own = get_method(name), self.method_options(name)
        conditions = next((e.when for e in declared(method.options) if e.name == entry.name), {})
        for other, wanted in conditions.items():
            if getattr(own, other) not in wanted:
                values = "" if wanted == (True,) else " " + " or ".join(wanted)
                return f"with {name}, {entry.flag} has no effect without --{other}{values}"
        on_points = entry.name in ("space", "pca") or (
            entry.name == "features" and features.keys() - {"colour", "deep"}
        )
        if on_points and method.own_evidence(own):
            way = "add --no-borders" if hasattr(own, "borders") else "use a method such as kmeans"
            return f"{name} weighs colour and texture by its own rule, not by {entry.flag}; {way}"
        return None

    def unedited(self) -> Self:
        """These settings without the edits, which hold only for the classes of one fit."""
        return dataclasses.replace(self, **dict.fromkeys(EDITS, ()))  # type: ignore[arg-type]


def _method_fields() -> list[tuple[str, Any, Any]]:
    """A field for each option of any method. Where defaults differ, None stands for each's own."""
    users: dict[str, dict[str, Option]] = {}
    for name in method_names():
        for entry in declared(get_method(name).options):
            users.setdefault(entry.name, {})[name] = entry
    fields = []
    for entries in users.values():
        first, *others = entries.values()
        default = first.default if all(o.default == first.default for o in others) else None
        methods = (*entries, "auto") if "regions" in entries else tuple(entries)
        when = {"method": methods, **({} if others else first.when)}
        field = option(default, first.kind, first.help, advanced=first.advanced, when=when)
        fields.append((first.name, Any, field))
    return fields


if TYPE_CHECKING:
    SegmentOptions = PipelineOptions
else:
    SegmentOptions = dataclasses.make_dataclass(
        "SegmentOptions", _method_fields(), bases=(PipelineOptions,), frozen=True, kw_only=True
    )
    SegmentOptions.__module__ = __name__  # so that worker processes can unpickle it
    SegmentOptions.__doc__ = "Every setting of `segment`, flat, as flags and recipes give them."
