"""Chat examples for supervised training: written from runs, and read back."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from zbench.analysis.facts import fitted
from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.lines import read_records
from zbench.files.storage import check_version
from zbench.formats.records import FullDecision, Header
from zbench.formats.runs import RecordedGame, read_games
from zbench.players.answers import last_object
from zbench.players.protocol import Messages, Reply
from zbench.running import splits
from zbench.running.conversation import Conversation
from zbench.running.presentations import replies
from zbench.running.verification import replay
from zbench.training.items import train_class
from zendo_core import Experiment, RuleError, Scene, SceneError, Submit, Turn, catalog
from zendo_core.definitions import world_of
from zendo_core.errors import ZendoError, quoted
from zendo_core.worlds import WORLDS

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
    seen: set[bytes] = set()
    for path in paths:
        for place, entry in read_games(path, texts=True):
            if isinstance(entry, Header):
                continue
            if not isinstance(entry, RecordedGame):
                raise FileError(place, "a transcript has no replies to learn from; give run files")
            with at(place, f"game {quoted(entry.start.task_id)}"):
                train_class(entry.start.rule, entry.header.definition.world_of(entry.start.tier))
            replay(entry)
            ended = entry.checked().outcome
            key = hashlib.sha256(msgspec.json.encode(entry.decisions)).digest()
            if ended and outcome in ("any", ended) and key not in seen:
                seen.add(key)
                yield from _chats(entry, consistent, reasoning)


def _chats(recorded: RecordedGame, consistent: bool, reasoning: bool) -> Iterator[Chat]:
    settings, item = recorded.header.settings, recorded.start.to_item(recorded.header.definition)
    conversation = Conversation._under(item, settings)
    game = conversation.game
    origin = Origin(FORMAT, VERSION, item.task_id, item.tier, item.rule)
    for decision in recorded.decisions:
        assert isinstance(decision, FullDecision), "the file was read with its texts"
        turn = decision.turn.to_turn(item.definition.vocabulary)
        contradicts = turn.action == "submit" and not all(
            fitted(str(turn.rule), game.evidence, item.world)
        )
        if turn.action != "invalid" and not (consistent and contradicts):
            content = _with_thought(decision) if reasoning else _bare_action(turn)
            answer = {"role": "assistant", "content": content}
            yield Chat([*conversation.messages, answer], origin)
        conversation._record(turn, decision.to_reply())


def _with_thought(decision: FullDecision) -> str:
    if THINK_END in decision.reply and THINK_START not in decision.reply:
        return f"{THINK_START}\n{decision.reply}"  # the thought was opened in the prompt
    if decision.reasoning:
        return f"{THINK_START}\n{decision.reasoning}\n{THINK_END}\n\n{decision.reply}"
    return decision.reply


def _bare_action(turn: Turn) -> str:
    if turn.action == "experiment" and turn.scene:
        return Experiment(turn.scene).to_text()
    return Submit(str(turn.rule)).to_text()


def read_chats(path: AnyPath) -> Iterator[tuple[Place, Messages]]:
    """Examples that end in the assistant's message, none of them from an evaluation game."""
    for place, chat in read_records(path, msgspec.json.Decoder(Chat).decode):
        with at(place):
            messages = chat.messages
            if any(message.keys() != {"role", "content"} for message in messages):
                raise ZendoError('a message has a "role" and a "content", and nothing else')
            if any(message["role"] not in ("system", "user", "assistant") for message in messages):
                raise ZendoError("a message's role is system, user or assistant")
            if len(messages) < 2 or messages[-1]["role"] != "assistant":
                raise ZendoError("an example is a prompt, and then the assistant's message")
            if chat.zbench:
                check_version(msgspec.structs.asdict(chat.zbench), FORMAT, VERSION)
                train_class(chat.zbench.rule, world_of(chat.zbench.tier))
            else:
                _refuse_evaluation_games(messages)
        yield place, messages


def _refuse_evaluation_games(messages: Messages) -> None:
    """Without the hidden rule, go by the seeds that are shown and the rules that are submitted."""
    worlds = list(WORLDS)
    for message in messages:
        if message["role"] == "user" and (seen := last_object(message["content"], "evidence")):
            with contextlib.suppress(SceneError, LookupError, TypeError):
                seeds = frozenset(Scene.from_json(entry["scene"]) for entry in seen["evidence"][:2])
                if split := _evaluation_seeds(
                    os.environ.get(splits.SECRET_VARIABLE, "").strip()
                ).get(seeds):
                    raise ZendoError(
                        f"this shows the seeds of a {split} item, which must not be trained on"
                    )
                worlds = [w for w in WORLDS if w.max_pieces == seen["constraints"]["max_pieces"]]
        if message["role"] == "assistant" and isinstance(
            move := replies.read(
                Reply(message["content"]), worlds[0] if worlds else world_of("basic")
            ),
            Submit,
        ):
            for world in worlds:
                with contextlib.suppress(RuleError):
                    if (found := catalog(world).find(move.rule)) and (
                        split := splits.split_of(found)
                    ) != "train":
                        raise ZendoError(
                            f"this submits a {split} class, and does not say what was hidden"
                        )


@functools.cache
def _evaluation_seeds(secret: str) -> dict[frozenset[Scene], str]:
    return {
        frozenset(scene for scene, _ in item.seeds): split
        for split in (("dev", "sealed") if secret else ("dev",))
        for item in splits.manifest(split).items
    }
