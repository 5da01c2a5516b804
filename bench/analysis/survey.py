"""What a game's author needs to tune it: classes, masses, and how hard each family is."""

import statistics
from dataclasses import dataclass

from zbench.analysis.diagnosis.curves import greedy_path
from zbench.running.splits import make_item
from zendo_core import GameDefinition, RuleClass
from zendo_core.catalogs.catalog import split_classes
from zendo_core.seeding import derive_seed

CLASSES_TRIED = 24
"""`greedy` plays so many classes of each family, dev's first."""


@dataclass(frozen=True)
class FamilySurvey:
    name: str
    tier: str
    candidates: int
    classes: int
    dev: int
    sealed: int
    least_mass: float
    greatest_mass: float
    mean_experiments: float
    most_experiments: int


@dataclass(frozen=True)
class Survey:
    definition: GameDefinition
    families: list[FamilySurvey]


def survey(definition: GameDefinition) -> Survey:
    splits = split_classes(definition)
    families = []
    for family in definition.families:
        dev, sealed, train = (splits[name][family.name] for name in ("dev", "sealed", "train"))
        classes = [*dev, *sealed, *train]
        needed = [_experiments_needed(each) for each in classes[:CLASSES_TRIED]]
        families.append(
            FamilySurvey(
                name=family.name,
                tier=family.tier,
                candidates=family.num_candidates(),
                classes=len(classes),
                dev=len(dev),
                sealed=len(sealed),
                least_mass=min(each.mass for each in classes),
                greatest_mass=max(each.mass for each in classes),
                mean_experiments=statistics.fmean(needed),
                most_experiments=max(needed),
            )
        )
    families.sort(key=lambda each: definition.tiers.index(each.tier))
    return Survey(definition, families)


def _experiments_needed(rule_class: RuleClass) -> int:
    item = make_item("survey", rule_class, derive_seed("survey", rule_class.text))
    return len(greedy_path(item)) - 1
