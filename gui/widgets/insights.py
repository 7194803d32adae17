"""A segmentation's charts and validity scores."""

import math

from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QGridLayout, QWidget

from ..engine.segmenting import Insights
from ..timers import one_shot
from .charts import ChartView
from .controls import ComboBox
from .parts import NO_VALUE, STRETCH, column, label, row, tooltip

GRACE_MS = 800

_SCORES = {
    "silhouette": ("Silhouette", "How well apart the classes lie, from -1 to 1. Higher is better."),
    "davies_bouldin": ("Davies-Bouldin", "How much neighbouring classes overlap. Lower is better."),
    "squared_error": (
        "Squared error",
        "The share of the variation that the classes leave unexplained.",
    ),
    "dunn": ("Dunn", "The smallest gap between classes over the widest class. Higher is better."),
    "calinski_harabasz": (
        "Calinski-Harabasz",
        "Spread between classes over spread within. Higher is better.",
    ),
}


def _score(value: float) -> str:
    if not math.isfinite(value):
        return NO_VALUE
    return f"{value:.3f}" if value < 1 else f"{value:,.0f}" if 100 < value < 1e9 else f"{value:.3g}"


class InsightsPanel(QWidget):
    """One of the charts, chosen from a list, above the scores."""

    def __init__(self) -> None:
        super().__init__()
        self._insights: Insights | None = None
        self._waiting: Insights | None = None
        """What to show once the user lets go of the dendrogram's cut."""
        self._expiry = one_shot(self, GRACE_MS, lambda: self.show_insights(self._waiting))
        self._wanted = ""
        self.chooser = ComboBox()
        self.chooser.setToolTip(tooltip("The chart to show. Drag a dendrogram's line to cut it."))
        self.chooser.activated.connect(self._choose)
        self.chart = ChartView()
        self.chart.setFixedHeight(176)
        self.scores = {name: label("", "note") for name in _SCORES}
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(3)
        for place, (name, (text, tip)) in enumerate(_SCORES.items()):
            caption = label(text, "note")
            caption.setToolTip(tooltip(tip))
            self.scores[name].setProperty("kind", "score")
            last = place == len(_SCORES) - 1
            line = row(caption, STRETCH, self.scores[name], spacing=2)
            grid.addLayout(line, place // 2, place % 2, 1, 2 if last else 1)
        grid.setColumnStretch(0, 1)
        grid.setColumnStretch(1, 1)
        self.setLayout(column(self.chooser, self.chart, grid))
        self.show_insights(None)

    def expire(self) -> None:
        """Clear the panel soon, unless new insights come first."""
        self._waiting = None
        if self._insights is not None and not self._expiry.isActive():
            self._expiry.start()

    def show_insights(self, insights: Insights | None) -> None:
        if self.chart.is_held:
            self._expiry.start()
            self._waiting = insights
            return
        self._expiry.stop()
        self._waiting = None
        self._insights = insights
        self.chooser.clear()
        self.chooser.setEnabled(insights is not None)
        for name, widget in self.scores.items():
            widget.setText(_score(insights.scores[name] if insights else math.nan))
        if insights is None:
            self.chart.show_nothing()
            return
        titles = [*(chart.title for chart in insights.charts), *insights.maps]
        for title in titles:
            self.chooser.add(title[:1].upper() + title[1:], title)
        self.chooser.choose(self._wanted if self._wanted in titles else titles[0])
        self._draw()

    def _choose(self) -> None:
        self._wanted = self.chooser.currentData()
        self._draw()

    def _draw(self) -> None:
        insights, place = self._insights, self.chooser.currentIndex()
        assert insights is not None
        if place < len(insights.charts):
            colours = {group: QColor(*colour) for group, colour in insights.colours.items()}
            self.chart.show_chart(insights.charts[place], colours)
        else:
            self.chart.show_map(insights.maps[self.chooser.currentData()].picture.levels[-1])
