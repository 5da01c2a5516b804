"""The one file lock. The system drops it when its process ends, however that happens."""

from typing import BinaryIO

import filelock

from zbench.files.errors import FileError, Place, at


def lock(file: BinaryIO, place: Place, when_held: str) -> None:
    """Hold an open file for this process until it is closed, or raise `when_held` at `place`."""
    with at(place):
        if not filelock.lock_descriptor(file.fileno(), blocking=False):
            raise FileError(place, when_held)
