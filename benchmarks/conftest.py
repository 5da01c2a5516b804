"""Race each job against its peer, and write the results into the docs."""

import datetime
import os
import platform
from pathlib import Path

import numba
import numpy as np
import pytest
import threadpoolctl
from cpuinfo import get_cpu_info
from pytest_benchmark.utils import load_timer

from pages import markdown_table, update_page
from zendo_core.threads import available_cores

TABLES = {}
QUICK_SECONDS = 0.5
VECTOR_SETS = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HEADLINES = (
    "`catalog --language`",
    "the basic language to 5 nodes",
    "each step's alive count",
    "the shortest rule",
    "the best of 67,524 experiments",
    "equivalence of catalog rules, basic",
    "`diagnose`, 460 games",
    "`diagnose --prior catalog`, 460 games",
)
"""How the jobs begin that the README repeats."""


def pytest_addoption(parser):
    parser.addoption("--write-docs", action="store_true", help="rewrite the tables in docs/")
    parser.addoption("--tables", help="a folder with penguins.csv, soybean.csv and zoo.csv")


def duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= scale:
            return f"{significant(seconds / scale)} {unit}"
    return f"{significant(seconds / 1e-9)} ns"


def significant(number):
    """Three digits, and never an exponent."""
    return f"{number:.3g}" if number < 100 else f"{number:,.0f}"


def page_with(table):
    """The page of the docs that has a place for this table."""
    for page in PAGES:
        if f"<!-- {table} -->" in page.read_text():
            return page
    raise LookupError(f"no page in docs/ has the lines <!-- {table} --> and <!-- end -->")


class Race:
    """Times are the best of some rounds, after a warm-up. Untimed, everything runs once.

    A test calls `ours` or `in_turns` once. That is the time which pytest-benchmark saves.
    """

    duration = staticmethod(duration)

    def __init__(self, benchmark, clock):
        self.benchmark = benchmark
        self.clock = clock
        self.timed = not benchmark.disabled

    def stopwatch(self, work):
        start = self.clock()
        result = work()
        return result, self.clock() - start

    def ours(self, work, rounds=9):
        """The result and the time. A job of one round is a long one, and gets no warm-up."""
        result = self.benchmark.pedantic(work, rounds=rounds, warmup_rounds=int(rounds > 1))
        return result, self.benchmark.stats["min"] if self.timed else 1.0

    def other(self, work, rounds=9):
        """The same, for a peer or a further job."""
        result, first = self.stopwatch(work)
        if not self.timed:
            return result, 1.0
        if rounds == 1:
            return result, first
        return result, min(self.stopwatch(work)[1] for _ in range(rounds))

    def in_turns(self, ours, *others, rounds=9):
        """Each one's result and time. They alternate, so the machine's drift hits all alike.

        A quick job runs twice in a row, so that it is timed with its own data in the caches.
        """
        if not self.timed:
            return [(self.benchmark(ours), 1.0), *((work(), 1.0) for work in others)]
        results = [None] * len(others)
        times = [[] for _ in others]
        is_quick = True

        def time_the_others():
            nonlocal is_quick
            for k, work in enumerate(others):
                for _ in range(2):
                    results[k], seconds = self.stopwatch(work)
                    times[k].append(seconds)
                    if seconds > QUICK_SECONDS:
                        break
            if is_quick:
                is_quick = self.stopwatch(ours)[1] <= QUICK_SECONDS

        result = self.benchmark.pedantic(ours, setup=time_the_others, rounds=rounds)
        return [(result, self.benchmark.stats["min"]), *zip(results, map(min, times), strict=True)]

    def row(self, table, /, **cells):
        """Add a row to the table that a page of the docs marks with <!-- table -->."""
        page_with(table)
        self.benchmark.extra_info.update(cells)
        if self.timed:
            TABLES.setdefault(table, []).append(cells)

    def resource(self, job, seconds, megabytes, most_seconds=None, most_megabytes=None):
        """Add a row to the table of times and peak memory."""
        limits = [
            (most, unit, value)
            for most, unit, value in (
                (most_seconds, "s", seconds),
                (most_megabytes, "MB", megabytes),
            )
            if most
        ]
        verdict = "met" if all(value < most for most, _, value in limits) else "**missed**"
        target = (
            ", ".join([*(f"{most:,} {unit}" for most, unit, _ in limits), verdict])
            if limits
            else "-"
        )
        self.row(
            "resources",
            job=job,
            time=self.duration(seconds),
            memory=f"{megabytes} MB" if megabytes else "-",
            target=target,
        )

    def versus(self, job, ours, peer_name, peer, target=None):
        """Add a row to the table of peers. The target is for the peer's time over ours."""
        verdict = "-"
        if target:
            verdict = f"{target:g}x, {'met' if peer / ours >= target else '**missed**'}"
        self.row(
            "peers",
            job=job,
            zbench=duration(ours),
            peer=f"{peer_name}: {duration(peer)}",
            ratio=f"{significant(peer / ours)}x",
            target=verdict,
        )


@pytest.fixture
def race(benchmark, pytestconfig):
    clock = load_timer(pytestconfig.getoption("benchmark_timer")).target
    with threadpoolctl.threadpool_limits(1):
        yield Race(benchmark, clock)


def machine():
    processor = get_cpu_info()
    vectors = [name for flag, name in VECTOR_SETS.items() if flag in processor.get("flags", ())]
    name = ", ".join([processor["brand_raw"], *vectors[:1]])
    return (
        f"Measured on {datetime.date.today()}: {name}, "
        f"{available_cores()} cores, {platform.system()}, Python {platform.python_version()}, "
        f"Numba {numba.__version__}, NumPy {np.__version__}."
    )


def without_targets(rows):
    """Targets are for those who tune the code."""
    return [{key: cell for key, cell in row.items() if key != "target"} for row in rows]


def headlines():
    rows = [row for table in ("resources", "peers", "floors") for row in TABLES.get(table, ())]
    return [
        {"job": row["job"], "zbench": row.get("zbench") or row["time"]}
        | {key: row.get(key, "-") for key in ("peer", "ratio")}
        for beginning in HEADLINES
        for row in rows
        if row["job"].startswith(beginning)
    ]


def pytest_configure(config):
    if config.getoption("benchmark_disable"):
        os.environ["ZBENCH_NODES"] = "4"


def pytest_terminal_summary(terminalreporter, config):
    texts = {name: markdown_table(rows) for name, rows in TABLES.items()}
    for text in texts.values():
        terminalreporter.write_line(f"\n{text}")
    if texts and config.getoption("--write-docs"):
        published = {name: markdown_table(without_targets(rows)) for name, rows in TABLES.items()}
        published |= {"machine": machine(), "speeds": markdown_table(headlines())}
        for name, text in published.items():
            update_page(page_with(name), {name: text})
