"""Compression by vector quantization: the .svq container, its modes and the entropy coder."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
