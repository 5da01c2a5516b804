"""Turn runs into chat examples for supervised training."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec

from zbench.analysis.diagnosis.facts import fitted
from zbench.files.errors import AnyPath, FileError, at
from zbench.formats.games import PlayedGame
from zbench.formats.records import FullDecision, Header
from zbench.players.protocol import Messages, Reply, ToolCall
from zbench.players.zendo.grammar import action_tools
from zbench.reading.sections import RecordedGame, check_games
from zbench.reading.stream import read_games
from zbench.running.presentations import presentation_of
from zbench.running.text_game import TextGame
from zbench.running.verification import replay
from zbench.training.guard import Guard, parse_families
from zbench.training.items import train_class
from zbench.training.redaction import THINK_END, THINK_START, LeftOut, Message
from zbench.training.traces import Chat, Origin, guarded
from zendo_core import Experiment, Submit, Turn, ZendoError
from zendo_core.errors import quoted

_BATCH = 32
"""Games are checked so many at a time. With its reasoning, one game can take a megabyte."""

_Moves = Iterable[tuple[int, tuple[Turn, FullDecision]]]


def export(
    paths: Iterable[AnyPath],
    outcome: Literal["any", "win", "loss"] = "any",
    consistent: bool = False,
    reasoning: bool = True,
    hold_out: Collection[str] = (),
    left_out: LeftOut | None = None,
) -> Iterator[Chat]:
    """The examples of the runs' finished games, verified and guarded. A copy counts once."""
    left_out = LeftOut() if left_out is None else left_out
    seen: set[bytes] = set()
    for replayed, played in _verified(_games(paths, hold_out)):
        recorded, guard, _ = replayed
        key = _identity(recorded)
        if not played.outcome or outcome not in ("any", played.outcome) or key in seen:
            continue
        seen.add(key)
        origin = Origin.of(played.item, guard)
        examples = _Examples(replayed, consistent, reasoning)
        with at(recorded.place):
            for messages in examples:
                if messages := guarded(messages, origin, guard, left_out):
                    yield Chat(messages, origin, examples.tools)


class _Replayed(NamedTuple):
    recorded: RecordedGame
    guard: Guard
    prompts: list[Messages]


def _verified(
    games: Iterator[tuple[RecordedGame, Guard]],
) -> Iterator[tuple[_Replayed, PlayedGame]]:
    """Check games as `score --verify` does, and keep the prompts that this writes."""
    while batch := list(itertools.starmap(_replayed, itertools.islice(games, _BATCH))):
        yield from zip(batch, check_games([each.recorded for each in batch]), strict=True)


def _replayed(recorded: RecordedGame, guard: Guard) -> _Replayed:
    with at(recorded.place, f"game {quoted(recorded.item.task_id)}"):
        train_class(recorded.item.rule, recorded.item.world)
    prompts: list[Messages] = []
    replay(recorded, prompts)
    return _Replayed(recorded, guard, prompts)


def _identity(recorded: RecordedGame) -> bytes:
    return hashlib.sha256(msgspec.json.encode(recorded.decisions)).digest()[:16]


def _games(
    paths: Iterable[AnyPath], hold_out: Collection[str]
) -> Iterator[tuple[RecordedGame, Guard]]:
    """Each game, with its guard. A family that one run holds out is held out of them all."""
    guards: dict[str, Guard] = {}
    for path in paths:
        for place, entry in read_games(path, texts=True):
            if isinstance(entry, RecordedGame):
                yield entry, guards[entry.header.definition.hash]
            elif isinstance(entry, Header):
                with at(place):
                    families = [
                        *parse_families(hold_out, entry.definition),
                        *entry.manifest.held_out,
                    ]
                    own = Guard(entry.definition, families)
                    _check_covers(guards.setdefault(entry.definition.hash, own), own)
            else:
                raise FileError(place, "a transcript has no replies to learn from; give run files")


def _check_covers(first: Guard, later: Guard) -> None:
    if missing := [family for family in later.held_out if family not in first.held_out]:
        raise ZendoError(
            "this run holds out families that an earlier one does not; "
            f"add --hold-out {' '.join(missing)}"
        )


class _Examples:
    """A verified game, cut into examples whose prompts are those of evaluation."""

    def __init__(self, replayed: _Replayed, consistent: bool, reasoning: bool) -> None:
        self._recorded = recorded = replayed.recorded
        self._prompts = replayed.prompts
        self._consistent = consistent
        self._reasoning = reasoning
        is_tools = recorded.header.settings.presentation == "tools"
        self.tools = action_tools(recorded.item.world) if is_tools else None

    def __iter__(self) -> Iterator[Messages]:
        recorded = self._recorded
        settings = recorded.header.settings
        decisions = [each for each in recorded.decisions if isinstance(each, FullDecision)]
        moves = enumerate(zip(recorded.turns, decisions, strict=True))
        is_chat = presentation_of(settings.presentation, settings.prompts).keeps_replies
        return self._whole_game(moves) if is_chat else self._each_decision(moves)

    def _each_decision(self, moves: _Moves) -> Iterator[Messages]:
        for number, (turn, decision) in moves:
            if self._is_lesson(number):
                content = _with_thought(decision) if self._reasoning else _action(turn, False)
                yield [*self._prompts[number], {"role": "assistant", "content": content}]

    def _whole_game(self, moves: _Moves) -> Iterator[Messages]:
        """One example, but that a thought ends one: no later prompt shows it."""
        text_game = TextGame(self._recorded.item, self._recorded.header.settings)
        messages = text_game.shown()
        has_lesson = False
        for number, (turn, decision) in moves:
            is_lesson = self._is_lesson(number)
            text_game.record(turn, self._reply(turn, decision))
            answer, result = map(dict, text_game.history[-2:])
            if is_lesson and self._reasoning and _has_thought(decision):
                yield [*messages, answer | {"content": _with_thought(decision)}]
                messages = [*map(_as_context, messages), _as_context(answer), result]
                has_lesson = False
            else:
                messages += [answer if is_lesson else _as_context(answer), result]
                has_lesson = has_lesson or is_lesson
        if has_lesson:
            yield messages

    def _is_lesson(self, number: int) -> bool:
        item, turns = self._recorded.item, self._recorded.turns
        turn = turns[number]
        if turn.action == "submit" and self._consistent:
            return all(fitted(str(turn.rule), item.evidence(turns[:number]), item.world))
        return turn.action != "invalid"

    def _reply(self, turn: Turn, decision: FullDecision) -> Reply:
        if self._reasoning or turn.action == "invalid":
            return decision.to_reply()
        text = _action(turn, True)
        if not self.tools:
            return Reply(text)
        arguments = "{" + text.partition(",")[2]  # all but the action's name
        return Reply("", tool_calls=(ToolCall(turn.action, arguments),))


def _as_context(message: Message) -> Message:
    return message | {"weight": 0} if message["role"] == "assistant" else message


def _has_thought(decision: FullDecision) -> bool:
    return bool(decision.reasoning) or THINK_END in decision.reply


def _with_thought(decision: FullDecision) -> str:
    if THINK_END in decision.reply and THINK_START not in decision.reply:
        return f"{THINK_START}\n{decision.reply}"  # the thought was opened in the prompt
    if decision.reasoning:
        return f"{THINK_START}\n{decision.reasoning}\n{THINK_END}\n\n{decision.reply}"
    return decision.reply


def _action(turn: Turn, words: bool) -> str:
    if turn.action == "experiment" and turn.scene:
        return Experiment(turn.scene).to_text(words)
    return Submit(str(turn.rule)).to_text()
