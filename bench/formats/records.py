"""The records of a run file, and their conversion to and from the game's own types."""

import functools
from collections.abc import Iterable
from typing import Any, Self

from msgspec import UNSET, Raw, Struct, UnsetType

from zbench.formats.turns import read_scene, write_scene
from zbench.players.protocol import Reply, ToolCall
from zendo_core import shipped
from zendo_core.definitions import STANDARD, GameDefinition, Terms
from zendo_core.errors import ZendoError
from zendo_core.game.setup import Interventions, Item
from zendo_core.scenes import Scene, Vocabulary
from zendo_core.seeding import derive_seed

FORMAT = "zbench-run"
VERSION = 4
"""A run is written in the lowest version, from 2 on, that can hold it: see `version_for`."""


class Planned(Struct, frozen=True, gc=False):
    """A game that a run means to play. Ranks count from 0, in its manifest's order."""

    task_id: str
    tier: str
    family: str
    tier_rank: int
    family_rank: int
    digest: str = ""
    """Of its item, in a run file."""


def item_digest(item: Item) -> str:
    return f"{item.seed:016x}"


class ManifestName(Struct, frozen=True, omit_defaults=True):
    name: str
    hash: str
    games: int = 0
    held_out: tuple[str, ...] = ()
    """The families that training leaves out. Version 1 does not say."""


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """All that can change what a player sees or answers. A resume must repeat it."""

    player: dict[str, Any]
    seed: int = 0
    force: int = 0
    max_experiments: int | None = None
    show_consistent: bool = False
    scaffold: str | None = None
    prompts: int = 1
    """The version of the presentation."""
    presentation: str = "stateless"
    budget: int | None = None
    submissions: int | None = None
    """Each is None where the game's own holds."""
    prompt: str | None = None
    """The user's own system prompt, with its placeholders."""
    hypotheses: bool | UnsetType = UNSET
    counterexamples: bool | UnsetType = UNSET
    yoke: str | UnsetType = UNSET
    """The arm whose experiments are given, with a digest of them.

    A run that does not use one of these three leaves its key out."""

    @property
    def asks_hypotheses(self) -> bool:
        return self.hypotheses is True

    def version_for(self, definition: GameDefinition) -> int:
        """The lowest version of the format that holds a run of a game with these settings."""
        if self.yoke or self.counterexamples is False or definition.version > 1:
            return 4
        return 3 if self.asks_hypotheses else 2

    def default_arm(self, definition: GameDefinition) -> str:
        """The name of an arm that was given none: the player, and each setting that is unusual."""
        parts = [
            str(self.player.get("model") or self.player.get("player")).rsplit("/")[-1],
            definition is not STANDARD and definition.name,
            self.presentation != "stateless" and self.presentation,
            self.prompt and f"prompt{derive_seed(self.prompt) % 16**4:04x}",
            self.budget and f"budget{self.budget}",
            self.submissions and f"submissions{self.submissions}",
            self.force and f"force{self.force}",
            self.max_experiments is not None and f"max{self.max_experiments}",
            self.show_consistent and "show",
            self.counterexamples is False and "no-counterexamples",
            self.yoke and f"yoked-{self.yoke.rpartition(' ')[0]}",
            self.scaffold,
            self.asks_hypotheses and "hypotheses",
            self.seed and f"seed{self.seed}",
        ]
        return "-".join(str(part) for part in parts if part)

    @property
    def interventions(self) -> Interventions:
        return _interventions(
            self.force,
            self.max_experiments,
            self.show_consistent,
            self.budget,
            self.submissions,
            self.counterexamples is not False,
            bool(self.yoke),
        )


_interventions = functools.lru_cache(maxsize=64)(Interventions)  # every game of a run asks


class Seed(Struct, gc=False):
    """A labelled scene that a game starts with."""

    scene: Raw
    label: bool


def write_seeds(evidence: Iterable[tuple[Scene, bool]]) -> list[Seed]:
    return [Seed(write_scene(scene), label) for scene, label in evidence]


def read_seeds(seeds: Iterable[Seed], vocabulary: Vocabulary) -> tuple[tuple[Scene, bool], ...]:
    return tuple([(read_scene(seed.scene, vocabulary), seed.label) for seed in seeds])


class Header(Struct, tag="header", kw_only=True, omit_defaults=True, dict=True):
    format: str
    version: int
    arm: str
    manifest: ManifestName
    settings: Settings
    versions: dict[str, str]
    notice: str | None = None
    shard: tuple[int, int] | None = None
    game: dict[str, Any] | None = None
    """The whole definition. Version 1 has none, and means the standard game."""
    planned: list[Planned]
    given: dict[str, list[Seed]] = {}
    """In a yoked run, each game's first turns, by its task id: another player's experiments."""

    @functools.cached_property
    def definition(self) -> GameDefinition:
        return STANDARD if self.game is None else _stored_game(self.game)

    @functools.cached_property
    def terms(self) -> Terms:
        """The budget and costs that the run was played under."""
        return self.settings.interventions.terms(self.definition)

    @functools.cached_property
    def plans(self) -> dict[str, Planned]:
        return {plan.task_id: plan for plan in self.planned}

    def given_to(self, task_id: str) -> tuple[tuple[Scene, bool], ...]:
        return read_seeds(self.given.get(task_id, ()), self.definition.vocabulary)

    def flat_settings(self) -> dict[str, Any]:
        """The settings under one-word names, for comparing."""
        settings = {name: getattr(self.settings, name) for name in Settings.__struct_fields__}
        player = settings.pop("player")
        return {
            "manifest": f"{self.manifest.name} {self.manifest.hash[:16]}",
            **player,
            **{name: value for name, value in settings.items() if value is not UNSET},
            "budget": self.terms.budget,
            "submissions": self.terms.submissions,
            "game": f"{self.definition.name} {self.definition.hash[:16]}",
        }


def changed_settings(a: Header, b: Header) -> dict[str, tuple[Any, Any]]:
    """The settings in which two runs differ, with the value in each."""
    changed = differences(a.flat_settings(), b.flat_settings())
    if None in changed.get("captured", ()):  # the first releases did not record it
        del changed["captured"]
    for old, new in ((a, b), (b, a)):
        if old.version == 1 < new.version:
            # What a player has said of itself only since then cannot be held against the old file.
            for name in new.settings.player.keys() - old.settings.player.keys():
                changed.pop(name, None)
    return changed


def differences(a: dict[str, Any], b: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (a.get(name), b.get(name)) for name in a | b if a.get(name) != b.get(name)}


class StoredItem(Struct, kw_only=True, gc=False):
    task_id: str
    tier: str
    family: str = ""
    """It follows from the rule, so a manifest may leave it out."""
    rule: str
    seeds: list[Seed]

    @classmethod
    def of(cls, item: Item) -> Self:
        seeds = write_seeds(item.seeds)
        return cls(
            task_id=item.task_id, tier=item.tier, family=item.family, rule=item.rule, seeds=seeds
        )


class GameStart(StoredItem, tag="game"):
    """Written before a game's first decision."""


class Hint(Struct, tag="hint"):
    """A person asked for a hint."""

    task_id: str


class Decision(Struct, tag="decision", omit_defaults=True, gc=False):
    """A decision without its texts, which the decoder then skips unread."""

    task_id: str
    number: int
    """That of its turn, counted from 1. Given turns come first, and are no decisions."""
    shown: str
    """The digest of the messages that the player was sent."""
    turn: Raw
    """Its JSON, which a `TurnReader` reads."""
    outcome: str | None = None
    finish: str = "stop"
    forced_close: bool = False
    ambiguous: bool = False
    """Its reply held other actions than the one that was played."""
    model: str | None = None
    """The name under which the server answered."""
    any_model: bool = False
    """The run allowed that name to change."""
    usage: dict[str, Any] | None = None
    time: float | None = None
    """When the reply arrived, in seconds since 1970 (UTC). No result depends on it."""
    latency: float | None = None
    """The seconds that the last try took."""
    tries: int | None = None
    throttled: int = 0
    """How many of them met a rate or usage limit."""
    dropped: tuple[str, ...] = ()
    source: str | None = None
    """The hash of the function that replied, or of its values, where it is not the header's."""
    provider: str | None = None


class FullDecision(Decision, tag="decision"):
    reply: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    fingerprint: str | None = None
    raw_finish: dict[str, Any] | None = None
    attached: dict[str, Any] | None = None
    """What goes back to the server with this turn. No `shown` covers it."""

    def to_reply(self) -> Reply:
        """All of the reply that its move and later messages depend on."""
        calls, attached = self.tool_calls, self.attached
        return Reply(self.reply, self.reasoning, self.finish, tool_calls=calls, attached=attached)


def _stored_game(table: dict[str, Any]) -> GameDefinition:
    """A header's game. The order of its attributes and tiers is lost if a tool sorts the keys."""
    if "version" not in table or next(iter(table)) == "version":
        return GameDefinition.from_json(table)
    for name in shipped.NAMES:
        if table == GameDefinition.named(name).to_json():
            return GameDefinition.named(name)
    raise ZendoError(
        "the game's keys were put in another order, as by jq -S, but their order is part of the "
        "game; use the file as zbench wrote it"
    )
