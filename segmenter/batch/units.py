"""Sizes, times and counts as people read them."""


def format_bytes(count: float) -> str:
    """Three significant digits in decimal units, such as "736 kB" or "1.25 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def format_change(before: int, after: int) -> str:
    """Two sizes and the step between them, such as "736 kB -> 228 kB (-69%)"."""
    percent = 100 * (after / max(before, 1) - 1)
    digits = 1 if percent < -99 else 0  # nothing shrinks by 100%
    step = f" ({max(percent, -99.9):+.{digits}f}%)" if round(percent) else ""
    return f"{format_bytes(before)} -> {format_bytes(after)}{step}"


def format_duration(seconds: float) -> str:
    """Such as "4.2 s", "3 min 5 s" or "2 h 10 min"."""
    minutes, rest = divmod(round(seconds), 60)
    if minutes == 0:
        return f"{seconds:.1f} s" if seconds < 10 else f"{rest} s"
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def counted(count: int, noun: str) -> str:
    """Such as "1 file" or "1,200 files"."""
    return f"{count:,} {noun}" + "s" * (count != 1)
