"""A game as a file gives it, once the referee has checked it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from zbench.files.errors import FileError, MismatchError, Place
from zbench.formats.records import FullDecision, Header
from zbench.formats.spending import UNKNOWN, Spending
from zendo_core import Item, Scene, Turn, ZendoError, catalog
from zendo_core.catalogs.classes import RuleClass
from zendo_core.definitions import GameDefinition, Terms
from zendo_core.errors import quoted
from zendo_core.game.referee import Account, Dispute, settle, true_labels

_LABELLED_AT_ONCE = 512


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
    account = Account(definition.world_of(str(hidden.tier)), hidden, seeds, turns)
    return _settled(task_id, definition, account, true_labels([account])[0], place)


def settled_items(
    accounts: Mapping[str, Account], definition: GameDefinition, place: Place
) -> Iterator[Item]:
    """The items of accounts by task id. Their seeds are labelled many at a time."""
    task_ids = list(accounts)
    for start in range(0, len(task_ids), _LABELLED_AT_ONCE):
        batch = task_ids[start : start + _LABELLED_AT_ONCE]
        labels = true_labels([accounts[task_id] for task_id in batch])
        for task_id, own in zip(batch, labels, strict=True):
            yield _settled(task_id, definition, accounts[task_id], own, place)[0]


def _settled(
    task_id: str, definition: GameDefinition, account: Account, labels: list[bool], place: Place
) -> tuple[Item, tuple[Turn, ...]]:
    try:
        seeds, turns = settle(account, labels)
    except Dispute as dispute:
        raise dispute_at(place, task_id, dispute) from None
    hidden = account.hidden
    item = Item(task_id, str(hidden.tier), str(hidden.family), hidden.text, seeds, definition)
    return item, turns
