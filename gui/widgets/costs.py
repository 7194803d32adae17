"""What a compressed file costs, in bytes and in fidelity."""

import math
from collections.abc import Mapping
from typing import Any

from PyQt6.QtWidgets import QWidget

from segmenter.batch.units import format_bytes

from .parts import NO_VALUE, STRETCH, Figure, column, label, row, set_kind

_FIGURES = {
    "ratio": ("Ratio", "{:.1f} : 1", "The uncompressed pixels' bytes over the file's"),
    "bpp": ("Bits per pixel", "{:.3g}", "The whole file's bits over the number of pixels"),
    "psnr": ("PSNR", "{:.1f} dB", "Signal over error. Higher is better; 40 is hard to tell apart."),
    "ssim": ("SSIM", "{:.4f}", "How well structure is kept, up to 1"),
}


class Costs(QWidget):
    """The size, set against the original's, and four figures."""

    def __init__(self) -> None:
        super().__init__()
        self.bytes = label("", "figure")
        self.change = label()
        self.original = label("", "note")
        self.figures = {name: Figure(text, tip) for name, (text, _, tip) in _FIGURES.items()}
        cards = list(self.figures.values())
        headline = row(self.bytes, STRETCH, self.change)
        self.setLayout(
            column(column(headline, self.original, spacing=0), 2, row(*cards[:2]), row(*cards[2:]))
        )
        self.show_figures({}, None)

    def show_figures(self, figures: Mapping[str, Any], original_bytes: int | None) -> None:
        """Show those of `figures` that are there."""
        size = figures.get("bytes")
        self.bytes.setText("…" if size is None else format_bytes(size))
        self.original.setText(
            f"The original has {format_bytes(original_bytes)}" if original_bytes else ""
        )
        self.change.setVisible(bool(size and original_bytes))
        if size and original_bytes:
            self.change.setText(
                f"{max(size / original_bytes - 1, -0.99):+.0%}".replace("-", "\N{MINUS SIGN}")
            )
            set_kind(self.change, "gain" if size <= original_bytes else "loss")
        for name, (_, form, _) in _FIGURES.items():
            value = figures.get(name)
            text = (
                NO_VALUE if value is None else "exact" if math.isinf(value) else form.format(value)
            )
            self.figures[name].value.setText(text)
