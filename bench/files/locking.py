"""The one file lock. It does not outlast its process, however that ends."""

import contextlib
import os
from typing import BinaryIO

import filelock

from zbench.files.errors import FileError, Place, at


def lock(file: BinaryIO, place: Place, when_held: str) -> contextlib.ExitStack:
    """Hold an open file until it and the result are closed, or raise `when_held` at `place`."""
    held = contextlib.ExitStack()
    with at(place):
        try:
            is_ours = filelock.lock_descriptor(file.fileno(), blocking=False)
        except OSError:  # some cluster file systems have no flock
            marker = f"{os.path.realpath(file.name)}.lock"
            try:
                held.enter_context(filelock.SoftFileLock(marker, timeout=1))
            except filelock.Timeout:
                advice = f"if it has ended on another machine, delete {marker}"
                raise FileError(place, f"{when_held}; {advice}") from None
            return held
    if not is_ours:
        raise FileError(place, when_held)
    return held
