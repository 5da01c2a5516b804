"""One game: as a reader gathers it for the table, and as the table shows it."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec import Struct

from zbench.files.errors import AnyPath, FileError, MismatchError, Place
from zbench.formats.records import Decision, FullDecision, Header
from zendo_core import Item, RuleClass, Turn, ZendoError, catalog
from zendo_core.definitions import GameDefinition, Terms
from zendo_core.errors import quoted


@dataclass(frozen=True, eq=False)
class GameSource:
    """Where some games come from: a run under its header, or a file's transcripts of one arm."""

    path: AnyPath
    definition: GameDefinition
    terms: Terms
    header: Header | None = None
    arm: str | None = None
    repeat: str | None = None
    """What tells its transcripts from other plays of the same items."""


class NewGame(Struct, gc=False):
    """A row for `GameTable.of_new`. Its steps are rows from `steps`, the seeds first."""

    source: GameSource
    task_id: str
    hidden: RuleClass
    rule: str
    line: int | None
    seeds: int
    steps: list[bytes]
    lines: list[int] = []
    """The lines of its last steps, where those are not on the game's own."""
    outcome: str | None = None
    decisions: list[Decision] = []
    hints: int = 0


class PlayedGame(Struct, frozen=True, gc=False):
    """One game of a table."""

    item: Item
    hidden: RuleClass
    turns: tuple[Turn, ...]
    outcome: str | None
    """"win", "loss", or None while the game is unfinished."""
    place: Place
    header: Header | None = None
    """That of its run file; a transcript has none."""
    hints: int = 0
    decisions: tuple[FullDecision, ...] = ()
    """With their texts, if those were asked for."""
    cut_off: int = 0
    """How many of its replies were cut off."""
    lines: tuple[int, ...] = ()
    """The line of each turn, or 0."""
    repeat: str | None = None
    """As its transcript names it."""

    @property
    def terms(self) -> Terms:
        """The budget and costs that it was played under; for a transcript, its game's own."""
        return self.header.terms if self.header else self.item.definition.terms

    @property
    def moves(self) -> list[tuple[Turn, FullDecision]]:
        """In a run, each turn that was not given, with its decision."""
        own = [turn for turn in self.turns if not turn.given]
        return list(zip(own, self.decisions, strict=True))

    def place_of(self, number: int) -> Place:
        """Where the turn with this number is, counted from 1."""
        return Place(self.place.path, self.lines[number - 1] or None)

    def continues(self, other: PlayedGame) -> bool:
        """Whether a game with the same start is a record of this one, perhaps an earlier one."""
        if other.outcome:
            return (self.turns, self.outcome) == (other.turns, other.outcome)
        return self.turns[: len(other.turns)] == other.turns

    def __repr__(self) -> str:
        state = self.outcome or "unfinished"
        return f"<PlayedGame {self.item.task_id}: {len(self.turns)} turns, {state}>"


def hidden_class(
    rule: str, tier: str, definition: GameDefinition, place: Place, task_id: str
) -> RuleClass:
    """The class of a game's hidden rule, which must be in the catalog and of this tier."""
    world = definition.world_of(tier)
    try:
        found = catalog(world).find(rule)
    except ZendoError as error:
        raise FileError(place, f"game {quoted(task_id)}: the hidden rule: {error}") from None
    if found is not None and found.tier == tier:
        return found
    if found is None:
        cause = (
            f"is no class of the {world.name} world's catalog in the game {definition.name}; "
            "other rules need a game that lists them, given with --game"
        )
    else:
        cause = f"belongs to {found.tier}, not to {tier}"
    raise MismatchError(place, f"game {quoted(task_id)}: the hidden rule {cause}")
