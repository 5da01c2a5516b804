"""A game's definition, checked, frozen and hashed, and its worlds. Each refers to the other."""

from __future__ import annotations

import functools
import hashlib
import math
import tomllib
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from zendo_core import shipped
from zendo_core.definitions.families import Family
from zendo_core.definitions.grammars import GrammarFamily
from zendo_core.definitions.schema import (
    MAX_SCENES,
    USUAL_CONSTANTS,
    GameKeys,
    check_limit,
    check_references,
    read_keys,
    under,
)
from zendo_core.definitions.words import vocabulary_in, with_checked_words
from zendo_core.errors import SceneError, ZendoError, one_of, quoted
from zendo_core.rules import english, parser
from zendo_core.scenes import Scene, Vocabulary

AnyFamily = Family | GrammarFamily


MAX_LISTED_SCENES = 100_000
"""A world with no more scenes than this is small: they are all kept in a list."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class World:
    """One of a game's worlds. Each exists once, so worlds compare and hash by identity.

    Attributes:
        ordered: Whether scenes with the same pieces in another order are other scenes.
        positional: Whether its rules have `left_of` and `touching`.
        places: The name of each slot, if every scene fills them all; else none.
        is_tabulated: Whether it has places or numbers. It is then small, and its rules are
            evaluated as truth tables.
    """

    name: str
    tiers: tuple[str, ...]
    max_pieces: int
    ordered: bool
    vocabulary: Vocabulary
    definition: GameDefinition
    positional: bool
    places: tuple[str, ...]
    is_tabulated: bool

    @property
    def sizes(self) -> range:
        """The numbers of pieces that a scene can have."""
        return range(len(self.places) or 1, self.max_pieces + 1)

    @property
    def num_scenes(self) -> int:
        """How many distinct scenes there are."""
        pieces = len(self.vocabulary.pieces)
        if self.ordered:
            return sum(int(pieces**size) for size in self.sizes)
        return sum(math.comb(pieces + size - 1, size) for size in self.sizes)

    @property
    def is_small(self) -> bool:
        return self.num_scenes <= MAX_LISTED_SCENES

    @property
    def example(self) -> Scene:
        """A smallest scene of the pieces that the game's prompt shows."""
        pieces = self.definition.example.scene * self.max_pieces
        return self.vocabulary.scene(pieces[: self.sizes[0]])

    @property
    def total_weight(self) -> int:
        """The common denominator of all probabilities under the scene law."""
        return int(len(self.sizes) * len(self.vocabulary.pieces) ** self.max_pieces)

    def holds(self, scene: Scene) -> bool:
        """Whether this world has the scene."""
        vocabulary = self.vocabulary
        return (
            scene.vocabulary is vocabulary
            and (len(self.places) or 1) <= len(scene) <= self.max_pieces
            and max(scene) < len(vocabulary.pieces)
        )

    def check(self, scene: Scene) -> Scene:
        """The scene itself, if this world has it. Players are shown these errors."""
        if not isinstance(scene, Scene):
            raise SceneError("expected a Scene: make one with Scene.parse or Scene.from_json")
        if self.holds(scene):
            return scene
        if scene.vocabulary is not self.vocabulary:
            raise SceneError(
                f"the scene's pieces are not those of the game {self.definition.name}; "
                "give Scene.parse or Scene.from_json the world"
            )
        if len(scene) in self.sizes:
            last = len(self.vocabulary.pieces) - 1
            raise SceneError(f"pieces are numbered 0 to {last}, not {max(scene)}")
        raise SceneError(self.size_error(scene))

    def size_error(self, scene: Scene) -> str:
        if self.places:
            places = ", ".join(self.places)
            return f"a scene has one piece for each place ({places}), not {len(scene)} in all"
        return (
            f"a scene has 1 to {self.max_pieces} pieces in the {self.name} world, not {len(scene)}"
        )

    def identity(self, scene: Scene) -> bytes:
        """A key that two scenes share exactly when this world takes them for the same scene."""
        return scene if self.ordered else bytes(sorted(scene))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.definition.world_of, (self.name,)

    def __repr__(self) -> str:
        return f"<World {self.name!r} of the game {self.definition.name!r}>"


class PromptExample(NamedTuple):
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
        version: That of its file's format.
        goal: The prompt's opening in the game's own words, or an empty text.
        vocabulary: The attributes, their values and the pieces.
        constants: The numerals that the language of a numeric game is enumerated with.
        worlds: The worlds, in the file's order.
        tiers: The tiers' names, in the file's order.
        headline_tiers: Those that count in the headline.
        terms: The budget, the submissions, the costs, the seeds, and whether there are
            counterexamples.
        lures: By family, a rule that is also true of its items' true seeds.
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
        self.version = keys.version
        self.goal = (keys.goal or "").strip()
        self.vocabulary = vocabulary_in(keys)
        constants = USUAL_CONSTANTS if keys.constants is None else keys.constants
        self.constants = tuple(dict.fromkeys(constants))
        self.worlds = tuple(self._world(name, keys) for name in keys.worlds)
        self.tiers = tuple(keys.tiers)
        self.headline_tiers = tuple(name for name, tier in keys.tiers.items() if tier.headline)
        self.terms = keys.play
        self.families = tuple(self._family(number, keys) for number in range(len(keys.families)))
        self.lures = {each.name: each.lure for each in keys.families if each.lure is not None}
        self.avoided = tuple(map(self._avoided, keys.avoid))
        self.example = self._example(keys)
        self._tier_named = {tier.lower(): tier for tier in self.tiers}
        named = {world.name: world for world in self.worlds}
        named |= {tier: named[own.world] for tier, own in keys.tiers.items()}
        self._world_named = named | {name.lower(): world for name, world in named.items()}

    @staticmethod
    def named(name: str) -> GameDefinition:
        """A game that comes with zbench, such as "standard" or "cards"."""
        if name not in shipped.NAMES:
            raise ZendoError(f"unknown game {quoted(name)}; expected {one_of(shipped.NAMES)}")
        return GameDefinition.from_json(shipped.table(name))

    @staticmethod
    def from_toml(text: str) -> GameDefinition:
        """The game that a file's text defines. An error names the key or family at fault."""
        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ZendoError(f"not valid TOML: {error}") from None
        return GameDefinition.from_json(table)

    @staticmethod
    def from_json(table: Any) -> GameDefinition:
        """As `from_toml`, for a dictionary of the file's keys, such as `to_json` gives."""
        keys = with_checked_words(read_keys(table))
        check_references(keys)
        return _shared_definition(msgspec.json.encode(keys))

    def to_json(self) -> dict[str, Any]:
        """Return the whole game as plain data, which `from_json` reads."""
        table: dict[str, Any] = msgspec.json.decode(self._content)
        return table

    def world_of(self, name: str) -> World:
        """This game's world of this name, or that of this tier, in any letter case."""
        if world := self._world_named.get(name) or self._world_named.get(str(name).strip().lower()):
            return world
        tiers = f"a tier from {self.tiers[0]} to {self.tiers[-1]}"
        expected = one_of([*(world.name for world in self.worlds), tiers])
        raise ZendoError(f"unknown world {quoted(name)}; expected {expected}")

    def parse_tier(self, text: str) -> str:
        """A tier's name, given in any letter case, as the game spells it."""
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
        world = World(
            name,
            tiers,
            max_pieces=shape.max_pieces or len(shape.places),
            ordered=shape.ordered or bool(shape.places),
            vocabulary=self.vocabulary,
            definition=self,
            positional=shape.ordered,
            places=shape.places,
            is_tabulated=bool(shape.places) or self.vocabulary.is_numeric,
        )
        with under(f"worlds.{name}"):
            if world.is_tabulated:
                check_limit(world.num_scenes, MAX_LISTED_SCENES, "scenes with numbers or places")
            check_limit(world.num_scenes, MAX_SCENES, "distinct scenes")
        return world

    def _family(self, number: int, keys: GameKeys) -> AnyFamily:
        own = keys.families[number]
        world = next(each for each in self.worlds if own.tier in each.tiers)
        with under(f"family {quoted(own.name)}"):
            if own.lure is not None:
                with under("lure"):
                    parser.parse(own.lure, world)
            if own.is_drawn:
                return GrammarFamily(own, keys.grammar, world)
            return Family(own, world)

    def _avoided(self, name: str) -> GameDefinition:
        with under("avoid"):
            other = GameDefinition.named(name)
            if other.vocabulary.fields != self.vocabulary.fields:
                raise ZendoError(f"{name} has other attributes, so none of its rules can occur")
        return other

    def _example(self, keys: GameKeys) -> PromptExample:
        given, vocabulary = keys.example, self.vocabulary
        fields = list(vocabulary.fields.items())
        usual_rule = (
            f"(or (forall x0 (= ({fields[0][0]} x0) {fields[0][1][0]})) "
            f"(= (count x0 (= ({fields[-1][0]} x0) {fields[-1][1][-1]})) 2))"
        )
        with under("example.piece"):
            scene = vocabulary.parse((given.piece or vocabulary.phrases[0]).split(","))
        with under("example.rule"):
            formulas = [parser.parse(given.rule or usual_rule, world) for world in self.worlds]
        return PromptExample(
            scene, str(formulas[0]), given.meaning or english.describe(formulas[0])
        )


@functools.cache
def _shared_definition(content: bytes) -> GameDefinition:
    return GameDefinition(content)


STANDARD = GameDefinition.named("standard")


def world_of(name: World | str) -> World:
    """The world itself, or the standard game's world with this name ("basic") or tier ("T2")."""
    return name if isinstance(name, World) else STANDARD.world_of(name)
