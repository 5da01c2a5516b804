"""What a value shows of itself."""

import contextlib
from collections.abc import Mapping

PLAIN = (bool, int, float, str, type(None))


def is_ours(value):
    return getattr(value, "__module__", "").startswith(("zbench", "zendo_core"))


def members(value):
    """The elements of a plain collection, or None for anything else."""
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if type(value) in (list, tuple) else None


def public_attributes(value):
    foreign = {name for base in type(value).__mro__ if not is_ours(base) for name in dir(base)}
    own = {}
    for name in sorted(set(dir(value)) - foreign):
        with contextlib.suppress(ValueError):
            if not name.startswith("_"):
                own[name] = getattr(value, name)
    return own
