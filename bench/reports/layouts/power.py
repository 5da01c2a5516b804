"""The layout of a power analysis."""

from zbench.analysis.scores.power import Plan, Power
from zbench.reports.blocks import Block, Grid, Heading, Note
from zbench.reports.cells import level
from zbench.reports.layouts.costs import quantity

_AT_BEST = (
    '"At best" takes all noise that was not measured to average out. Pilots with 2 items a class '
    "and --repeats 2 measure it."
)


def layout(power: Power) -> list[Block]:
    """What the design can detect, and then the designs that would be enough."""
    plans = power.plans()
    notes = []
    for lever, remedy in power.needed.items():
        if remedy.plan is None:
            ceiling = min(remedy.ceiling + 0.005, power.target)  # so that it is rounded up
            notes.append(f"No number of {lever} is enough: the power stays below {ceiling:.0%}.")
    classes = max(plan.classes for plan in plans.values())
    if power.most_classes is not None and classes > power.most_classes:
        notes.append(
            f"The game has too few classes for {classes:,}: with these shares of the tiers it has "
            f"room for {power.most_classes:,}, train classes included."
        )
    if power.design.tokens is not None or power.design.hours is not None:
        notes.append("Games are one arm's. Tokens and hours are both arms', played as piloted.")
    if any(plan.at_best for plan in plans.values()):
        notes.append(_AT_BEST)
    notes += [f"Warning about the pilots: {warning}" for warning in power.warnings]
    least = f"{_points(power.detectable)} or more" if power.detectable else "no possible difference"
    return [
        Heading(f"The chance to see {_points(power.difference)}, from {power.arm}"),
        Note(
            f"With {power.design.games:,} headline games an arm, the {level(power.confidence)} "
            f"excludes 0 in {_chance(power.design.power)} of studies."
        ),
        Note(f"These games can detect {least}, with {power.target:.0%} power."),
        _table(plans),
        *map(Note, notes),
    ]


def _table(plans: dict[str, Plan]) -> Grid:
    costed = any(plan.tokens is not None or plan.hours is not None for plan in plans.values())
    rows = [
        [
            name,
            f"{plan.classes:,}",
            quantity(plan.items),
            f"{plan.repeats:,}",
            f"{plan.games:,}",
            ("at best " if plan.at_best else "") + _chance(plan.power),
            *([quantity(plan.tokens), quantity(plan.hours)] if costed else []),
        ]
        for name, plan in plans.items()
    ]
    columns = ["", "classes", "items", "repeats", "games", "power"]
    return Grid([*columns, "tokens", "hours"] if costed else columns, rows)


def _points(difference: float) -> str:
    return f"{100 * difference:+.3g} points"


def _chance(power: float) -> str:
    return ">99%" if power > 0.99 else f"{power:.0%}"
