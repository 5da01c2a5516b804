"""The folder that keeps compiled kernels and built catalogs between processes.

Each file in it ends in a *seal*, the hexadecimal digest of what comes before. A file whose seal is
wrong counts as missing, and a folder that cannot be written as empty, so the cache never raises.
"""

import contextlib
import functools
import hashlib
import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

_SEAL_BYTES = 2 * hashlib.sha256().digest_size


@functools.cache
def folder_for(package: str) -> Path:
    """A folder named after the source of a part of the core, so that any edit starts afresh."""
    digest = hashlib.sha256()
    for source in sorted((Path(__file__).parent / package).rglob("*.py")):
        digest.update(source.read_bytes())
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("ZBENCH_CACHE_DIR") or Path(base, "zbench"))
    return root / f"{package or 'catalogs'}-{digest.hexdigest()[:16]}"


def cached_arrays(name: str, build: Callable[[], Arrays], package: str = "") -> Arrays:
    """What `build` returns, from disk if a sound copy is there for this source of the package."""
    path = folder_for(package) / f"{name}.npz"
    if content := read_sealed(path):
        return dict(np.load(io.BytesIO(content)))
    arrays = build()
    archive = io.BytesIO()
    np.savez(archive, **arrays)  # type: ignore[arg-type]
    write_sealed(path, archive.getvalue())
    return arrays


def read_sealed(path: Path) -> bytes | None:
    """The file's content, or None if it is missing, unsealed or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-_SEAL_BYTES]
    is_sound = _seal(content) == stored[-_SEAL_BYTES:]
    return content if is_sound else None


def write_sealed(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.write_bytes(content + _seal(content))
            os.replace(draft, path)


def _seal(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
