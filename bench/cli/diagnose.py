import itertools
from typing import Any, Literal

import click

from zbench.cli.shared import options
from zbench.reports.blocks import Block, Note
from zendo_core.errors import printable

_PATHS_WITH_GAMES = ("json_path", "games_path", "decisions_path")


@click.command("diagnose")
@options.files
@click.option("--causes/--no-causes", default=True, help="Say why each game was lost.")
@options.flag("--details", "Also print the main diagnostics, and those of stated hypotheses.")
@options.flag("--by-tier", "Print those, and every diagnostic by outcome and tier.")
@options.flag("--legend", "The same, with what each diagnostic means.")
@options.prior
@options.replicates
@options.game_of_transcripts
@options.confidence
@options.selection
@options.outputs
@options.paper_tables
@click.option("--games", "games_path", metavar="PATH", help="Write a CSV with a row for each game.")
@click.option("--decisions", "decisions_path", metavar="PATH", help="Likewise for each decision.")
@options.threads
def command(
    files: tuple[str, ...],
    causes: bool,
    details: bool,
    by_tier: bool,
    legend: bool,
    prior: Literal["language", "catalog"],
    confidence: float,
    threads: int | None,
    **reading: Any,
) -> None:
    """Say why each player loses, and what to fix.

    FILE is a run file, a shard or a file of transcripts, and may be gzipped. Runs of one arm that
    differ only in their seed are pooled. Each lost game has one cause: reading the evidence,
    choosing experiments, or stopping too early.

    \b
    Examples:
      zbench diagnose runs/*.jsonl
      zbench diagnose runs/forgetful.jsonl --details
      zbench diagnose runs/*.jsonl --games games.csv --markdown diagnosis.md
    """
    from zbench.analysis import rows
    from zbench.analysis.diagnosis.diagnose import Diagnosis, diagnose
    from zbench.cli.shared.inputs import read_arms
    from zbench.cli.shared.output import emit
    from zbench.reports.layouts import diagnosis, overview
    from zbench.reports.renderers.csv import Sheet

    paths = options.take(reading, options.PATHS)
    arms = read_arms(files, threads=threads, **reading)
    each_game = any(paths[name] is not None for name in _PATHS_WITH_GAMES)
    method: dict[str, Any] = {"prior": prior, "causes": causes, "confidence": confidence}
    diagnoses = [diagnose(arm, each_game=each_game, threads=threads, **method) for arm in arms]

    summary = overview.overview(diagnoses)
    key = diagnosis.legend() if legend else []
    if by_tier or legend:
        tables = map(diagnosis.with_causes, diagnoses)
        screen = [*summary, *itertools.chain.from_iterable(tables)]
        screen += key or [Note("Add --legend for what each line means.")]
    elif details:
        screen = [*summary, Note("Add --by-tier for each tier, and for the causes' intervals.")]
    else:
        hint = "Add --details for bits, p_first, conversion and the other diagnostics."
        screen = [*overview.first_screen(diagnoses), Note(hint)]

    def section(each: Diagnosis) -> list[Block]:
        if "{arm}" in (paths["markdown_path"] or ""):
            return overview.overview([each]) + diagnosis.with_causes(each) + key
        return diagnosis.with_causes(each) + (key if each is diagnoses[-1] else [])

    games = itertools.chain.from_iterable(map(rows.each_game, arms, diagnoses))
    decisions = itertools.chain.from_iterable(map(rows.each_decision, arms, diagnoses))
    sheets = {
        "csv_path": overview.sheet(diagnoses),
        "games_path": Sheet(rows.GAME_COLUMNS, map(dict.values, games)),
        "decisions_path": Sheet(rows.DECISION_COLUMNS, map(dict.values, decisions)),
    }
    if paths["games_path"] or paths["decisions_path"]:
        for notice in sorted({arm.notice for arm in arms if arm.notice}):
            click.echo(printable(notice), err=True)
    paper = overview.paper_tables(diagnoses)
    emit(diagnoses, section, screen, paths, files, summary, paper, **sheets)
