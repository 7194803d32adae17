"""From an image to a palette and indices."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import SegmenterError, UsageError
from ..image import ImageSource
from ..progress import checkpoint
from .design import design_palette, fewest_colours, mean_error
from .diffusion import diffuse
from .histogram import Histogram, count_colours, index_exactly
from .mapping import map_pixels
from .options import MAX_COLOURS, QuantizeOptions
from .ordered import dither_in_order
from .palette_files import from_hex, read_palette
from .result import Quantized
from .source import Source, load_source
from .space import CLEAR, LEAST_OPAQUE, LEAST_VISIBLE, pack, to_points, unpack

# Fitted so that on photographs a number asks for about what it does in pngquant.
_QUALITY_ERROR, _QUALITY_POWER = 0.018, 2.5
# Within a size, dithering between few colours scores far worse than more colours without it.
_FEWEST_DITHERED, _PLAIN_LEAD = 16, 1.4


def quantize(image: ImageSource, **settings: Any) -> Quantized:
    """Reduce an image, or every frame of an animated file, to one palette of up to 256 colours.

    The keywords are the fields of `QuantizeOptions`. `size` refers to the `format`. Falling below
    the least `quality` is an error here; `shrink` keeps the original instead.
    """
    options = QuantizeOptions.from_settings(settings)
    if options.shared or options.save or options.save_palette:
        raise UsageError("shared, save and save_palette are for the command; see encode_palette")
    source = load_source(image, in_srgb=needs_srgb(options), binary_alpha=options.format == "gif")
    result = Quantizer(source, options).run(f".{options.format or 'png'}")
    if reason := shortfall(result, options):
        raise SegmenterError(f"{source.frames[0].name}: {reason}; allow a lower quality")
    return result


def needs_srgb(options: QuantizeOptions) -> bool:
    """Whether the user names colours, which mean sRGB whatever the image's profile."""
    return options.palette is not None or bool(options.lock) or options.shared


def shortfall(result: Quantized, options: QuantizeOptions) -> str:
    """How the result falls below the least quality, if it does."""
    if options.quality is None or result.quality >= options.quality[0]:
        return ""
    reached = f"{len(result.palette)} colours reach quality {math.floor(result.quality)}"
    return f"{reached}, below {options.quality[0]}"


def choose_palette(histogram: Histogram, options: QuantizeOptions, most: int) -> np.ndarray:
    """`most` packed colours, or the fewest that reach the wanted quality."""
    locked = from_hex(options.lock)

    def design(count: int) -> np.ndarray:
        checkpoint()
        return design_palette(histogram, count, locked, dithered=options.dither >= 0.5)

    def suffices(palette: np.ndarray) -> bool:
        wanted = options.quality[1] if options.quality else 100
        return wanted < 100 and _quality(mean_error(histogram, palette)) >= wanted

    best = design(most)
    if suffices(best):
        too_few, enough = fewest_colours(histogram, locked) - 1, len(best)
        while enough - too_few > 1:
            count = (too_few + enough) // 2
            if suffices(palette := design(count)):
                best, enough = palette, count
            else:
                too_few = count
    return best[_display_order(best)]


def _quality(error: float) -> float:
    return 100 / (1 + (math.sqrt(error) / _QUALITY_ERROR) ** _QUALITY_POWER)


def _display_order(palette: np.ndarray) -> np.ndarray:
    """Translucent entries first, which keeps a PNG's alpha table short; then dark to light."""
    return np.lexsort((palette, to_points(palette)[:, 0], palette >> 24))


class Quantizer:
    """One source under one set of options. Trials at several sizes share its histogram."""

    def __init__(
        self, source: Source, options: QuantizeOptions, noted_goal: int | None = None
    ) -> None:
        self._source, self._options, self._noted_goal = source, options, noted_goal

    def run(self, suffix: str) -> Quantized:
        """The result that the options ask for. `suffix` is the format that a size refers to."""
        options = self._options
        if options.palette is not None:
            return self._mapped(self._given_palette(options.palette), options.dither)
        if not options.size:
            return self._with_colours(options.colors or MAX_COLOURS, options.dither)
        result = self._fit(options.size, suffix, options.dither)
        size, count = len(result.encode(suffix)), len(result.palette)
        if options.dither and (size > options.size or count < _FEWEST_DITHERED):
            plain = self._fit(options.size, suffix, 0.0)
            if size > options.size or len(plain.palette) >= _PLAIN_LEAD * count:
                result, size = plain, len(plain.encode(suffix))
        if size > options.size:
            raise SegmenterError(
                f"even {len(result.palette)} colours take {size} bytes, more than {options.size}; "
                f"allow more, or make the image smaller"
            )
        return result

    @cached_property
    def _histogram(self) -> Histogram:
        checkpoint("choosing colours")
        return count_colours(self._source.rows, self._options.seed)

    def _given_palette(self, given: str) -> np.ndarray:
        wanted = np.append(pack(read_palette(given)), from_hex(self._options.lock))
        if self._source.pixels.min() < LEAST_VISIBLE:
            wanted = np.append(wanted, CLEAR)
        palette = np.array(list(dict.fromkeys(wanted.tolist())), np.uint32)
        if len(palette) > MAX_COLOURS:
            raise SegmenterError(
                f"the palette comes to {len(palette)} entries with locked and clear ones; "
                f"{MAX_COLOURS} is the most"
            )
        return palette

    def _with_colours(self, count: int, strength: float) -> Quantized:
        exact, options = self._exactly(count), self._options
        if exact and not (options.quality and options.quality[1] < 100):
            return exact
        if self._source.durations and self._histogram.colours.min() != CLEAR:
            # One entry stays free, to mark the pixels that a frame leaves as they were.
            count = min(count, max(MAX_COLOURS - 1, len(options.lock) + 1))
        palette = choose_palette(self._histogram, options, count)
        if exact and len(exact.palette) <= len(palette):
            return exact
        return self._mapped(palette, strength)

    def _exactly(self, count: int) -> Quantized | None:
        """The picture as it is, if its colours fit; hidden ones are merged only if they must be."""
        pixels = self._source.pixels
        found = index_exactly(pixels, count)
        if found is None and self._source.frames[0].has_alpha:
            found = index_exactly(pixels, count, merge_clear=True)
        if found is None:
            return None
        locked = from_hex(self._options.lock)
        palette = np.append(found[0], locked[~np.isin(locked, found[0])])
        if len(palette) > count:
            return None
        ranking = _display_order(palette)
        ranks = np.argsort(ranking).astype(np.uint8).tobytes().ljust(256)
        indices = np.frombuffer(bytearray(found[1]).translate(ranks), np.uint8)
        return self._result(palette[ranking], indices.reshape(pixels.shape), 100.0, exact=True)

    def _mapped(self, palette: np.ndarray, strength: float) -> Quantized:
        pixels, histogram = self._source.pixels, self._histogram
        error = mean_error(histogram, palette)
        checkpoint("mapping pixels", 0.4)
        indices = map_pixels(pixels, palette)
        if strength > 0:
            checkpoint("dithering", 0.6)
            # Flat areas are mostly exact, and would dilute the measure of the rest.
            visible = histogram.counts[histogram.colours != CLEAR].sum()
            varied = max(1 - histogram.flat_counts.sum() / max(visible, 1), 0.1)
            dither = dither_in_order if self._options.pattern == "ordered" else diffuse
            for i, frame in enumerate(pixels):
                indices[i] = dither(frame, indices[i], palette, strength, error / varied)
                if i:  # what stands still must not flicker
                    np.copyto(indices[i], indices[i - 1], where=frame == pixels[i - 1])
        return self._result(palette, indices, _quality(error), exact=False)

    def _result(
        self, palette: np.ndarray, indices: np.ndarray, quality: float, *, exact: bool
    ) -> Quantized:
        source = self._source
        has_alpha = source.frames[0].has_alpha or palette.min() < LEAST_OPAQUE
        return Quantized(
            palette=unpack(palette)[:, : 3 + has_alpha].copy(),
            indices=indices if len(indices) > 1 else indices[0],
            quality=quality,
            exact=exact,
            icc_profile=source.frames[0].icc_profile,
            durations=source.durations,
            plays=source.plays,
            effort=self._options.effort,
            quality_goal=self._noted_goal,
        )

    def _fit(self, size: int, suffix: str, strength: float) -> Quantized:
        """The most colours whose file fits, else the fewest. Bytes grow about as log(count)."""
        most = self._with_colours(self._options.colors or MAX_COLOURS, strength)
        high, high_bytes = len(most.palette), len(most.encode(suffix))
        if high_bytes <= size:
            return most
        low = fewest_colours(self._histogram, from_hex(self._options.lock))
        best = self._with_colours(low, strength)
        low_bytes = len(best.encode(suffix))
        while low_bytes <= size and high - low > max(1, low // 50):
            share = min(max((size - low_bytes) / (high_bytes - low_bytes), 0.1), 0.9)
            count = min(max(round(low * (high / low) ** share), low + 1), high - 1)
            trial = self._with_colours(count, strength)
            if (trial_bytes := len(trial.encode(suffix))) <= size:
                best, low, low_bytes = trial, count, trial_bytes
            else:
                high, high_bytes = count, trial_bytes
        return best
