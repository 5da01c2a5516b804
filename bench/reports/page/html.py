"""Put the page together."""

import base64
import hashlib
import importlib.metadata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from zbench.reports import costs, diagnosis, losses, scores, verdicts
from zbench.reports.page import families, summaries
from zbench.reports.page.content import ArmReport
from zbench.reports.page.figures import Plot
from zbench.reports.page.games import GameEncoder, embeddable
from zendo_core.errors import printable

Progress = Callable[[int, int], None]

_FOLDER = Path(__file__).parent
_SCRIPTS = ("dom", "address", "pieces", "list", "game", "families", "views")
"""They become one script, in this order."""


def render_page(
    reports: Sequence[ArmReport], svgs: Mapping[Plot, bytes], progress: Progress
) -> Iterator[bytes]:
    """The page in pieces, so that no more than one game is held as text."""
    encoder = GameEncoder()
    script = '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    overview = _overview(reports)
    has_games = any(report.arm.games for report in reports)
    family_rows = families.family_rows(reports)
    views = {
        "overview": "Overview",
        "diagnostics": overview["diagnostics"] and "Diagnostics",
        "families": family_rows and "Families",
        "games": has_games and "Games",
    }
    template = _environment().get_template("report.html")
    page = template.generate(
        **overview,
        reports=reports,
        plots=[(plot, _base64(svg)) for plot, svg in svgs.items()],
        notices=sorted({report.arm.notice for report in reports if report.arm.notice}),
        views={view: title for view, title in views.items() if title},
        families=family_rows,
        has_games=has_games,
        games=_games(reports, encoder, progress),
        index=lambda: embeddable(encoder.index()),  # called after the games, which fill it
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
        style=_read("report.css"),
        version=importlib.metadata.version("zbench"),
    )
    return (piece.encode() for piece in page)


def _overview(reports: Sequence[ArmReport]) -> dict[str, Any]:
    """The variables of overview.html."""
    return {
        "level": f"{100 * reports[0].score.confidence:g}%",
        "causes": losses.CAUSES,
        "shown_causes": summaries.shown_causes(reports),
        "cause_rows": summaries.cause_rows(reports),
        "verdicts": {
            each.name: verdicts.sentences(each.diagnosis) for each in reports if each.diagnosis
        },
        "tier_table": families.tier_table(reports),
        "leaderboard": summaries.leaderboard(reports),
        "cost": costs.costs([report.score for report in reports]),
        "diagnostics": summaries.diagnostics(reports),
        "score_layout": scores.layout,
        "tier_cause_rows": summaries.tier_cause_rows,
        "diagnosis_layout": diagnosis.layout,
    }


def _games(reports: Sequence[ArmReport], encoder: GameEncoder, progress: Progress) -> Iterator[str]:
    games = [(report, key) for report in reports for key in report.arm.games]
    for done, (report, key) in enumerate(games):
        progress(done, len(games))
        yield embeddable(encoder.add(report, key))


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["points"] = lambda share, style=".1f": format(100 * share, f"z{style}")
    return environment


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
