"""What the page says of the games themselves: their pieces and terms, tiers and families."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from zbench.analysis.scores.figure import Figure
from zbench.formats.played.games import PlayedGame
from zbench.reports.blocks import Block, Grid
from zbench.reports.layouts.survey import controls, scenes_of, values_of
from zbench.reports.page.content import ArmReport
from zendo_core import GameDefinition, RuleClass
from zendo_core.definitions import Terms
from zendo_core.errors import counted


@dataclass
class FamilyRow:
    """One family of rules, with each arm's win rate in it."""

    tier: str
    family: str
    example: RuleClass | None = None
    """None if only outcome tables have the family."""
    figures: dict[str, Figure] = field(default_factory=dict)
    """By arm, for those that planned a game of it."""


def family_rows(reports: Sequence[ArmReport]) -> list[FamilyRow]:
    """Families of one name in different games get a row each."""
    rows: dict[tuple[GameDefinition | None, str, str], FamilyRow] = {}
    for report in sorted(reports, key=lambda each: each.arm.definition is None):
        examples = {
            (game.item.tier, str(game.hidden.family)): game.hidden
            for game in reversed(report.arm.games.values())
        }
        for tier, family, figure in _family_figures(report):
            # An outcome table names no game, so it joins the first that has its family.
            known = (key[0] for key in rows if key[1:] == (tier, family))
            definition = report.arm.definition or next(known, None)
            row = rows.setdefault((definition, tier, family), FamilyRow(tier, family))
            row.example = row.example or examples.get((tier, family))
            row.figures[report.name] = figure
    return list(rows.values())


def _family_figures(report: ArmReport) -> Iterator[tuple[str, str, Figure]]:
    figures = report.score.families
    plans = report.arm.planned.values()
    for tier, family in dict.fromkeys((plan.tier, plan.family) for plan in plans if plan.family):
        yield tier, family, figures.get(f"{tier}/{family}") or figures[family]


def game_notes(reports: Sequence[ArmReport]) -> list[tuple[str, str]]:
    """Each game's name and description, with the terms that the arms played it under."""
    played: dict[GameDefinition, dict[Terms, dict[str, None]]] = {}
    for report in reports:
        for game in report.arm.games.values():
            arms = played.setdefault(game.item.definition, {}).setdefault(game.terms, {})
            arms[report.name] = None
    notes = []
    for definition, by_terms in played.items():
        budgets = [
            _budget(terms, list(arms) if len(by_terms) > 1 else [])
            for terms, arms in by_terms.items()
        ]
        notes.append((definition.name, " ".join([_pieces(definition), *budgets])))
    return notes


def _pieces(definition: GameDefinition) -> str:
    vocabulary = definition.vocabulary
    attributes = "; ".join(f"{name} ({values})" for name, values in values_of(vocabulary).items())
    text = f"Each piece has: {attributes}."
    if vocabulary.larger:
        order = " < ".join(vocabulary.attributes[vocabulary.larger]).lower()
        text += f" “Larger” compares {vocabulary.larger}: {order}."
    return text


def _budget(terms: Terms, arms: Sequence[str]) -> str:
    submissions = counted(terms.submissions, "submission")
    whose = f" of {', '.join(arms)}" if arms else ""
    costs = (
        f"The budget{whose} is {terms.budget}: an experiment costs {terms.experiment_cost}, and a "
        f"submission {terms.submission_cost}. A game allows {submissions}."
    )
    return " ".join([costs, *controls(terms)])


def tier_table(reports: Sequence[ArmReport]) -> list[Block]:
    """What each tier that was played is, by its scenes and one of its rules."""
    first_games: dict[tuple[GameDefinition, str], PlayedGame] = {}
    for report in reports:
        for game in report.arm.games.values():
            first_games.setdefault((game.item.definition, game.item.tier), game)
    has_several = len({definition for definition, _ in first_games}) > 1
    rows = [_tier_row(game, has_several) for game in first_games.values()]
    return [Grid(["tier", "hidden rules such as", "scenes of"], rows, labels=3)] if rows else []


def _tier_row(game: PlayedGame, names_game: bool) -> list[str]:
    item = game.item
    name = f"{item.tier} of {item.definition.name}" if names_game else item.tier
    if item.tier not in item.definition.headline_tiers:
        name += " (not in the win rate)"
    return [name, game.hidden.rule.english, scenes_of(item.world)]
