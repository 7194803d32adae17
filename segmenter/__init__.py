"""Segment and compress images by clustering."""

import lazy_loader

__version__ = "0.1.0"

# Names resolve on first use, from __init__.pyi, so that importing the package costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
