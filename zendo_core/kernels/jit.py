"""The ways to compile a function, so that Numba's options are set in one place.

A `kernel` is called from Python, releases the GIL and is kept on disk (see `caching`). A `helper`
is called only from compiled code, and becomes part of each kernel that calls it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from zendo_core.kernels.caching import keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**_OPTIONS)(function)
    keep_on_disk(dispatcher)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It skips reference counting, whose atomic operations cost more than a small helper's work.
    """
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a helper into each of its callers, where a call would spill vectors to memory."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))
