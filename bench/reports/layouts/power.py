"""The layout of a power analysis."""

from collections.abc import Iterable, Iterator

from zbench.analysis.scores.power import Plan, Power
from zbench.reports.blocks import Block, Grid, Heading, Note
from zbench.reports.layouts.costs import quantity

_NOUNS = {"classes": "classes", "items": "items a class", "repeats": "repeats"}
_AT_BEST = (
    '"At best" takes all noise that was not measured to average out. Pilots with 2 items a class '
    "and --repeats 2 measure it."
)


def layout(power: Power) -> list[Block]:
    """What the design can detect, and then the designs that would be enough."""
    plans = power.plans()
    notes = [*_dead_ends(power), *_supply(power, plans.values())]
    if power.design.tokens is not None or power.design.hours is not None:
        notes.append("Games are one arm's. Tokens and hours are both arms', played as piloted.")
    if any(plan.at_best for plan in plans.values()):
        notes.append(_AT_BEST)
    notes += [f"Warning about the pilots: {warning}" for warning in power.warnings]
    return [
        Heading(f"The chance to see {_points(power.difference)}, from {power.arm}"),
        *map(Note, _reach(power)),
        _table(plans),
        *map(Note, notes),
    ]


def _reach(power: Power) -> Iterator[str]:
    yield (
        f"With {power.design.games:,} headline games an arm, the {100 * power.confidence:g}% "
        f"interval excludes 0 in {_chance(power.design.power)} of studies."
    )
    if power.detectable is None:
        yield f"These games can detect no possible difference with {_aim(power)}."
    else:
        yield f"These games can detect {_points(power.detectable)} or more, with {_aim(power)}."


def _dead_ends(power: Power) -> Iterator[str]:
    for lever, remedy in power.needed.items():
        if remedy.plan is None:
            ceiling = min(remedy.ceiling + 0.005, power.target)  # so that it is rounded up
            yield f"No number of {_NOUNS[lever]} is enough: the power stays below {ceiling:.0%}."


def _supply(power: Power, plans: Iterable[Plan]) -> Iterator[str]:
    classes = max(plan.classes for plan in plans)
    if power.most_classes is None:
        if classes > power.design.classes:
            yield f"No game is named (--game), so check that yours has {classes:,} classes."
    elif classes > power.most_classes:
        yield (
            f"The game has too few classes for {classes:,}: with these shares of the tiers it has "
            f"room for {power.most_classes:,}, train classes included."
        )


def _aim(power: Power) -> str:
    return f"{power.target:.0%} power"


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
