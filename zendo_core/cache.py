"""The folder that keeps compiled kernels, catalogs and languages between processes.

Each file in it ends in a *seal*, a digest of what comes before. A file whose seal is wrong counts
as missing, and a folder that cannot be written as empty, so the cache never raises.
"""

import contextlib
import functools
import hashlib
import logging
import mmap
import os
import pickle
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

MOST_BYTES = 2 << 30
"""Past this, the files that have been unused for longest are removed."""
SPARED_SECONDS = 3600
"""A file that was used so recently stays, since another process may be at work with it."""

_OUR_FOLDER = re.compile(r"(kernels|core|catalogs|languages)-[0-9a-f]{16}")
_SEAL_BYTES = 2 * hashlib.sha256().digest_size
_WORDS_A_LINE = 1024
_MOST_DIGESTED = 4 << 20
_MOST_COPIED = 4 << 20
"""A mapped array keeps its file open, which is worth it only for a large one."""

log = logging.getLogger("zendo_core")


@functools.cache
def folder_for(package: str) -> Path:
    """A folder named after the source of a package of the core, or with "" of all the core.

    So any edit starts afresh. Shipped games count as source, since one may avoid another's rules.
    """
    digest = hashlib.sha256()
    top = Path(__file__).parent / package
    for source in sorted([*top.rglob("*.py"), *top.rglob("*.toml")]):
        digest.update(source.read_bytes())
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("ZBENCH_CACHE_DIR") or Path(base, "zbench"))
    return root / f"{package or 'core'}-{digest.hexdigest()[:16]}"


def cached_arrays(name: str, build: Callable[[], Arrays]) -> Arrays:
    """What `build` returns, from disk if a sound copy is there for this source of the core.

    The file is a pickled list of the arrays' shapes, and then their bytes.
    """
    path = folder_for("") / f"{name}.arrays"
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
    parts: list[bytes | memoryview] = []
    for array in np.frombuffer(pickle.dumps(contents), np.uint8), *arrays.values():
        part = array.ravel().view(np.uint8).data
        parts += [part, bytes(_padded(len(part)) - len(part))]
    write_sealed(path, *parts)
    prune(path.parent.parent)
    return arrays


def read_sealed(path: Path) -> memoryview | None:
    """The file's content, mapped into memory; or None if it is missing, unsealed or damaged."""
    try:
        stored = _mapped(path)
    except (OSError, ValueError):  # an empty file cannot be mapped
        return None
    content = stored[:-_SEAL_BYTES]
    if _seal(content) != stored[-_SEAL_BYTES:]:
        return None
    with contextlib.suppress(OSError):  # a cache that cannot be written is still read
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
    return content


def write_sealed(path: Path, *parts: bytes | memoryview) -> None:
    """Replace the file in one step, so that no reader sees half of it. A failure is logged."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            with draft.open("wb") as file:
                file.writelines(parts)
                file.flush()
                file.write(_seal(_mapped(draft)))
            os.replace(draft, path)
    except OSError as error:
        _report_failure(path.parent.parent, error.strerror)


@functools.cache
def _report_failure(root: Path, reason: str | None) -> None:
    """Say, once, that the cache could not be written."""
    log.warning(
        f"cannot write to the cache in {root}: {reason}. What was built will be built again next "
        "time. ZBENCH_CACHE_DIR names another folder."
    )


def prune(root: Path) -> None:
    """Remove the drafts of killed processes, and what has long been unused if there is too much.

    A process that has a removed file open keeps its content, and any other builds it again.
    """
    spared_from = time.time() - SPARED_SECONDS
    files = []
    folders = []
    for top in root.glob("*-*"):
        for folder, _, names in os.walk(top) if _OUR_FOLDER.fullmatch(top.name) else ():
            with contextlib.suppress(OSError):  # another process may be pruning too
                folders.append((Path(folder), os.stat(folder).st_mtime))
                for path in (Path(folder, name) for name in names):
                    status = path.stat()
                    files.append((max(status.st_atime, status.st_mtime), status.st_size, path))
    kept = 0
    for used, size, path in sorted(files, reverse=True):
        if used < spared_from and (path.name == "draft" or kept + size > MOST_BYTES):
            with contextlib.suppress(OSError):
                path.unlink()
        else:
            kept += size
    for path, changed in reversed(folders):
        if changed < spared_from:
            with contextlib.suppress(OSError):  # only an empty folder goes
                path.rmdir()


def _mapped(path: Path) -> memoryview:
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))


def _seal(content: memoryview) -> bytes:
    """A digest in hexadecimal digits.

    SHA-256 is ten times slower than memory. So a large file is laid out as a table of words, and
    the sums of its lines and columns stand for it. Damage would have to cancel out in both.
    """
    lines = len(content) // (8 * _WORDS_A_LINE) if len(content) > _MOST_DIGESTED else 0
    table = np.frombuffer(content, np.uint64, lines * _WORDS_A_LINE).reshape(lines, _WORDS_A_LINE)
    digest = hashlib.sha256(content[table.nbytes :])
    for start in range(0, lines, 64):  # few enough for the second sum to find them in cache
        part = table[start : start + 64]
        digest.update(part.sum(axis=1).data)
        digest.update(part.sum(axis=0).data)
    return digest.hexdigest().encode()


def _padded(size: int) -> int:
    """So that each array is aligned."""
    return size + -size % 64
