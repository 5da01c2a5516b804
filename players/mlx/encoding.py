"""Training sequences, token for token as a player sees and writes them. This needs no MLX."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from zbench.players.answers import THINK_END, THINK_START
from zbench.players.mlx.templates import ChatTemplate
from zbench.players.protocol import Messages

_SLOT = "ZBENCHSLOT{}X"
_ANY_SLOT = re.compile(_SLOT.format(r"\d+"))


@dataclass(frozen=True)
class Example:
    """A sequence, the positions of the tokens that take loss, and the weight of each of them."""

    tokens: list[int]
    targets: list[int]
    weights: list[float]
    draws: list[Any] = field(default_factory=list)
    """How each target was sampled, if it was: on MLX its mask, and in TRL its log-probability."""
    apart: list[int] = field(default_factory=list)
    """A whole chat's tokens with each text encoded alone, by which checkpoints know their data."""

    @classmethod
    def of_reply(
        cls, prompt: list[int], reply: list[int], weight: float = 1.0, draws: Sequence[Any] = ()
    ) -> Self:
        """Loss on the whole reply."""
        targets = list(range(len(prompt), len(prompt) + len(reply)))
        return cls(prompt + reply, targets, [weight] * len(reply), list(draws))


def joined(decisions: Iterable[Example]) -> list[Example]:
    """One game's sampled decisions, as one sequence wherever a prompt extends the one before."""
    examples: list[Example] = []
    for new in decisions:
        if not new.targets:
            continue
        prompt = new.tokens[: new.targets[0]]
        if examples and prompt[: len(examples[-1].tokens)] == examples[-1].tokens:
            old = examples.pop()
            targets = old.targets + new.targets
            new = Example(new.tokens, targets, old.weights + new.weights, old.draws + new.draws)
        examples.append(new)
    return examples


def has_thought(reply: str) -> bool:
    return reply.startswith(THINK_START) and THINK_END in reply


class Encoder:
    """Loss falls on each assistant message, unless it has a "weight" of 0.

    A chat is one sequence if the template leaves earlier turns as they were written. Otherwise, or
    if a reply holds a thought, each reply is an example of its own.
    """

    def __init__(
        self, template: ChatTemplate, last_weight: float = 1.0, is_tiny: bool = False
    ) -> None:
        """The tokens of a chat's last message count `last_weight` times."""
        self._template = template
        self._last_weight = last_weight
        self._tokens = functools.lru_cache(maxsize=2**17)(template.encode)
        self._frame = functools.lru_cache(maxsize=1024)(self._frame_of)
        self._ending = self._turn_ending(is_tiny)

    def examples(self, messages: Messages) -> list[Example]:
        """The examples of a chat that ends in the assistant's message."""
        weights = {
            k: self._last_weight if k == len(messages) - 1 else 1.0
            for k, message in enumerate(messages)
            if message["role"] == "assistant" and message.get("weight", 1)
        }
        if len(weights) > 1 and (whole := self._whole(messages, weights)):
            return [whole]
        return [self._last_reply(messages[: k + 1], weight) for k, weight in weights.items()]

    def _last_reply(self, messages: Messages, weight: float) -> Example:
        reply = messages[-1]["content"]
        form = self._template.thought if has_thought(reply) else None
        thought, _, answer = reply.removeprefix(THINK_START).partition(THINK_END)
        parts = [thought.strip(), form.forced_end, answer.lstrip()] if form else [reply]
        tokens = [token for part in [*parts, self._ending] for token in self._tokens(part)]
        prompt = self._template.prompt(messages[:-1], thinking=bool(form))
        return Example.of_reply(self._template.encode(prompt), tokens, weight)

    def _whole(self, messages: Messages, weights: dict[int, float]) -> Example | None:
        system = messages[0]["content"] if messages[0]["role"] == "system" else None
        first = int(system is not None)
        frame = self._frame(system, tuple(message["role"] for message in messages[first:]))
        if frame is None or not all(map(_is_plain, messages[first:])):
            return None
        example, unread = Example([], [], []), ""
        for k, before in enumerate(frame, first):
            text = messages[k]["content"]
            if k not in weights:
                unread += before + text
            else:
                # Some tokenizers put a space before a text, so it is encoded in its true place.
                lead = self._ending if example.tokens else ""
                tokens = self._tokens(lead + unread + before)
                example.tokens.extend(tokens[len(self._tokens(lead)) :])
                reply = self._tokens(text) + self._tokens(self._ending)
                example.targets.extend(range(len(example.tokens), len(example.tokens) + len(reply)))
                example.tokens.extend(reply)
                example.apart.extend(self._tokens(unread + before) + reply)
                example.weights.extend([weights[k]] * len(reply))
                unread = ""
            if k not in weights and messages[k]["role"] == "assistant":
                unread += self._ending
        return example

    def _frame_of(self, system: str | None, roles: tuple[str, ...]) -> list[str] | None:
        """The template's text before each message, less the ending of a reply just before.

        It is None unless each prompt extends the one before and its reply.
        """
        start = [] if system is None else [{"role": "system", "content": system}]
        slots = _slots(roles)
        text = ""
        for k, role in enumerate(roles):
            if role == "assistant":
                prompt = self._template.prompt([*start, *slots[:k]], thinking=False)
                if not prompt.startswith(text):
                    return None
                text = prompt + slots[k]["content"] + self._ending
        if _ANY_SLOT.findall(text) != [slot["content"] for slot in slots]:
            return None
        follows_reply = [False, *(role == "assistant" for role in roles)]
        return [
            before.removeprefix(self._ending) if follows else before
            for before, follows in zip(_ANY_SLOT.split(text)[:-1], follows_reply, strict=False)
        ]

    def _turn_ending(self, is_tiny: bool) -> str:
        """The token after a reply; or nothing, for a tiny model whose template marks no turns."""
        text = self._template.prompt(_slots(("user", "assistant", "user")), thinking=False)
        if is_tiny and not _ANY_SLOT.sub("", text):
            return ""
        return self._template.decode([self._template.end_of_turn])


def _slots(roles: Sequence[str]) -> Messages:
    return [{"role": role, "content": _SLOT.format(k)} for k, role in enumerate(roles)]


def _is_plain(message: dict[str, str]) -> bool:
    """Whether a template would show this message's text as it is."""
    text = message["content"]
    return text == text.strip() and THINK_END not in text and "tool_calls" not in message
