"""All that a player is shown before a decision."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from zendo_core.definitions import STANDARD, Terms, World
from zendo_core.game.moves import compact_json
from zendo_core.scenes import Scene

Source = Literal["seed", "experiment", "counterexample"]


class Sighting(NamedTuple):
    """A scene of the evidence, and each way that it came to be shown."""

    scene: Scene
    label: bool
    sources: tuple[Source, ...]


class Verdict(NamedTuple):
    rule: str
    verdict: Literal["correct", "wrong", "invalid"]


@dataclass(frozen=True, slots=True)
class Observation:
    """All that a player knows before a decision. `Game.observation` makes it.

    Attributes:
        world: The world that the game is in.
        evidence: Each labelled scene once, with the ways that it came to be shown.
        submissions: The rules submitted so far, with their verdicts.
        last_error: What was wrong with the last reply, if anything.
        budget_remaining: What is left to spend.
        submissions_remaining: How many more rules may be submitted.
        available_actions: "experiment", "submit" or both.
        consistent_rules: The classes alive and the classes in all, if they are shown.
        terms: The budget at the start, and the costs.
    """

    world: World
    evidence: tuple[Sighting, ...]
    submissions: tuple[Verdict, ...]
    last_error: str | None
    budget_remaining: int
    submissions_remaining: int
    available_actions: tuple[str, ...]
    consistent_rules: tuple[int, int] | None = None
    terms: Terms = STANDARD.terms

    @property
    def labelled(self) -> list[tuple[Scene, bool]]:
        """The evidence, as a version space takes it."""
        return [(sighting.scene, sighting.label) for sighting in self.evidence]

    @property
    def num_experiments(self) -> int:
        """How many valid experiments the player has run."""
        return sum(sighting.sources.count("experiment") for sighting in self.evidence)

    def to_text(self, entries: Iterable[str] | None = None) -> str:
        """The JSON that a model reads. Run files hold its digest, so it must not change.

        A caller that has kept each sighting's `entry_text` may give those as `entries`.
        """
        evidence = ",".join(map(entry_text, self.evidence) if entries is None else entries)
        submissions = ",".join([compact_json(each._asdict()) for each in self.submissions])
        error = "null" if self.last_error is None else compact_json(self.last_error)
        shown = ""
        if self.consistent_rules:
            alive, classes = self.consistent_rules
            shown = f',"consistent_rules":{{"count":{alive},"of":{classes}}}'
        return (
            f'{{"evidence":[{evidence}],"submissions":[{submissions}],"last_error":{error},'
            f'"budget_remaining":{self.budget_remaining},'
            f'"submissions_remaining":{self.submissions_remaining},'
            f"{_rules_of_play(self.world, self.terms, tuple(self.available_actions))}{shown}}}"
        )


def entry_text(sighting: Sighting) -> str:
    """A sighting as an observation's JSON lists it."""
    scene, label, sources = sighting
    listed = '"},{"type":"'.join(sources)
    truth = "true" if label else "false"
    return f'{{"scene":{scene.to_text()},"label":{truth},"sources":[{{"type":"{listed}"}}]}}'


@functools.lru_cache(maxsize=256)
def _rules_of_play(world: World, terms: Terms, actions: tuple[str, ...]) -> str:
    """The observation's fields that seldom change, without the braces around them."""
    allowed = {
        f"allowed_{name}s": {"from": own[0], "to": own[-1]} if isinstance(own, range) else own
        for name, own in world.vocabulary.fields.items()
    }
    size = {"places": world.places} if world.places else {"max_pieces": world.max_pieces}
    costs = {"BUILD_EXPERIMENT": terms.experiment_cost, "SUBMIT_FOR_REVIEW": terms.submission_cost}
    constraints = {**size, **allowed}
    fields = {"costs": costs, "constraints": constraints, "available_actions": actions}
    return compact_json(fields)[1:-1]
