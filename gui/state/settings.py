"""Changing one setting at a time, such that the others still make sense."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from segmenter.codec.options import TARGETS
from segmenter.errors import UsageError
from segmenter.options import Option, Options, declared
from segmenter.segmentation.options import AFTER_FIT, EDITS, WITH_MODEL, SegmentOptions

Settings = TypeVar("Settings", bound=Options)

_RIVALS = (("k", "detail"), TARGETS, ("colors", "palette"), ("size", "palette"), ("eps", "xi"))
"""Of each group only one may be set, so setting one clears the others."""
_OF_THE_IMAGE = ("mask", "background", "tolerance", "deep_model", "pixel_size", "unit")
_TITLES = {
    "bpp": "Bits per pixel",
    "colors": "Colours",
    "force": "Redo and replace everything",
    "k": "Classes",
    "min_size": "Smallest region",
    "pca": "Principal components",
    "psnr": "PSNR in dB",
    "report": "Write a report",
    "size": "File size",
    "space": "Colour space",
    "unmix": "Allow for blur and noise",
}


def title(name: str) -> str:
    """What an option is called on screen."""
    return _TITLES.get(name) or name.replace("_", " ").capitalize()


def stood_in_for(options: type[Options]) -> tuple[str, ...]:
    """The options that menus, buttons and the Batch tab stand in for. No document sets them."""
    others = ("save_model",) if options is SegmentOptions else ("format", "save", "save_palette")
    return "shared", *others


def idle(options: Options) -> dict[str, str]:
    """Why each option that would have no effect has none. The command line refuses those."""
    if not isinstance(options, SegmentOptions):
        return {}
    reasons = {entry.name: options.why_unused(entry) for entry in declared(SegmentOptions)}
    return {name: reason for name, reason in reasons.items() if reason}


def applies(option: Option, values: Mapping[str, Any]) -> bool:
    """Whether `option` has any effect beside the other `values`."""
    if values.get("model") is not None and option.name not in WITH_MODEL:
        return False
    return all(values[other] in wanted for other, wanted in option.when.items())


def revised(options: Settings, name: str, value: Any) -> Settings:
    """`options` with one value changed, less whatever that rules out or makes pointless."""
    settings = options.changed()
    if value is not None:
        rivals = {rival for group in _RIVALS if name in group for rival in group}
        settings = {key: each for key, each in settings.items() if key not in rivals}
    keeps_ids = name in AFTER_FIT or (settings.get("model") is not None and name != "model")
    if not keeps_ids and value != getattr(options, name):
        settings = {key: each for key, each in settings.items() if key not in EDITS}
    after = _applicable(type(options), settings | {name: value})
    if name in after.changed() and (reason := idle(after).get(name)):
        raise UsageError(reason)
    return _effective(after)


def for_one_image(options: Settings) -> Settings:
    """Settings from a file, as the app can show them."""
    elsewhere = stood_in_for(type(options))
    settings = {key: each for key, each in options.changed().items() if key not in elsewhere}
    if settings.get("method") == "all":
        del settings["method"]
    return _effective(_applicable(type(options), settings))


def _effective(options: Settings) -> Settings:
    settings = options.changed()
    if not (unused := settings.keys() & idle(options)):
        return options
    return _effective(type(options)(**{key: settings[key] for key in settings.keys() - unused}))


def _applicable(options: type[Settings], settings: dict[str, Any]) -> Settings:
    entries = declared(options)
    values = {entry.name: entry.default for entry in entries} | settings
    return options(
        **{entry.name: values[entry.name] for entry in entries if applies(entry, values)}
    )


@dataclass(frozen=True)
class Preset:
    """A good start for one purpose."""

    name: str
    purpose: str
    settings: Mapping[str, Any]
    view: str = "overlay"

    def applied_to(self, options: SegmentOptions) -> SegmentOptions:
        """The preset, with whatever `options` say about the image itself and about output."""
        kept = {name: getattr(options, name) for name in (*_OF_THE_IMAGE, "opacity", "save")}
        return _effective(SegmentOptions(**kept, **self.settings))

    def describes(self, options: SegmentOptions) -> bool:
        """Whether `options` are this preset, at any number of classes."""
        return _essence(self.applied_to(options)) == _essence(options)


def _essence(options: SegmentOptions) -> SegmentOptions:
    return replace(options.unedited(), method=options.method_name(), k=None, detail=None)


PRESETS = (
    Preset("Objects in a photo", "Connected regions that follow the outlines of things.", {}),
    Preset(
        "Objects, by learned features",
        "Whole objects, even patterned ones. Needs the deep extra, and downloads a network once.",
        {"features": "colour,deep"},
    ),
    Preset(
        "Colour classes",
        "Pixels of like colour, wherever they are. The classes carry over to other images.",
        {"method": "kmeans", "k": 5},
    ),
    Preset(
        "Materials",
        "Phases or stains in a micrograph, to measure their areas. Set Classes to their number.",
        {"method": "kmeans", "k": 3},
    ),
    Preset(
        "Poster",
        "A few flat colours with clean outlines.",
        {"method": "kmeans", "k": 8, "smooth": 3, "min_size": 40},
        view="mean",
    ),
)
