"""Items to train on, and their hidden rules, which must be of the train split."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

import numpy as np

from zbench.arguments import plain_arguments
from zbench.formats.definitions import AnyGame, load_game
from zbench.formats.manifests import Manifest
from zbench.formats.played.selection import parse_tiers
from zbench.running.splits import make_item, split_of
from zendo_core import Item, RuleClass, RuleError, Scene, ZendoError, catalog
from zendo_core.catalogs.catalog import split_classes
from zendo_core.definitions import GameDefinition, World
from zendo_core.errors import quoted
from zendo_core.labelling.scene_arrays import scene_array
from zendo_core.seeding import derive_seed

MAX_ITEMS = 200_000
_ASIDE_ONE_IN = 11


@plain_arguments
def sample(
    n: int,
    seed: int = 0,
    *,
    hold_out: Collection[str] = (),
    tiers: str | Iterable[str] | None = None,
    game: AnyGame = "standard",
    classes: Literal["fit", "aside", "all"] = "fit",
) -> Manifest:
    """Draw items from the train split: a tier at random, and then one of its classes.

    Args:
        n: How many items. A larger sample extends a smaller one.
        seed: Decides the classes and their seeds.
        hold_out: Families to leave out. The manifest remembers them, for the guard.
        tiers: The tiers to draw from, such as "T2,T5"; by default, all.
        game: A shipped game's name, a game's file or a `GameDefinition`.
        classes: About one in 11 of each family's train classes is kept aside, to tune on. This
            takes only the others ("fit"), only those ("aside"), or both ("all").

    Returns:
        A manifest, whose `items` can be played.

    Raises:
        ZendoError: If a name is unknown, `n` is out of range, or no class is left.

    Example:
        >>> [item.tier for item in sample(2, tiers="T3").items]
        ['T3', 'T3']
    """
    if classes not in ("all", "fit", "aside"):
        raise ZendoError(f"unknown classes {quoted(classes)}; expected fit, aside or all")
    if not 1 <= n <= MAX_ITEMS:
        raise ZendoError(f"a sample has 1 to {MAX_ITEMS:,} items, not {n:,}")
    definition = load_game(game)
    families, wanted = split_classes(definition)["train"], parse_tiers(tiers, definition.tiers)
    held_out = parse_families(hold_out, definition)
    by_tier: dict[str, list[RuleClass]] = {}
    for family, members in families.items():
        aside = round(len(members) / _ASIDE_ONE_IN)
        for member in {"all": members, "fit": members[aside:], "aside": members[:aside]}[classes]:
            if family.lower() not in held_out and (wanted is None or member.tier in wanted):
                by_tier.setdefault(str(member.tier), []).append(member)
    if not by_tier:
        raise ZendoError("no family is left to train on")
    groups, items = list(by_tier.values()), []
    for number in range(n):
        group = groups[derive_seed(seed, number, "tier") % len(groups)]
        chosen = group[derive_seed(seed, number, "class") % len(group)]
        items.append(make_item("train", chosen, derive_seed("train", seed, number, chosen.text)))
    return Manifest("train", tuple(items), held_out)


def hidden_rules(items: Iterable[Item]) -> set[tuple[str, str]]:
    """The items' rules, each after the name of its world."""
    return {(item.world.name, item.rule) for item in items}


def check_unseen(items: Sequence[Item], trained: Collection[tuple[str, str]]) -> None:
    """Refuse to validate on a class that is among these `hidden_rules`, in any wording."""
    worlds = {item.world.name: item.world for item in items}
    seen: set[RuleClass | None] = set()
    for name, rule in trained:
        if name in worlds:
            with contextlib.suppress(RuleError):  # the rule may be of another game
                seen.add(catalog(worlds[name]).find(rule))
    if known := sum(train_class(item.rule, item.world) in seen for item in items):
        raise ZendoError(
            f"{known:,} of these {len(items):,} items are of classes that the model is trained on, "
            "so they cannot validate it; train on items from train-sample --classes fit, and "
            "validate on --classes aside of the same game"
        )


def parse_families(names: Collection[str], definition: GameDefinition) -> tuple[str, ...]:
    """Families as users type them, in lower case and in order."""
    listed = names if isinstance(names, str) else ",".join(names)
    families = set(listed.lower().replace(",", " ").split())
    if unknown := families - {family.name.lower() for family in definition.families}:
        raise ZendoError(f"no family is named {quoted(min(unknown))}; zbench catalog lists them")
    return tuple(sorted(families))


@functools.lru_cache(maxsize=8192)
def train_class(rule: str, world: World) -> RuleClass:
    """The class of a hidden rule in any wording, provided that it may be trained on."""
    if (found := catalog(world).find(rule)) is None:
        raise ZendoError("the hidden rule is no class of its world's catalog")
    if (split := split_of(found)) != "train":
        raise ZendoError(
            f"the hidden rule is a {split} class, which must not be trained on; "
            "use the items of zbench train-sample"
        )
    return found


def check_items(items: Sequence[Item], held_out: Collection[str] = ()) -> None:
    """Raise `ZendoError` unless each is a sound item of a train class, of no held-out family."""
    for item in items:
        if not isinstance(item, Item):
            raise ZendoError(f"a game starts from an Item, not from {type(item).__name__}")
        try:
            for scene, _ in item.seeds:
                item.world.check(scene)
            if (family := str(train_class(item.rule, item.world).family)).lower() in held_out:
                raise ZendoError(f"the hidden rule's family, {family}, is held out")
        except ZendoError as error:
            raise ZendoError(f"item {quoted(item.task_id)}: {error}") from None
    labeller = Labeller(items)
    for seeds in itertools.zip_longest(*(item.seeds for item in items)):
        labels = labeller.labels([seed and seed[0] for seed in seeds])
        for item, seed, label in zip(items, seeds, labels, strict=True):
            if seed and seed[1] != label:
                raise ZendoError(f"item {quoted(item.task_id)} has a mislabelled seed")


def places_by_world(items: Sequence[Item]) -> dict[World, list[int]]:
    places: dict[World, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(item.world, []).append(place)
    return places


class Labeller:
    """Labels a scene for each of some train items by its hidden rule, in one call a world."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._places = places_by_world(items)
        self._hidden = np.array([train_class(item.rule, item.world).index for item in items], int)

    def labels(self, scenes: Sequence[Scene | None]) -> list[bool]:
        """The scenes must be valid. Where there is none, the label is False."""
        labels = np.zeros(len(scenes), bool)
        for world, places in self._places.items():
            shown = {place: scene for place in places if (scene := scenes[place])}
            rows, row_of = catalog(world).locate(scene_array(shown.values()))
            byte, bit = np.divmod(self._hidden[list(shown)], 8)
            labels[list(shown)] = rows.view(np.uint8)[row_of, byte] >> bit & 1
        return list(labels.tolist())
