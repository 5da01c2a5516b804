from typing import Any

import click

from zbench.cli.shared import options
from zbench.reports.blocks import on_screen

_METHOD = ("confidence", "hold_out", "causes", "matched", "weigh", "prior")
_WAYS = "give --a FILE... --b FILE..., or --baseline FILE FILE..., or --all-pairs FILE..."


@click.command("compare", cls=options.ManyValued)
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--a", metavar="FILE...", multiple=True, help="The files of one arm.")
@click.option("--b", metavar="FILE...", multiple=True, help="Those of the arm to subtract.")
@click.option("--a-arm", metavar="NAME", help="Which arm, if the files of --a hold several.")
@click.option("--b-arm", metavar="NAME", help="Likewise for --b.")
@click.option(
    "--baseline", metavar="FILE|ARM", help="Subtract this arm from every other one in the files."
)
@options.flag("--all-pairs", "Compare every two arms in the files.")
@options.replicates
@options.flag("--matched", "Pair two groups' replicates in order, as parent and child.")
@click.option("--causes/--no-causes", default=True, help="Say why the arms differ.")
@options.prior
@options.hold_out
@options.details
@options.columns
@options.weigh
@options.game_of_transcripts
@options.verify
@options.confidence
@options.selection
@options.outputs
@options.paper_tables
def command(
    files: tuple[str, ...],
    a: tuple[str, ...],
    b: tuple[str, ...],
    a_arm: str | None,
    b_arm: str | None,
    baseline: str | None,
    all_pairs: bool,
    details: bool,
    **settings: Any,
) -> None:
    """Pair arms by game, and give their differences.

    Two arms get a full report of a minus b, split into the evidence that was gathered and the use
    made of it. Many arms get one table, with p-values adjusted for the number of contrasts.

    \b
    Examples:
      zbench compare --a runs/random.jsonl --b runs/forgetful.jsonl
      zbench compare --baseline runs/seed-only.jsonl runs/*.jsonl --csv gains.csv
      zbench compare --all-pairs runs/*.jsonl
    """
    from zbench.analysis.scores.comparison import compare, compare_many
    from zbench.cli.shared.inputs import read_many, read_two
    from zbench.cli.shared.output import emit
    from zbench.reports.layouts import contrasts

    two = bool(a or b or a_arm or b_arm)
    if two + (baseline is not None) + all_pairs != 1 or (two and (files or not (a and b))):
        raise click.UsageError(_WAYS)
    method = options.take(settings, _METHOD)
    paths = options.take(settings, options.PATHS)
    if two:
        arms = read_two((a, a_arm), (b, b_arm), **settings)
        results = [compare(*arms, **method)]
        terminal = contrasts.layout(results[0])
        paper = contrasts.listing(results)
    else:
        arms = read_many(files, baseline, **settings)
        results = compare_many(arms, None if all_pairs else arms[0], **method)
        table = contrasts.listing if all_pairs else contrasts.against_baseline
        terminal = paper = table(results)
    inputs = [*files, *a, *b, *(path for arm in arms for path in arm.paths)]
    preface = [] if two else terminal
    sheet = contrasts.sheet(results)
    shown = on_screen(terminal, details)
    emit(results, contrasts.layout, shown, paths, inputs, preface, paper, csv_path=sheet)
