"""Race each job against its peer, and write the results into the docs."""

import datetime
import platform
import timeit

import numba
import numpy as np
import pytest
import threadpoolctl
from cpuinfo import get_cpu_info

from pages import markdown_table, update_page
from zendo_core.threads import available_cores

TABLES = {}


def pytest_addoption(parser):
    parser.addoption("--table", help="a Markdown file whose marked tables to rewrite")


def duration(seconds):
    unit, scale = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= s
    )
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


class Race:
    """Times are the best of some rounds, after a warm-up. Untimed, everything runs once."""

    duration = staticmethod(duration)

    def __init__(self, benchmark):
        self.benchmark, self.timed = benchmark, not benchmark.disabled

    def ours(self, work, rounds=9):
        result = self.benchmark.pedantic(work, rounds=rounds, warmup_rounds=int(self.timed))
        return result, self.benchmark.stats["min"] if self.timed else 1.0

    def other(self, work, rounds=9):
        result = work()
        return result, min(timeit.repeat(work, number=1, repeat=rounds)) if self.timed else 1.0

    def in_turns(self, ours, *others, rounds=9):
        """Each one's result and time. They alternate, so the machine's drift hits all alike."""
        works, times = (ours, *others), [[1.0] if not self.timed else [] for _ in (ours, *others)]
        results = [self.benchmark.pedantic(ours), *(work() for work in others)]
        for _ in range(rounds * self.timed):
            for work, own in zip(works, times, strict=True):
                own += timeit.repeat(work, number=1, repeat=1 if own and min(own) > 1 else 2)
        return list(zip(results, map(min, times), strict=True))

    def row(self, table, /, **cells):
        self.benchmark.extra_info.update(cells)
        if self.timed:
            TABLES.setdefault(table, []).append(cells)

    def versus(self, job, ours, peer_name, peer, target):
        verdict = "met" if peer / ours >= target else "**missed**"
        self.row(
            "peers",
            job=job,
            zbench=duration(ours),
            peer=f"{peer_name}: {duration(peer)}",
            ratio=f"{peer / ours:.3g}x",
            target=f"{target:g}x, {verdict}",
        )


@pytest.fixture
def race(benchmark):
    with threadpoolctl.threadpool_limits(1):
        yield Race(benchmark)


def pytest_terminal_summary(terminalreporter, config):
    texts = {name: markdown_table(rows) for name, rows in TABLES.items()}
    for text in texts.values():
        terminalreporter.write_line(f"\n{text}")
    if texts and (path := config.getoption("--table")):
        texts["machine"] = (
            f"Measured on {datetime.date.today()}: {get_cpu_info()['brand_raw']}, "
            f"{available_cores()} cores, "
            f"{platform.system()}, Python {platform.python_version()}, "
            f"Numba {numba.__version__}, NumPy {np.__version__}."
        )
        update_page(path, texts)
