"""Back ends around a plain call: in the caller's thread, or on several."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from zbench.players.protocol import Answer, Failure, Reply, Request

Call = Callable[[Request], Reply | Failure]


class InlineBackend:
    def __init__(self, call: Call, settings: Mapping[str, Any], scripted: bool = False) -> None:
        self.settings, self.scripted = settings, scripted
        self._call = call
        self._requests: deque[Request] = deque()

    def start(self, request: Request) -> None:
        self._requests.append(request)

    def collect(self) -> list[Answer]:
        request = self._requests.popleft()
        return [(request, self._call(request))]

    def close(self) -> None:
        self._requests.clear()


class ThreadedBackend:
    """A thread for each call in flight. They are daemons, so a stop waits for no slow call."""

    def __init__(self, call: Call, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._call = call
        self._requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._threads = self._open = 0

    def start(self, request: Request) -> None:
        self._open += 1
        if self._open > self._threads:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        self._requests.put(request)

    def collect(self) -> list[Answer]:
        try:
            answers = [self._answers.get(timeout=0.1)]
        except queue.Empty:
            return []
        while not self._answers.empty():
            answers.append(self._answers.get())
        self._open -= len(answers)
        return answers

    def close(self) -> None:
        for _ in range(self._threads):
            self._requests.put(None)
        self._threads = 0

    def _work(self) -> None:
        while request := self._requests.get():
            try:
                result = self._call(request)
            except BaseException as error:  # noqa: BLE001 - a dead thread would hang the run
                result = Failure(f"{type(error).__name__}: {error}")
            self._answers.put((request, result))
