"""Find the action in a reply. Each reader belongs to released presentations, and is frozen."""

import functools
import json
from typing import Any

from zbench.players.answers import attempts, find_object, last_object
from zbench.players.finish_reasons import ending_of
from zbench.players.protocol import Reply, ToolCall
from zendo_core.definitions import World
from zendo_core.game.moves import Action, Experiment, Malformed, action_from_json
from zendo_core.scenes import Vocabulary

CUT_OFF = ("length", "max_tokens", "content_filter")
"""The finish reasons that the first version takes for a reply that did not end by itself."""

_WAS_CUT_OFF = Malformed("cut_off", "the reply was cut off before it ended")
_NO_ACTION = Malformed("no_action", 'the reply holds no JSON object with an "action"')
_BROKEN = Malformed("no_action", "the reply's last action is not valid JSON")
_NO_ARGUMENTS = Malformed("no_action", "the tool call has no arguments")
_EXPERIMENT_START = '{"action":"experiment","scene":['
_LONGEST_CACHED = 2048


def read_first_version(reply: Reply, world: World, words: bool) -> Action:
    """The last action outside any thought."""
    if reply.finish.lower() in CUT_OFF:
        return _WAS_CUT_OFF
    if experiment := _bare_experiment(reply.text, world.vocabulary, words):
        return experiment
    found = last_object(reply.text, "action")
    return _NO_ACTION if found is None else action_from_json(found, world.vocabulary)


def read(reply: Reply, world: World, words: bool = False, strict: bool = False) -> Action:
    """The first tool call, or else the last action outside any thought.

    With `words`, a piece may be written as a string of its values. With `strict`, an earlier
    action is never played in place of a last one that is broken.
    """
    if ending_of(reply.finish) != "whole":
        return _WAS_CUT_OFF
    if reply.tool_calls:
        call = reply.tool_calls[0]
        return _NO_ARGUMENTS if strict and _arguments(call) == {} else _called(call, world, words)
    if experiment := _bare_experiment(reply.text, world.vocabulary, words):
        return experiment
    if strict:
        written = _written(reply, world, words)
        return written[-1] if written else _NO_ACTION
    found = find_object(reply, "action")
    return _NO_ACTION if found is None else action_from_json(found, world.vocabulary, words)


read_strictly = functools.partial(read, strict=True)


def is_ambiguous(reply: Reply, world: World, words: bool) -> bool:
    """Whether it makes different calls, or else writes different actions outside its thoughts."""
    if reply.tool_calls:
        calls = reply.tool_calls
        return len(calls) > 1 and len({_called(call, world, words) for call in calls}) > 1
    return reply.text.lower().count("action") > 1 and len(set(_written(reply, world, words))) > 1


def _written(reply: Reply, world: World, words: bool) -> list[Action]:
    return [
        _BROKEN if fields is None else action_from_json(fields, world.vocabulary, words)
        for fields in attempts(reply, "action")
    ]


def _called(call: ToolCall, world: World, words: bool) -> Action:
    if (arguments := _arguments(call)) is None:
        return Malformed("no_action", "the tool call's arguments are no JSON object")
    return action_from_json({**arguments, "action": call.name}, world.vocabulary, words)


def fields_of(reply: Reply) -> dict[str, Any]:
    """All the fields of the action that `read` finds."""
    return (call_arguments(reply) if reply.tool_calls else find_object(reply, "action")) or {}


def call_arguments(reply: Reply) -> dict[str, Any] | None:
    """The arguments of a reply's first tool call, if it has one and they are an object."""
    return _arguments(reply.tool_calls[0]) if reply.tool_calls else None


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _bare_experiment(text: str, vocabulary: Vocabulary, words: bool) -> Experiment | None:
    """A short cut, ten times as fast, for a reply that is just what `Experiment.to_text` writes."""
    return _short_experiment(text, vocabulary, words) if len(text) < _LONGEST_CACHED else None


@functools.lru_cache(maxsize=1 << 14)
def _short_experiment(text: str, vocabulary: Vocabulary, words: bool) -> Experiment | None:
    opening, between, closing, number_of = _spelling(vocabulary, words)
    if not (text.startswith(opening) and text.endswith(closing)):
        return None
    try:
        numbers = [number_of[piece] for piece in text[len(opening) : -len(closing)].split(between)]
    except KeyError:
        return None
    return Experiment(vocabulary.scene(numbers))


@functools.cache
def _spelling(vocabulary: Vocabulary, words: bool) -> tuple[str, str, str, dict[str, int]]:
    """What stands before, between and after an experiment's pieces, and each piece's number."""
    if words or vocabulary.bare:
        quote = "" if vocabulary.bare else '"'
        number_of = {phrase: number for number, phrase in enumerate(vocabulary.phrases)}
        return _EXPERIMENT_START + quote, f"{quote},{quote}", quote + "]}", number_of
    number_of = {text[1:-1]: number for number, text in enumerate(vocabulary.object_texts)}
    return _EXPERIMENT_START + "{", "},{", "}]}", number_of
