"""What a game's author needs to tune it: classes, masses, and how hard each family is."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zbench.analysis.diagnosis.ideal import IdealPlayer
from zbench.analysis.diagnosis.priors import classes_of
from zbench.analysis.diagnosis.reader import reader_wins
from zbench.formats.played.table import GameTable
from zbench.running.splits import make_item
from zendo_core import Game, GameDefinition, RuleClass, catalog, language
from zendo_core.catalogs.catalog import split_classes
from zendo_core.hypotheses import NO_CLASS
from zendo_core.languages.budget import depth_of
from zendo_core.seeding import derive_seed

GAMES_TRIED = 24
"""The players play so many games of each family. They take its classes in turn, dev's first."""

_TRIAL = np.dtype(
    [("size", int), ("greedy", int), ("occam", int), ("occam_settles", bool), ("seed_only", bool)]
)
"""The class's size in the language, or 0 beyond the depth; two players' experiments; whether
`occam` makes the rule likelier than not in those; and whether `seed-only` wins."""


@dataclass(frozen=True)
class FamilySurvey:
    name: str
    tier: str
    candidates: int
    classes: list[RuleClass]
    dev: int
    trials: NDArray[Any]
    """A row of `_TRIAL` for each game that was tried."""


@dataclass(frozen=True)
class Survey:
    definition: GameDefinition
    families: list[FamilySurvey]
    depths: dict[str, int]
    """The depth of each world's language."""


def survey(definition: GameDefinition) -> Survey:
    """Let `greedy`, `occam` and `seed-only` play some games of each family."""
    splits = split_classes(definition)
    members = {
        family.name: [each for split in splits.values() for each in split[family.name]]
        for family in definition.families
    }
    turns = (itertools.islice(itertools.cycle(each), GAMES_TRIED) for each in members.values())
    tried = list(itertools.chain.from_iterable(turns))
    trials = _trials(tried).reshape(len(members), GAMES_TRIED)
    families = [
        FamilySurvey(
            family.name,
            family.tier,
            family.num_candidates(),
            members[family.name],
            len(splits["dev"][family.name]),
            own,
        )
        for family, own in zip(definition.families, trials, strict=True)
    ]
    families.sort(key=lambda each: definition.tiers.index(each.tier))
    depths = {world.name: depth_of(world, None) for world in definition.worlds}
    return Survey(definition, families, depths)


def _trials(classes: list[RuleClass]) -> NDArray[Any]:
    items = [make_item("survey", each, derive_seed("survey", n)) for n, each in enumerate(classes)]
    table = GameTable.of(map(Game, items))
    trials = np.zeros(len(table), _TRIAL)
    trials["greedy"] = [len(alive) - 1 for alive in IdealPlayer(table, catalog).alive_along()]
    trials["seed_only"] = reader_wins(table, catalog)
    occam = IdealPlayer(table, language)
    trials["occam"] = occam.experiments_run()
    trials["occam_settles"] = occam.experiments_needed() <= trials["occam"]
    for world, rows, part in table.by_world():
        rules = language(world)
        hidden = classes_of(part.games["rule"].tolist(), rules)
        trials["size"][rows] = np.where(hidden == NO_CLASS, 0, rules.nodes[hidden])
    return trials
