"""A game as a file gives it, once the referee has checked it."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from zbench.files.errors import FileError, MismatchError, Place, at
from zbench.formats.records import FullDecision, Header
from zbench.formats.spending import UNKNOWN, Spending
from zendo_core import Item, Scene, Turn, catalog
from zendo_core.catalogs.classes import RuleClass
from zendo_core.definitions import GameDefinition, Terms
from zendo_core.errors import quoted
from zendo_core.game.referee import Account, Dispute, settle, true_labels


class PlayedGame(Struct, frozen=True, gc=False):
    """A game whose labels and verdicts are known to be right."""

    item: Item
    hidden: RuleClass
    turns: tuple[Turn, ...]
    outcome: str | None
    """"win", "loss", or None while the game is unfinished."""
    place: Place
    header: Header | None = None
    """That of its run file; a transcript has none."""
    forced_closings: int = 0
    hints: int = 0
    decisions: tuple[FullDecision, ...] = ()
    """With their texts, if those were asked for."""
    spending: Spending = UNKNOWN

    @property
    def terms(self) -> Terms:
        """The budget and costs that it was played under; for a transcript, its game's own."""
        return self.header.terms if self.header else self.item.definition.terms

    def continues(self, other: PlayedGame) -> bool:
        """Whether the other is a record of this very game, perhaps an earlier one."""
        if (self.hidden, self.item.seeds) != (other.hidden, other.item.seeds):
            return False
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
    subject = f"game {quoted(task_id)}: the hidden rule"
    with at(place, subject):
        found = catalog(world).find(rule)
    if found is None:
        raise MismatchError(
            place,
            f"{subject} is no class of the {world.name} world's catalog in the game "
            f"{definition.name}; other rules need a game that lists them, given with --game",
        )
    if found.tier != tier:
        raise MismatchError(place, f"{subject} belongs to {found.tier}, not to {tier}")
    return found


def dispute_at(place: Place, task_id: str, dispute: Dispute, word: str = "turn") -> FileError:
    """The error for a dispute. `word` is what the file calls a turn."""
    if dispute.turn:
        part = f"{word} {dispute.turn}"
    else:
        part = f"seed {dispute.seed}" if dispute.seed else "seeds"
    kind = MismatchError if dispute.is_mismatch else FileError
    return kind(place, f"game {quoted(task_id)}, {part}: {dispute.cause}")


def settled_item(
    task_id: str,
    definition: GameDefinition,
    hidden: RuleClass,
    seeds: Sequence[tuple[Scene, bool | None]],
    turns: Sequence[Turn],
    place: Place,
) -> tuple[Item, tuple[Turn, ...]]:
    """The item and the turns of a game that one place describes, with nothing left unstated."""
    tier = str(hidden.tier)
    account = Account(definition.world_of(tier), hidden, seeds, turns)
    try:
        true_seeds, true_turns = settle(account, true_labels([account])[0])
    except Dispute as dispute:
        raise dispute_at(place, task_id, dispute) from None
    item = Item(task_id, tier, str(hidden.family), hidden.text, true_seeds, definition)
    return item, true_turns
