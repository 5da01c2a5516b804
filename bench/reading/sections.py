"""Gather a run's records into games, and hold those against the rules of play."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from msgspec import Raw, Struct
from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, MismatchError, Place, at
from zbench.formats.games import PlayedGame, dispute_at, hidden_class
from zbench.formats.records import Decision, FullDecision, GameStart, Header, Hint, Planned
from zbench.formats.spending import spending_of
from zbench.formats.turns import TurnReader
from zendo_core import Game, Item, RuleClass, Turn, ZendoError
from zendo_core.definitions.schema import under
from zendo_core.errors import quoted
from zendo_core.game.referee import Account, Dispute, check_outcome, settle, true_labels

log = logging.getLogger("zbench")


class RecordedGame(Struct, gc=False):
    """A game's records. They are well formed, but their labels and verdicts are not yet checked."""

    header: Header
    plan: Planned
    place: Place
    item: Item
    hidden: RuleClass
    decisions: list[Decision]
    turns: list[Turn]
    lines: list[int | None]
    """The line of each decision."""
    hints: int = 0

    def place_of(self, number: int | None) -> Place:
        """Where the decision with this number is, or else where the game starts."""
        return Place(self.place.path, self.lines[number - 1]) if number else self.place

    def checked(self) -> PlayedGame:
        """The game, once the referee agrees. `check_games` is quicker for many."""
        return check_games([self])[0]


def check_games(games: Sequence[RecordedGame]) -> list[PlayedGame]:
    """The games, without their texts, once the referee agrees with all that they state."""
    accounts = [
        Account(game.item.world, game.hidden, game.item.seeds, game.turns) for game in games
    ]
    return list(map(_checked, games, accounts, true_labels(accounts)))


def with_texts(played: PlayedGame, recorded: RecordedGame) -> PlayedGame:
    """The game with those of its decisions whose texts were read."""
    decisions = (each for each in recorded.decisions if isinstance(each, FullDecision))
    return replace(played, decisions=tuple(decisions))


def _checked(game: RecordedGame, account: Account, labels: list[bool]) -> PlayedGame:
    decisions = game.decisions
    stated = decisions[-1].outcome if decisions else None
    fresh = Game(game.item, game.header.settings.interventions)
    try:
        _, turns = settle(account, labels)
        outcome = check_outcome(fresh, turns, stated and stated.lower())
    except Dispute as dispute:
        place = game.place_of(dispute.turn)
        raise dispute_at(place, game.item.task_id, dispute, "decision") from None
    forced_closings = sum([decision.forced_close for decision in decisions])
    return PlayedGame(
        game.item,
        game.hidden,
        turns,
        outcome,
        game.place,
        game.header,
        forced_closings,
        game.hints,
        spending=spending_of(decisions),
    )


class Section:
    """The records under one header. Only games in progress are held whole."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.playing: dict[str, RecordedGame] = {}
        with under("game"):
            self._definition = header.definition
        _ = header.terms  # refuses impossible ones
        self._respell_tiers()
        self._planned = {plan.task_id: plan for plan in header.planned}
        self._read_turn = TurnReader(self._definition.vocabulary)
        self._classes: dict[tuple[str, str], RuleClass] = {}
        self._begun: dict[str, tuple[Item, list[Turn]]] = {}

    def start(self, record: GameStart, place: Place) -> None:
        """Take the record that starts a game."""
        plan = self._planned.get(record.task_id)
        if plan is None or plan.family != record.family or plan.tier.lower() != record.tier.lower():
            raise MismatchError(
                place, f"{_name(record)} is not in the header's plan for its family"
            )
        try:
            seeds = record.read_seeds(self._definition.vocabulary)
        except ZendoError as error:
            raise FileError(place, f"{_name(record)}: {error}") from None
        hidden = self._hidden_class(record.rule, plan, place)
        # The plan's and the catalog's strings serve again, so a game holds no copies of its own.
        rule = hidden.text if hidden.text == record.rule else record.rule
        item = Item(plan.task_id, plan.tier, plan.family, rule, seeds, self._definition)
        if plan.task_id in self._begun:
            _repeated(record, place, "its start", self._begun[plan.task_id][0] == item)
            return
        game = RecordedGame(self.header, plan, place, item, hidden, [], [], [])
        self.playing[plan.task_id] = game
        self._begun[plan.task_id] = item, game.turns

    def decide(self, record: Decision, path: AnyPath, line: int | None) -> RecordedGame | None:
        """Take a decision, and return its game if that ends it."""
        text = bytes(record.turn)
        try:
            turn = self._read_turn[text]
        except ZendoError:
            with at(Place(path, line), f"{_name(record)}, decision {record.number}"):
                raise
        game = self.playing.get(record.task_id)
        if game is None or record.number != len(game.turns) + 1:
            self._out_of_turn(record, turn, Place(path, line))
            return None
        record.turn = Raw(text)  # as decoded, it kept its whole block of the file in memory
        game.decisions.append(record)
        game.turns.append(turn)
        game.lines.append(line)
        return self.playing.pop(record.task_id) if record.outcome else None

    def hint(self, record: Hint, place: Place) -> None:
        """Take the record of a hint."""
        if record.task_id not in self.playing:
            raise FileError(place, f"{_name(record)} has a hint, but is not in progress")
        self.playing[record.task_id].hints += 1

    def _respell_tiers(self) -> None:
        header, definition = self.header, self._definition
        if not {plan.tier for plan in header.planned} <= set(definition.tiers):
            parse = definition.parse_tier
            header.planned = [replace(plan, tier=parse(plan.tier)) for plan in header.planned]

    def _hidden_class(self, rule: str, plan: Planned, place: Place) -> RuleClass:
        hidden = self._classes.get((rule, plan.tier))
        if hidden is None:
            hidden = hidden_class(rule, plan.tier, self._definition, place, plan.task_id)
            self._classes[rule, plan.tier] = hidden
        if hidden.family != plan.family:
            cause = f"the hidden rule: its family is {hidden.family}"
            raise MismatchError(place, f"game {quoted(plan.task_id)}, {cause}")
        return hidden

    def _out_of_turn(self, record: Decision, turn: Turn, place: Place) -> None:
        """Let a repeated decision pass, and refuse any other that is not its game's next."""
        if record.task_id not in self._begun:
            raise FileError(place, f"{_name(record)} lacks the record of its start")
        _, turns = self._begun[record.task_id]
        part = f"decision {record.number}"
        if 1 <= record.number <= len(turns):
            ended_there = record.number == len(turns) and record.task_id not in self.playing
            is_same = turns[record.number - 1] == turn and bool(record.outcome) == ended_there
            _repeated(record, place, part, is_same)
        elif record.number == len(turns) + 1:
            raise MismatchError(place, f"{_name(record)}, {part}: the game had already ended")
        else:
            raise FileError(place, f"{_name(record)} lacks the record of decision {len(turns) + 1}")


def _repeated(record: GameStart | Decision, place: Place, part: str, is_same: bool) -> None:
    if not is_same:
        raise FileError(place, f"{_name(record)} has two different records of {part}")
    log.warning(f"{place}: a record of {_name(record)} is repeated; it counts once")


def _name(record: GameStart | Decision | Hint) -> str:
    return f"game {quoted(record.task_id)}"
