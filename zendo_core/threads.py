"""Serial kernels on a thread pool.

Numba's own `parallel=True` aborts after a fork and under concurrent callers. A pool of `nogil`
kernels survives both.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from zendo_core.checks import whole_number


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def for_ranges(
    work: Callable[[int, int], None], size: int, grain: int, threads: int | None
) -> None:
    """Call `work(start, stop)` on ranges that cover `size`, in pieces of `grain` if on threads."""
    if threads is not None:
        threads = whole_number(threads, "threads", least=1)
    starts = range(0, size, grain)
    workers = min(threads or available_cores(), len(starts)) if len(starts) > 1 else 1
    if workers == 1:
        work(0, size)
        return
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda start: work(start, min(start + grain, size)), starts))
