"""A mean that may be undefined."""

import math
from collections.abc import Sequence


def mean(values: Sequence[float]) -> float | None:
    """The mean, which does not depend on the values' order; None if there is no value."""
    return math.fsum(values) / len(values) if values else None
