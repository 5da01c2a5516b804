"""The words that a game's file adds to the rule language, checked and in the standard spelling."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from zendo_core.definitions.schema import (
    MAX_CONSTANTS,
    MAX_MAGNITUDE,
    GameKeys,
    Span,
    check_limit,
    under,
)
from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.rules.parser import KEYWORDS, OPTIONAL
from zendo_core.scenes import Derived, Vocabulary, vocabulary_of

MAX_ATTRIBUTES = 8
MAX_VALUES = 32
MAX_PIECE_TYPES = 255

_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_USUAL_VARIABLE = re.compile(r"x\d+")


def with_checked_words(keys: GameKeys) -> GameKeys:
    """The keys, with attributes, places and operators in lower case, and values in upper case."""
    keys = replace(keys, operators=tuple(map(str.lower, keys.operators)))
    _check_numerals_and_operators(keys)
    words = _Words(keys.operators)
    attributes = {}
    for name, values in keys.attributes.items():
        with under(f"attributes.{name}"):
            attributes[words.claim(name, "the name of an attribute")] = words.values(name, values)
    derived = {}
    for name, table in keys.derived.items():
        with under(f"derived.{name}"):
            key = words.claim(name, "the name of an attribute")
            derived[key] = _derived(name, table, attributes, words)
    worlds = {}
    for name, world in keys.worlds.items():
        with under(f"worlds.{name}.places"):
            worlds[name] = replace(world, places=words.places(world.places))
    keys = replace(keys, attributes=attributes, derived=derived, worlds=worlds)
    _check_sizes(keys)
    return replace(
        keys, larger=keys.larger and keys.larger.lower(), noun=keys.noun and keys.noun.lower()
    )


def vocabulary_in(keys: GameKeys) -> Vocabulary:
    """The vocabulary of keys whose words are checked."""
    fields = {name: _listed(values) for name, values in keys.attributes.items()}
    derived = []
    for name, table in keys.derived.items():
        values = [(value, own) for value, own in table.items() if not isinstance(own, str)]
        derived.append(Derived(name, str(table["of"]), tuple(values)))
    return vocabulary_of(fields, keys.larger, keys.noun, tuple(derived), keys.operators)


class _Words:
    """Rules forgive letter case, so each word can mean one thing only."""

    def __init__(self, operators: Sequence[str]) -> None:
        self._keywords = KEYWORDS | set(operators)
        self._uses: dict[str, str] = {}

    def claim(self, word: str, use: str) -> str:
        """Take a word for a use, and return it in lower case."""
        if not _WORD.fullmatch(word):
            raise ZendoError(
                f"{quoted(word)} is no word: it needs a letter from A to Z, "
                "and then at most 39 letters, digits or underscores"
            )
        lowered = word.lower()
        if lowered in self._keywords or _USUAL_VARIABLE.fullmatch(lowered):
            raise ZendoError(f"{quoted(word)} is a keyword or a variable of the rule language")
        if lowered in self._uses:
            raise ZendoError(f"{quoted(word)} is used twice: it is already {self._uses[lowered]}")
        self._uses[lowered] = use
        return lowered

    def values(self, attribute: str, values: tuple[str, ...] | Span) -> tuple[str, ...] | Span:
        if isinstance(values, Span):
            return values
        if not values:
            raise ZendoError('expected a list of values, such as ["RED", "BLUE"]')
        return tuple(self.claim(value, f"a value of {attribute}").upper() for value in values)

    def places(self, names: Sequence[str]) -> tuple[str, ...]:
        """One world's places. Another world may have the same."""
        places = tuple(self.claim(name, "a place") for name in names)
        for place in places:
            del self._uses[place]
        return places


def _derived(
    name: str, table: Mapping[str, Any], attributes: Mapping[str, Any], words: _Words
) -> dict[str, Any]:
    source = table.get("of")
    if not isinstance(source, str) or source.lower() not in attributes:
        raise ZendoError(f"of: expected the attribute that it follows from: {one_of(attributes)}")
    choices = _listed(attributes[source.lower()])
    values = {}
    for value, sources in table.items():
        if value == "of":
            continue
        if isinstance(sources, str) or not sources:
            raise ZendoError(f"{value}: expected a list of values of {source}")
        own = tuple(each.upper() if isinstance(each, str) else each for each in sources)
        if unknown := [each for each in own if each not in choices]:
            raise ZendoError(f"{value}: {quoted(unknown[0])} is no value of {source}")
        values[words.claim(value, f"a value of {name}").upper()] = own
    uses = Counter(each for own in values.values() for each in own)
    for choice in choices:
        if uses[choice] != 1:
            raise ZendoError(f"{choice} must be listed once, and not {uses[choice]} times")
    return {"of": source.lower(), **values}


def _listed(values: tuple[str, ...] | Span) -> tuple[str, ...] | range:
    return values.numbers if isinstance(values, Span) else values


def _check_numerals_and_operators(keys: GameKeys) -> None:
    if unknown := [op for op in keys.operators if op not in OPTIONAL]:
        raise ZendoError(f"operators: unknown {quoted(unknown[0])}; expected {one_of(OPTIONAL)}")
    with under("constants"):
        check_limit(len(keys.constants or ()), MAX_CONSTANTS, "numerals")
        if max(map(abs, keys.constants or ()), default=0) > MAX_MAGNITUDE:
            raise ZendoError(f"each must be from {-MAX_MAGNITUDE:,} to {MAX_MAGNITUDE:,}")


def _check_sizes(keys: GameKeys) -> None:
    """A number's values make pieces, but no tests, so they do not count as values."""
    fields = [_listed(values) for values in keys.attributes.values()]
    num_values = sum(len(values) for values in fields if not isinstance(values, range))
    num_values += sum(len(table) - 1 for table in keys.derived.values())
    with under("attributes"):
        if not fields:
            raise ZendoError("a game needs at least one")
        check_limit(len(fields) + len(keys.derived), MAX_ATTRIBUTES, "attributes")
        check_limit(num_values, MAX_VALUES, "values in all")
        check_limit(math.prod(map(len, fields)), MAX_PIECE_TYPES, "pieces")
