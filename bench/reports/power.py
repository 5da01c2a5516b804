"""The layout of a power analysis."""

from zbench.analysis.planning import Plan, Power
from zbench.reports.blocks import Block, Grid, Heading, Note
from zbench.reports.costs import quantity

_NOUNS = {"classes": "classes", "items": "items a class", "repeats": "repeats"}


def layout(power: Power) -> list[Block]:
    aim = f"{power.target:.0%} power"
    plans = {"this design": power.design}
    plans |= {f"by {lever}": own.plan for lever, own in power.needed.items() if own.plan}
    blocks: list[Block] = [
        Heading(f"The chance to see {_points(power.difference)}, from {power.arm}"),
        Note(
            f"With {power.design.games:,} headline games an arm, the {100 * power.confidence:g}% "
            f"interval excludes 0 in {_chance(power.design.power)} of studies."
        ),
        Note(
            f"These games can detect {_points(power.detectable)} or more, with {aim}."
            if power.detectable is not None
            else f"These games can detect no possible difference with {aim}."
        ),
        _table(plans),
    ]
    blocks += [
        Note(f"No number of {_NOUNS[lever]} is enough: the power stays below {ceiling}.")
        for lever, own in power.needed.items()
        if own.plan is None and (ceiling := f"{min(own.ceiling + 0.005, power.target):.0%}")
    ]
    enough = [(lever, own.plan) for lever, own in power.needed.items() if own.plan]
    if enough:
        lever, plan = min(enough, key=lambda entry: (entry[1].games, entry[1].at_best))
        count = f"{getattr(plan, lever):,g} {_NOUNS[lever]}"
        blocks.append(Note(f"The fewest games for {aim}: {plan.games:,} an arm, with {count}."))
    if any(plan.at_best for plan in plans.values()):
        blocks.append(
            Note(
                '"At best" takes all noise that was not measured to average out. Pilots with 2 '
                "items a class and --repeats 2 measure it."
            )
        )
    return blocks + [Note(f"Warning about the pilots: {warning}") for warning in power.warnings]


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
