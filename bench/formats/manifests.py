"""A manifest: the items of a split, in order, under a hash of their content."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.storage import read_document, write_atomically
from zbench.formats.played.games import GameSource, NewGame, hidden_class
from zbench.formats.played.referee import refereed
from zbench.formats.played.steps import Texts, pack_seeds
from zbench.formats.played.table import GameTable
from zbench.formats.records import StoredItem, read_seeds
from zendo_core import Item
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.errors import ZendoError, quoted

FORMAT = "zbench-manifest"
VERSION = 3
"""Version 2 adds the game, and 3 a game of version 2. A manifest gets the lowest that holds it."""


@dataclass(frozen=True, repr=False)
class Manifest:
    name: str
    items: tuple[Item, ...]
    held_out: tuple[str, ...] = ()
    """Families that were left out on purpose."""

    def __post_init__(self) -> None:
        if len({item.definition for item in self.items}) > 1:
            raise ZendoError("the items of a manifest belong to one game")

    @property
    def definition(self) -> GameDefinition:
        return self.items[0].definition if self.items else STANDARD

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for item in self.items:
            seeds = [f"{scene.hex()} {label}" for scene, label in item.seeds]
            digest.update(
                "\t".join([item.task_id, item.tier, item.family, item.rule, *seeds, "\n"]).encode()
            )
        return digest.hexdigest()

    def save(self, path: AnyPath) -> None:
        items = [StoredItem.of(item) for item in self.items]
        stored = _Stored(FORMAT, 1, self.name, items, self.hash, self.held_out)
        if self.definition is not STANDARD:
            stored.version = 2 if self.definition.version == 1 else VERSION
            stored.game = self.definition.to_json()
        write_atomically(path, msgspec.json.encode(stored) + b"\n")

    def __repr__(self) -> str:
        return f"<Manifest {self.name!r}: {len(self.items):,} items, hash {self.hash[:16]}>"


class _Stored(msgspec.Struct):
    format: str
    version: int
    name: str
    items: list[StoredItem]
    hash: str | None = None
    held_out: tuple[str, ...] = ()
    game: dict[str, Any] | msgspec.UnsetType = msgspec.UNSET


def read_manifest(path: AnyPath, definition: GameDefinition | None = None) -> Manifest:
    """The manifest in a file. One that names no game is of this game, or else the standard one."""
    stored, place = read_document(path, _Stored, FORMAT, VERSION), Place(path)
    if stored.game is not msgspec.UNSET:
        with at(place, "game"):
            own = GameDefinition.from_json(stored.game)
        if definition not in (None, own):
            raise FileError(
                place, f"this manifest holds another game, {own.name}; leave --game out"
            )
        definition = own
    definition = definition or STANDARD
    source = GameSource(path, definition, definition.terms)
    games: dict[str, NewGame] = {}
    for entry in stored.items:
        task_id = entry.task_id
        with at(place, f"item {quoted(task_id)}"):
            tier = definition.parse_tier(entry.tier)
            seeds = pack_seeds(
                read_seeds(entry.seeds, definition.vocabulary), definition.world_of(tier)
            )
        if task_id in games:
            raise FileError(place, f"two items are named {quoted(task_id)}")
        hidden = hidden_class(entry.rule, tier, definition, place, task_id)
        games[task_id] = NewGame(source, task_id, hidden, hidden.text, 0, len(seeds), seeds)
    items = tuple(refereed(GameTable.of_new(list(games.values()), Texts())).items())
    manifest = Manifest(stored.name, items, stored.held_out)
    if stored.hash not in (None, manifest.hash):
        raise FileError(place, 'the items do not match the hash; if you edited them, remove "hash"')
    if not items:
        raise FileError(place, "the manifest has no items")
    return manifest
