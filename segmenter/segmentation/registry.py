"""The methods, found by the names of the files in `methods/`."""

import importlib
import pkgutil
from functools import cache

from ..errors import UsageError
from . import methods
from .contract import Method

_FIRST = ("regions", "kmeans", "gmm")


@cache
def method_names() -> tuple[str, ...]:
    """Every method: the most useful first, then by name."""
    names = {module.name for module in pkgutil.iter_modules(methods.__path__)}
    return (*(name for name in _FIRST if name in names), *sorted(names.difference(_FIRST)))


def get_method(name: str) -> Method:
    """The declaration of the method called `name`."""
    if name not in method_names():
        raise UsageError(f"there is no method {name!r}; choose from {', '.join(method_names())}")
    return importlib.import_module(f"{methods.__name__}.{name}").METHOD
