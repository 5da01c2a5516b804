"""Write conversations that another harness played as a run file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.storage import write_atomically
from zbench.formats.arms import stem
from zbench.formats.manifests import Manifest
from zbench.formats.records import GameStart, Header
from zbench.formats.selection import Selection
from zbench.formats.writer import line_of
from zbench.running import splits
from zbench.running.conversation import Conversation, text_game_of
from zbench.running.recording import decide, make_header
from zbench.running.runner import plan
from zbench.running.text_game import TextGame
from zbench.running.yoking import Yoke
from zendo_core import Item, ZendoError
from zendo_core.errors import quoted
from zendo_core.histories import Evidence


@plain_arguments
def save_run(
    path: AnyPath,
    conversations: Iterable[Conversation],
    *,
    arm: str | None = None,
    player: Mapping[str, Any] | None = None,
    manifest: Manifest | None = None,
) -> None:
    """Write conversations as a run file, which every command reads and `--verify` accepts.

    Args:
        path: The file to write. It must not exist yet.
        conversations: Different items of one game, under the same settings. One that has no
            outcome is an unfinished game, and no loss.
        arm: The name in reports; by default, the file's stem.
        player: JSON that describes the player, for the file's header.
        manifest: Where the items came from. Items of the dev split need none.

    Raises:
        ZendoError: If the file exists, or the conversations do not belong in one run.

    Example:
        >>> import zbench
        >>> conversation = zbench.Conversation(zbench.manifest("dev").items[0])
        >>> turn = conversation.reply("I give up.")
        >>> zbench.save_run("mine.jsonl", [conversation], player={"model": "my-model"})
        >>> zbench.load("mine.jsonl", verify=True)
        [<Arm 'mine': 1 games planned>]
    """
    if os.path.isfile(path) and os.path.getsize(path):
        raise FileError(Place(path), "the file exists, and what it holds would be lost")
    conversations = list(conversations)
    items = _items_of_one_run(conversations)
    manifest = manifest or _manifest_of(tuple(items.values()))
    if strangers := set(items.values()) - set(manifest.items):
        stranger = min(item.task_id for item in strangers)
        raise ZendoError(f"item {quoted(stranger)} is not in the manifest {quoted(manifest.name)}")
    described = {"player": "conversation", **(player or {})}
    settings = msgspec.structs.replace(text_game_of(conversations[0]).settings, player=described)
    planned = [each for each in plan(manifest, Selection()) if each.task_id in items]
    given = {each.game.item.task_id: _given(each) for each in conversations}
    yoke = Yoke.of("given", given) if settings.yoke else None
    header = make_header(arm or stem(path), manifest, planned, settings, yoke=yoke)
    write_atomically(path, (line_of(record, path) for record in _records(header, conversations)))


def _records(header: Header, conversations: Sequence[Conversation]) -> Iterator[msgspec.Struct]:
    yield header
    for conversation in conversations:
        again = TextGame.in_run(conversation.game.item, header)
        records = [decide(again, reply) for reply in conversation.replies]
        if again.game.turns != conversation.game.turns:
            raise ZendoError(
                f"game {quoted(again.game.item.task_id)} has moves that no reply made; "
                "play only through Conversation.reply"
            )
        yield GameStart.of(conversation.game.item)
        yield from records


def _given(conversation: Conversation) -> Evidence:
    turns = conversation.game.turns
    return [(turn.scene, bool(turn.label)) for turn in turns if turn.given and turn.scene]


def _items_of_one_run(conversations: Sequence[Conversation]) -> dict[str, Item]:
    if not conversations:
        raise ZendoError("there is no conversation to save")
    items: dict[str, Item] = {}
    first = conversations[0]
    for conversation in conversations:
        item = conversation.game.item
        if item.task_id in items:
            raise ZendoError(
                f"two conversations play {quoted(item.task_id)}; "
                "save each repeat as a run of its own, with its own seed"
            )
        if (text_game_of(conversation).settings, item.definition) != (
            text_game_of(first).settings,
            first.game.item.definition,
        ):
            raise ZendoError(
                f"{quoted(item.task_id)} has other settings or another game than "
                f"{quoted(first.game.item.task_id)}, so they are not one run"
            )
        items[item.task_id] = item
    return items


def _manifest_of(items: tuple[Item, ...]) -> Manifest:
    if all(item.task_id.startswith("sealed-") for item in items):
        return Manifest("sealed", items)  # the header then warns that it shows them
    if all(splits.is_dev_item(item) for item in items):
        return splits.manifest("dev", items[0].definition)
    return Manifest("custom", items)
