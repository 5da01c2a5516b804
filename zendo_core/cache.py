"""The folder that keeps compiled kernels and built catalogs between processes.

Each file in it ends in a *seal*, the hexadecimal digest of what comes before. A file whose seal is
wrong counts as missing, and a folder that cannot be written as empty, so the cache never raises.
"""

import contextlib
import functools
import hashlib
import itertools
import mmap
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

_SEAL_BYTES = 2 * hashlib.sha256().digest_size
_MOST_COPIED = 4 << 20
"""A mapped array keeps its file open, which is worth it only for a large one."""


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
    """What `build` returns, from disk if a sound copy is there for this source of the package.

    The file is a pickled list of the arrays' shapes, and then their bytes.
    """
    path = folder_for(package) / f"{name}.arrays"
    if content := read_sealed(path):
        contents = pickle.loads(content)
        arrays = {}
        start = len(content) - sum(_padded(nbytes) for *_, nbytes in contents)
        for key, dtype, shape, nbytes in contents:
            mapped = np.frombuffer(content[start : start + nbytes], dtype).reshape(shape)
            arrays[key] = mapped if nbytes > _MOST_COPIED else mapped.copy()
            start += _padded(nbytes)
        return arrays
    arrays = build()
    contents = [(key, each.dtype, each.shape, each.nbytes) for key, each in arrays.items()]
    parts = [memoryview(pickle.dumps(contents))]
    parts += [each.ravel().view(np.uint8).data for each in arrays.values()]
    gaps = [memoryview(bytes(_padded(len(part)) - len(part))) for part in parts]
    write_sealed(path, *itertools.chain.from_iterable(zip(parts, gaps, strict=True)))
    return arrays


def read_sealed(path: Path) -> memoryview | None:
    """The file's content, mapped into memory; or None if it is missing, unsealed or damaged."""
    try:
        with path.open("rb") as file:
            stored = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    except (OSError, ValueError):  # an empty file cannot be mapped
        return None
    content = stored[:-_SEAL_BYTES]
    return content if _seal([content]) == stored[-_SEAL_BYTES:] else None


def write_sealed(path: Path, *parts: bytes | memoryview) -> None:
    """Replace the file in one step, so that no reader sees half of it."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            with draft.open("wb") as file:
                file.writelines([*parts, _seal(parts)])
            os.replace(draft, path)


def _seal(parts: Iterable[bytes | memoryview]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest().encode()


def _padded(size: int) -> int:
    """So that each array is aligned."""
    return size + -size % 64
