"""Fit the calls in flight to the limit on open files, since each holds a connection."""

import contextlib
import logging
import os
import sys

from zendo_core.errors import ZendoError

_SPARE_FILES = 24
"""For the run's own files, the event loop, look-ups of names, and late imports."""

log = logging.getLogger("zbench")


def room_for_calls(wanted: int) -> int:
    """How many of these calls can be open at once, with the soft limit raised where it helps."""
    if sys.platform == "win32":
        return wanted
    import resource

    others = len(os.listdir("/dev/fd")) + _SPARE_FILES
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    # A connection may try two addresses at once.
    ample = others + 2 * wanted
    raised = ample if hard == resource.RLIM_INFINITY else min(ample, hard)
    if raised > soft:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
    room = soft - others
    limit = f"the limit of {soft:,} open files"
    if room < 1:
        raise ZendoError(f"{limit} leaves no room for a call; raise it with ulimit -n")
    if room < wanted:
        log.warning(f"{limit} (ulimit -n) allows {room:,} calls at once, not {wanted:,}")
    return min(room, wanted)
