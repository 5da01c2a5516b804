"""One game, as a small state machine."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Literal

from zendo_core.catalogs.catalog import catalog
from zendo_core.errors import RuleError, SceneError, ZendoError, one_of
from zendo_core.game.moves import Action, Experiment, Malformed, Submit, Turn
from zendo_core.game.observation import Observation, Sighting, Source, Verdict, entry_text
from zendo_core.game.setup import Interventions, Item
from zendo_core.labelling.circuits import label_one
from zendo_core.labelling.equivalence import counterexample, equivalent
from zendo_core.rules.parser import MAX_CHARACTERS
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed
from zendo_core.version_space import VersionSpace


class Game:
    """The rules of play for one item. Call `step` until there is an `outcome`.

    `zbench.Conversation` plays the same game in text.

    Args:
        item: The hidden rule and its seeds.
        interventions: Changes to the rules of play.

    Attributes:
        turns: Each action so far, with what came of it.
        budget: What is left to spend.
        submissions_left: How many more rules may be submitted.
        num_experiments: How many valid experiments were run.
        outcome: "win", "loss", or None while the game goes on.

    Example:
        >>> import zbench
        >>> game = Game(zbench.manifest("dev").items[0])
        >>> game.step(Submit(game.item.rule)).correct, game.outcome, game.budget
        (True, 'win', 27)
    """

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
        self._sightings: tuple[Sighting, ...] = ()
        self._identities: tuple[bytes, ...] = ()
        self._verdicts: tuple[Verdict, ...] = ()
        self._turns_sighted = 0
        self._entries: tuple[str, ...] = ()
        self._text = ""
        self._latest: Observation | None = None

    def copy(self) -> Game:
        """Return a game that goes on independently from here."""
        return copy.copy(self)

    @property
    def can_experiment(self) -> bool:
        """Whether the interventions allow another experiment."""
        limit = self.interventions.max_experiments
        return not self.interventions.yoked and (limit is None or self.num_experiments < limit)

    @property
    def can_submit(self) -> bool:
        """Whether the interventions allow a submission."""
        return (
            self.num_experiments >= self.interventions.force
            or self.budget - self.terms.experiment_cost
            < self.terms.submission_cost * self.submissions_left
        )

    @property
    def available_actions(self) -> tuple[str, ...]:
        """The names of the actions on offer."""
        if self.outcome:
            return ()
        return ("experiment",) * self.can_experiment + ("submit",) * self.can_submit

    @property
    def evidence(self) -> list[tuple[Scene, bool]]:
        """Every labelled scene so far, repeats included."""
        return self.item.evidence(self.turns)

    def version_space(self) -> VersionSpace:
        """Return the classes of the world's catalog that fit all the evidence."""
        return VersionSpace(catalog(self.world), self.evidence)

    def observation(self) -> Observation:
        """Return all that the player may know now."""
        if self._latest:
            return self._latest
        self._catch_up()
        consistent = None
        if self.interventions.show_consistent:
            consistent = self.version_space().alive, len(catalog(self.world))
        self._latest = Observation(
            self.world,
            self._sightings,
            self._verdicts,
            self.turns[-1].error if self.turns else None,
            self.budget,
            self.submissions_left,
            self.available_actions,
            consistent,
            self.terms,
        )
        return self._latest

    def observation_text(self) -> str:
        """Return `observation().to_text()`, writing only the evidence that is new."""
        if not self._text:
            latest = self.observation()
            self._entries += tuple(map(entry_text, self._sightings[len(self._entries) :]))
            self._text = latest.to_text(self._entries)
        return self._text

    def give(self, scenes: Iterable[Scene]) -> tuple[Turn, ...]:
        """Show a yoked player another's experiments before its first move, and return the turns.

        It pays for each. Those that would leave no submission affordable are left out.
        """
        if not self.interventions.yoked or self.turns:
            raise ZendoError("experiments are given once, to a yoked player that has not moved")
        affordable = (self.budget - self.terms.submission_cost) // self.terms.experiment_cost
        labelled = [(scene, self._label(scene)) for scene in scenes]
        for scene, label in labelled[:affordable]:
            self.record(Turn("experiment", scene, label, given=True))
        return self.turns

    def step(self, action: Action) -> Turn:
        """Play an `Experiment` or a `Submit`. An invalid one costs its price all the same."""
        turn = self.preview(action)
        self.record(turn)
        return turn

    def preview(self, action: Action) -> Turn:
        """Return the turn that `step` would give for an action, and change nothing."""
        if self.outcome:
            raise ZendoError(f"the game has ended in a {self.outcome}")
        match action:
            case Experiment(scene) if self.can_experiment:
                return self._experiment(scene)
            case Submit(rule) if self.can_submit:
                return self._submit(rule)
            case Experiment() | Submit():
                error = f"that action is not on offer; expected {one_of(self.available_actions)}"
                return Turn("invalid", fault="not_on_offer", error=error)
            case Malformed(kind, error):
                return Turn("invalid", fault=kind, error=error)
        raise ZendoError(f"expected an Experiment or a Submit, not {type(action).__name__}")

    def allows(self, experiment: Experiment) -> bool:
        """Whether `step` would take this for a valid experiment."""
        return self.can_experiment and self.world.holds(experiment.scene)

    def record(self, turn: Turn) -> None:
        """Apply a turn whose result is already known, checking nothing."""
        self.turns += (turn,)
        self._text = ""
        self._latest = None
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
        if rule.text == self.item.rule:
            return Turn("submit", rule=rule.text, correct=True)
        if not self.terms.counterexamples:
            correct = equivalent(self.item.rule, rule, self.world)
            return Turn("submit", rule=rule.text, correct=correct)
        seed = derive_seed(self.item.seed, self.terms.submissions - self.submissions_left)
        scene = counterexample(self.item.rule, rule, self.world, seed)
        if scene is None:
            return Turn("submit", rule=rule.text, correct=True)
        return Turn("submit", scene, self._label(scene), rule.text, correct=False)

    def _label(self, scene: Scene) -> bool:
        return label_one(str(self.item.rule), scene, self.world)

    def _catch_up(self) -> None:
        """Bring what observations show up to date. A game that nobody observes is spared this."""
        if not self._sightings:
            for scene, positive in self.item.seeds:
                self._sight(scene, positive, "seed")
        for turn in self.turns[self._turns_sighted :]:
            if turn.scene:
                source: Source = "experiment" if turn.action == "experiment" else "counterexample"
                self._sight(turn.scene, bool(turn.label), source)
            if turn.rule is not None:
                self._verdicts += (_verdict(turn.rule, turn),)
        self._turns_sighted = len(self.turns)

    def _sight(self, scene: Scene, positive: bool, source: Source) -> None:
        identity = self.world.identity(scene)
        if identity not in self._identities:
            self._identities += (identity,)
            self._sightings += (Sighting(scene, positive, (source,)),)
            return
        sightings = list(self._sightings)
        place = self._identities.index(identity)
        first = sightings[place]
        sightings[place] = Sighting(first.scene, first.label, (*first.sources, source))
        self._sightings = tuple(sightings)
        self._entries = self._entries[:place]

    def __repr__(self) -> str:
        state = self.outcome or f"budget {self.budget}, {self.submissions_left} submissions left"
        return f"<Game {self.item.task_id}: {len(self.turns)} turns, {state}>"


def _verdict(rule: str, turn: Turn) -> Verdict:
    return Verdict(rule, "invalid" if turn.fault else "correct" if turn.correct else "wrong")
