"""A line in the log now and then, so that long work is never silent, in a terminal or out of it."""

import logging
import time

QUIET_SECONDS = 10.0

log = logging.getLogger("zendo_core")


class Progress:
    """The voice of one piece of work. Work that ends soon enough says nothing."""

    def __init__(self) -> None:
        self._spoke = time.monotonic()

    def tell(self, text: str) -> None:
        """Log how far the work is, if it has been quiet for long."""
        if time.monotonic() - self._spoke >= QUIET_SECONDS:
            self._spoke = time.monotonic()
            log.info(text)
