"""Read files of games and check them: one after another, or many at once in worker processes."""

import gc
import itertools
import logging
import logging.handlers
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.played.games import PlayedGame
from zbench.formats.played.model_names import ModelNames
from zbench.formats.played.table import GameTable
from zbench.formats.records import Header
from zbench.reading.stream import read_games
from zendo_core.definitions import GameDefinition
from zendo_core.errors import ZendoError

log = logging.getLogger("zbench")

Entry = tuple[Place, Header | tuple[GameTable, ModelNames]]
"""A header; or some games, and the names under which a server answered in them."""

WORTH_WORKERS = 200 << 20
"""Files of so many bytes in all take long enough to repay the start of workers."""
_VERIFYING_TAKES = 8
"""About so many times as long as reading."""


@dataclass(frozen=True)
class GameReader:
    """How files of games are read.

    Attributes:
        verify: Replays a game of a run, and raises if it comes out differently.
        keep_texts: Says by task id whose replies and reasoning are kept.
        definition: The game of any transcripts. A run holds its own.
    """

    verify: Callable[[PlayedGame], None] | None
    keep_texts: Callable[[str], bool] | None
    definition: GameDefinition | None

    def read_each(
        self, paths: Sequence[AnyPath], advance: Callable[[int], None] | None, processes: int
    ) -> Generator[Entry, None, None]:
        """The files' entries, in order. The number of processes changes nothing but the time."""
        processes = min(processes, len(paths))
        if processes < 2 or not self._is_worth_workers(paths):
            for path in paths:
                yield from self._read(path, advance)
            return
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
        try:
            for path, (entries, warnings) in zip(paths, pool.map(self._whole, paths), strict=True):
                for warning in warnings:
                    log.warning(warning)
                if advance:
                    advance(os.path.getsize(path))
                yield from entries
        except BrokenProcessPool:
            raise ZendoError(
                "a process that was reading the files was killed, perhaps for lack of memory; "
                "try again with fewer files, or with --threads 1"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)

    def _is_worth_workers(self, paths: Sequence[AnyPath]) -> bool:
        # A worker cannot open this process's pipes and descriptors.
        are_shared = all(
            os.path.isfile(path) and not os.fspath(path).startswith(("/dev/", "/proc/"))
            for path in paths
        )
        if self.keep_texts or not are_shared:
            return False
        work = sum(map(os.path.getsize, paths)) * (_VERIFYING_TAKES if self.verify else 1)
        return work >= WORTH_WORKERS

    def _whole(self, path: AnyPath) -> tuple[list[Entry], list[str]]:
        """In a worker: a file's entries, and the warnings that reading it gave."""
        heard = logging.handlers.BufferingHandler(capacity=1 << 62)
        log.handlers = [heard]
        entries = list(self._read(path, None))
        return entries, [record.getMessage() for record in heard.buffer]

    def _read(self, path: AnyPath, advance: Callable[[int], None] | None) -> Iterator[Entry]:
        texts = bool(self.verify or self.keep_texts)
        place = None
        for place, entry in read_games(path, texts, advance, self.definition, self.verify):
            yield place, entry if isinstance(entry, Header) else self._without_decisions(entry)
        if place is None:
            raise FileError(Place(path, 1), "the file holds no run and no transcript")

    def _without_decisions(self, table: GameTable) -> tuple[GameTable, ModelNames]:
        decisions = table.games["decisions"]
        model_names = ModelNames()
        model_names.add(itertools.chain.from_iterable(decisions))
        keep = self.keep_texts
        decisions[[not keep(key) for key in table.keys] if keep else slice(None)] = None
        return table, model_names


def _start_worker() -> None:
    gc.disable()  # games hold no cycles
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
