"""Segmentation: from an image and settings to classes, measurements, pictures and models."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
