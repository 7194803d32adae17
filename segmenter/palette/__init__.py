"""Palette images: design by k-means, dithering, and indexed PNG, GIF and WebP output."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
