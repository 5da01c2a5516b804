from pathlib import Path
from typing import Any

import click

from zbench.cli.shared import options

_LARGE_PAGE = 100 << 20


@click.command("report")
@options.files
@options.out_file("The page to write.", default="report.html")
@click.option(
    "--figures",
    "folder",
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Also write the plots there, as SVG and PDF.",
)
@options.reasoning
@options.verify
@options.confidence
@options.selection
def command(
    files: tuple[str, ...],
    out: str,
    folder: str | None,
    reasoning: bool,
    confidence: float,
    **reading: Any,
) -> None:
    """Write one HTML page with plots, diagnostics and every game.

    It is self-contained, and works offline.
    """
    from zbench.cli.shared.output import check_outputs
    from zbench.cli.shared.progress import meter
    from zbench.cli.shared.reading import read_arms
    from zbench.files.storage import write_atomically
    from zbench.players.extras import needs_extra
    from zbench.reports.scores import rank

    with needs_extra("report"):
        from zbench.reports.page.content import analyse
        from zbench.reports.page.figures import plots_for, render
        from zbench.reports.page.html import render_page

    if out == "-":
        raise click.UsageError("--out names a file; the page cannot go to standard output")
    check_outputs([out], files)
    arms = read_arms(files, keep_texts=(lambda _: True) if reasoning else None, **reading)
    reports = sorted((analyse(arm, confidence) for arm in arms), key=lambda each: rank(each.score))
    figures = {
        Path(folder, f"{plot.name}.{kind}"): render(plot, reports, kind)
        for plot in plots_for(reports)
        for kind in ("svg", "pdf")
        if folder
    }
    check_outputs([out, *figures], files)
    with meter("writing") as writing:
        write_atomically(out, render_page(reports, writing.update))
    for path, content in figures.items():
        write_atomically(path, content)
    size = Path(out).stat().st_size
    advice = "; --no-reasoning makes it far smaller" if reasoning and size > _LARGE_PAGE else ""
    click.echo(f"{out}: {size / 1e6:.1f} MB{advice}", err=True)
