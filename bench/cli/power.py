from typing import Any

import click

from zbench.cli.shared import options

_SHARE = options.FiniteRange(0, 1)


@click.command("power")
@click.argument("files", metavar="[PILOT]...", nargs=-1)
@click.option(
    "--difference", type=float, metavar="D", default=0.05, help="The true gain; 0.05 is 5 points."
)
@click.option("--rate", type=_SHARE, metavar="P", help="Without pilots: the win rate to beat.")
@click.option(
    "--correlation",
    type=_SHARE,
    metavar="R",
    show_default="0.5",
    help="With --rate: how alike the games of one class are.",
)
@click.option("--manifest", metavar="dev|sealed|FILE", help="The items that the study would play.")
@options.columns
@options.game
@options.selection
@options.count("--classes", "Another number of classes.")
@options.count("--items", "Another number of items a class.")
@options.count("--repeats", "Another number of repeats.")
@click.option(
    "--power", "target", type=_SHARE, metavar="P", default=0.8, help="The power that is enough."
)
@options.confidence
@options.outputs
def command(
    files: tuple[str, ...],
    manifest: str | None,
    game: str | None,
    columns: dict[str, str],
    **question: Any,
) -> None:
    """Say how many games a difference needs, and what some games can detect.

    Power is the chance that the interval of compare excludes 0. It is predicted from the files of
    two pilot arms, or from a stated --rate. --manifest and the flags that select games describe
    the study.

    \b
    Examples:
      zbench power runs/random.jsonl runs/forgetful.jsonl --difference 0.05
      zbench power --rate 0.2 --per-family 2
    """
    from zbench.analysis.scores.power import power
    from zbench.cli.shared.inputs import read_many
    from zbench.cli.shared.output import emit
    from zbench.formats.played.selection import Selection
    from zbench.reports.layouts.power import layout

    selection = options.take(question, options.SELECTION)
    paths = options.take(question, options.PATHS)
    if bool(files) == (question["rate"] is not None):
        raise click.UsageError("give either the files of two pilot arms, or --rate")
    pilots = read_many(files, None, game=game, columns=columns) if files else []
    if files and len(pilots) != 2:
        raise click.UsageError(f"the pilots must be 2 arms, but the files hold {len(pilots)}")
    if manifest or any(selection.values()) or (game and not pilots):
        from zbench.running import runner, splits  # tables need no Numba

        played = game or (pilots[0].definition if pilots else None)
        source = splits.manifest(manifest or "dev", played)
        planned = runner.plan(source, Selection(**selection).among(source.definition.tiers))
        chosen = {each.task_id for each in planned}
        question["games"] = [item for item in source.items if item.task_id in chosen]
    result = power(*pilots, **question)
    emit([result], layout, layout(result), paths, files)
