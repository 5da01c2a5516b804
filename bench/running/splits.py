"""The dev, sealed and train splits. No class is in two of them."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterable, Sequence

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.definitions import AnyGame, load_game
from zbench.formats.manifests import Manifest, read_manifest
from zendo_core import Item, RuleClass, Scene, ZendoError, counterexample
from zendo_core.catalogs.catalog import split_classes
from zendo_core.definitions import STANDARD, GameDefinition, World
from zendo_core.seeding import derive_seed

SECRET_VARIABLE = "ZBENCH_SEALED_SECRET"
SEALED_NOTICE = "This shows sealed items. Their rules are public, but their seeds are secret."
ITEMS_A_CLASS = 2


def split_of(rule_class: RuleClass) -> str:
    splits = split_classes(_world_of(rule_class).definition)
    family = str(rule_class.family)
    return next((name for name in ("dev", "sealed") if rule_class in splits[name][family]), "train")


def _world_of(rule_class: RuleClass) -> World:
    assert rule_class.world is not None, "a catalog made the class"
    return rule_class.world


def make_item(split: str, rule_class: RuleClass, seed: int) -> Item:
    world = _world_of(rule_class)
    tier, family = str(rule_class.tier), str(rule_class.family)
    counts = world.definition.terms.seeds
    seeds = [_seed(rule_class, True, seed, number) for number in range(counts.true)]
    seeds += [_seed(rule_class, False, seed, number) for number in range(counts.false)]
    task_id = f"{split}-{derive_seed(seed, 'id') % 16**10:010x}"
    return Item(task_id, tier, family, rule_class.text, tuple(seeds), world.definition)


def _seed(rule_class: RuleClass, label: bool, seed: int, number: int) -> tuple[Scene, bool]:
    """One scene with this label. Each is drawn on its own, as the catalog's weights assume."""
    world, rule = _world_of(rule_class), rule_class.text
    if label and (lure := world.definition.lures.get(str(rule_class.family))):
        rule = f"(and {rule} {lure})"
    name = ("positive" if label else "negative") + (f" {number}" if number else "")
    scene = counterexample(rule, "false" if label else "true", world, derive_seed(seed, name))
    assert scene is not None, "no class is constant, or at odds with its lure"
    return scene, label


def _evaluation_split(split: str, key: str, definition: GameDefinition) -> Manifest:
    """Within a tier, families take turns; within a family, first items precede second ones."""
    by_tier: dict[str, list[list[Item]]] = {tier: [] for tier in definition.tiers}
    first_worlds: dict[str, World] = {}

    def item(rule_class: RuleClass, number: int) -> Item:
        """A rule that an earlier world has too is another game, with another id."""
        text, world = rule_class.text, _world_of(rule_class)
        name = text if first_worlds.setdefault(text, world) is world else f"{world.name} {text}"
        return make_item(split, rule_class, derive_seed(key, name, number))

    for classes in filter(None, split_classes(definition)[split].values()):
        by_tier[str(classes[0].tier)].append(
            [item(rule_class, number) for number in range(ITEMS_A_CLASS) for rule_class in classes]
        )
    if not any(by_tier.values()):
        raise ZendoError(f"the game {definition.name} has no class in its {split} split")
    return Manifest(split, tuple(itertools.chain(*map(_interleave, by_tier.values()))))


def _interleave(groups: Iterable[Sequence[Item]]) -> list[Item]:
    """The groups' first items, then their second ones, and so on."""
    return [each for turn in itertools.zip_longest(*groups) for each in turn if each is not None]


@functools.cache
def _dev(definition: GameDefinition) -> Manifest:
    return _evaluation_split("dev", "dev", definition)


@functools.cache
def _dev_items(definition: GameDefinition) -> frozenset[Item]:
    has_dev = any(split_classes(definition)["dev"].values())
    return frozenset(_dev(definition).items if has_dev else ())


def is_dev_item(item: Item) -> bool:
    return item in _dev_items(item.definition)


def manifest(source: AnyPath | Manifest = "dev", game: AnyGame | None = None) -> Manifest:
    """Return the items of a split, in the order that they are played.

    Args:
        source: "dev"; "sealed", whose rules are public and whose seeds come from the secret in
            `ZBENCH_SEALED_SECRET`; or a manifest's file.
        game: A shipped game's name, a game's file or a `GameDefinition`. By default it is the one
            that the manifest's file holds, or else the standard game.

    Returns:
        A manifest, with its `name`, `items` and `hash`.

    Raises:
        ZendoError: If the secret is not set, or the file is faulty or holds another game.

    Example:
        >>> len(manifest("dev").items), manifest("dev", game="cards").items[0].tier
        (460, 'C1')
    """
    definition = None if game is None else load_game(game)
    if isinstance(source, Manifest):
        if definition not in (None, source.definition):
            raise ZendoError(f"the manifest belongs to another game, {source.definition.name}")
        return source
    if source == "dev":
        return _dev(definition or STANDARD)
    if source != "sealed":
        stored = read_manifest(source, definition)
        if stored.name == "dev" and stored != _dev(stored.definition):
            raise FileError(Place(source), 'only the dev split itself may be named "dev"')
        return stored
    if not (secret := os.environ.get(SECRET_VARIABLE, "").strip()):
        raise ZendoError(f"the sealed split needs a secret: set {SECRET_VARIABLE}")
    key = hashlib.sha256(os.fsencode(secret)).hexdigest()
    return _evaluation_split("sealed", key, definition or STANDARD)
