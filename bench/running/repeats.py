"""Where the repeats of a run go, and the arm that they share."""

import contextlib
import os
from pathlib import Path

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.arms import stem
from zbench.formats.records import Header
from zbench.reading.stream import read_games


def repeat_files(out: str, first_seed: int, count: int) -> dict[int, str]:
    """Each repeat's file by its seed. The first is `out` itself, so any run can gain repeats."""
    if count > 1 and os.path.exists(out) and not os.path.isfile(out):
        raise FileError(Place(out), "repeats are written beside --out, so it must be a plain file")
    path = Path(out)
    suffix = path.name.removeprefix(stem(path))
    further = range(first_seed + 1, first_seed + count)
    return {first_seed: out} | {
        seed: str(path.with_name(f"{stem(path)}.seed{seed}{suffix}")) for seed in further
    }


def arm_of(path: AnyPath) -> str:
    """The arm that a run file's header names."""
    with contextlib.closing(read_games(path)) as entries:  # type: ignore[type-var]
        _, header = next(entries, (None, None))
    if not isinstance(header, Header):
        raise FileError(Place(path, 1), "a run file must start with its header")
    return header.arm
