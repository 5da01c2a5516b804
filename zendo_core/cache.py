"""The folder that keeps compiled kernels and built catalogs between processes."""

import contextlib
import functools
import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


@functools.cache
def folder_for(package: str) -> Path:
    """A folder named after the source of a part of the core, so that any edit starts afresh."""
    digest = hashlib.sha256()
    for source in sorted((Path(__file__).parent / package).rglob("*.py")):
        digest.update(source.read_bytes())
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("ZBENCH_CACHE_DIR") or Path(base, "zbench"))
    return root / f"{package or 'catalogs'}-{digest.hexdigest()[:16]}"


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """What `build` returns, from disk if a sound copy is there."""
    path = folder_for("") / f"{name}.npz"
    damage = (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile)
    with contextlib.suppress(*damage), path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = build()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            np.savez(Path(scratch, path.name), allow_pickle=False, **arrays)
            os.replace(Path(scratch, path.name), path)
    return arrays
