"""Say how to install an optional dependency that is missing."""

import contextlib
from collections.abc import Iterator

from zendo_core.errors import ZendoError


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ZendoError(
            f"this needs the {extra} extra ({error}). In a clone of zbench, run: "
            f"pip install '.[{extra}]'"
        ) from None
