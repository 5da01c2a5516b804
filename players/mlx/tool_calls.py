"""Tool calls in a model's own form, be it JSON, XML or Python, as its chat template writes them.

A call with markers as its values, rendered by the template, shows all that stands before, between
and after the values. That gives both the grammar and the reading.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jinja2

from zbench.players.mlx.templates import MARKER, QUESTION, ChatTemplate, shared_length
from zbench.players.protocol import ToolCall
from zbench.players.zendo.grammar import CHANCE, action_tools, further_pieces, rule_grammar
from zendo_core.definitions import STANDARD, World

_SAMPLES: dict[str, Any] = {
    "scene": [f"{MARKER}first", f"{MARKER}second"],
    "rule": f"{MARKER}rule",
    "hypothesis": f"{MARKER}hypothesis",
    "confidence": 0.8125,
}
"""The value that marks each argument's place."""
_PLACES = re.compile(rf"{MARKER}(?:first(.*?){MARKER}second|(rule|hypothesis))|0\.8125", re.DOTALL)


class _Call(NamedTuple):
    """One action's call, with its arguments in the template's own order."""

    arguments: list[str]
    around: list[str]
    """What stands before each argument's value, and after the last."""
    between_pieces: str

    @classmethod
    def of(cls, written: str) -> Self:
        places = list(_PLACES.finditer(written))
        arguments = [
            place[2] or ("confidence" if place[1] is None else "scene") for place in places
        ]
        between_pieces = "".join(place[1] or "" for place in places)
        return cls(arguments, _PLACES.split(written)[::3], between_pieces)

    def read(self, answer: str) -> dict[str, Any] | None:
        match = re.fullmatch("(.*?)".join(map(_loosely, self.around)), answer, re.DOTALL)
        if not match:
            return None
        values: dict[str, Any] = dict(zip(self.arguments, match.groups(), strict=True))
        if "scene" in values:
            values["scene"] = re.split(_loosely(self.between_pieces), values["scene"])
        if "confidence" in values:
            values["confidence"] = float("".join(values["confidence"].split()))
        return values


@dataclass(frozen=True, eq=False)
class CallForm:
    """What a model writes around the arguments of each action."""

    template: ChatTemplate
    calls: dict[str, _Call]

    @classmethod
    def of(
        cls, template: ChatTemplate, stop_tokens: Collection[int], hypotheses: bool = False
    ) -> Self | None:
        """None if the template shows no tools, or no calls of them."""
        if template.has_channels:
            return None
        tools = action_tools(STANDARD.worlds[0], hypotheses)
        calls = {}
        for tool in tools:
            name, wanted = tool["function"]["name"], tool["function"]["parameters"]["required"]
            arguments = {argument: _SAMPLES[argument] for argument in wanted}
            try:
                calls[name] = _Call.of(_written(template, stop_tokens, tools, name, arguments))
            except (jinja2.TemplateError, TypeError):
                return None
            if sorted(calls[name].arguments) != sorted(wanted):
                return None
        return cls(template, calls)

    def grammar(self, world: World, actions: tuple[str, ...]) -> str:
        """A call of one of the actions on offer, with only valid scenes and rules."""
        between = self._symbols(self.calls["experiment"].between_pieces)
        further = further_pieces(f"{between} PIECE", world)
        rule, lines = rule_grammar(world)
        values = {
            "scene": f"PIECE {further}",
            "rule": rule,
            "hypothesis": rule,
            "confidence": f"/{CHANCE}/",
        }
        starts = []
        for call in map(self.calls.__getitem__, actions):
            opening, *following = map(self._symbols, call.around)
            parts = zip(call.arguments, following, strict=True)
            filled = [f"{values[name]} {after}" for name, after in parts]
            starts.append(" ".join([opening, *filled]))
        piece = " | ".join(map(json.dumps, world.vocabulary.phrases))
        return "\n".join([f"start: {' | '.join(starts)}", f"PIECE: {piece}", *lines])

    def read(self, answer: str) -> ToolCall | None:
        """The call in an answer that the grammar gave."""
        for name, call in self.calls.items():
            if arguments := call.read(answer):
                return ToolCall(name, json.dumps(arguments))
        return None

    def _symbols(self, text: str) -> str:
        added, parts = self.template.added_tokens, self.template.split(text)
        return " ".join(f"<[{added[p]}]>" if p in added else json.dumps(p) for p in parts)


def _written(
    template: ChatTemplate,
    stop_tokens: Collection[int],
    tools: Sequence[dict[str, Any]],
    name: str,
    arguments: dict[str, Any],
) -> str:
    """What the model would write for this call; nothing if the template does not show it."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": "call00000", "type": "function", "function": function}
    message = {"role": "assistant", "content": "", "tool_calls": [call]}
    called = template.render([*QUESTION, message], False, tools, answers=False)
    prompt = template.render(QUESTION, False, tools)
    if tools[0]["function"]["description"] not in prompt or MARKER not in called:
        return ""
    units = _units(template, called)
    text = "".join(units[shared_length(_units(template, prompt), units) :])
    if thought := template.thought:  # an empty one, which is no part of the answer
        text = text.rpartition(thought.forced_end.strip())[2]
    leading, marker, last = text.lstrip().rpartition(MARKER)
    stops = [token for token, number in template.added_tokens.items() if number in stop_tokens]
    end = min((last.index(stop) for stop in stops if stop in last), default=len(last))
    return leading + marker + last[:end].rstrip()


def _units(template: ChatTemplate, text: str) -> list[str]:
    """The text's characters, but with each added token in one piece."""
    added = template.added_tokens
    return [unit for part in template.split(text) for unit in ([part] if part in added else part)]


def _loosely(text: str) -> str:
    """A pattern for the text with any spacing, since a decoder may put spaces around tokens."""
    characters = [re.escape(character) for character in text if not character.isspace()]
    return r"\s*".join(["", *characters, ""])
