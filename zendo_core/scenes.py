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

Piece = Any
"""A named tuple with a field for each attribute of its vocabulary."""

ARITHMETIC = ("+", "-", "*", "mod", "abs")
NUMERAL = re.compile(r"[-+]?[0-9]+")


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
                and letter case, such as "7 hearts". Pieces that are mere numbers need no commas.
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
        """As `parse`, for decoded JSON: a list with an object, or a mere number, for each piece."""
        return (cls if world is None else setting_of(world)).vocabulary.from_json(pieces)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """Each piece as a named tuple of its values, from the left."""
        return tuple(self.vocabulary.pieces[number] for number in self)

    def to_json(self) -> list[Any]:
        """The list that `from_json` reads."""
        objects = self.vocabulary.objects
        if self.vocabulary.bare:
            return [objects[number] for number in self]
        return [objects[number].copy() for number in self]

    def to_words(self) -> str:
        """JSON text with a string for each piece, as the chat presentation writes it."""
        if self.vocabulary.bare:
            return self.to_text()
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


class Derived(NamedTuple):
    """An attribute that follows from another: each value, with those of `source` that give it."""

    name: str
    source: str
    values: tuple[tuple[str, tuple[str | int, ...]], ...]


class Vocabulary:
    """A game's attributes and values, and the pieces that they make. Use `vocabulary_of`.

    Attributes:
        fields: The attributes that make a piece, in the game file's order, each with its values.
        numbers: Those of them that are numeric, each with its range.
        derived: The attributes that follow from a field.
        attributes: The attributes whose values are words, the derived ones last.
        names: Those of all attributes, the numeric ones last.
        values: All the words that are values. One's position numbers its test in kernels.
        attribute_of: Each of those words' attribute.
        bare: The pieces' only field, if it is numeric. A piece is then a mere number.
        larger: The attribute that `larger` compares, if there is one.
        noun: The attribute whose values are nouns in English, if there is one.
        operators: What the game adds to the rule language, such as "mod" or "iff".
        is_numeric: Whether rules can compute, with a numeric attribute or an arithmetic operator.
        pieces: Every piece, the last field changing fastest.
        phrases: Each piece in words, such as "red block small flat".
        objects: Each piece as JSON has it: an object, or a mere number.
        object_texts: The same, as compact JSON text.
        scene: Makes a scene from the bytes that number its pieces, and checks nothing.
    """

    def __init__(
        self,
        listed: _Listed,
        larger: str | None,
        noun: str | None,
        derived: tuple[Derived, ...],
        operators: tuple[str, ...],
    ) -> None:
        self.fields = dict(listed)
        self.numbers = {name: own for name, own in listed if isinstance(own, range)}
        self.derived = {each.name: each for each in derived}
        self.attributes = {name: own for name, own in listed if not isinstance(own, range)}
        self._field_of = {value: name for name, own in self.attributes.items() for value in own}
        self.attributes |= {each.name: tuple(dict(each.values)) for each in derived}
        self.attribute_of = {value: name for name, own in self.attributes.items() for value in own}
        self.values = tuple(self.attribute_of)
        self.names = (*self.attributes, *self.numbers)
        self.bare = next(iter(self.numbers), None) if len(listed) == 1 else None
        self.larger = larger
        self.noun = noun
        self.operators = operators
        self.is_numeric = bool(self.numbers) or any(op in ARITHMETIC for op in operators)

        combinations = list(itertools.product(*self.fields.values()))
        self.pieces = tuple(itertools.starmap(self._piece_type(), combinations))
        self.phrases = tuple(map(str, self.pieces))
        self.objects: tuple[Any, ...] = tuple(
            piece[0] if self.bare else dict(zip(self.fields, piece, strict=True))
            for piece in combinations
        )
        self.object_texts = tuple(json.dumps(each, separators=(",", ":")) for each in self.objects)
        self._number_of = {piece: number for number, piece in enumerate(combinations)}
        self._number_of_phrase = {phrase: number for number, phrase in enumerate(self.phrases)}
        insides = [text.strip("{}").encode() for text in self.object_texts]
        self._number_of_json = {text: number for number, text in enumerate(insides)}.__getitem__

        own_type = type("Scene", (Scene,), {"__slots__": (), "vocabulary": self})
        self.scene: Callable[[Iterable[int]], Scene] = functools.partial(bytes.__new__, own_type)

    def values_of(self, attribute: str) -> list[Any]:
        """Each piece's value of any attribute."""
        if derived := self.derived.get(attribute):
            value_of = {source: value for value, sources in derived.values for source in sources}
            return [value_of[source] for source in self.values_of(derived.source)]
        field = list(self.fields).index(attribute)
        return [piece[field] for piece in self.pieces]

    def parse(self, phrases: Iterable[str]) -> Scene:
        """The scene whose pieces these phrases describe. Blank ones are skipped."""
        if self.bare:
            phrases = " ".join(phrases).strip("[]() ").replace(",", " ").split()
        stated = [phrase for phrase in phrases if phrase.strip()]
        if not stated:
            raise SceneError(f'a scene needs at least one piece, such as "{self.phrases[0]}"')
        numbers = [self._from_words(phrase, place) for place, phrase in enumerate(stated, 1)]
        return self.scene(numbers)

    def from_json(self, pieces: Any) -> Scene:
        """The scene that a decoded JSON list of pieces describes."""
        if not isinstance(pieces, list):
            raise SceneError(f"a scene is a list of pieces, not {quoted(pieces)}")
        if not pieces:
            raise SceneError("a scene needs at least one piece")
        return self.scene([self._from_object(each, place) for place, each in enumerate(pieces, 1)])

    def from_compact_json(self, text: bytes) -> Scene | None:
        """The scene whose `to_text` this is, or None. Files hold millions in that spelling."""
        if self.bare and text[:1] == b"[" and text[-1:] == b"]":
            pieces = text[1:-1].split(b",")
        elif not self.bare and text[:2] == b"[{" and text[-2:] == b"}]":
            pieces = text[2:-2].split(b"},{")
        else:
            return None
        try:
            return self.scene(map(self._number_of_json, pieces))
        except KeyError:
            return None

    def respelled(self, word: str) -> str:
        """A lower-case word, with "colour" forgiven where the attribute is "color"."""
        is_variant = word == "colour" and "color" in self.attributes
        is_taken = "colour" in self.attributes or "COLOUR" in self.attribute_of
        return "color" if is_variant and not is_taken else word

    def __reduce__(self) -> tuple[Any, ...]:
        derived = tuple(self.derived.values())
        return vocabulary_of, (self.fields, self.larger, self.noun, derived, self.operators)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self.pieces)} pieces: {', '.join(self.fields)}>"

    def _piece_type(self) -> type[Piece]:
        fields = collections.namedtuple("Piece", self.fields, rename=True)  # type: ignore[misc]
        methods = {
            "__slots__": (),
            "__str__": lambda piece: " ".join(map(str, piece)).lower(),
            "__reduce__": lambda piece: (_piece_in, (self, self._number_of[piece])),
        }
        return type("Piece", (fields,), methods)

    def _from_words(self, phrase: str, place: int) -> int:
        """Words may come in any order. Numbers are those of the numeric fields, in order."""
        if (number := self._number_of_phrase.get(phrase)) is not None:
            return number
        stated = []
        numeric = list(self.numbers)
        for word in phrase.split():
            if self.numbers and NUMERAL.fullmatch(word):
                field = numeric.pop(0) if len(numeric) > 1 else numeric[0]
            elif not (field := self._field_of.get(word.upper(), "")):
                words = [value.lower() for value in self._field_of]
                expected = one_of([*map(self._expected, self.numbers), *words])
                raise SceneError(f"piece {place}: unknown word {quoted(word)}; expected {expected}")
            stated.append((field, self._value(field, word, place)))
        return self._assemble(stated, place)

    def _from_object(self, piece: Any, place: int) -> int:
        if self.numbers and isinstance(piece, str):
            return self._from_words(piece, place)
        if self.bare and not isinstance(piece, dict):
            piece = {self.bare: piece}
        if not isinstance(piece, dict):
            raise SceneError(f"piece {place} must be an object, not {quoted(piece)}")
        stated = []
        for key, value in piece.items():
            field = self.respelled(str(key).strip().lower())
            if field not in self.fields:
                expected = one_of(self.fields)
                raise SceneError(
                    f"piece {place}: unknown attribute {quoted(key)}; expected {expected}"
                )
            stated.append((field, self._value(field, value, place)))
        return self._assemble(stated, place)

    def _value(self, field: str, given: Any, place: int) -> str | int:
        """A field's value, in the standard spelling."""
        choices = self.fields[field]
        value = given.strip().upper() if isinstance(given, str) else given
        if field in self.numbers and isinstance(value, str) and NUMERAL.fullmatch(value):
            value = float(value)  # unlike `int`, it takes any number of digits
        if isinstance(value, bool) or value not in choices:
            raise SceneError(
                f"piece {place}: unknown {field} {quoted(given)}; expected {self._expected(field)}"
            )
        return value if isinstance(value, str) else int(value)

    def _expected(self, field: str) -> str:
        if numbers := self.numbers.get(field):
            return f"a whole number from {numbers[0]} to {numbers[-1]}"
        return one_of(self.fields[field])

    def _assemble(self, stated: Iterable[tuple[str, str | int]], place: int) -> int:
        values: dict[str, str | int] = {}
        for field, value in stated:
            if values.setdefault(field, value) != value:
                raise SceneError(f"piece {place} has two {field}s: {values[field]} and {value}")
        for field in self.fields:
            if field not in values:
                raise SceneError(f"piece {place} has no {field}; expected {self._expected(field)}")
        return self._number_of[tuple(values[field] for field in self.fields)]


_Listed = tuple[tuple[str, tuple[str, ...] | range], ...]
_shared_vocabulary = functools.cache(Vocabulary)


def vocabulary_of(
    fields: Mapping[str, Sequence[str] | range],
    larger: str | None,
    noun: str | None,
    derived: tuple[Derived, ...] = (),
    operators: tuple[str, ...] = (),
) -> Vocabulary:
    """The one vocabulary with these words, so that games with the same pieces share scenes."""
    listed = [(name, own if isinstance(own, range) else tuple(own)) for name, own in fields.items()]
    return _shared_vocabulary(tuple(listed), larger, noun, derived, operators)


class Setting(Protocol):
    """What reading a scene or a rule needs to know of a world."""

    @property
    def name(self) -> str: ...
    @property
    def positional(self) -> bool: ...
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def places(self) -> tuple[str, ...]: ...
    def __hash__(self) -> int: ...


def setting_of(world: Setting | str) -> Setting:
    """The world itself, or the standard game's world with this name or tier."""
    if not isinstance(world, str) and hasattr(world, "vocabulary"):
        return world
    from zendo_core.definitions import STANDARD  # late, since a game is made of scenes and rules

    return STANDARD.world_of(str(world))


def _scene_in(vocabulary: Vocabulary, numbers: bytes) -> Scene:
    return vocabulary.scene(numbers)


def _piece_in(vocabulary: Vocabulary, number: int) -> Piece:
    return vocabulary.pieces[number]


_standard = shipped.table("standard")
Scene.vocabulary = vocabulary_of(_standard["attributes"], _standard["larger"], _standard["noun"])
Scene.vocabulary.scene = functools.partial(bytes.__new__, Scene)
