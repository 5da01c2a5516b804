"""The layout of a checked game."""

import statistics

from zbench.analysis.survey import GAMES_TRIED, FamilySurvey, Survey
from zbench.reports.blocks import Block, Grid, Heading, Note
from zendo_core.definitions import STANDARD, Terms, World
from zendo_core.errors import counted
from zendo_core.scenes import Vocabulary

_KEY = (
    "A class is a set of equivalent rules, and its mass is the share of random scenes that it "
    "labels true. Dev has two games for each of its classes, and sealed as many others. "
    f"The last three columns are of {GAMES_TRIED} games of the family: the fewest nodes "
    "that say each rule; the experiments that greedy, who knows the families, needs on average and "
    "at most; and those that occam, who knows only the language, runs, with the share of games "
    "in which those make the rule likelier than not."
)


def layout(survey: Survey) -> list[Block]:
    definition, terms = survey.definition, survey.definition.terms
    classes = sum(len(family.classes) for family in survey.families)
    families = counted(len(survey.families), "family", "families")
    submissions = terms.usable_submissions
    experiments = (terms.budget - submissions * terms.submission_cost) // terms.experiment_cost
    return [
        Heading(f"{definition.name}: {counted(classes, 'class', 'classes')} in {families}"),
        Note(
            f"{len(definition.vocabulary.pieces)} pieces. A budget of {terms.budget} pays for "
            f"{counted(experiments, 'experiment')} and {counted(submissions, 'submission')}. "
            f"{''.join(f'{each} ' for each in controls(terms))}"
            f"The headline counts {', '.join(definition.headline_tiers)}. "
            f"The game's hash is {definition.hash[:16]}."
        ),
        _worlds(survey),
        Grid(
            ["tier", "family", "classes", "dev", "mass", "size", "greedy", "occam"],
            [_row(family) for family in survey.families],
            labels=2,
        ),
        Note(_KEY),
        *map(Note, _warnings(survey)),
    ]


def scenes_of(world: World) -> str:
    """What a world's scenes are, such as "1 to 3 pieces, in a row"."""
    noun = "number" if world.vocabulary.bare else "piece"
    if world.places:
        return f"{counted(len(world.places), noun)} ({', '.join(world.places)})"
    return f"1 to {world.max_pieces} {noun}s, {'in a row' if world.ordered else 'in any order'}"


def values_of(vocabulary: Vocabulary) -> dict[str, str]:
    """What each attribute can be."""
    listed = {
        name: f"{own[0]} to {own[-1]}" if isinstance(own, range) else ", ".join(own).lower()
        for name, own in (vocabulary.fields | vocabulary.attributes).items()
    }
    for name, source, _ in vocabulary.derived.values():
        listed[name] += f", by its {source}"
    return listed


def controls(terms: Terms) -> list[str]:
    """A sentence for each way in which a player is told more or less than usual."""
    sentences = []
    if (seeds := terms.seeds) != STANDARD.terms.seeds:
        true = counted(seeds.true, "true scene")
        sentences.append(f"A game starts with {true} and {counted(seeds.false, 'false one')}.")
    if not terms.counterexamples:
        sentences.append("A wrong submission gets no counterexample.")
    return sentences


def _worlds(survey: Survey) -> Grid:
    rows = []
    for world in survey.definition.worlds:
        families = [family for family in survey.families if family.tier in world.tiers]
        rows.append(
            [
                world.name,
                " ".join(world.tiers),
                scenes_of(world),
                f"{world.num_scenes:,}",
                f"{sum(family.candidates for family in families):,}",
                f"{sum(len(family.classes) for family in families):,}",
                str(survey.depths[world.name]),
            ]
        )
    header = ["world", "tiers", "a scene is", "scenes", "candidates", "classes", "depth"]
    return Grid(header, rows, labels=3)


def _row(family: FamilySurvey) -> list[str]:
    masses = [each.mass for each in family.classes]
    trials = family.trials
    return [
        family.tier,
        family.name,
        f"{len(family.classes):,}",
        f"{family.dev:,}",
        f"{min(masses):.2g} to {max(masses):.2g}",
        _sizes(trials["size"].tolist()),
        f"{trials['greedy'].mean():.1f}, {trials['greedy'].max()}",
        f"{trials['occam'].mean():.0f}, {trials['occam_settles'].mean():.0%}",
    ]


def _sizes(sizes: list[int]) -> str:
    known = [size for size in sizes if size]
    if not known:
        return "beyond"
    span = "-".join(map(str, sorted({min(known), max(known)})))
    return span if all(sizes) else f"{span}+"


def _warnings(survey: Survey) -> list[str]:
    spare = survey.definition.terms.spare_experiments
    warnings = []
    if hard := [each.name for each in survey.families if each.trials["greedy"].max() > spare]:
        warnings.append(
            f"Warning: greedy needs over its {spare} spare experiments in {', '.join(hard)}."
        )
    if deep := [family.name for family in survey.families if not family.trials["size"].all()]:
        warnings.append(
            f"Warning: {', '.join(deep)} {'has' if len(deep) == 1 else 'have'} rules beyond the "
            'language\'s depth. Occam cannot win those, so their losses get no cause but "beyond".'
        )
    rates = [family.trials["seed_only"].mean() for family in survey.families]
    weights = [max(1, family.dev) for family in survey.families]
    if (guessed := statistics.fmean(rates, weights)) > 0.5:
        warnings.append(
            f"Warning: the list of rules is so short that seed-only wins about {guessed:.0%} of "
            "games with no experiment. A model that has learned the list needs no method. "
            "Add rules."
        )
    for tier in survey.definition.headline_tiers:
        dev = sum(family.dev for family in survey.families if family.tier == tier)
        if dev < 2:
            warnings.append(
                f"Warning: a win rate needs two dev classes for an interval, and {tier} has {dev}. "
                "Raise dev in its families."
            )
    return warnings
