"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import contextlib
import datetime
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 10.0


class Meter(contextlib.ExitStack):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title
        self._started = time.monotonic()
        self._interactive = sys.stderr.isatty()
        self._due = self._started
        self._done_at_start: float | None = None
        self._bar: Progress | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def update(self, done: float, total: float, detail: str = "") -> None:
        if self._done_at_start is None:  # what came before, such as compiling, sets no pace
            self._done_at_start, self._started = done, time.monotonic()
            self._due = self._started + (_QUIET_SECONDS if self._interactive else _LOG_SECONDS)
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + (
            0.1 if self._interactive else min(60, max(_LOG_SECONDS, self.elapsed / 10))
        )
        text = f"{self._title}: {detail or f'{min(1, done / max(total, 1)):.0%}'}"
        if self._done_at_start < done <= total:
            left = self.elapsed * (total - done) / (done - self._done_at_start)
            text += f", {datetime.timedelta(seconds=round(left))} left"
        if not self._interactive:
            print(text, file=sys.stderr, flush=True)
            return
        bar = self._bar or self._open_bar()
        bar.update(bar.task_ids[0], description=text, completed=done, total=total)

    def _open_bar(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        columns = BarColumn(12), TextColumn("{task.description}", markup=False)
        bar = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
        )
        bar.add_task("")
        self._bar = self.enter_context(bar)
        return bar
