"""Pieces and scenes, and their JSON and typed forms."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from zendo_core.errors import SceneError, one_of, quoted

ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "color": ("RED", "BLUE", "GREEN", "YELLOW"),
    "shape": ("PYRAMID", "BLOCK", "WEDGE"),
    "size": ("SMALL", "MEDIUM", "LARGE"),
    "orientation": ("UPRIGHT", "FLAT"),
}
ATTRIBUTE_OF = {value: attribute for attribute, values in ATTRIBUTES.items() for value in values}
VALUES = tuple(ATTRIBUTE_OF)
"""The 12 values. A value's position here numbers the test "attribute = value" in kernels."""


class Piece(NamedTuple):
    color: str
    shape: str
    size: str
    orientation: str

    def __str__(self) -> str:
        return " ".join(self).lower()


PIECES = tuple(itertools.starmap(Piece, itertools.product(*ATTRIBUTES.values())))
_NUMBER_OF: dict[tuple[str, ...], int] = {piece: number for number, piece in enumerate(PIECES)}
_values_of = operator.itemgetter(*ATTRIBUTES)


class Scene(bytes):
    """A row of pieces, held as one byte a piece: its position in `PIECES`.

    >>> scene = Scene.parse("red block small flat, large upright blue wedge")
    >>> scene.pieces[1].color
    'BLUE'
    """

    __slots__ = ()

    @classmethod
    def parse(cls, text: str) -> Scene:
        """Read pieces separated by commas, each of four words in any order and letter case."""
        parts = [part.split() for part in re.split(r"[,;]", text) if part.strip()]
        if not parts:
            raise SceneError('a scene needs at least one piece, such as "red block small flat"')
        return cls(_from_words(words, place) for place, words in enumerate(parts, 1))

    @classmethod
    def from_json(cls, pieces: Any) -> Scene:
        """Read a decoded JSON list of pieces, in any letter case."""
        if not isinstance(pieces, list):
            raise SceneError(f"a scene is a list of pieces, not {quoted(pieces)}")
        if not pieces:
            raise SceneError("a scene needs at least one piece")
        try:
            # Files hold millions of pieces, nearly all in the standard spelling.
            if sum(map(len, pieces)) == len(ATTRIBUTES) * len(pieces):
                return cls([_NUMBER_OF[_values_of(piece)] for piece in pieces])
        except (KeyError, TypeError):
            pass
        return cls(_from_object(piece, place) for place, piece in enumerate(pieces, 1))

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return tuple(PIECES[number] for number in self)

    def to_json(self) -> list[dict[str, str]]:
        return [_OBJECTS[number].copy() for number in self]

    def __str__(self) -> str:
        return ", ".join(map(str, self.pieces))

    def __repr__(self) -> str:
        return f"Scene.parse({str(self)!r})"


_OBJECTS = tuple(piece._asdict() for piece in PIECES)


def _from_words(words: Iterable[str], place: int) -> int:
    stated = []
    for word in words:
        if word.upper() not in ATTRIBUTE_OF:
            expected = one_of(value.lower() for value in VALUES)
            raise SceneError(f"piece {place}: unknown word {quoted(word)}; expected {expected}")
        stated.append((ATTRIBUTE_OF[word.upper()], word.upper()))
    return _assemble(stated, place)


def _from_object(piece: Any, place: int) -> int:
    if not isinstance(piece, dict):
        raise SceneError(f"piece {place} must be an object, not {quoted(piece)}")
    stated = []
    for key, value in piece.items():
        attribute = str(key).strip().lower().replace("colour", "color")
        if attribute not in ATTRIBUTES:
            raise SceneError(
                f"piece {place}: unknown attribute {quoted(key)}; expected {one_of(ATTRIBUTES)}"
            )
        if not isinstance(value, str) or value.strip().upper() not in ATTRIBUTES[attribute]:
            expected = one_of(ATTRIBUTES[attribute])
            raise SceneError(
                f"piece {place}: unknown {attribute} {quoted(value)}; expected {expected}"
            )
        stated.append((attribute, value.strip().upper()))
    return _assemble(stated, place)


def _assemble(stated: Iterable[tuple[str, str]], place: int) -> int:
    values: dict[str, str] = {}
    for attribute, value in stated:
        if values.setdefault(attribute, value) != value:
            raise SceneError(f"piece {place} has two {attribute}s: {values[attribute]} and {value}")
    for attribute, choices in ATTRIBUTES.items():
        if attribute not in values:
            raise SceneError(f"piece {place} has no {attribute}; expected {one_of(choices)}")
    return _NUMBER_OF[Piece(**values)]
