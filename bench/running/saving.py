"""Write conversations that another harness played as a run file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.storage import write_atomically
from zbench.formats.manifests import Manifest
from zbench.formats.played.arms import stem
from zbench.formats.played.selection import Selection
from zbench.formats.records import GameStart, Header
from zbench.formats.writer import line_of
from zbench.running import splits
from zbench.running.conversation import Conversation, text_game_of
from zbench.running.runner import new_run
from zbench.running.text_game import TextGame
from zbench.running.yoking import yoked
from zendo_core import Item, ZendoError
from zendo_core.errors import quoted
from zendo_core.labelling.histories import Evidence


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
    played = list(map(text_game_of, conversations))
    items = _items_of_one_run(played)
    manifest = manifest or _manifest_of(tuple(items.values()))
    if strangers := set(items.values()) - set(manifest.items):
        stranger = min(item.task_id for item in strangers)
        raise ZendoError(f"item {quoted(stranger)} is not in the manifest {quoted(manifest.name)}")
    described = {"player": "conversation", **(player or {})}
    settings = msgspec.structs.replace(played[0].settings, player=described)
    header, _ = new_run(arm or stem(path), manifest, settings, Selection())
    header.planned = [each for each in header.planned if each.task_id in items]
    if settings.yoke:
        header = yoked(header, "given", {each.game.item.task_id: _given(each) for each in played})
    write_atomically(path, (line_of(record, path) for record in _records(header, played)))


def _records(header: Header, played: Sequence[TextGame]) -> Iterator[msgspec.Struct]:
    yield header
    for text_game in played:
        item = text_game.game.item
        again = TextGame.in_run(item, header)
        yield GameStart.of(item)
        yield from map(again.decide, text_game.replies)
        if again.game.turns != text_game.game.turns:
            raise ZendoError(
                f"game {quoted(item.task_id)} has moves that no reply made; "
                "play only through Conversation.reply"
            )


def _given(text_game: TextGame) -> Evidence:
    turns = text_game.game.turns
    return [(turn.scene, bool(turn.label)) for turn in turns if turn.given and turn.scene]


def _items_of_one_run(played: Sequence[TextGame]) -> dict[str, Item]:
    if not played:
        raise ZendoError("there is no conversation to save")
    items: dict[str, Item] = {}
    first = played[0].game.item
    for text_game in played:
        item = text_game.game.item
        if item.task_id in items:
            raise ZendoError(
                f"two conversations play {quoted(item.task_id)}; "
                "save each repeat as a run of its own, with its own seed"
            )
        if text_game.settings != played[0].settings or item.definition != first.definition:
            raise ZendoError(
                f"{quoted(item.task_id)} has other settings or another game than "
                f"{quoted(first.task_id)}, so they are not one run"
            )
        items[item.task_id] = item
    return items


def _manifest_of(items: tuple[Item, ...]) -> Manifest:
    if all(item.task_id.startswith("sealed-") for item in items):
        return Manifest("sealed", items)  # the header then warns that it shows them
    if all(splits.is_dev_item(item) for item in items):
        return splits.manifest("dev", items[0].definition)
    return Manifest("custom", items)
