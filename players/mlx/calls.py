"""Tool calls in a model's own form, be it JSON, XML or Python, as its chat template writes them.

Each action has one argument. So a call with markers as its values, rendered by the template, shows
all that stands before, between and after the values. That gives both the grammar and the reading.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import jinja2

from zbench.players.mlx.templates import MARKER, QUESTION, ChatTemplate, shared_length
from zbench.players.protocol import ToolCall
from zbench.players.zendo.grammar import action_tools, rule_grammar
from zendo_core.definitions import STANDARD
from zendo_core.worlds import World


@dataclass(frozen=True, eq=False)
class CallForm:
    """What a model writes around the pieces of an experiment, and around a submitted rule."""

    template: ChatTemplate
    experiment: list[str]
    """Before the first piece, between two, and after the last."""
    submit: list[str]
    """Before the rule and after it."""

    @classmethod
    def of(cls, template: ChatTemplate, stop_tokens: Collection[int]) -> CallForm | None:
        """None if the template shows no tools, or no calls of them."""
        if template.has_channels:
            return None
        try:
            experiment = _written(template, stop_tokens, "experiment", {"scene": [MARKER] * 2})
            submit = _written(template, stop_tokens, "submit", {"rule": MARKER})
        except (jinja2.TemplateError, TypeError):
            return None
        return (
            cls(template, experiment, submit) if (len(experiment), len(submit)) == (3, 2) else None
        )

    def grammar(self, world: World, actions: tuple[str, ...]) -> str:
        """A call of one of the actions on offer, with only valid scenes and rules."""
        opening, between, closing = map(self._symbols, self.experiment)
        before_rule, after_rule = map(self._symbols, self.submit)
        further = f"({between} PIECE){{0,{world.max_pieces - 1}}}" if world.max_pieces > 1 else ""
        rule, lines = rule_grammar(world)
        calls = {
            "experiment": f"{opening} PIECE {further} {closing}",
            "submit": f"{before_rule} {rule} {after_rule}",
        }
        start = " | ".join(calls[action] for action in actions)
        piece = " | ".join(map(json.dumps, world.vocabulary.phrases))
        return "\n".join([f"start: {start}", f"PIECE: {piece}", *lines])

    def read(self, answer: str) -> ToolCall | None:
        """The call in an answer that the grammar gave."""
        opening, between, closing = map(_loosely, self.experiment)
        if match := re.fullmatch(f"{opening}(.*?){closing}", answer, re.DOTALL):
            return ToolCall("experiment", json.dumps({"scene": re.split(between, match[1])}))
        opening, closing = map(_loosely, self.submit)
        if match := re.fullmatch(f"{opening}(.*?){closing}", answer, re.DOTALL):
            return ToolCall("submit", json.dumps({"rule": match[1]}))
        return None

    def _symbols(self, text: str) -> str:
        parts = self.template.split(text)
        return " ".join(f"<[{p}]>" if isinstance(p, int) else json.dumps(p) for p in parts)


def _written(
    template: ChatTemplate, stop_tokens: Collection[int], name: str, arguments: dict[str, Any]
) -> list[str]:
    """What the model would write for this call, in the pieces between the markers."""
    tools = action_tools(STANDARD.worlds[0])
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": "call00000", "type": "function", "function": function}
    message = {"role": "assistant", "content": "", "tool_calls": [call]}
    called = template.render([*QUESTION, message], False, tools, answers=False)
    prompt = template.render(QUESTION, False, tools)
    if tools[0]["function"]["description"] not in prompt or MARKER not in called:
        return []
    text = called[_shared_characters(template, prompt, called) :]
    if thought := template.thought:  # an empty one, which is no part of the answer
        text = text.rpartition(thought.forced_end.strip())[2]
    *leading, last = text.lstrip().split(MARKER)
    stops = [token for token, number in template.added_tokens.items() if number in stop_tokens]
    end = min((last.index(stop) for stop in stops if stop in last), default=len(last))
    return [*leading, last[:end].rstrip()]


def _shared_characters(template: ChatTemplate, one: str, other: str) -> int:
    """How many characters two texts start alike with, in whole added tokens."""
    text_of = {number: token for token, number in template.added_tokens.items()}
    length = 0
    for mine, theirs in zip(template.split(one), template.split(other), strict=False):
        if isinstance(mine, str) and isinstance(theirs, str):
            length += shared_length(mine, theirs)
        elif isinstance(mine, int) and mine == theirs:
            length += len(text_of[mine])
        if mine != theirs:
            break
    return length


def _loosely(text: str) -> str:
    """A pattern for the text with any spacing, since a decoder may put spaces around tokens."""
    characters = [re.escape(character) for character in text if not character.isspace()]
    return r"\s*".join(["", *characters, ""])
