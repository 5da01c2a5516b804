"""The ways to compile a function, so that Numba's options are set in one place.

A `kernel` is called from Python, releases the GIL and is kept on disk. A `helper` is called only
from compiled code, and becomes part of each kernel that calls it.

Numba's own cache misses an edit to a helper in another file, and runs whatever machine code it
reads, damaged or not. So we store kernels ourselves, sealed and under a hash of all their source.
That takes private hooks of Numba, which is why `pyproject.toml` bounds its version.
"""

import functools
import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from zendo_core.cache import folder_for, read_sealed, write_sealed

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates."""
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _SealedCache(function)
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


class _SealedCache:
    """Stands in for Numba's own cache object. Each signature has one file, and no index."""

    def __init__(self, function: Any) -> None:
        module = function.__module__.rpartition(".")[2]
        self._name = f"{module}.{function.__qualname__}"
        self.cache_path = folder_for("kernels")

    def load_overload(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult
        from numba.core.runtime import rtsys

        content = read_sealed(self._path(signature, context.codegen()))
        if content is None:
            _announce_compiling()
            return None
        # Numba's own cache first imports all that compiling needs. Loading needs the allocator.
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        # A dynamic global is an address, which would mean nothing to another process.
        if not compiled.library.has_dynamic_globals:
            write_sealed(self._path(signature, compiled.codegen), dumps(compiled._reduce()))

    def _path(self, signature: Any, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        key = f"{signature} {processor} {numba.__version__} {sys.implementation.cache_tag}"
        return self.cache_path / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("zendo_core").info(
        "Compiling kernels for this machine. It takes under a minute, and is kept for next time."
    )
