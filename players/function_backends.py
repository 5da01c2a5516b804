"""Back ends around a plain call: one at a time in the caller's thread, or many on an event loop."""

import asyncio
import contextlib
import functools
import inspect
import queue
import resource
import threading
import traceback
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from zbench.players.identity import without_partials
from zbench.players.protocol import Answer, Backend, Failure, Reply, Request

Ask = Callable[[Request], Reply | Failure]
AsyncAsk = Callable[[Request], Awaitable[Reply | Failure]]

_WAIT_SECONDS = 0.1
_CLOSING_SECONDS = 2.0
_OTHER_FILES = 256


class InlineBackend:
    """One call at a time, in the caller's thread."""

    supports_tools = False

    def __init__(self, call: Ask, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._call = call
        self._requests: deque[Request] = deque()

    def start(self, request: Request) -> None:
        self._requests.append(request)

    def collect(self) -> list[Answer]:
        request = self._requests.popleft()
        return [(request, self._call(request))]

    def close(self) -> None:
        self._requests.clear()


class AsyncBackend:
    """Every call in flight on one event loop, which has a thread of its own.

    So streams are read while the caller plays moves, and a caller that already runs a loop, as a
    notebook does, needs nothing special.
    """

    supports_tools = False

    def __init__(self, call: AsyncAsk, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._call = call
        self._loop: asyncio.AbstractEventLoop | None = None
        self._open: dict[Future[Reply | Failure], Request] = {}
        self._done: queue.SimpleQueue[Future[Reply | Failure]] = queue.SimpleQueue()

    def start(self, request: Request) -> None:
        if not self._loop:
            self._loop = asyncio.new_event_loop()
            self._thread = threading.Thread(target=self._run, args=[self._loop], daemon=True)
            self._thread.start()
        future = asyncio.run_coroutine_threadsafe(self._result(request), self._loop)
        self._open[future] = request
        future.add_done_callback(self._done.put)

    def collect(self) -> list[Answer]:
        try:
            done = [self._done.get(timeout=_WAIT_SECONDS)]
        except queue.Empty:
            return []
        done += [self._done.get() for _ in range(self._done.qsize())]
        return [(self._open.pop(each), each.result()) for each in done if each in self._open]

    def close(self) -> None:
        while self._open:
            future, _ = self._open.popitem()
            future.cancel()
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join(_CLOSING_SECONDS)
        self._loop = None

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.get_loop().run_forever()
            runner.run(self._disconnect())

    async def _result(self, request: Request) -> Reply | Failure:
        try:
            return await self._call(request)
        except BaseException as error:  # noqa: BLE001 - whatever it raises, no game is lost
            return Failure(describe_error(error))

    async def _disconnect(self) -> None:
        """Free what lives on the event loop, which is about to end."""


def room_for_calls(wanted: int) -> int:
    """Raise the limit on open files for so many calls at once, and say how many it allows."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    ample = 2 * wanted + _OTHER_FILES  # a connection may try two addresses at once
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(ample, hard)), hard))
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return limit // 2


def function_backend(
    function: Callable[..., Any], settings: Mapping[str, Any], batch: int | None = None
) -> Backend:
    """A back end for a function from chat messages to a reply.

    An `async` one is awaited on one event loop. Any other runs in the caller's thread, unless
    `batch` asks for several calls at once. It can play with tools if it takes a `tools` argument.
    """
    backend: InlineBackend | AsyncBackend
    if _is_async(function):
        backend = AsyncBackend(functools.partial(_await_function, function), settings)
    elif batch and batch > 1:
        backend = AsyncBackend(functools.partial(_call_on_a_thread, function), settings)
    else:
        backend = InlineBackend(functools.partial(_call_function, function), settings)
    backend.supports_tools = _takes_tools(function)
    return backend


def _is_async(function: Callable[..., Any]) -> bool:
    """Also behind a partial, or as an object's `__call__`."""
    function = without_partials(function)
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


async def _call_on_a_thread(function: Callable[..., Any], request: Request) -> Reply | Failure:
    """As `asyncio.to_thread`, but on a daemon, so that a stop waits for no slow call."""
    future: Future[Reply | Failure] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(_call_function(function, request))
        except BaseException as error:  # noqa: BLE001 - a call without an answer would hang the run
            future.set_result(Failure(describe_error(error)))

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)


async def _await_function(function: Callable[..., Any], request: Request) -> Reply | Failure:
    return _as_answer(await _invoke(function, request))


def _as_answer(result: object) -> Reply | Failure:
    if isinstance(result, str):
        return Reply(result)
    if isinstance(result, Reply | Failure):
        return result
    return Failure(f"the player returned {type(result).__name__}, not text", "request")


def describe_error(error: BaseException) -> str:
    """What a user's code raised, and where."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(frame.filename).parent == Path(__file__).parent
    has_file = not frame.filename.startswith("<")
    place = f" ({Path(frame.filename).name}:{frame.lineno})" if has_file and not is_ours else ""
    return f"{type(error).__name__}: {error}{place}"
