"""Put the page together."""

import base64
import hashlib
import importlib.metadata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jinja2

from zbench.analysis.diagnostics import MEANINGS, Diagnosis
from zbench.reports import diagnosis, scores
from zbench.reports.blocks import Block, Grid
from zbench.reports.page import figures
from zbench.reports.page.content import ArmReport
from zbench.reports.page.games import GameEncoder, embeddable
from zendo_core.errors import printable
from zendo_core.scenes import PIECES

_FOLDER = Path(__file__).parent


def render_page(
    reports: Sequence[ArmReport], progress: Callable[[int, int], None]
) -> Iterator[bytes]:
    """The page, in pieces."""
    played = [report.arm for report in reports if report.arm.games]
    encoder, total = GameEncoder(), sum(len(arm.games) for arm in played)

    def games() -> Iterator[tuple[str, str]]:
        numbered = (
            (f"{a}-{g}", game)
            for a, arm in enumerate(played)
            for g, game in enumerate(arm.games.values())
        )
        for done, (key, game) in enumerate(numbered):
            progress(done, total)
            yield key, embeddable(encoder.details(game))

    def index() -> str:
        arms = [
            {"name": printable(arm.name), "games": list(map(encoder.summary, arm.games.values()))}
            for arm in played
        ]
        return embeddable({"arms": arms, "phrases": encoder.phrases, "pieces": PIECES})

    script, style = (
        (_FOLDER / name).read_text(encoding="utf-8") for name in ("report.js", "report.css")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["printable"] = printable
    environment.filters["kind"] = lambda block: type(block).__name__
    page = environment.from_string((_FOLDER / "report.html").read_text(encoding="utf-8")).generate(
        reports=reports,
        notices={report.arm.notice for report in reports} - {None},
        leaderboard=scores.leaderboard([report.score for report in reports])[1:],
        plots=[
            (plot, _base64(figures.render(plot, reports, "svg")))
            for plot in figures.plots_for(reports)
        ],
        score_layout=scores.layout,
        diagnosis_layout=diagnosis.layout,
        side_by_side=_side_by_side([report.diagnosis for report in reports if report.diagnosis]),
        has_games=bool(played),
        games=games(),
        index=index,  # called after the games, which fill its phrases
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
        style=style,
        version=importlib.metadata.version("zbench"),
    )
    return (piece.encode() for piece in page)


def _side_by_side(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    if not diagnoses:
        return []
    rows = [
        [name, meaning, *(diagnosis.cell(getattr(each.summary["all"], name)) for each in diagnoses)]
        for name, meaning in MEANINGS.items()
    ]
    return [Grid(["diagnostic", "meaning", *(each.arm for each in diagnoses)], rows, labels=2)]


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
