from typing import Any

import click

from zbench.cli.shared import options


@click.command("compare", cls=options.ManyValued)
@click.option("--a", metavar="FILE...", multiple=True, required=True, help="The files of one arm.")
@click.option(
    "--b", metavar="FILE...", multiple=True, required=True, help="Those of the arm to subtract."
)
@click.option("--a-arm", metavar="NAME", help="Which arm, if the files of --a hold several.")
@click.option("--b-arm", metavar="NAME", help="Likewise for --b.")
@options.hold_out
@options.verify
@options.confidence
@options.selection
@options.outputs
def command(
    a: tuple[str, ...],
    b: tuple[str, ...],
    hold_out: tuple[str, ...],
    confidence: float,
    json_path: str | None,
    markdown_path: str | None,
    a_arm: str | None,
    b_arm: str | None,
    verify: bool,
    **selection: Any,
) -> None:
    """Pair two arms by game, and give a minus b.

    The win difference is split into the evidence that was gathered and the use made of it.
    """
    from zbench.analysis.comparison import compare
    from zbench.cli.shared.output import emit
    from zbench.cli.shared.reading import choose_arm, read_arms
    from zbench.formats.arms import stem
    from zbench.formats.selection import Selection, parse_tiers
    from zbench.reports.scores import comparison_layout

    sides = []
    for flag, files, name in (("--a", a, a_arm), ("--b", b, b_arm)):
        arms = read_arms(files, verify, default_arm=None if name else stem(files[0]))
        sides.append(choose_arm(arms, name, f"{flag}-arm"))
    selection["tiers"] = parse_tiers(selection["tiers"], {*sides[0].tiers, *sides[1].tiers})
    # Both are cut by one order: a run's own, or else that of a's lines.
    guide = max(
        sides, key=lambda arm: (bool(arm.settings), any(p.family for p in arm.planned.values()))
    )
    if selection["first"] or selection["per_family"]:
        kept = guide.where(Selection(**selection).admits).planned
        sides = [arm.where(lambda plan: plan.task_id in kept) for arm in sides]
    sides = [arm.where(Selection(selection["tiers"]).admits) for arm in sides]
    result = compare(*sides, confidence=confidence, hold_out=hold_out)
    if "-" in (json_path, markdown_path):
        for warning in result.warnings:
            click.echo(f"warning: {warning}", err=True)
    emit([result], comparison_layout, comparison_layout(result), json_path, markdown_path, a + b)
