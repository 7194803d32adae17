"""Compiled kernels on disk, in the user's cache folder.

numba's own cache hashes only a function's file, so a changed callee leaves stale code, and its
shared index can be torn by two first runs at once. Here each compiled signature is one file,
written atomically and named by a hash of everything that went into it. A file that is missing,
damaged or unwritable costs a compile and nothing else.
"""

import hashlib
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, dispatcher, runtime, serialize

from ..errors import SegmenterError
from ..files import cache_folder, write_bytes
from ..progress import announce_compiling


@cache
def _file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _names_in(code: CodeType) -> list[str]:
    nested = (_names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return [*code.co_names, *(name for names in nested for name in names)]


def _ingredients(value: Any, seen: set[int]) -> Any:
    """What a kernel, or a global that it reads, contributes to the compiled code."""
    if isinstance(value, dispatcher.Dispatcher):
        if id(value) in seen:
            return value.__name__
        seen.add(id(value))
        function = value.py_func
        names = _names_in(function.__code__)
        used = [function.__globals__.get(name) for name in names]
        for module in [v for v in used if isinstance(v, ModuleType)]:
            if module.__name__.startswith("segmenter."):
                used += [vars(module).get(name) for name in names]
        used += [cell.cell_contents for cell in function.__closure__ or ()]
        used += function.__defaults__ or ()
        source = _file_hash(function.__code__.co_filename)
        return source, function.__qualname__, [_ingredients(v, seen) for v in used]
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return [_ingredients(item, seen) for item in value]
    if isinstance(value, int | float | str | np.generic):
        return value
    return getattr(value, "_fields", None)  # a named tuple's layout


@cache
def _toolchain() -> tuple[Any, ...]:
    own_sources = [_file_hash(str(path)) for path in sorted(Path(__file__).parent.glob("*.py"))]
    return sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK, own_sources


class KernelCache(caching.NullCache):
    """Takes the place of a numba dispatcher's own cache."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def _path(self, signature: Any, codegen: Any) -> Path:
        layouts = [getattr(argument, "fields", None) for argument in signature]
        key = _toolchain(), codegen.magic_tuple(), _ingredients(self._kernel, set()), layouts
        digest = hashlib.sha256(f"{key}{[str(t) for t in signature]}".encode()).hexdigest()
        return cache_folder() / "kernels" / f"{self._kernel.__name__}-{digest[:32]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # zlib's checksum keeps damaged machine code from being run.
            stored = zlib.decompress(self._path(signature, context.codegen()).read_bytes())
        except (OSError, zlib.error):
            announce_compiling()
            return None
        # numba would load its whole compiler here; running compiled code needs only the runtime.
        runtime.rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        stored = zlib.compress(serialize.dumps(compiled._reduce()), 1)
        with suppress(SegmenterError):
            write_bytes(self._path(signature, compiled.codegen), stored)
