"""Write a report and its figures. Importing this needs no extra."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from zbench.analysis.scores.ranking import leagues
from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath
from zbench.files.storage import write_atomically
from zbench.formats.definitions import AnyGame
from zbench.formats.overwriting import check_outputs
from zbench.formats.played.arms import Arm
from zbench.formats.played.selection import Selection
from zbench.loading import loader
from zbench.players.extras import needs_extra
from zendo_core.errors import ZendoError, printable, quoted


@plain_arguments
def report(
    arms: Arm | AnyPath | Iterable[Arm | AnyPath],
    out: AnyPath = "report.html",
    *,
    figures: AnyPath | None = None,
    prior: Literal["language", "catalog"] = "language",
    reasoning: bool = True,
    game: AnyGame | None = None,
    confidence: float = 0.95,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Path:
    """Write one HTML page, which works offline, with the causes, the results and every game.

    Args:
        arms: Arms from `zbench.load`, or files to load. `zbench.load` drops a model's thoughts,
            so give the files to have those in the page.
        out: The page to write.
        figures: A folder into which the plots are also written, as SVG and PDF.
        prior: What the ideal player knows: the prompt's "language", or the "catalog" of hidden
            rules, which is quicker.
        reasoning: Whether to keep the thoughts and raw replies of the files, or only their moves.
        game: The game of any transcripts among the files. A run file holds its own.
        confidence: The intervals' level.
        progress: Called with the number of games written, and their total.

    Returns:
        The page's path.

    Raises:
        ZendoError: If the `report` extra is missing, two arms share a name, or an output would
            replace a file that is no earlier report.

    Example:
        >>> import zbench
        >>> tally = zbench.run("forgetful", "forgetful.jsonl", first=1)
        >>> zbench.report("forgetful.jsonl", "page.html").name
        'page.html'
    """
    with needs_extra("report"):
        from zbench.reports.page.content import analyse
        from zbench.reports.page.figures import CAUSES, plots_for, render
        from zbench.reports.page.html import render_page

    loaded = _load(arms, reasoning, game)
    inputs = [path for arm in loaded for path in arm.paths]
    check_outputs([out], inputs)
    by_name = {arm.name: analyse(arm, prior, confidence) for arm in loaded}
    ranked = leagues([each.score for each in by_name.values()])
    reports = [by_name[score.arm] for league in ranked for score in league]
    plots = [plot for plot in plots_for(reports) if figures or plot is not CAUSES]
    svgs = {plot: render(plot, reports, "svg") for plot in plots}
    images = {}
    if figures:
        for plot, svg in svgs.items():
            images[Path(figures, f"{plot.name}.svg")] = svg
            images[Path(figures, f"{plot.name}.pdf")] = render(plot, reports, "pdf")
    check_outputs([out, *images], inputs)
    write_atomically(out, render_page(reports, svgs, progress))
    for path, image in images.items():
        write_atomically(path, image)
    return Path(out)


def _load(
    given: Arm | AnyPath | Iterable[Arm | AnyPath], reasoning: bool, game: AnyGame | None
) -> list[Arm]:
    sources = [given] if isinstance(given, Arm | str | os.PathLike) else list(given)
    arms = [source for source in sources if isinstance(source, Arm)]
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    if not sources or len(arms) + len(paths) < len(sources):
        raise ZendoError("expected arms from zbench.load, or the names of files")
    if paths:
        keep_texts = (lambda task_id: True) if reasoning else None
        arms += loader(False, game, keep_texts=keep_texts).load(paths, Selection())
    name, uses = Counter(printable(arm.name) for arm in arms).most_common(1)[0]
    if uses > 1:
        raise ZendoError(f"{uses} arms are named {quoted(name)}; load their files together")
    return arms
