"""One game, as a small state machine."""

from __future__ import annotations

import copy
from typing import Literal

from zendo_core.catalogs.catalog import catalog
from zendo_core.circuits import label
from zendo_core.equivalence import counterexample
from zendo_core.errors import RuleError, SceneError, ZendoError, one_of
from zendo_core.game.moves import Action, Experiment, Malformed, Submit, Turn
from zendo_core.game.observation import (
    Observation,
    Sighting,
    Source,
    Verdict,
)
from zendo_core.game.setup import Interventions, Item
from zendo_core.rules.parser import MAX_CHARACTERS
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed
from zendo_core.version_space import VersionSpace


class Game:
    """Call `step` until there is an `outcome`."""

    def __init__(self, item: Item, interventions: Interventions | None = None) -> None:
        self.item = item
        self.world = item.world
        self.interventions = interventions or Interventions()
        self.terms = self.interventions.terms(item.definition)
        # Every field is immutable, so a shallow copy is a whole one.
        self.turns: tuple[Turn, ...] = ()
        self.budget = self.terms.budget
        self.submissions_left = self.terms.submissions
        self.num_experiments = 0
        self.outcome: Literal["win", "loss"] | None = None

    def copy(self) -> Game:
        """A game that goes on independently from here."""
        return copy.copy(self)

    @property
    def can_experiment(self) -> bool:
        limit = self.interventions.max_experiments
        return limit is None or self.num_experiments < limit

    @property
    def can_submit(self) -> bool:
        return (
            self.num_experiments >= self.interventions.force
            or self.budget - self.terms.experiment_cost
            < self.terms.submission_cost * self.submissions_left
        )

    @property
    def available_actions(self) -> tuple[str, ...]:
        if self.outcome:
            return ()
        return ("experiment",) * self.can_experiment + ("submit",) * self.can_submit

    @property
    def evidence(self) -> list[tuple[Scene, bool]]:
        """Every labelled scene so far, repeats included."""
        return self.item.evidence(self.turns)

    def version_space(self) -> VersionSpace:
        return VersionSpace(catalog(self.world), self.evidence)

    def observation(self) -> Observation:
        consistent = None
        if self.interventions.show_consistent:
            consistent = self.version_space().alive, len(catalog(self.world))
        return Observation(
            self.world,
            self._sightings(),
            tuple(_verdict(turn.rule, turn) for turn in self.turns if turn.rule is not None),
            self.turns[-1].error if self.turns else None,
            self.budget,
            self.submissions_left,
            self.available_actions,
            consistent,
            self.terms,
        )

    def step(self, action: Action) -> Turn:
        """Play an action. An invalid one costs its price, and raises nothing."""
        if self.outcome:
            raise ZendoError(f"the game has ended in a {self.outcome}")
        match action:
            case Experiment(scene) if self.can_experiment:
                turn = self._experiment(scene)
            case Submit(rule) if self.can_submit:
                turn = self._submit(rule)
            case Experiment() | Submit():
                error = f"that action is not on offer; expected {one_of(self.available_actions)}"
                turn = Turn("invalid", fault="not_on_offer", error=error)
            case Malformed(kind, error):
                turn = Turn("invalid", fault=kind, error=error)
            case _:
                raise ZendoError(f"expected an Experiment or a Submit, not {type(action).__name__}")
        self.record(turn)
        return turn

    def allows(self, experiment: Experiment) -> bool:
        """Whether `step` would take this for a valid experiment."""
        return self.can_experiment and self.world.holds(experiment.scene)

    def record(self, turn: Turn) -> None:
        """Apply a turn whose result is already known, checking nothing."""
        self.turns += (turn,)
        if turn.rule is None:
            self.budget -= self.terms.experiment_cost
            self.num_experiments += turn.action == "experiment"
        else:
            self.budget -= self.terms.submission_cost
            self.submissions_left -= 1
        if turn.correct:
            self.outcome = "win"
        elif not self.submissions_left or self.budget < self.terms.submission_cost:
            self.outcome = "loss"

    def _experiment(self, scene: Scene) -> Turn:
        try:
            return Turn("experiment", scene, self._label(scene))
        except SceneError as error:
            return Turn("invalid", fault="bad_scene", error=str(error))

    def _submit(self, text: str | Rule) -> Turn:
        try:
            rule = Rule.parse(str(text), self.world)
        except RuleError as error:
            shown = str(text)[:MAX_CHARACTERS]
            return Turn("invalid", rule=shown, fault="invalid_rule", error=str(error))
        seed = derive_seed(self.item.seed, self.terms.submissions - self.submissions_left)
        scene = counterexample(self.item.rule, rule, self.world, seed)
        if scene is None:
            return Turn("submit", rule=rule.text, correct=True)
        return Turn("submit", scene, self._label(scene), rule.text, correct=False)

    def _label(self, scene: Scene) -> bool:
        return label(self.item.rule, [scene], self.world)[0]

    def _sightings(self) -> tuple[Sighting, ...]:
        sources: list[Source] = ["seed"] * len(self.item.seeds)
        sources += [
            "experiment" if turn.action == "experiment" else "counterexample"
            for turn in self.turns
            if turn.scene
        ]
        seen: dict[bytes, Sighting] = {}
        for (scene, positive), source in zip(self.evidence, sources, strict=True):
            key = self.world.identity(scene)
            first, _, earlier = seen.get(key) or (scene, positive, ())
            seen[key] = Sighting(first, positive, (*earlier, source))
        return tuple(seen.values())

    def __repr__(self) -> str:
        state = self.outcome or f"budget {self.budget}, {self.submissions_left} submissions left"
        return f"<Game {self.item.task_id}: {len(self.turns)} turns, {state}>"


def _verdict(rule: str, turn: Turn) -> Verdict:
    return Verdict(rule, "invalid" if turn.fault else "correct" if turn.correct else "wrong")
