"""Keep compiled kernels on disk, in a way that cannot go stale, raise or load damaged code.

Numba's cache misses an edit to a helper in another file, so the folder is named after the source of
all kernels. It also runs whatever machine code it reads, so one damaged block crashes every later
run. Each file is therefore sealed with its digest, and checked before it is loaded.

On the versions of Numba that we have tested, private hooks let us store each kernel ourselves, and
load it without importing the compiler, which halves the start-up. On any other version the public
cache does the storing, and its files are checked at import and sealed at exit. There, damage
between a file's writing and its sealing goes unseen.
"""

import atexit
import contextlib
import functools
import hashlib
import logging
import pickle
import sys
import tempfile
from pathlib import Path
from typing import Any

import numba

from zendo_core.cache import folder_for, read_sealed, report_failure, write_sealed

_HOOKS_TESTED = ((0, 61), (0, 68))
"""The oldest and the newest Numba whose private hooks are known to work."""


def keep_on_disk(dispatcher: Any) -> None:
    """Have a Numba dispatcher store what it compiles, and load it in later processes."""
    oldest, newest = _HOOKS_TESTED
    if oldest <= numba.version_info.short <= newest:
        dispatcher._cache = _SealedCache(dispatcher.py_func)
    elif folder := _checked_public_folder():
        # Numba reads this setting only while it enables the cache. Others' code keeps its own.
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder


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

    def flush(self) -> None:
        """Numba calls this to force a recompilation."""
        for path in self.cache_path.glob(f"{self._name}-*"):
            path.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        key = f"{signature} {processor} {numba.__version__} {sys.implementation.cache_tag}"
        return self.cache_path / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"


@functools.cache
def _checked_public_folder() -> Path | None:
    """A folder for Numba's public cache that holds only sound files; None if it is not writable."""
    folder = folder_for("kernels") / f"numba-{numba.__version__}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        for path in folder.rglob("*.nb[ci]"):
            if read_sealed(path) is None:
                path.unlink(missing_ok=True)
        if not any(folder.rglob("*.nbc")):
            _announce_compiling()
    except OSError as error:
        report_failure(folder_for("kernels").parent, error.strerror)
        return None
    atexit.register(_seal_new_files, folder)
    return folder


def _seal_new_files(folder: Path) -> None:
    """Seal the files that are as Numba wrote them.

    They are pickles, which end in a full stop. A seal never does, so a file that was sealed and
    then damaged is not sealed again. Unpickling ends at that stop, and never sees the seal.
    """
    with contextlib.suppress(OSError):
        for path in list(folder.rglob("*.nb[ci]")):
            content = path.read_bytes()
            if content.endswith(pickle.STOP):
                write_sealed(path, content)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("zendo_core").info(
        "Compiling kernels for this machine. It takes under a minute, and is kept for next time."
    )
