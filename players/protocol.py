"""The one protocol between the runner and whatever answers."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from msgspec import Struct

from zbench.players.usage import beside_a_thought, output_tokens
from zendo_core.game.observation import Observation

Messages = list[dict[str, Any]]
Tools = Sequence[Mapping[str, Any]] | None


@dataclass(frozen=True, eq=False, slots=True)
class Request:
    """What a player is asked for one decision.

    Attributes:
        system: The system prompt.
        user: The latest message to the player.
        seed: Depends on the run's seed, the game and the decision, and nothing else.
        observation: In a game, all that the player has been told, as a record.
        schema: Outside a game, the JSON Schema that the answer should follow.
        chat: The whole list of messages, if there are more than `system` and `user`.
        tools: The tools that the player may call, as the OpenAI chat API defines them.
        words: Whether pieces are written in words, such as "red block small flat".
        attached: What earlier replies had `attached`, by their places in `chat`.
        hypotheses: Whether an action should also give a "hypothesis" and a "confidence".
    """

    system: str
    user: str
    seed: int
    observation: Observation | None = None
    schema: Mapping[str, Any] | None = None
    chat: Sequence[Mapping[str, Any]] | None = None
    tools: Tools = None
    words: bool = False
    attached: Mapping[int, Mapping[str, Any]] | None = None
    hypotheses: bool = False

    @property
    def messages(self) -> Messages:
        """The messages to send, in a new list."""
        if self.chat is not None:
            return with_attached([dict(message) for message in self.chat], self.attached or {})
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


def with_attached(messages: Messages, attached: Mapping[int, Mapping[str, Any]]) -> Messages:
    """Replace each message that holds a tool call by one that also has the server's own fields."""
    taken: set[str] = set()
    for place, fields in attached.items():
        (shown,) = messages[place]["tool_calls"]
        call = {**shown, **(fields.get("tool_calls") or [{}])[0]}
        if not call["id"] or call["id"] in taken:  # some servers give every call the same id
            call["id"] = shown["id"]
        taken.add(call["id"])
        messages[place] = {**messages[place], **fields, "tool_calls": [call]}
        messages[place + 1] = {**messages[place + 1], "tool_call_id": call["id"]}
    return messages


def without_system_role(messages: Messages) -> Messages:
    """The same chat for a model that knows no system role: its prompt opens the user's message."""
    system, user, *rest = messages
    return [{"role": "user", "content": f"{system['content']}\n\n{user['content']}"}, *rest]


class ToolCall(Struct, frozen=True):
    """A model's call of a tool. Its `arguments` are JSON text, just as the model wrote them."""

    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Reply:
    """A player's answer. Values that a run file cannot hold are turned into ones that it can.

    Attributes:
        text: The visible answer.
        reasoning: The thought before it, which is never read for a move.
        finish: Why it ended. "stop" marks a whole reply, and "length" one that was cut off.
            None is taken as "stop". If a server that usually names a reason gave none, pass "none".
        forced_close: The thinking budget ran out, and the thought was closed for the model.
        usage: Token counts, under the names of the OpenAI chat API.
        provider: Who served the call, if a router says.
        tool_calls: The tools that the model called.
        model: The name under which the server says that it answered.
        fingerprint: The server's `system_fingerprint`.
        raw_finish: The server's own fields on why the reply ended, nulls included.
        dropped: The parts of the request that were left out because the server refuses them.
        attached: Fields of the server's message, such as signed thoughts, that go back to it with
            this turn in the `tools` presentation. Those of the first call are in "tool_calls".
    """

    text: str
    reasoning: str = ""
    finish: str = "stop"
    forced_close: bool = False
    usage: dict[str, Any] | None = None
    provider: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    model: str | None = None
    fingerprint: str | None = None
    raw_finish: dict[str, Any] | None = None
    dropped: tuple[str, ...] = ()
    attached: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        for name, default, storable in _REPLY_FIELDS:
            if (value := getattr(self, name)) is not default:
                object.__setattr__(self, name, storable(value) or default)
        if self.usage and (self.reasoning.strip() or "</think>" in self.text):
            object.__setattr__(self, "usage", beside_a_thought(self.usage))

    @property
    def tokens(self) -> int:
        """The tokens generated, hidden thoughts included, or 0 if the player does not say."""
        return int(output_tokens(self.usage)[0] or 0) if self.usage else 0


def _storable(text: object) -> str:
    """Half a surrogate pair, which servers do send, has no UTF-8 form."""
    return "" if text is None else str(text).encode(errors="backslashreplace").decode()


def _storable_object(value: object) -> Any:
    if not isinstance(value, dict):
        return None
    text = json.dumps(value, default=_plain, skipkeys=True, ensure_ascii=False)
    return json.loads(text.encode(errors="replace"))


def _storable_call(call: ToolCall) -> ToolCall:
    """Some SDKs hand over the arguments already parsed."""
    arguments: object = call.arguments
    if isinstance(arguments, dict):
        arguments = json.dumps(arguments, default=_plain)
    return ToolCall(_storable(call.name), _storable(arguments))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


_REPLY_FIELDS: list[tuple[str, object, Callable[[Any], object]]] = [
    ("text", "", _storable),
    ("reasoning", "", _storable),
    ("finish", "stop", _storable),
    ("forced_close", False, bool),
    ("usage", None, _storable_object),
    ("provider", None, _storable),
    ("tool_calls", (), lambda calls: tuple(map(_storable_call, calls or ()))),
    ("model", None, _storable),
    ("fingerprint", None, _storable),
    ("raw_finish", None, _storable_object),
    ("dropped", (), lambda parts: tuple(map(_storable, parts or ()))),
    ("attached", None, _storable_object),
]
"""Each field's name, its empty value, and what makes any other value fit for a run file."""


@dataclass(frozen=True, slots=True)
class Failure:
    """No reply. It costs a game nothing, unless its cause is a server's report of a bad reply.

    Attributes:
        cause: What went wrong, for a person to read.
        kind: "transient" if the call is worth repeating, "request" if this request will never
            work, "overflow" if that is because it outgrows the model's context, and "fatal" if
            none will, as with a bad key.
        retry_after: The least number of seconds to wait before the next try.
    """

    cause: str
    kind: Literal["transient", "request", "overflow", "fatal"] = "transient"
    retry_after: float = 0.0

    @property
    def is_transient(self) -> bool:
        """Whether the call is worth repeating."""
        return self.kind not in ("request", "overflow", "fatal")


Answer = tuple[Request, Reply | Failure]


@runtime_checkable
class Backend(Protocol):
    """Answers requests, many at a time and in any order. All calls come from one thread.

    A back end may also have `batch`, the number of games to keep in flight by default;
    `supports_tools`, true if it passes on a request's tools; `streamed`, the tokens generated so
    far; and `sent(request)`, what it would send, for a dry run.

    Example:
        >>> class Echo:
        ...     settings = {"player": "echo"}
        ...     def __init__(self): self.open = []
        ...     def start(self, request): self.open.append(request)
        ...     def collect(self): return [(r := self.open.pop(), Reply(r.user))]
        ...     def close(self): pass
        >>> isinstance(Echo(), Backend)
        True
    """

    @property
    def settings(self) -> Mapping[str, Any]:
        """JSON for the run's header: all that can change a reply, and no path or secret."""

    def start(self, request: Request) -> None:
        """Take a request, without waiting for its answer."""

    def collect(self) -> Iterable[Answer]:
        """Work or wait for a moment, and give what has finished, which may be nothing."""

    def close(self) -> None:
        """Drop the open requests, and free what the back end holds."""
