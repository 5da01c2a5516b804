"""A game as a file gives it, checked against the rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from zbench.files.errors import MismatchError, Place, at
from zbench.formats.records import FullDecision, Header
from zbench.formats.spending import UNKNOWN, Spending
from zendo_core import Item, Rule, Scene, Turn, ZendoError, catalog, equivalent, label
from zendo_core.catalogs.classes import RuleClass
from zendo_core.definitions import GameDefinition, Terms
from zendo_core.errors import quoted


@dataclass(frozen=True, slots=True)
class PlayedGame:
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
        definition = self.item.definition
        return (
            self.header.settings.interventions.terms(definition)
            if self.header
            else definition.terms
        )

    def continues(self, other: PlayedGame) -> bool:
        """Whether the other is a record of this very game, perhaps an earlier one."""
        if (self.hidden, self.item.seeds) != (other.hidden, other.item.seeds):
            return False
        if other.outcome:
            return (self.turns, self.outcome) == (other.turns, other.outcome)
        return self.turns[: len(other.turns)] == other.turns


def hidden_class(
    rule: str, tier: str, definition: GameDefinition, place: Place, task_id: str
) -> RuleClass:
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


class Referee:
    """Recomputes a game's labels and verdicts, and holds what the file states against them."""

    def __init__(self, task_id: str, hidden: RuleClass, place: Place) -> None:
        self.task_id, self.hidden, self.place = task_id, hidden, place
        assert hidden.world is not None, "a catalog made the class"
        self.world = hidden.world

    def seeds(self, stated: Sequence[tuple[Scene, bool | None]]) -> tuple[tuple[Scene, bool], ...]:
        scenes = [scene for scene, _ in stated]
        with at(self.place, f"game {quoted(self.task_id)}, seeds"):
            labels = label(self.hidden.text, scenes, self.world)
        for number, ((_, claim), truth) in enumerate(zip(stated, labels, strict=True), 1):
            if claim not in (None, truth):
                self.mismatch(self.place, f"seed {number}", _wrong_label(truth))
        if sorted(labels) != [False, True]:
            self.mismatch(self.place, "seeds", "expected one positive and one negative scene")
        return tuple(zip(scenes, labels, strict=True))

    def turns(self, stated: Sequence[Turn], places: Sequence[Place], word: str) -> tuple[Turn, ...]:
        """The turns with nothing left unstated. `word` is what the file calls one."""
        turns: list[Turn] = []
        sound = [
            turn.scene for turn in stated if turn.scene and len(turn.scene) <= self.world.max_pieces
        ]
        labels = dict(zip(sound, label(self.hidden.text, sound, self.world), strict=True))
        for number, (turn, place) in enumerate(zip(stated, places, strict=True), 1):
            try:
                if turns and turns[-1].correct:
                    raise _Disputed("the game was already won")
                turns.append(self._settle(turn, labels))
            except _Disputed as dispute:
                self.mismatch(place, f"{word} {number}", str(dispute))
            except ZendoError:
                with at(place, f"game {quoted(self.task_id)}, {word} {number}"):
                    raise
        return tuple(turns)

    def mismatch(self, place: Place, part: str, cause: str) -> None:
        raise MismatchError(place, f"game {quoted(self.task_id)}, {part}: {cause}") from None

    def _settle(self, turn: Turn, labels: dict[Scene, bool]) -> Turn:
        if turn.action == "invalid":
            if turn.scene or turn.correct:
                raise _Disputed("an invalid turn has no counterexample and wins nothing")
            return turn
        truth = None
        if turn.scene:
            truth = labels[turn.scene if turn.scene in labels else self.world.check(turn.scene)]
            if turn.label not in (None, truth):
                raise _Disputed(_wrong_label(truth))
        if turn.action == "experiment":
            if not turn.scene or turn.rule is not None or turn.correct is not None:
                raise ZendoError('an experiment has a "scene", and no "rule" or "correct"')
            return turn if turn.label is not None else Turn("experiment", turn.scene, truth)
        if turn.rule is None:
            raise ZendoError('a submission needs a "rule"')
        rule = Rule.parse(turn.rule, self.world)
        correct = rule.text == self.hidden.text or equivalent(rule, self.hidden.text, self.world)
        if turn.correct not in (None, correct):
            raise _Disputed(f"the submission is {'correct' if correct else 'wrong'}, not as stated")
        if turn.scene and label(rule, [turn.scene], self.world)[0] == truth:
            raise _Disputed("the counterexample is none: both rules give it the same label")
        return Turn("submit", turn.scene, truth, rule.text, correct)


class _Disputed(Exception):
    pass


def _wrong_label(truth: bool) -> str:
    return f"the hidden rule labels the scene {str(truth).lower()}, not as stated"
