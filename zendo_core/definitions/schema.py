"""The keys of a game's file, and the checks that need nothing but the file."""

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.kernels.layout import MAX_PLACES
from zendo_core.rules.parser import KEYWORDS

VERSION = 1
MAX_ATTRIBUTES = 8
MAX_VALUES = 32
MAX_PIECE_TYPES = 255
MAX_SCENES = 100_000_000
MAX_CANDIDATES = 100_000
MAX_BUDGET = 10_000
MAX_SUBMISSIONS = 100

_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_USUAL_VARIABLE = re.compile(r"x\d+")
_NAME = re.compile(r"[^\s,/]{1,80}")

Keys = TypeVar("Keys", bound=msgspec.Struct)
Grammar = dict[str, dict[str, int]]
"""Each symbol's productions, with their weights."""


class _Keys(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Terms(_Keys, frozen=True):
    """What a player may spend. A reply with no valid action costs as much as an experiment."""

    budget: int = 30
    submissions: int = 2
    experiment_cost: int = 1
    submission_cost: int = 3

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            most = MAX_SUBMISSIONS if name == "submissions" else MAX_BUDGET
            if not 1 <= getattr(self, name) <= most:
                raise ZendoError(f"{name} must be from 1 to {most:,}, not {getattr(self, name):,}")
        if self.budget < self.submission_cost:
            raise ZendoError(
                f"a budget of {self.budget} pays for no submission, "
                f"which costs {self.submission_cost}"
            )

    @property
    def usable_submissions(self) -> int:
        """How many of the submissions on offer the budget can pay for."""
        return min(self.submissions, self.budget // self.submission_cost)

    @property
    def spare_experiments(self) -> int:
        """How many experiments leave every submission affordable."""
        spare = self.budget - self.submissions * self.submission_cost
        return max(0, spare // self.experiment_cost)


class WorldKeys(_Keys, frozen=True):
    max_pieces: int
    ordered: bool = False


class TierKeys(_Keys, frozen=True):
    world: str
    headline: bool = True


class ExampleKeys(_Keys, frozen=True):
    piece: str | None = None
    rule: str | None = None
    meaning: str | None = None


class FamilyKeys(_Keys, frozen=True):
    name: str
    tier: str
    rule: str | tuple[str, ...]
    where: str | tuple[str, ...] = ()
    values: dict[str, tuple[int | str, ...]] = {}
    order: tuple[str, ...] = ()
    dev: int | None = None
    rules: int | None = None
    seed: int = 0
    grammar: Grammar = {}

    @property
    def is_drawn(self) -> bool:
        """Whether its rules are drawn from a grammar, and not listed by templates."""
        return self.rules is not None or bool(self.seed or self.grammar)


class GameKeys(_Keys, frozen=True, kw_only=True):
    version: int
    name: str
    larger: str | None = None
    noun: str | None = None
    attributes: dict[str, tuple[str, ...]]
    worlds: dict[str, WorldKeys]
    tiers: dict[str, TierKeys]
    play: Terms = Terms()
    example: ExampleKeys = ExampleKeys()
    avoid: tuple[str, ...] = ()
    grammar: Grammar = {}
    families: tuple[FamilyKeys, ...]


@contextlib.contextmanager
def under(key: str) -> Iterator[None]:
    """Put the key or family in front of the errors that arise inside."""
    try:
        yield
    except ZendoError as error:
        raise ZendoError(f"{key}: {error}") from None


def read_keys(table: Any) -> GameKeys:
    """A decoded file's keys, with attributes in lower case and values in upper case."""
    if not isinstance(table, Mapping):
        raise ZendoError(f"a game is a table of keys, not {quoted(table)}")
    _check_version(table.get("version"))
    # One entry at a time first, since an error of the whole would not name the entry.
    for section, kind in (("worlds", WorldKeys), ("tiers", TierKeys)):
        if isinstance(entries := table.get(section), Mapping):
            for name, entry in entries.items():
                with under(f"{section}.{name}"):
                    _convert(entry, kind)
    if isinstance(families := table.get("families"), list):
        for number, entry in enumerate(families, 1):
            name = entry.get("name") if isinstance(entry, Mapping) else None
            with under(f"family {quoted(name) if name else number}"):
                _convert(entry, FamilyKeys)
    if isinstance(attributes := table.get("attributes"), Mapping):
        _check_attributes(attributes)
    keys = _convert(table, GameKeys)
    keys = msgspec.structs.replace(
        keys,
        attributes={
            name.lower(): tuple(value.upper() for value in values)
            for name, values in keys.attributes.items()
        },
        larger=keys.larger and keys.larger.lower(),
        noun=keys.noun and keys.noun.lower(),
    )
    _check_references(keys)
    return keys


def _convert(entry: Any, kind: type[Keys]) -> Keys:
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
    if unknown := re.search(r"unknown field `(.*)`", cause):
        owner = {"play`": Terms, "example`": ExampleKeys}.get(place, kind)
        cause = f"unknown key {quoted(unknown[1])}; expected {one_of(owner.__struct_fields__)}"
    elif missing := re.search(r"missing required field `(.*)`", cause):
        cause = f'the key "{missing[1]}" is missing'
    else:
        cause = cause[0].lower() + cause[1:].replace("`", "")
    raise ZendoError(f"{place.removesuffix('`')}: {cause}" if place else cause)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise ZendoError(f"version: a game's file starts with version = {VERSION}")
    if version > VERSION:
        raise ZendoError(
            f"version: {version} is newer than this zbench reads ({VERSION}); upgrade zbench"
        )


def _check_attributes(attributes: Mapping[str, Any]) -> None:
    users: dict[str, str] = {}
    for name, values in attributes.items():
        with under(f"attributes.{name}"):
            if not isinstance(values, list | tuple) or not values:
                raise ZendoError('expected a list of values, such as ["RED", "BLUE"]')
            _claim_word(name, "the name of an attribute", users)
            for value in values:
                _claim_word(value, f"a value of {name}", users)
    sizes = [len(values) for values in attributes.values()]
    with under("attributes"):
        if not sizes:
            raise ZendoError("a game needs at least one")
        check_limit(len(sizes), MAX_ATTRIBUTES, "attributes")
        check_limit(sum(sizes), MAX_VALUES, "values in all")
        check_limit(math.prod(sizes), MAX_PIECE_TYPES, "pieces")


def _claim_word(word: Any, use: str, users: dict[str, str]) -> None:
    """Rules forgive letter case, so each word can mean one thing only."""
    if not isinstance(word, str) or not _WORD.fullmatch(word):
        raise ZendoError(
            f"{quoted(word)} is no word: it needs a letter from A to Z, "
            "and then at most 39 letters, digits or underscores"
        )
    if word.lower() in KEYWORDS or _USUAL_VARIABLE.fullmatch(word.lower()):
        raise ZendoError(f"{quoted(word)} is a keyword or a variable of the rule language")
    if word.lower() in users:
        raise ZendoError(f"{quoted(word)} is used twice: it is already {users[word.lower()]}")
    users[word.lower()] = use


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ZendoError(f"there are {count:,} {what}, and the limit is {limit:,}")


def _check_references(keys: GameKeys) -> None:
    _check_names("name", [keys.name])
    _check_names("worlds", keys.worlds)
    _check_names("tiers", keys.tiers)
    _check_names("families", [family.name for family in keys.families])
    for key in ("larger", "noun"):
        if (attribute := getattr(keys, key)) is not None:
            _check_known(key, attribute, "attribute", keys.attributes)
    for name, tier in keys.tiers.items():
        _check_known(f"tiers.{name}", tier.world, "world", keys.worlds)
        if name.lower() in {world.lower() for world in keys.worlds if world != tier.world}:
            raise ZendoError(f"tiers.{name}: another world has that name")
    for family in keys.families:
        _check_known(f"family {quoted(family.name)}", family.tier, "tier", keys.tiers)
        if (family.dev or 0) < 0:
            raise ZendoError(f"family {quoted(family.name)}: dev cannot be negative")
    for name, world in keys.worlds.items():
        if not 1 <= world.max_pieces <= MAX_PLACES:
            raise ZendoError(
                f"worlds.{name}: max_pieces is {world.max_pieces:,}, "
                f"and must be from 1 to {MAX_PLACES}"
            )
        if all(tier.world != name for tier in keys.tiers.values()):
            raise ZendoError(f"worlds.{name}: no tier is in this world")
    if empty := keys.tiers.keys() - {family.tier for family in keys.families}:
        raise ZendoError(f"tiers.{min(empty)}: no family is in this tier")
    if not any(tier.headline for tier in keys.tiers.values()):
        raise ZendoError("tiers: at least one must count in the headline")


def _check_names(key: str, names: Iterable[str]) -> None:
    """Names are typed in lists on the command line, in any letter case."""
    taken: set[str] = set()
    for name in names:
        if not (_NAME.fullmatch(name) and name.isprintable()):
            raise ZendoError(
                f"{key}: {quoted(name)} is no name: "
                "it needs 1 to 80 characters, and no space, comma or slash"
            )
        if name.lower() in taken:
            raise ZendoError(f"{key}: two are named {quoted(name)}")
        taken.add(name.lower())
    if not taken:
        raise ZendoError(f"{key}: a game needs at least one")


def _check_known(key: str, name: str, what: str, known: Mapping[str, Any]) -> None:
    if name not in known:
        raise ZendoError(f"{key}: unknown {what} {quoted(name)}; expected {one_of(known)}")
