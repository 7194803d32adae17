"""A segmentation's charts, drawn side by side in one picture."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..image import Image, encode_image
from .contract import Chart
from .result import Segmentation

_INK, _ACCENT, _FAINT = "#33404d", "#d55e00", (0.6, 0.6, 0.6)


def draw_charts(result: Segmentation) -> bytes:
    """A PNG of the method's charts, then of the classes in feature space."""
    charts = (*result.charts(), result.scatter())
    colours = np.array([_FAINT, *(np.divide(c.colour, 255) for c in result.whole_classes)])
    figure = Figure(figsize=(5.5 * len(charts), 4.2), dpi=120)
    for place, chart in enumerate(charts):
        # Fixed margins: a layout engine would measure every label, in as long as drawing takes.
        axes = figure.add_axes(((place + 0.15) / len(charts), 0.13, 0.81 / len(charts), 0.79))
        _draw(chart, axes, _INK if chart.groups is None else colours[chart.groups])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return encode_image(Image(np.asarray(canvas.buffer_rgba())[..., :3].copy()), ".png")


def _draw(chart: Chart, axes: Any, colours: Any) -> None:
    if chart.kind == "dendrogram":
        leaves, x, y = chart.dendrogram_lines()
        axes.plot(x, y, color=_INK, linewidth=1.2)
        axes.scatter(leaves, np.zeros(len(leaves)), c=colours, s=24, zorder=3, clip_on=False)
        axes.set(xticks=[], ylim=(0, None))
    elif chart.kind == "scatter":
        axes.scatter(chart.x, chart.y, c=colours, s=6, linewidths=0)
    elif chart.kind == "bars":
        # Thousands of lines are drawn at once; as rectangles they would take seconds.
        width = max(250 / len(chart.x), 0.8)
        axes.vlines(chart.x, 0, chart.y, colors=colours, linewidth=width)
        axes.set_ylim(bottom=min(0, np.min(chart.y)))
    else:
        axes.plot(chart.x, chart.y, color=_INK, marker="o" if len(chart.x) < 50 else None, ms=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if chart.marked is not None:
        axes.axvline(chart.marked, color=_ACCENT, linestyle="--", linewidth=1)
    if chart.level is not None:
        axes.axhline(chart.level, color=_ACCENT, linestyle="--", linewidth=1)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.set_title(chart.title, y=1)
    axes.spines[["top", "right"]].set_visible(False)
