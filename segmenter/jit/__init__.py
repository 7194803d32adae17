"""The one kernel decorator. Importing this package imports numba."""

from collections.abc import Callable
from typing import Any, overload

import numba
import numpy as np

from .cache import KernelCache

# Sums may be reordered and fused, which lets them vectorize. NaN and infinity keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "arcp", "afn"}

Kernel = Callable[..., Any]

ZERO: Any = np.int64(0)
"""For kernels to pass on: for a literal number, numba would compile each callee once more."""

# Once glibc has seen a block this large freed, it reuses smaller ones instead of handing them back
# to the system. Faulting them in again for every image would take a fifth of the time.
np.empty(30 << 20, np.uint8)


@overload
def kernel(function: Kernel, /) -> Kernel: ...
@overload
def kernel(
    *, fastmath: bool = False, inner: bool = False, counted: bool = True
) -> Callable[[Kernel], Kernel]: ...
def kernel(
    function: Kernel | None = None,
    /,
    *,
    fastmath: bool = False,
    inner: bool = False,
    counted: bool = True,
) -> Any:
    """Compile a serial function that releases the GIL and checks no bounds, and cache it on disk.

    An `inner` kernel is called only by other kernels. It is inlined into them, and it compiles
    sooner for having no Python wrapper. Set NUMBA_BOUNDSCHECK=1 to check bounds everywhere.

    A kernel that is not `counted` keeps no reference counts of arrays, and nor do the inner kernels
    first compiled for it. It cannot allocate. This pays where inner kernels with loops take arrays.
    """

    def compile_lazily(function: Kernel) -> Kernel:
        dispatcher = numba.njit(
            function,
            nogil=True,
            error_model="numpy",
            fastmath=_REORDER if fastmath else False,
            forceinline=inner,
            no_cpython_wrapper=inner,
            no_cfunc_wrapper=True,
            **({} if counted else {"_nrt": False}),
        )
        if inner:
            dispatcher.__class__ = _InnerKernel
        else:
            dispatcher._cache = KernelCache(dispatcher)
        return dispatcher

    return compile_lazily if function is None else compile_lazily(function)


class _InnerKernel(numba.core.registry.CPUDispatcher):
    def __call__(self, *arguments: Any) -> Any:
        # With no wrapper to enter by, numba would jump to a null address.
        raise TypeError(f"{self.__name__} is an inner kernel; only kernels can call it")
