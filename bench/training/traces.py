"""Files of chat examples. Whatever reads one goes through the guard."""

import contextlib
import functools
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import msgspec

from zbench.files.errors import AnyPath, Place, at
from zbench.files.lines import read_records
from zbench.files.storage import check_version
from zbench.formats.definitions import AnyGame
from zbench.formats.records import Settings
from zbench.players.answers import last_object
from zbench.players.mlx.provenance import UNVERSIONED, Provenance
from zbench.players.protocol import Messages, Reply, Tools
from zbench.running import splits
from zbench.running.presentations import replies, with_version
from zbench.training.guard import Guard
from zbench.training.guard.redaction import LeftOut, redacted, takes_loss
from zbench.training.items import train_class
from zendo_core import Item, RuleError, Scene, SceneError, Submit, catalog, shipped
from zendo_core.catalogs.catalog import split_classes
from zendo_core.definitions import GameDefinition, World
from zendo_core.errors import ZendoError

FORMAT = "zbench-trace"
VERSION = 3
"""Version 3 adds the presentation."""

_STANDARD = msgspec.Raw(b'"standard"')
_CHAT_SEED = re.compile(r"^\[(.+)\] is (?:true|false)$", flags=re.MULTILINE)

log = logging.getLogger("zbench")


class Origin(msgspec.Struct):
    """Where an example came from. Other trainers ignore it; ours guard by it."""

    format: str
    version: int
    task_id: str
    tier: str
    rule: str
    game: msgspec.Raw = _STANDARD
    """A shipped game's name, or another's whole definition, so that each line stands alone."""
    held_out: tuple[str, ...] = ()
    presentation: str | None = None

    @classmethod
    def of(cls, item: Item, guard: Guard, settings: Settings) -> Self:
        game = _stored_game(item.definition)
        shown = f"{settings.presentation}:{settings.prompts}"
        return cls(FORMAT, VERSION, item.task_id, item.tier, item.rule, game, guard.held_out, shown)


@dataclass
class Contents:
    """What the examples that were read so far teach."""

    presentations: Counter[str] = field(default_factory=Counter)
    rules: set[tuple[str, str]] = field(default_factory=set)
    """The hidden rules, by world. Where an example names none, those that it submits."""

    def provenance(self) -> Provenance:
        """That of a model that learns from them all. Of several presentations, the commonest."""
        return Provenance(self.presentations.most_common(1)[0][0], self.rules)


class ChatExample(msgspec.Struct, omit_defaults=True):
    messages: Messages
    zbench: Origin | None = None
    tools: Tools = None


class _Message(msgspec.Struct, forbid_unknown_fields=True):
    """What a trainer can learn from. Any other field could carry text past the guard."""

    role: Literal["system", "user", "assistant"]
    content: str
    weight: Annotated[float, msgspec.Meta(ge=0, le=1, multiple_of=1)] = 1


def guarded(messages: Messages, origin: Origin, guard: Guard, left_out: LeftOut) -> Messages:
    """What may be trained on of an example with a known hidden rule."""
    world = guard.definition.world_of(origin.tier)
    if str(train_class(origin.rule, world).family).lower() in guard.held_out:
        decisions = sum(map(takes_loss, messages))
        left_out["decisions on hidden rules of held-out families"] += decisions
        return []
    return redacted(messages, guard, world, left_out)


def read_chats(
    path: AnyPath,
    hold_out: Collection[str] = (),
    game: AnyGame = "standard",
    contents: Contents | None = None,
) -> Iterator[tuple[Place, Messages]]:
    """A file's examples, as a stream, less all that the guard leaves out, which is logged.

    Each ends in a reply. Loss belongs on every reply, unless it has a "weight" of 0. `hold_out`
    adds to the families that an example names, and `game` is that of examples that name none.
    """
    counts = LeftOut()
    contents = contents or Contents()
    families = (hold_out,) if isinstance(hold_out, str) else tuple(hold_out)
    stranger_guard = functools.cache(lambda: Guard(game, families))
    for place, chat in read_records(path, msgspec.json.Decoder(ChatExample).decode):
        with at(place):
            _check(chat)
            if origin := chat.zbench:
                check_version({"format": origin.format, "version": origin.version}, FORMAT, VERSION)
                guard = _guard(bytes(origin.game), origin.held_out + families)
                chat.messages = guarded(chat.messages, origin, guard, counts)
                rules = {(guard.definition.world_of(origin.tier).name, origin.rule)}
            else:
                rules = _submitted_train_rules(chat.messages, stranger_guard().definition)
                chat.messages = redacted(chat.messages, stranger_guard(), None, counts)
        if chat.messages:
            contents.presentations[_presentation(chat)] += 1
            contents.rules |= rules
            yield place, chat.messages
    if counts.total():
        log.warning(f"{Place(path)}: {counts}")


def _presentation(chat: ChatExample) -> str:
    """The one that an example names, or else the one that its messages look like."""
    if chat.zbench and chat.zbench.presentation:
        return chat.zbench.presentation
    name = "stateless" if last_object(chat.messages[-2]["content"], "evidence") else "chat"
    return UNVERSIONED[name] if chat.zbench else with_version(name)


@functools.cache
def _stored_game(definition: GameDefinition) -> msgspec.Raw:
    name = definition.name
    is_shipped = name in shipped.NAMES and GameDefinition.named(name) is definition
    return msgspec.Raw(msgspec.json.encode(name if is_shipped else definition.to_json()))


@functools.lru_cache(maxsize=64)
def _guard(stored_game: bytes, hold_out: tuple[str, ...]) -> Guard:
    game = msgspec.json.decode(stored_game)
    load = GameDefinition.named if isinstance(game, str) else GameDefinition.from_json
    return Guard(load(game), hold_out)


def _check(chat: ChatExample) -> None:
    if chat.tools or any("tool_calls" in message for message in chat.messages):
        raise ZendoError("this trainer knows no tools; export a run in the chat presentation")
    try:
        msgspec.convert(chat.messages, list[_Message])
    except msgspec.ValidationError as error:
        raise ZendoError(f'in "messages": {error}') from None
    if len(chat.messages) < 2 or not takes_loss(chat.messages[-1]):
        raise ZendoError("an example is a prompt, and then the assistant's message")


def _submitted_train_rules(messages: Messages, definition: GameDefinition) -> set[tuple[str, str]]:
    """Without the hidden rule, an evaluation game is known by its seeds and its submissions."""
    rules: set[tuple[str, str]] = set()
    secret = os.environ.get(splits.SECRET_VARIABLE, "").strip()
    worlds = definition.worlds
    for message in messages:
        if message["role"] == "user":
            with contextlib.suppress(SceneError, LookupError, TypeError):
                seen = last_object(message["content"], "evidence")
                seeds = frozenset(_seeds(message["content"], seen, definition))
                if split := _evaluation_seeds(definition, secret).get(seeds):
                    raise ZendoError(
                        f"this shows the seeds of a {split} item, which must not be trained on"
                    )
                if seen:
                    size = seen["constraints"]["max_pieces"]
                    worlds = tuple(each for each in worlds if each.max_pieces == size)
        if message["role"] == "assistant":
            move = replies.read(Reply(message["content"]), definition.worlds[0])
            if isinstance(move, Submit):
                rules.update(_train_classes(move.rule, worlds))
    return rules


def _seeds(text: str, observation: Any, definition: GameDefinition) -> list[Scene]:
    vocabulary, seeds = definition.vocabulary, definition.terms.seeds
    if observation:
        scenes = [vocabulary.from_json(entry["scene"]) for entry in observation["evidence"]]
    else:
        lines = _CHAT_SEED.findall(text)
        scenes = [vocabulary.parse(pieces.replace('"', "").split(",")) for pieces in lines]
    return scenes[: seeds.true + seeds.false]


def _train_classes(rule: str, worlds: Sequence[World]) -> Iterator[tuple[str, str]]:
    for world in worlds:
        with contextlib.suppress(RuleError):
            found = catalog(world).find(rule)
            if found and (split := splits.split_of(found)) != "train":
                raise ZendoError(f"this submits a {split} class, and does not say what was hidden")
            if found:
                yield world.name, found.text


@functools.cache
def _evaluation_seeds(definition: GameDefinition, secret: str) -> dict[frozenset[Scene], str]:
    return {
        frozenset(scene for scene, _ in item.seeds): split
        for split in (("dev", "sealed") if secret else ("dev",))
        if any(split_classes(definition)[split].values())
        for item in splits.manifest(split, definition).items
    }
