from typing import Any, Literal

import click

from zbench.cli.shared import options


@click.command("report")
@options.files
@options.out_file("The page to write.", default="report.html")
@click.option(
    "--figures",
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Also write the plots there, as SVG and PDF.",
)
@options.prior
@options.reasoning
@options.verify
@options.confidence
@options.selection
@options.replicates
@options.columns
@options.game_of_transcripts
def command(
    files: tuple[str, ...],
    out: str,
    figures: str | None,
    prior: Literal["language", "catalog"],
    reasoning: bool,
    confidence: float,
    **reading: Any,
) -> None:
    """Write one HTML page: why games were lost, the results, and every game.

    It is self-contained, and works offline.

    \b
    Example:
      zbench report runs/*.jsonl --out report.html
    """
    from zbench.cli.shared.inputs import read_arms
    from zbench.cli.shared.progress import Meter
    from zbench.formats.overwriting import check_outputs
    from zbench.reports.page.writing import report

    check_outputs([out], files)  # before the reading, which can take minutes
    arms = read_arms(files, keep_texts=(lambda _: True) if reasoning else None, **reading)
    with Meter("writing") as writing:
        page = report(
            arms, out, figures=figures, prior=prior, confidence=confidence, progress=writing.update
        )
    click.echo(f"{out}: {page.stat().st_size / 1e6:.1f} MB", err=True)
