"""Chat examples for supervised training: written from runs, and read back."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from zbench.analysis.facts import fitted
from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.lines import read_records
from zbench.files.records import FullDecision, Header
from zbench.files.runs import RecordedGame, read_games
from zbench.files.storage import check_version
from zbench.players.protocol import Messages
from zbench.running import splits
from zbench.running.prompts import request_for
from zbench.running.replay import replay
from zbench.training.items import train_class
from zendo_core import Experiment, Game, Submit
from zendo_core.errors import ZendoError, quoted

FORMAT = "zbench-trace"
VERSION = 1
THINK_START, THINK_END = "<think>", "</think>"


class Origin(msgspec.Struct):
    """Where an example came from. Other trainers ignore it; ours checks the hidden rule."""

    format: str
    version: int
    task_id: str
    tier: str
    rule: str


class Chat(msgspec.Struct):
    messages: Messages
    zbench: Origin | None = None


def export(
    paths: Iterable[AnyPath],
    outcome: Literal["any", "win", "loss"] = "any",
    consistent: bool = False,
    reasoning: bool = True,
) -> Iterator[Chat]:
    """An example for each valid decision of the finished games, shown as evaluation showed it."""
    seen: set[tuple[str, str]] = set()
    for path in paths:
        for place, entry in read_games(path, texts=True):
            if isinstance(entry, Header):
                continue
            if not isinstance(entry, RecordedGame):
                raise FileError(place, "a transcript has no replies to learn from; give run files")
            with at(place, f"game {quoted(entry.start.task_id)}"):
                train_class(entry.start.rule, entry.start.tier)
            replay(entry)
            ended, key = entry.checked().outcome, (entry.header.arm, entry.start.task_id)
            if ended and outcome in ("any", ended) and key not in seen:
                seen.add(key)
                yield from _chats(entry, consistent, reasoning)


def _chats(recorded: RecordedGame, consistent: bool, reasoning: bool) -> Iterator[Chat]:
    settings, item = recorded.header.settings, recorded.start.to_item()
    game, origin = (
        Game(item, settings.interventions),
        Origin(FORMAT, VERSION, item.task_id, item.tier, item.rule),
    )
    for decision in recorded.decisions:
        assert isinstance(decision, FullDecision), "the file was read with its texts"
        turn = decision.turn.to_turn()
        contradicts = turn.action == "submit" and not all(
            fitted(str(turn.rule), game.evidence, item.tier)
        )
        if turn.action != "invalid" and not (consistent and contradicts):
            content = decision.reply
            if not reasoning:
                content = (
                    Experiment(turn.scene)
                    if turn.scene and turn.rule is None
                    else Submit(str(turn.rule))
                ).to_text()
            elif decision.reasoning:
                content = f"{THINK_START}\n{decision.reasoning}\n{THINK_END}\n\n{decision.reply}"
            yield Chat(
                [*request_for(game, settings).messages, {"role": "assistant", "content": content}],
                origin,
            )
        game.record(turn)


def read_chats(path: AnyPath) -> Iterator[tuple[Place, Messages]]:
    """Examples that end in the assistant's message, none of them from an evaluation game."""
    for place, chat in read_records(path, msgspec.json.Decoder(Chat).decode):
        with at(place):
            messages = chat.messages
            if any(message.keys() != {"role", "content"} for message in messages):
                raise ZendoError('a message has a "role" and a "content", and nothing else')
            if len(messages) < 2 or messages[-1]["role"] != "assistant":
                raise ZendoError("an example is a prompt, and then the assistant's message")
            if chat.zbench:
                check_version(msgspec.structs.asdict(chat.zbench), FORMAT, VERSION)
                train_class(chat.zbench.rule, chat.zbench.tier)
            elif _opening(messages[-2]["content"]) in _dev_openings():
                raise ZendoError(
                    "this example shows the seeds of a dev item, which must not be trained on"
                )
        yield place, messages


def _opening(observation: str) -> tuple[str, ...]:
    """An observation's first two scenes, which are its seeds."""
    return tuple(part.partition("]")[0] for part in observation.split('"scene":[', 3)[1:3])


@functools.cache
def _dev_openings() -> set[tuple[str, ...]]:
    return {_opening(Game(item).observation().to_text()) for item in splits.manifest().items}
