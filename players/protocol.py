"""The one protocol between the runner and whatever answers."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from zendo_core.game.observation import Observation

Messages = list[dict[str, str]]


@dataclass(frozen=True, eq=False, slots=True)
class Request:
    system: str
    user: str
    seed: int
    """Depends on the run's seed, the game and the decision, and nothing else."""
    observation: Observation | None = None
    """In a game, what `user` says, as a record."""
    schema: Mapping[str, Any] | None = None
    """Outside a game, the JSON Schema that the answer should follow."""

    @property
    def messages(self) -> Messages:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str = ""
    finish: str = "stop"
    """"length" marks a reply that was cut off."""
    forced_close: bool = False
    """The thinking budget ran out, and the thought was closed for the model."""
    usage: dict[str, Any] | None = None
    provider: str | None = None

    def __post_init__(self) -> None:
        """Take what SDKs and servers really give, and keep only what a run file can hold."""
        usage = json.dumps(self.usage, default=_plain, skipkeys=True, ensure_ascii=False)
        storable = {
            "text": _storable(self.text),
            "reasoning": _storable(self.reasoning),
            "finish": _storable(self.finish) or "stop",
            "forced_close": bool(self.forced_close),
            "usage": json.loads(usage.encode(errors="replace"))
            if isinstance(self.usage, dict)
            else None,
            "provider": _storable(self.provider) or None,
        }
        for name, value in storable.items():
            object.__setattr__(self, name, value)

    @property
    def tokens(self) -> int:
        count = (self.usage or {}).get("completion_tokens")
        return count if isinstance(count, int) else 0


def _storable(text: object) -> str:
    """Half a surrogate pair, which servers do send, has no UTF-8 form."""
    return "" if text is None else str(text).encode(errors="backslashreplace").decode()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@dataclass(frozen=True, slots=True)
class Failure:
    """No reply, through no fault of the player. It never costs a game anything."""

    cause: str
    kind: Literal["passing", "request", "fatal"] = "passing"
    """Try again; or this request will never work; or none will, as with a bad key."""
    retry_after: float = 0.0


Answer = tuple[Request, Reply | Failure]


@runtime_checkable
class Backend(Protocol):
    """Answers requests, many at a time and in any order. All calls come from one thread.

    A back end may also have `batch`, the number of games to keep in flight by default.
    """

    @property
    def settings(self) -> Mapping[str, Any]:
        """JSON for the run's header: all that can change a reply, and no path or secret."""

    def start(self, request: Request) -> None:
        """Take a request, without waiting for its answer."""

    def collect(self) -> Iterable[Answer]:
        """Work or wait for a moment, and give what has finished, which may be nothing."""

    def close(self) -> None: ...
