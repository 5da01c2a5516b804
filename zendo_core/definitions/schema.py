"""The keys of a game's file, and the checks that need nothing but the file."""

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec

from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.kernels.layout import MAX_PLACES

VERSION = 2
MAX_SCENES = 100_000_000
MAX_CANDIDATES = 100_000
MAX_BUDGET = 10_000
MAX_SUBMISSIONS = 100
MAX_SEEDS = 8
MAX_MAGNITUDE = 10_000
"""Of a number in a game's file."""
MAX_CONSTANTS = 64
USUAL_CONSTANTS = tuple(range(11))

_NAME = re.compile(r"[^\s,/]{1,80}")

Keys = TypeVar("Keys")
Grammar = dict[str, dict[str, int]]
"""Each symbol's productions, with their weights."""


class _Keys(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Span(_Keys, frozen=True, rename={"first": "from", "last": "to"}):
    """The whole numbers from one to another."""

    first: int
    last: int

    def __post_init__(self) -> None:
        if not -MAX_MAGNITUDE <= self.first <= self.last <= MAX_MAGNITUDE:
            raise ZendoError(
                f"from is at most to, and both lie from {-MAX_MAGNITUDE:,} to {MAX_MAGNITUDE:,}"
            )

    @property
    def numbers(self) -> range:
        return range(self.first, self.last + 1)


class Seeds(_Keys, frozen=True):
    """How many true and how many false scenes a game starts with."""

    true: int
    false: int

    def __post_init__(self) -> None:
        if not (0 <= self.true <= MAX_SEEDS and 0 <= self.false <= MAX_SEEDS):
            raise ZendoError(f"true and false must each be from 0 to {MAX_SEEDS}")


class Terms(_Keys, frozen=True):
    """What a player is given and may spend. A reply with no valid action costs an experiment."""

    budget: int = 30
    submissions: int = 2
    experiment_cost: int = 1
    submission_cost: int = 3
    seeds: Seeds = Seeds(1, 1)
    counterexamples: bool = True

    def __post_init__(self) -> None:
        for name in ("budget", "submissions", "experiment_cost", "submission_cost"):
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
    max_pieces: int | None = None
    ordered: bool = False
    places: tuple[str, ...] = ()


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
    values: dict[str, tuple[int | str, ...] | Span] = {}
    order: tuple[str, ...] = ()
    dev: int | None = None
    rules: int | None = None
    seed: int = 0
    grammar: Grammar = {}
    lure: str | None = None

    @property
    def is_drawn(self) -> bool:
        """Whether its rules are drawn from a grammar, and not listed by templates."""
        return self.rules is not None or bool(self.seed or self.grammar)


class GameKeys(_Keys, frozen=True, kw_only=True):
    version: int
    name: str
    goal: str | None = None
    larger: str | None = None
    noun: str | None = None
    operators: tuple[str, ...] = ()
    constants: tuple[int, ...] | None = None
    attributes: dict[str, tuple[str, ...] | Span]
    derived: dict[str, dict[str, str | tuple[int | str, ...]]] = {}
    worlds: dict[str, WorldKeys]
    tiers: dict[str, TierKeys] = {}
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
    """A decoded file's keys, each of the right type."""
    if not isinstance(table, Mapping):
        raise ZendoError(f"a game is a table of keys, not {quoted(table)}")
    _check_version(table.get("version"))
    _check_entries(table)
    keys = _convert(table, GameKeys)
    if keys.version == 1 and (key := next(_keys_of_version_2(keys), None)):
        raise ZendoError(f"{key}: this needs version = 2")
    if not keys.tiers and len(keys.worlds) == 1:
        only = TierKeys(next(iter(keys.worlds)))
        keys = msgspec.structs.replace(keys, tiers={each.tier: only for each in keys.families})
    return keys


def _check_entries(table: Mapping[str, Any]) -> None:
    """One entry at a time, since an error of the whole would not name the entry."""
    kinds: dict[str, Any] = {
        "attributes": tuple[str, ...] | Span,
        "derived": dict[str, str | tuple[int | str, ...]],
        "worlds": WorldKeys,
        "tiers": TierKeys,
    }
    for section, kind in kinds.items():
        if isinstance(entries := table.get(section), Mapping):
            for name, entry in entries.items():
                with under(f"{section}.{name}"):
                    _convert(entry, kind)
    if isinstance(families := table.get("families"), list):
        for number, entry in enumerate(families, 1):
            name = entry.get("name") if isinstance(entry, Mapping) else None
            with under(f"family {quoted(name) if name else number}"):
                _convert(entry, FamilyKeys)


def _convert(entry: Any, kind: type[Keys]) -> Keys:
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
    place = place.strip(".`").replace("[...]", "")
    if unknown := re.search(r"unknown field `(.*)`", cause):
        owners = {"play": Terms, "play.seeds": Seeds, "example": ExampleKeys, "values": Span}
        known = getattr(owners.get(place, kind), "__struct_encode_fields__", ("from", "to"))
        cause = f"unknown key {quoted(unknown[1])}; expected {one_of(known)}"
    elif missing := re.search(r"missing required field `(.*)`", cause):
        cause = f'the key "{missing[1]}" is missing'
    else:
        cause = cause[0].lower() + cause[1:].replace("`", "").replace(" | null", "")
    raise ZendoError(f"{place}: {cause}" if place else cause)


def _check_version(version: Any) -> None:
    if type(version) is not int or version < 1:
        raise ZendoError(f"version: a game's file starts with version = {VERSION}")
    if version > VERSION:
        raise ZendoError(
            f"version: {version} is newer than this zbench reads ({VERSION}); upgrade zbench"
        )


def _keys_of_version_2(keys: GameKeys) -> Iterator[str]:
    """Those that the file has. A zbench that reads only version 1 would not know them."""
    yield from (key for key in ("goal", "operators", "constants", "derived") if getattr(keys, key))
    yield from (f"attributes.{name}" for name, own in keys.attributes.items() if type(own) is Span)
    yield from (f"worlds.{name}.places" for name, world in keys.worlds.items() if world.places)
    for key in ("seeds", "counterexamples"):
        if getattr(keys.play, key) != getattr(Terms(), key):
            yield f"play.{key}"
    for family in keys.families:
        if family.lure is not None or Span in map(type, family.values.values()):
            yield f"family {quoted(family.name)}: {'values' if family.lure is None else 'lure'}"


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ZendoError(f"there are {count:,} {what}, and the limit is {limit:,}")


def check_references(keys: GameKeys) -> None:
    """Every name is sound, and what it names exists."""
    _check_names("name", [keys.name])
    _check_names("worlds", keys.worlds)
    _check_names("tiers", keys.tiers)
    _check_names("families", [family.name for family in keys.families])
    words = [name for name, own in keys.attributes.items() if not isinstance(own, Span)]
    words += keys.derived
    for key in ("larger", "noun"):
        if (attribute := getattr(keys, key)) is not None:
            if attribute in keys.attributes and attribute not in words:
                raise ZendoError(f"{key}: {attribute} is numeric, and this needs one of words")
            _check_known(key, attribute, "attribute", words)
    for name, tier in keys.tiers.items():
        _check_known(f"tiers.{name}", tier.world, "world", keys.worlds)
        if name.lower() in {world.lower() for world in keys.worlds if world != tier.world}:
            raise ZendoError(f"tiers.{name}: another world has that name")
    for family in keys.families:
        _check_known(f"family {quoted(family.name)}", family.tier, "tier", keys.tiers)
        if (family.dev or 0) < 0:
            raise ZendoError(f"family {quoted(family.name)}: dev cannot be negative")
    for name, world in keys.worlds.items():
        with under(f"worlds.{name}"):
            _check_size(world)
        if all(tier.world != name for tier in keys.tiers.values()):
            raise ZendoError(f"worlds.{name}: no tier is in this world")
    if empty := keys.tiers.keys() - {family.tier for family in keys.families}:
        raise ZendoError(f"tiers.{min(empty)}: no family is in this tier")
    if not any(tier.headline for tier in keys.tiers.values()):
        raise ZendoError("tiers: at least one must count in the headline")


def _check_size(world: WorldKeys) -> None:
    if (world.max_pieces is None) == (not world.places):
        raise ZendoError('expected either "max_pieces" or "places"')
    check_limit(len(world.places), MAX_PLACES, "places")
    if world.max_pieces is not None and not 1 <= world.max_pieces <= MAX_PLACES:
        raise ZendoError(f"max_pieces is {world.max_pieces:,}, and must be from 1 to {MAX_PLACES}")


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


def _check_known(key: str, name: str, what: str, known: Collection[str]) -> None:
    if name not in known:
        expected = one_of(known) if known else "none"
        raise ZendoError(f"{key}: unknown {what} {quoted(name)}; expected {expected}")
