"""A game's vocabulary, its pieces and its scenes, with their JSON and typed forms."""

from __future__ import annotations

import collections
import functools
import itertools
import json
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self, SupportsIndex

from zendo_core import shipped
from zendo_core.errors import SceneError, one_of, quoted
from zendo_core.names import WorldNames

Piece = Any
"""A named tuple with a field for each attribute of its vocabulary."""


class Scene(bytes):
    """A row of pieces, held as one byte a piece: its position in its vocabulary's `pieces`.

    A scene knows its vocabulary. `Scene` itself has the standard game's, and the scenes of another
    game are of a subclass, which `parse` and `from_json` make when they are given a world.

    Args:
        pieces: The pieces' numbers, as bytes or as any whole numbers.

    Raises:
        SceneError: If they are no whole numbers from 0 to 255.

    Example:
        >>> scene = Scene.parse("red block small flat, large upright blue wedge")
        >>> scene.pieces[1].color
        'BLUE'
    """

    __slots__ = ()
    vocabulary: ClassVar[Vocabulary]

    def __new__(cls, pieces: Iterable[SupportsIndex] = b"") -> Self:
        if isinstance(pieces, bytes):
            return super().__new__(cls, pieces)
        try:
            # `bytes` would take an array's memory, and not its numbers.
            return super().__new__(cls, [operator.index(piece) for piece in pieces])
        except (TypeError, ValueError):
            raise SceneError("a scene is made of its pieces' numbers, each from 0 to 255") from None

    @classmethod
    def parse(cls, text: str, world: Setting | str | None = None) -> Scene:
        """Read a scene as a person types it. Whether it is too large for the world is not checked.

        Args:
            text: Pieces separated by commas. A piece is one value of each attribute, in any order
                and letter case.
            world: A world of the game whose pieces these are, or the name of a standard world or
                tier; by default, the standard game.

        Raises:
            SceneError: If a word is unknown, or an attribute is missing or given twice.
        """
        return (cls if world is None else setting_of(world)).vocabulary.parse(
            re.split(r"[,;]", text)
        )

    @classmethod
    def from_json(cls, pieces: Any, world: Setting | str | None = None) -> Scene:
        """As `parse`, for decoded JSON: a list with an object for each piece."""
        return (cls if world is None else setting_of(world)).vocabulary.from_json(pieces)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """Each piece as a named tuple of its values, from the left."""
        return tuple(self.vocabulary.pieces[number] for number in self)

    def to_json(self) -> list[dict[str, str]]:
        """The list of objects that `from_json` reads."""
        objects = self.vocabulary.objects
        return [objects[number].copy() for number in self]

    def to_words(self) -> str:
        """JSON text with a string for each piece, as the chat presentation writes it."""
        phrases = self.vocabulary.phrases
        return '["' + '","'.join([phrases[number] for number in self]) + '"]'

    def to_text(self) -> str:
        """`to_json` as compact JSON text, as the stateless presentation writes it."""
        texts = self.vocabulary.object_texts
        return "[" + ",".join([texts[number] for number in self]) + "]"

    def __str__(self) -> str:
        return ", ".join(self.vocabulary.phrases[number] for number in self)

    def __repr__(self) -> str:
        if max(self, default=0) >= len(self.vocabulary.pieces):
            return f"Scene({list(self)})"
        return f"Scene.parse({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _scene_in, (self.vocabulary, bytes(self))


class Vocabulary:
    """A game's attributes and values, and the pieces that they make. Use `vocabulary_of`.

    Attributes:
        attributes: Each attribute's values, in the game file's order.
        values: All values. A value's position numbers the test "attribute = value" in kernels.
        attribute_of: Each value's attribute.
        larger: The attribute that `larger` compares, if there is one.
        noun: The attribute whose values are nouns in English, if there is one.
        pieces: Every piece, the last attribute changing fastest.
        phrases: Each piece in words, such as "red block small flat".
        objects: Each piece as a JSON object.
        object_texts: The same, as compact JSON text.
        scene: Makes a scene from the bytes that number its pieces, and checks nothing.
    """

    def __init__(self, listed: _Listed, larger: str | None, noun: str | None) -> None:
        self.attributes = dict(listed)
        self.attribute_of = {value: name for name, values in listed for value in values}
        self.values = tuple(self.attribute_of)
        self.larger = larger
        self.noun = noun

        combinations = list(itertools.product(*self.attributes.values()))
        self.pieces = tuple(itertools.starmap(self._piece_type(), combinations))
        self.phrases = tuple(" ".join(piece).lower() for piece in combinations)
        self.objects = tuple(dict(zip(self.attributes, p, strict=True)) for p in combinations)
        self.object_texts = tuple(json.dumps(each, separators=(",", ":")) for each in self.objects)
        self._number_of = {piece: number for number, piece in enumerate(combinations)}
        self._number_of_phrase = {phrase: number for number, phrase in enumerate(self.phrases)}
        insides = [text[1:-1].encode() for text in self.object_texts]
        self._number_of_json = {text: number for number, text in enumerate(insides)}.__getitem__

        own_type = type("Scene", (Scene,), {"__slots__": (), "vocabulary": self})
        self.scene: Callable[[Iterable[int]], Scene] = functools.partial(bytes.__new__, own_type)

    def parse(self, phrases: Iterable[str]) -> Scene:
        """The scene whose pieces these phrases describe. Blank ones are skipped."""
        stated = [phrase for phrase in phrases if phrase.strip()]
        if not stated:
            raise SceneError(f'a scene needs at least one piece, such as "{self.phrases[0]}"')
        numbers = [self._from_words(phrase, place) for place, phrase in enumerate(stated, 1)]
        return self.scene(numbers)

    def from_json(self, pieces: Any) -> Scene:
        """The scene that a decoded JSON list of objects describes."""
        if not isinstance(pieces, list):
            raise SceneError(f"a scene is a list of pieces, not {quoted(pieces)}")
        if not pieces:
            raise SceneError("a scene needs at least one piece")
        names = self.attributes
        try:
            # Nearly all pieces are in the standard spelling.
            if sum(map(len, pieces)) == len(names) * len(pieces):
                spelled = [tuple([piece[name] for name in names]) for piece in pieces]
                return self.scene([self._number_of[values] for values in spelled])
        except (KeyError, TypeError):
            pass
        return self.scene([self._from_object(each, place) for place, each in enumerate(pieces, 1)])

    def from_compact_json(self, text: bytes) -> Scene | None:
        """The scene whose `to_text` this is, or None. Files hold millions in that spelling."""
        if text[:2] != b"[{" or text[-2:] != b"}]":
            return None
        try:
            return self.scene(map(self._number_of_json, text[2:-2].split(b"},{")))
        except KeyError:
            return None

    def respelled(self, word: str) -> str:
        """A lower-case word, with "colour" forgiven where the attribute is "color"."""
        is_variant = word == "colour" and "color" in self.attributes
        is_taken = "colour" in self.attributes or "COLOUR" in self.attribute_of
        return "color" if is_variant and not is_taken else word

    def __reduce__(self) -> tuple[Any, ...]:
        return vocabulary_of, (self.attributes, self.larger, self.noun)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self.pieces)} pieces: {', '.join(self.attributes)}>"

    def _piece_type(self) -> type[Piece]:
        fields = collections.namedtuple("Piece", self.attributes, rename=True)  # type: ignore[misc]
        methods = {
            "__slots__": (),
            "__str__": lambda piece: " ".join(piece).lower(),
            "__reduce__": lambda piece: (_piece_in, (self, self._number_of[piece])),
        }
        return type("Piece", (fields,), methods)

    def _from_words(self, phrase: str, place: int) -> int:
        if (number := self._number_of_phrase.get(phrase)) is not None:
            return number
        stated = []
        for word in phrase.split():
            if word.upper() not in self.attribute_of:
                expected = one_of(value.lower() for value in self.values)
                raise SceneError(f"piece {place}: unknown word {quoted(word)}; expected {expected}")
            stated.append((self.attribute_of[word.upper()], word.upper()))
        return self._assemble(stated, place)

    def _from_object(self, piece: Any, place: int) -> int:
        if not isinstance(piece, dict):
            raise SceneError(f"piece {place} must be an object, not {quoted(piece)}")
        stated = []
        for key, value in piece.items():
            attribute = self.respelled(str(key).strip().lower())
            if attribute not in self.attributes:
                expected = one_of(self.attributes)
                raise SceneError(
                    f"piece {place}: unknown attribute {quoted(key)}; expected {expected}"
                )
            choices = self.attributes[attribute]
            if not isinstance(value, str) or value.strip().upper() not in choices:
                raise SceneError(
                    f"piece {place}: unknown {attribute} {quoted(value)}; "
                    f"expected {one_of(choices)}"
                )
            stated.append((attribute, value.strip().upper()))
        return self._assemble(stated, place)

    def _assemble(self, stated: Iterable[tuple[str, str]], place: int) -> int:
        values: dict[str, str] = {}
        for attribute, value in stated:
            if values.setdefault(attribute, value) != value:
                raise SceneError(
                    f"piece {place} has two {attribute}s: {values[attribute]} and {value}"
                )
        for attribute, choices in self.attributes.items():
            if attribute not in values:
                raise SceneError(f"piece {place} has no {attribute}; expected {one_of(choices)}")
        return self._number_of[tuple(values[attribute] for attribute in self.attributes)]


_Listed = tuple[tuple[str, tuple[str, ...]], ...]
_shared_vocabulary = functools.cache(Vocabulary)


def vocabulary_of(
    attributes: Mapping[str, Sequence[str]], larger: str | None, noun: str | None
) -> Vocabulary:
    """The one vocabulary with these words, so that games with the same pieces share scenes."""
    listed = tuple((name, tuple(values)) for name, values in attributes.items())
    return _shared_vocabulary(listed, larger, noun)


class Setting(Protocol):
    """What reading a scene or a rule needs to know of a world."""

    @property
    def name(self) -> str: ...
    @property
    def ordered(self) -> bool: ...
    @property
    def vocabulary(self) -> Vocabulary: ...
    def __hash__(self) -> int: ...


class _StandardSetting(NamedTuple):
    name: str
    ordered: bool
    vocabulary: Vocabulary


def setting_of(world: Setting | str) -> Setting:
    """The world itself, or the setting of the standard world or tier with this name."""
    if isinstance(world, str) or not hasattr(world, "vocabulary"):
        return _STANDARD_SETTINGS[str(world)]
    return world


def _scene_in(vocabulary: Vocabulary, numbers: bytes) -> Scene:
    return vocabulary.scene(numbers)


def _piece_in(vocabulary: Vocabulary, number: int) -> Piece:
    return vocabulary.pieces[number]


_standard = shipped.table("standard")
Scene.vocabulary = vocabulary_of(_standard["attributes"], _standard["larger"], _standard["noun"])
Scene.vocabulary.scene = functools.partial(bytes.__new__, Scene)
_STANDARD_SETTINGS = WorldNames(
    {
        name: _StandardSetting(name, keys.get("ordered", False), Scene.vocabulary)
        for name, keys in _standard["worlds"].items()
    },
    {tier: keys["world"] for tier, keys in _standard["tiers"].items()},
)
