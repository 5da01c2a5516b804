"""What a game starts from: its item, and the interventions in force."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from zendo_core.checks import checked_label, whole_number
from zendo_core.definitions import STANDARD, GameDefinition, Terms, World
from zendo_core.errors import ZendoError
from zendo_core.game.moves import Turn
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed


@dataclass(frozen=True, slots=True)
class Item:
    """What one game starts from. Manifests hold items, so there is seldom need to make one.

    Args:
        task_id: The game's name, which does not give the rule away.
        tier: The tier, which decides the world.
        family: The family of the hidden rule.
        rule: The hidden rule.
        seeds: The labelled scenes that the player sees first.
        definition: The game that it belongs to; by default, the standard one.
    """

    task_id: str
    tier: str
    family: str
    rule: str
    seeds: tuple[tuple[Scene, bool], ...]
    definition: GameDefinition = field(default=STANDARD, repr=False)

    def __post_init__(self) -> None:
        seeds = tuple([(scene, checked_label(label)) for scene, label in self.seeds])
        object.__setattr__(self, "seeds", seeds)

    @property
    def world(self) -> World:
        """The world of the item's tier."""
        return self.definition.world_of(self.tier)

    @property
    def seed(self) -> int:
        """What this item's counterexamples are drawn from."""
        return derive_seed(self.task_id, self.rule, *(scene.hex() for scene, _ in self.seeds))

    def evidence(self, turns: Iterable[Turn]) -> list[tuple[Scene, bool]]:
        """The seeds, then every scene that these turns labelled."""
        return [*self.seeds, *((turn.scene, bool(turn.label)) for turn in turns if turn.scene)]


@dataclass(frozen=True, slots=True)
class Interventions:
    """Changes to the rules of play, for an experiment on the player.

    Args:
        force: No submitting before this many experiments, while the budget allows.
        max_experiments: No experiment after this many.
        show_consistent: Tell the player how many classes are alive.
        budget: Replaces the game's own budget.
        submissions: Replaces the game's own number of submissions.
        counterexamples: If false, a wrong submission is only called wrong.
        yoked: The player may only submit. `Game.give` shows it another player's experiments.

    Raises:
        ZendoError: If a number is negative, more experiments are forced than allowed, or a
            yoked player's are forced or limited.
    """

    force: int = 0
    max_experiments: int | None = None
    show_consistent: bool = False
    budget: int | None = None
    submissions: int | None = None
    counterexamples: bool = True
    yoked: bool = False

    def terms(self, definition: GameDefinition) -> Terms:
        """Return the terms that hold in a game under these interventions."""
        own = definition.terms
        if self.budget is None and self.submissions is None and self.counterexamples:
            return own
        return Terms(
            own.budget if self.budget is None else self.budget,
            own.submissions if self.submissions is None else self.submissions,
            own.experiment_cost,
            own.submission_cost,
            own.seeds,
            own.counterexamples and self.counterexamples,
        )

    def __post_init__(self) -> None:
        for name in ("force", "max_experiments", "budget", "submissions"):
            if (number := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(number, name))  # NumPy's are no JSON
        for name in ("show_consistent", "counterexamples", "yoked"):
            object.__setattr__(self, name, checked_label(getattr(self, name), name))
        if self.yoked and (self.force or self.max_experiments is not None):
            raise ZendoError("a yoked player runs no experiment, so none can be forced or limited")
        if self.force < 0 or (self.max_experiments or 0) < 0:
            raise ZendoError("a number of experiments cannot be negative")
        if self.max_experiments is not None and self.force > self.max_experiments:
            raise ZendoError(
                f"cannot force {self.force} experiments and allow at most {self.max_experiments}"
            )
