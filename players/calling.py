"""Back ends around a plain call: in the caller's thread, on several, or on an event loop."""

import asyncio
import functools
import inspect
import queue
import threading
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from zbench.players.protocol import Answer, Backend, Failure, Reply, Request

Ask = Callable[[Request], Reply | Failure]
AsyncAsk = Callable[[Request], Awaitable[Reply | Failure]]

_WAIT_SECONDS = 0.1
_CLOSING_SECONDS = 2.0


class InlineBackend:
    """One call at a time, in the caller's thread."""

    def __init__(self, call: Ask, settings: Mapping[str, Any], scripted: bool = False) -> None:
        self.settings = settings
        self.scripted = scripted
        self.supports_tools = scripted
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

    supports_tools = False

    def __init__(self, call: Ask, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._call = call
        self._requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._threads = 0
        self._open = 0

    def start(self, request: Request) -> None:
        self._open += 1
        if self._open > self._threads:
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()
        self._requests.put(request)

    def collect(self) -> list[Answer]:
        answers = _drain(self._answers)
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
                result = Failure(describe_error(error))
            self._answers.put((request, result))


class AsyncBackend:
    """Every call in flight on one event loop, which has a thread of its own.

    So streams are read while the caller plays moves, and a caller that already runs a loop, as a
    notebook does, needs nothing special. `tidy` is awaited on the loop before it ends.
    """

    supports_tools = False

    def __init__(
        self,
        call: AsyncAsk,
        settings: Mapping[str, Any],
        tidy: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.settings = settings
        self._call = call
        self._tidy = tidy
        self._running: _LoopThread | None = None

    def start(self, request: Request) -> None:
        self._running = self._running or _LoopThread(self._call, self._tidy)
        self._running.submit(request)

    def collect(self) -> list[Answer]:
        return _drain(self._running.answers) if self._running else []

    def close(self) -> None:
        if self._running:
            self._running.stop()
        self._running = None


class _LoopThread:
    def __init__(self, call: AsyncAsk, tidy: Callable[[], Awaitable[None]] | None) -> None:
        self.answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._call = call
        self._tidy = tidy
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, request: Request) -> None:
        self._loop.call_soon_threadsafe(self._begin, request)

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        await self._stopping.wait()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._tidy:
            await self._tidy()

    def _begin(self, request: Request) -> None:
        task = self._loop.create_task(self._answer(request))
        self._tasks.add(task)  # the loop itself holds a task only weakly
        task.add_done_callback(self._tasks.discard)

    async def _answer(self, request: Request) -> None:
        try:
            result = await self._call(request)
        except BaseException as error:  # noqa: BLE001 - a call without an answer would hang the run
            result = Failure(describe_error(error))
        self.answers.put((request, result))


def _drain(answers: queue.SimpleQueue[Answer]) -> list[Answer]:
    """All that are there, after waiting a moment for the first."""
    try:
        first = answers.get(timeout=_WAIT_SECONDS)
    except queue.Empty:
        return []
    return [first, *(answers.get() for _ in range(answers.qsize()))]


def function_backend(
    function: Callable[..., Any], settings: Mapping[str, Any], batch: int | None = None
) -> Backend:
    """A back end for a function from chat messages to a reply.

    An `async` one is awaited on one event loop. Any other runs in the caller's thread, unless
    `batch` asks for several calls at once. It can play with tools if it takes a `tools` argument.
    """
    backend: InlineBackend | ThreadedBackend | AsyncBackend
    if _is_async(function):
        backend = AsyncBackend(functools.partial(_await_function, function), settings)
    elif batch and batch > 1:
        backend = ThreadedBackend(functools.partial(_call_function, function), settings)
    else:
        backend = InlineBackend(functools.partial(_call_function, function), settings)
    backend.supports_tools = _takes_tools(function)
    return backend


def _is_async(function: Callable[..., Any]) -> bool:
    """Also behind a partial, or as an object's `__call__`."""
    while isinstance(function, functools.partial):
        function = function.func
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def _takes_tools(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind([], tools=[])
    except (TypeError, ValueError):
        return False
    return True


def _invoke(function: Callable[..., Any], request: Request) -> Any:
    if request.tools:
        return function(request.messages, tools=list(request.tools))
    return function(request.messages)


def _call_function(function: Callable[..., Any], request: Request) -> Reply | Failure:
    try:
        return _as_answer(_invoke(function, request))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever it raises, no game is lost
        return Failure(describe_error(error))


async def _await_function(function: Callable[..., Any], request: Request) -> Reply | Failure:
    return _as_answer(await _invoke(function, request))


def _as_answer(result: object) -> Reply | Failure:
    if isinstance(result, str):
        return Reply(result)
    if isinstance(result, Reply | Failure):
        return result
    if inspect.iscoroutine(result):
        result.close()
        return Failure('the player returned a coroutine; define it with "async def"', "request")
    return Failure(f"the player returned {type(result).__name__}, not text", "request")


def describe_error(error: BaseException) -> str:
    """What a user's code raised, and where."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(frame.filename).parent == Path(__file__).parent
    has_file = not frame.filename.startswith("<")
    place = f" ({Path(frame.filename).name}:{frame.lineno})" if has_file and not is_ours else ""
    return f"{type(error).__name__}: {error}{place}"
