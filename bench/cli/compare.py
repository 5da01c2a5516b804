from typing import Any

import click

from zbench.cli.shared import options


@click.command("compare", cls=options.ManyValued)
@click.option("--a", metavar="FILE...", multiple=True, required=True, help="The files of one arm.")
@click.option(
    "--b", metavar="FILE...", multiple=True, required=True, help="Those of the arm to subtract."
)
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
    **reading: Any,
) -> None:
    """Pair two arms by game, and give a minus b.

    The win difference is split into the evidence that was gathered and the use made of it.
    """
    from zbench.analysis.comparison import compare
    from zbench.cli.shared.output import emit
    from zbench.cli.shared.reading import read_arms
    from zbench.files.arms import stem
    from zbench.reports.scores import comparison_layout
    from zendo_core.errors import ZendoError, quoted

    sides = []
    for flag, files in (("--a", a), ("--b", b)):
        arms = read_arms(files, default_arm=stem(files[0]), **reading)
        if len(arms) > 1:
            names = ", ".join(quoted(arm.name) for arm in arms)
            raise ZendoError(f"{flag} takes one arm, but its files hold {len(arms)}: {names}")
        sides.append(arms[0])
    result = compare(*sides, confidence=confidence, hold_out=hold_out)
    if "-" in (json_path, markdown_path):
        for warning in result.warnings:
            click.echo(f"warning: {warning}", err=True)
    emit([result], comparison_layout, comparison_layout(result), json_path, markdown_path, a + b)
