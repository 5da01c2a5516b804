"""The two ways to compile a function, and a disk cache that cannot go stale or raise."""

import contextlib
import functools
import logging
import pickle
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys

from zendo_core.cache import folder_for

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing.

    It skips reference counting, whose atomic operations cost more than a small helper's work.
    """
    return cast(Function, numba.njit(_nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function))


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    """Keys the cache on all kernels' source: Numba alone misses an edit in another file."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        self._py_file = source
        self._line = function.__code__.co_firstlineno

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Locator":
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(folder_for("kernels"))

    def get_source_stamp(self) -> str:
        return folder_for("kernels").name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _CacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Compiles again when the folder is damaged, and does without when it cannot be written."""

    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba's own method first imports everything that compiling needs, scipy.linalg
            # included, which is half of the start-up. Loading needs only the allocator.
            rtsys.initialize(context)
            compiled = self._load_overload(signature, context)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            compiled = None
            with contextlib.suppress(OSError):
                self.flush()
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


@functools.cache
def _announce() -> None:
    logging.getLogger("zendo_core").info(
        "Compiling kernels for this machine. It takes under a minute, and is kept for next time."
    )
