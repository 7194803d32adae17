"""Clustering of weighted points, under scikit-learn's names. Knows nothing of images.

Each sub-package is a family of methods. The modules beside them are what the families share.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
