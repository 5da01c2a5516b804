from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import click

from zbench.cli.shared import options

if TYPE_CHECKING:
    from zbench.analysis.diagnosis.diagnostics import Diagnosis
    from zbench.formats.arms import Arm
    from zbench.reports.blocks import Block
    from zbench.reports.renderers.csv import Sheet

_PATHS_WITH_GAMES = ("json_path", "games_path", "decisions_path")


@click.command("diagnose")
@options.files
@click.option(
    "--causes/--no-causes", default=True, help="Replay the games to say why they were lost."
)
@click.option("--by-tier", is_flag=True, help="Also print every diagnostic by outcome and tier.")
@click.option("--legend", is_flag=True, help="The same, with what each diagnostic means.")
@click.option(
    "--prior",
    type=click.Choice(["language", "catalog", "wide"], case_sensitive=False),
    default="language",
    help="What the ideal player knows: the prompt's language, or the catalog of hidden rules, "
    "which is quicker. wide adds the and and the or of every two of those.",
)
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
    by_tier: bool,
    legend: bool,
    prior: Literal["language", "catalog", "wide"],
    confidence: float,
    threads: int | None,
    **reading: Any,
) -> None:
    """Say why each player loses, and what to fix.

    FILE is a run file, a shard or a file of transcripts, and may be gzipped. Runs of one arm that
    differ only in their seed are pooled. Lost games are put down to reading the evidence, choosing
    experiments or stopping too early, by replaying them with that part of the player made ideal.

    \b
    Examples:
      zbench diagnose runs/*.jsonl
      zbench diagnose runs/forgetful.jsonl --by-tier
      zbench diagnose runs/*.jsonl --games games.csv --markdown diagnosis.md
    """
    from zbench.analysis.diagnosis.diagnostics import diagnose
    from zbench.cli.shared.inputs import read_arms

    paths = {name: reading.pop(name) for name in list(reading) if name.endswith("_path")}
    arms = read_arms(files, threads=threads, **reading)
    each_game = any(paths[name] is not None for name in _PATHS_WITH_GAMES)
    method: dict[str, Any] = {"prior": prior, "causes": causes, "confidence": confidence}
    diagnoses = [diagnose(arm, each_game=each_game, threads=threads, **method) for arm in arms]
    _write(arms, diagnoses, files, by_tier or legend, legend, paths)


def _write(
    arms: list[Arm],
    diagnoses: list[Diagnosis],
    files: tuple[str, ...],
    by_tier: bool,
    legend: bool,
    paths: dict[str, str | None],
) -> None:
    from zbench.cli.shared.output import PaperTable, emit
    from zbench.reports.blocks import Note
    from zbench.reports.layouts import diagnosis, overview

    first_screen = overview.overview(diagnoses)
    key = diagnosis.legend() if legend else []
    if by_tier:
        details = [block for each in diagnoses for block in diagnosis.with_causes(each, True)]
        details += key or [Note("Add --legend for what each line means.")]
    else:
        details = [Note("Add --by-tier for every diagnostic by tier, and the causes' intervals.")]

    def section(each: Diagnosis) -> list[Block]:
        if "{arm}" in (paths["markdown_path"] or ""):
            return overview.overview([each]) + diagnosis.with_causes(each) + key
        return diagnosis.with_causes(each) + (key if each is diagnoses[-1] else [])

    sheet, paper = overview.sheet(diagnoses), overview.paper_tables(diagnoses)
    emit(
        diagnoses,
        section,
        first_screen + details,
        paths["json_path"],
        paths["markdown_path"],
        files,
        preface=first_screen,
        table=PaperTable(paths["csv_path"], paths["latex_path"], sheet, paper),
        sheets=_flat_sheets(arms, diagnoses, paths),
    )


def _flat_sheets(
    arms: list[Arm], diagnoses: list[Diagnosis], paths: dict[str, str | None]
) -> list[tuple[str, Sheet]]:
    from itertools import chain

    from zbench.analysis import rows
    from zbench.reports.renderers.csv import Sheet

    sheets = []
    for path, columns, rows_of in [
        (paths["games_path"], rows.GAME_COLUMNS, rows.each_game),
        (paths["decisions_path"], rows.DECISION_COLUMNS, rows.each_decision),
    ]:
        if path is not None:
            each_row = chain.from_iterable(map(rows_of, arms, diagnoses))
            sheets.append((path, Sheet(columns, (row.values() for row in each_row))))
    return sheets
