"""A game's definition: checked, frozen and hashed."""

from __future__ import annotations

import functools
import hashlib
import tomllib
from typing import Any, NamedTuple

import msgspec

from zendo_core import shipped
from zendo_core.definitions.families import Family
from zendo_core.definitions.grammars import GrammarFamily
from zendo_core.definitions.schema import MAX_SCENES, GameKeys, read_keys, under
from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.rules import english, parser
from zendo_core.scenes import Scene, vocabulary_of
from zendo_core.worlds import World

AnyFamily = Family | GrammarFamily


class Example(NamedTuple):
    """What a prompt shows of the game's pieces and rules."""

    scene: Scene
    rule: str
    meaning: str


class GameDefinition:
    """All that makes a game: its pieces, worlds, tiers, families of hidden rules and budget.

    Make one with `from_toml`, `from_json` or `named`, or from a file with `zbench.load_game`.
    Games with the same content are the very same object. The families' rules are checked when a
    world's `catalog` is first built.

    Args:
        content: The checked keys as JSON, which those three methods supply.

    Attributes:
        name: What reports call the game.
        hash: A SHA-256 of the content. Comments and spacing do not count.
        vocabulary: The attributes, their values and the pieces.
        worlds: The worlds, in the file's order.
        tiers: The tiers' names, in the file's order.
        headline_tiers: Those that count in the headline.
        terms: The budget, the number of submissions and the costs.
        avoided: The games whose dev and sealed classes it keeps out of its catalogs and traces.

    Example:
        >>> cards = GameDefinition.named("cards")
        >>> cards.world_of("C5")
        <World 'row' of the game 'cards'>
    """

    def __init__(self, content: bytes) -> None:
        keys = msgspec.json.decode(content, type=GameKeys)
        self._content = content
        self.name = keys.name
        self.hash = hashlib.sha256(content).hexdigest()
        self.vocabulary = vocabulary_of(keys.attributes, keys.larger, keys.noun)
        self.worlds = tuple(self._world(name, keys) for name in keys.worlds)
        self.tiers = tuple(keys.tiers)
        self.headline_tiers = tuple(name for name, tier in keys.tiers.items() if tier.headline)
        self.terms = keys.play
        self.families = tuple(self._family(number, keys) for number in range(len(keys.families)))
        self.avoided = tuple(map(self._avoided, keys.avoid))
        self.example = self._example(keys)
        self._tier_named = {tier.lower(): tier for tier in self.tiers}
        self._world_named = {
            spelling: world
            for world in self.worlds
            for name in (world.name, *world.tiers)
            for spelling in (name, name.lower())
        }

    @staticmethod
    def named(name: str) -> GameDefinition:
        """Return a game that comes with zbench.

        Args:
            name: "standard", "cards", "novel" or "open".

        Raises:
            ZendoError: For any other name.
        """
        if name not in shipped.NAMES:
            raise ZendoError(f"unknown game {quoted(name)}; expected {one_of(shipped.NAMES)}")
        return GameDefinition.from_json(shipped.table(name))

    @staticmethod
    def from_toml(text: str) -> GameDefinition:
        """Return the game that a file's text defines.

        Args:
            text: TOML, as `zbench game standard --print` gives it.

        Raises:
            ZendoError: Naming the key or family at fault, and the cause.
        """
        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ZendoError(f"not valid TOML: {error}") from None
        return GameDefinition.from_json(table)

    @staticmethod
    def from_json(table: Any) -> GameDefinition:
        """Return the game that a decoded file defines.

        Args:
            table: A dictionary with the file's keys, as `to_json` gives it.

        Raises:
            ZendoError: Naming the key or family at fault, and the cause.
        """
        return _shared_definition(msgspec.json.encode(read_keys(table)))

    def to_json(self) -> dict[str, Any]:
        """Return the whole game as plain data, which `from_json` reads."""
        table: dict[str, Any] = msgspec.json.decode(self._content)
        return table

    def world_of(self, name: str) -> World:
        """Return one of this game's worlds.

        Args:
            name: The world's name or that of one of its tiers, in any letter case.

        Raises:
            ZendoError: If the game has neither.
        """
        if isinstance(name, str):
            world = self._world_named.get(name) or self._world_named.get(name.strip().lower())
            if world:
                return world
        tiers = f"a tier from {self.tiers[0]} to {self.tiers[-1]}"
        expected = one_of([*(world.name for world in self.worlds), tiers])
        raise ZendoError(f"unknown world {quoted(name)}; expected {expected}")

    def parse_tier(self, text: str) -> str:
        """Return a tier's name as the game spells it.

        Args:
            text: The name in any letter case.

        Raises:
            ZendoError: If the game has no such tier.
        """
        if (tier := self._tier_named.get(text.strip().lower())) is None:
            raise ZendoError(f"unknown tier {quoted(text)}; expected {one_of(self.tiers)}")
        return tier

    def __reduce__(self) -> tuple[Any, ...]:
        return _shared_definition, (self._content,)

    def __repr__(self) -> str:
        return f"<GameDefinition {self.name!r}, hash {self.hash[:16]}>"

    def _world(self, name: str, keys: GameKeys) -> World:
        tiers = tuple(tier for tier, own in keys.tiers.items() if own.world == name)
        shape = keys.worlds[name]
        world = World(name, tiers, shape.max_pieces, shape.ordered, self.vocabulary, self)
        if world.num_scenes > MAX_SCENES:
            raise ZendoError(
                f"worlds.{name}: there are {world.num_scenes:,} distinct scenes, "
                f"and the limit is {MAX_SCENES:,}"
            )
        return world

    def _family(self, number: int, keys: GameKeys) -> AnyFamily:
        own = keys.families[number]
        world = next(each for each in self.worlds if own.tier in each.tiers)
        with under(f"family {quoted(own.name)}"):
            if own.is_drawn:
                return GrammarFamily(own, keys.grammar, world)
            return Family(own, self.vocabulary)

    def _avoided(self, name: str) -> GameDefinition:
        with under("avoid"):
            other = GameDefinition.named(name)
            if other.vocabulary.attributes != self.vocabulary.attributes:
                raise ZendoError(f"{name} has other attributes, so none of its rules can occur")
        return other

    def _example(self, keys: GameKeys) -> Example:
        given, vocabulary = keys.example, self.vocabulary
        first, last = vocabulary.values[0], vocabulary.values[-1]
        usual_rule = (
            f"(or (forall x0 (= ({vocabulary.attribute_of[first]} x0) {first})) "
            f"(= (count x0 (= ({vocabulary.attribute_of[last]} x0) {last})) 2))"
        )
        with under("example.piece"):
            scene = vocabulary.parse([given.piece or vocabulary.phrases[0]])
        with under("example.rule"):
            formulas = [parser.parse(given.rule or usual_rule, world) for world in self.worlds]
        return Example(scene, str(formulas[0]), given.meaning or english.describe(formulas[0]))


@functools.cache
def _shared_definition(content: bytes) -> GameDefinition:
    return GameDefinition(content)


STANDARD = GameDefinition.named("standard")


def world_of(name: World | str) -> World:
    """The world itself, or the standard game's world with this name ("basic") or tier ("T2")."""
    return name if isinstance(name, World) else STANDARD.world_of(name)
