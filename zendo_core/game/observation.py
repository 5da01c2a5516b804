"""All that a player is shown before a decision."""

import functools
from dataclasses import dataclass
from typing import Literal, NamedTuple

from zendo_core.definitions import STANDARD, Terms
from zendo_core.game.moves import compact_json
from zendo_core.scenes import Scene
from zendo_core.worlds import World

BUDGET = 30
SUBMISSIONS = 2
EXPERIMENT_COST = 1
SUBMISSION_COST = 3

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
    world: World
    evidence: tuple[Sighting, ...]
    submissions: tuple[Verdict, ...]
    last_error: str | None
    budget_remaining: int
    submissions_remaining: int
    available_actions: tuple[str, ...]
    consistent_rules: tuple[int, int] | None = None
    """Classes alive and classes in all, if they are shown."""
    terms: Terms = STANDARD.terms
    """The budget at the start, and the costs."""

    @property
    def labelled(self) -> list[tuple[Scene, bool]]:
        """The evidence, as a version space takes it."""
        return [(sighting.scene, sighting.label) for sighting in self.evidence]

    @property
    def num_experiments(self) -> int:
        return sum(sighting.sources.count("experiment") for sighting in self.evidence)

    def to_text(self) -> str:
        """The JSON that a model reads. Run files hold its digest, so it must not change."""
        attributes = self.world.vocabulary.attributes
        allowed = {f"allowed_{attribute}s": values for attribute, values in attributes.items()}
        rest = {
            "submissions": [verdict._asdict() for verdict in self.submissions],
            "last_error": self.last_error,
            "budget_remaining": self.budget_remaining,
            "submissions_remaining": self.submissions_remaining,
            "costs": {
                "BUILD_EXPERIMENT": self.terms.experiment_cost,
                "SUBMIT_FOR_REVIEW": self.terms.submission_cost,
            },
            "constraints": {"max_pieces": self.world.max_pieces, **allowed},
            "available_actions": self.available_actions,
        }
        if self.consistent_rules:
            rest["consistent_rules"] = dict(
                zip(("count", "of"), self.consistent_rules, strict=True)
            )
        evidence = ",".join([_entry(*sighting) for sighting in self.evidence])
        return f'{{"evidence":[{evidence}],{compact_json(rest)[1:]}'


@functools.lru_cache(maxsize=8192, typed=True)  # a scene's type tells its vocabulary
def _entry(scene: Scene, label: bool, sources: tuple[Source, ...]) -> str:
    listed = [{"type": source} for source in sources]
    return compact_json({"scene": scene.to_json(), "label": label, "sources": listed})
