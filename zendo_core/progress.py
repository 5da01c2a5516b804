"""A line in the log now and then, so that long work is never silent, in a terminal or out of it."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

QUIET_SECONDS = 10.0

Each = TypeVar("Each")
log = logging.getLogger("zendo_core")


class Progress:
    """Reports on one piece of work. Work that ends soon enough says nothing."""

    def __init__(self) -> None:
        self._spoke = time.monotonic()

    def tell(self, text: str) -> None:
        """Log how far the work is, if it has been quiet for long."""
        if time.monotonic() - self._spoke >= QUIET_SECONDS:
            self._spoke = time.monotonic()
            log.info(text)


def with_progress(rules: Sequence[Each], verb: str) -> Iterator[Each]:
    """The rules one by one, with a line now and then on how many are done."""
    progress = Progress()
    for done, rule in enumerate(rules):
        progress.tell(f"{verb} {done:,} of {len(rules):,} rules.")
        yield rule
