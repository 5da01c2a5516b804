"""Take reserved rules out of chat examples, and count what goes."""

import functools
from collections import Counter
from typing import Any

from zbench.players.answers import THINK_END, THINK_START, last_object
from zbench.players.protocol import Messages
from zbench.training.guard import Guard, Reason
from zendo_core import ZendoError
from zendo_core.definitions import World
from zendo_core.game.moves import compact_json

Message = dict[str, Any]


class LeftOut(Counter[str]):
    """How much the guard kept from training, by what it was."""

    def __str__(self) -> str:
        parts = [f"{count:,} {what}" for what, count in sorted(self.items()) if count]
        return f"the guard left out {'; '.join(parts) or 'nothing'}"


def takes_loss(message: Message) -> bool:
    return message["role"] == "assistant" and bool(message.get("weight", 1))


def redacted(messages: Messages, guard: Guard, world: World | None, left_out: LeftOut) -> Messages:
    """The example up to its last reply that takes loss before any reserved rule, or nothing."""
    kept: Messages = []
    for number, message in enumerate(messages):
        if message["role"] == "system":
            _check_system_prompt(message["content"], guard, world)
        elif _reason(message, guard, world):
            if (mended := _mended(message, guard, world, left_out)) is None:
                _count(messages[number:], guard, world, left_out)
                break
            message = mended
        kept.append(message)
    while kept and not takes_loss(kept[-1]):
        kept.pop()
    return kept


@functools.lru_cache(maxsize=64)
def _check_system_prompt(prompt: str, guard: Guard, world: World | None) -> None:
    """Every player is shown the game's example, so that gives nothing away."""
    example = guard.definition.example
    rest = prompt.replace(example.rule, "").replace(example.meaning, "")
    if reason := guard.reserved(rest, world):
        raise ZendoError(f"the system prompt states a {reason} rule, which must not be trained on")


def _reason(message: Message, guard: Guard, world: World | None) -> Reason | None:
    reason = guard.reserved(message["content"], world)
    for call in message.get("tool_calls", ()):
        reason = reason or guard.reserved(call["function"]["arguments"], world)
    return reason


def _mended(
    message: Message, guard: Guard, world: World | None, left_out: LeftOut
) -> Message | None:
    """A reply without the thoughts and prose that are at fault, or None if its action is."""
    if message["role"] != "assistant" or _reason(_action(message), guard, world):
        return None
    thought, answer = _split_thought(message["content"])
    thought, lines = guard.without_reserved_lines(thought, world)
    is_prose_at_fault = bool(guard.reserved(answer, world))
    if is_prose_at_fault:
        answer = _action(message)["content"]
    content = answer
    if thought.strip():
        content = f"{THINK_START}{thought}{THINK_END}\n\n{answer.lstrip()}"
    if guard.reserved(content, world):
        return None
    if takes_loss(message):
        left_out["lines of thought that state a reserved rule"] += lines
        left_out["passages of prose that state a reserved rule"] += is_prose_at_fault
    return message | {"content": content}


def _split_thought(reply: str) -> tuple[str, str]:
    thought, closed, answer = reply.removeprefix(THINK_START).partition(THINK_END)
    return (thought, answer) if closed else ("", reply)


def _action(message: Message) -> Message:
    """A reply reduced to its action. One that has none stays whole, less its thought."""
    if "tool_calls" in message:
        return message | {"content": ""}
    action = last_object(message["content"], "action")
    _, answer = _split_thought(message["content"])
    return message | {"content": answer if action is None else compact_json(action)}


def _count(cut: Messages, guard: Guard, world: World | None, left_out: LeftOut) -> None:
    for message in filter(takes_loss, cut):
        if reason := _reason(_action(message), guard, world):
            left_out[f"actions that state a {reason} rule"] += 1
        else:
            left_out["decisions whose prompt shows a reserved rule"] += 1
