"""Put the page together."""

import base64
import functools
import hashlib
import importlib.metadata
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.diagnosis.walkthrough import walk_through
from zbench.analysis.scores.ranking import neighbours
from zbench.reports import cells
from zbench.reports.layouts import costs, diagnosis, findings, overview, scores
from zbench.reports.page import content, families
from zbench.reports.page.content import ArmReport
from zbench.reports.page.figures import CAUSES, Plot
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
    template = _environment().get_template("report.html")
    page = template.generate(
        **_assets(),
        **_cause_tables([report.diagnosis for report in reports if report.diagnosis]),
        **_result_tables(reports),
        reports=reports,
        plots=[(plot, _base64(svg)) for plot, svg in svgs.items() if plot is not CAUSES],
        notices=sorted({report.arm.notice for report in reports if report.arm.notice}),
        has_games=any(report.arm.games for report in reports),
        games=_games(reports, encoder, progress),
        index=lambda: embeddable(encoder.index()),  # called after the games, which fill it
    )
    return (piece.encode() for piece in page)


def _assets() -> dict[str, str]:
    script = '"use strict";\n' + "\n".join(_read(f"{name}.js") for name in _SCRIPTS)
    return {
        "script": script,
        "script_digest": _base64(hashlib.sha256(script.encode()).digest()),
        "style": _read("report.css"),
        "version": importlib.metadata.version("zbench"),
    }


def _cause_tables(diagnoses: Sequence[Diagnosis]) -> dict[str, Any]:
    """What the templates show of the arms that have turns."""
    return {
        "ideal": diagnoses and diagnoses[0].ideal,
        "yardstick": overview.yardstick(diagnoses).text if diagnoses else "",
        "causes": {
            name: overview.CAUSES_IN_WORDS[name] for name in diagnosis.shown_causes(diagnoses)
        },
        "cause_rows": content.cause_rows(diagnoses),
        "caveats": overview.caveats(diagnoses),
        "diagnoses": diagnoses,
        "sentences": findings.sentences,
        "shows_prior": findings.shows_prior,
        "counted_games": content.counted_games,
        "choices": diagnoses and overview.choices(diagnoses),
        "diagnostics": diagnoses and overview.diagnostics(diagnoses),
        "legend": diagnosis.legend()[1:],
        "tier_cause_rows": content.tier_cause_rows,
        "diagnosis_layout": diagnosis.layout,
    }


def _result_tables(reports: Sequence[ArmReport]) -> dict[str, Any]:
    """What the templates show of every arm."""
    own = [report.score for report in reports]
    leads = neighbours([report.arm for report in reports], own)
    return {
        "level": cells.level(own[0].confidence),
        "game_notes": families.game_notes(reports),
        "tier_table": families.tier_table(reports),
        "leaderboard": scores.leaderboard(own, leads, cells.POINTS)[1:],
        "cost": costs.costs(own),
        "families": families.family_rows(reports),
        "score_layout": functools.partial(scores.layout, style=cells.POINTS),
    }


def _games(reports: Sequence[ArmReport], encoder: GameEncoder, progress: Progress) -> Iterator[str]:
    total = sum(len(report.arm.games) for report in reports)
    done = itertools.count()
    for report in reports:
        walks = walk_through(report.measured) if report.measured else ()
        for key, walk in zip(report.arm.games, walks, strict=True):
            progress(next(done), total)
            yield embeddable(encoder.add(report, key, walk))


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
