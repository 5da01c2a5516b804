"""The layout of a checked game."""

from zbench.analysis.survey import CLASSES_TRIED, FamilySurvey, Survey
from zbench.reports.blocks import Block, Grid, Heading, Note
from zbench.reports.cells import counted

_KEY = (
    "A class is a set of equivalent rules, and its mass is the share of random scenes that it "
    "labels true. Dev has two games for each of its classes, and sealed as many others. "
    "The last column gives the experiments that the greedy player needs to be certain, on average "
    f"and at most, over up to {CLASSES_TRIED} classes of the family."
)


def layout(survey: Survey) -> list[Block]:
    definition, terms = survey.definition, survey.definition.terms
    classes = sum(family.classes for family in survey.families)
    families = counted(len(survey.families), "family", "families")
    return [
        Heading(f"{definition.name}: {counted(classes, 'class', 'classes')} in {families}"),
        Note(
            f"{len(definition.vocabulary.pieces)} pieces. A budget of {terms.budget} pays for "
            f"{terms.spare_experiments} experiments and {terms.submissions} submissions. "
            f"The headline counts {', '.join(definition.headline_tiers)}. "
            f"The game's hash is {definition.hash[:16]}."
        ),
        _worlds(survey),
        Grid(
            ["tier", "family", "classes", "dev", "train", "mass", "greedy needs"],
            [_row(family) for family in survey.families],
            labels=2,
        ),
        Note(_KEY),
        *map(Note, _warnings(survey)),
    ]


def _worlds(survey: Survey) -> Grid:
    rows = []
    for world in survey.definition.worlds:
        families = [family for family in survey.families if family.tier in world.tiers]
        rows.append(
            [
                world.name,
                " ".join(world.tiers),
                f"1 to {world.max_pieces}, {'in a row' if world.ordered else 'no order'}",
                f"{world.num_scenes:,}",
                f"{sum(family.candidates for family in families):,}",
                f"{sum(family.classes for family in families):,}",
            ]
        )
    return Grid(["world", "tiers", "pieces", "scenes", "candidates", "classes"], rows, labels=3)


def _row(family: FamilySurvey) -> list[str]:
    return [
        family.tier,
        family.name,
        f"{family.classes:,}",
        f"{family.dev:,}",
        f"{family.classes - family.dev - family.sealed:,}",
        f"{family.least_mass:.2g} to {family.greatest_mass:.2g}",
        f"{family.mean_experiments:.1f}, {family.most_experiments}",
    ]


def _warnings(survey: Survey) -> list[str]:
    spare = survey.definition.terms.spare_experiments
    warnings = []
    if hard := [family.name for family in survey.families if family.most_experiments > spare]:
        warnings.append(
            f"Warning: greedy needs over the budget's {spare} experiments in {', '.join(hard)}."
        )
    for tier in survey.definition.headline_tiers:
        dev = sum(family.dev for family in survey.families if family.tier == tier)
        if dev < 2:
            warnings.append(
                f"Warning: a win rate needs two dev classes for an interval, and {tier} has {dev}. "
                "Raise dev in its families."
            )
    return warnings
