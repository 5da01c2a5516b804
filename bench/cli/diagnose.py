from typing import Any, Literal

import click

from zbench.cli.shared import options


@click.command("diagnose")
@options.files
@click.option(
    "--prior",
    type=click.Choice(["catalog", "wide"], case_sensitive=False),
    default="catalog",
    help="wide measures T1-T4 against 2.2 million classes.",
)
@click.option("--legend", is_flag=True, help="Say what each diagnostic means.")
@options.game_of_transcripts
@options.selection
@options.outputs
@options.threads
def command(
    files: tuple[str, ...],
    prior: Literal["catalog", "wide"],
    legend: bool,
    json_path: str | None,
    markdown_path: str | None,
    threads: int | None,
    **selection: Any,
) -> None:
    """Measure every decision against what the evidence allowed.

    FILE is a run file, a shard or a file of transcripts, and may be gzipped. There is one report
    for each arm.
    """
    from zbench.analysis.diagnostics import diagnose
    from zbench.cli.shared.output import emit
    from zbench.cli.shared.reading import read_arms
    from zbench.reports import diagnosis
    from zbench.reports.blocks import Note

    reports = [diagnose(arm, prior=prior, threads=threads) for arm in read_arms(files, **selection)]
    key = diagnosis.legend() if legend else []
    terminal = [block for report in reports for block in diagnosis.layout(report, narrow=True)]
    terminal += key or [Note("Add --legend for what each line means.")]
    emit(
        reports,
        lambda report: diagnosis.layout(report) + key,
        terminal,
        json_path,
        markdown_path,
        files,
    )
