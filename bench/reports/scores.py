"""The layouts of scores, leaderboards and comparisons."""

import json
from collections.abc import Iterable, Mapping, Sequence

from zbench.analysis.comparison import Comparison
from zbench.analysis.estimates import Figure
from zbench.analysis.scoring import FileDigest, Malformed, Score
from zbench.reports.blocks import Block, Grid, Heading, Note
from zendo_core.worlds import HEADLINE_TIERS

_HEADLINE = "headline T2-T6"


def layout(score: Score) -> list[Block]:
    state = "complete" if score.complete else f"{score.unfinished:,} unfinished or unscored"
    if score.missing_shards:
        state += f", but without shard {', '.join(score.missing_shards)}"
    blocks: list[Block] = [
        Heading(f"{score.arm}: {score.scored:,} of {score.items:,} games finished ({state})")
    ]
    if (manifest := score.manifest) and manifest.games:
        share = "All" if score.items == manifest.games else f"Planned: {score.items:,} of the"
        blocks.append(Note(f"{share} {manifest.games:,} games of the {manifest.name} manifest."))
    if score.verified:
        blocks.append(Note("Verified: every game replays from its recorded replies."))
    if score.hinted:
        blocks.append(Note(f"Games played with hints: {score.hinted}."))
    figures = {_HEADLINE: score.headline, **_tiers(score.tiers), **(score.w0 or {})}
    blocks += _figures("", "win rate", figures, score.confidence)
    if (baseline := score.context.seed_only_map_win) is not None:
        blocks.append(Note(f"Seed-only baseline (one submission, no experiment): {baseline:.3f}"))
    if score.malformed:
        blocks += _malformed(score.malformed)
    if score.families:
        blocks += _figures("family", "win rate", score.families, score.confidence)
    return blocks + _files(score.files)


def rank(score: Score) -> tuple[bool, float]:
    """Sorts the best arm first, and those with no headline last."""
    return score.headline.estimate is None, -(score.headline.estimate or 0)


def leaderboard(scores: Sequence[Score]) -> list[Block]:
    rows = [
        [
            score.arm,
            _number(score.headline.estimate),
            _interval(score.headline),
            *(_number(score.tiers.get(tier, Figure()).estimate, ".2f") for tier in HEADLINE_TIERS),
            f"{score.scored}/{score.items}",
        ]
        for score in sorted(scores, key=rank)
    ]
    columns = ["arm", "T2-T6", _level(scores[0].confidence), *HEADLINE_TIERS, "games"]
    blocks: list[Block] = [Heading("Leaderboard"), Grid(columns, rows)]
    manifests = {score.manifest.hash for score in scores if score.manifest}
    if len(manifests) > 1 or len({score.plan for score in scores}) > 1:
        blocks.append(Note("These arms played different games. compare pairs those they share."))
    return blocks


def comparison_layout(comparison: Comparison) -> list[Block]:
    c = comparison
    blocks: list[Block] = [Heading(f"{c.arm}: {c.scored:,} games paired")]
    if any(c.unpaired.values()):
        blocks.append(
            Note(
                f"Left out: {c.unpaired['a']} games that only a finished, {c.unpaired['b']} only b."
            )
        )
    if c.verified:
        blocks.append(Note("Verified: every game replays from its recorded replies."))
    if c.settings:
        rows = [[name, *map(_setting, values)] for name, values in c.settings.items()]
        blocks.append(Grid(["setting", "a", "b"], rows, labels=3))
    figures = {_HEADLINE: c.headline}
    if c.split:
        figures |= {"  evidence gathered": c.split["evidence"], "  use made of it": c.split["use"]}
    figures |= {**_tiers(c.tiers), **(c.w0 or {})}
    if c.hold_out:
        figures |= {
            "seen families": c.hold_out["seen"],
            "held-out families": c.hold_out["held_out"],
        }
    blocks += _figures("", "wins a - b", figures, c.confidence, "+.3f")
    blocks += [Note(f"Warning: {warning}") for warning in c.warnings]
    if c.measures:
        rows = [
            [
                name,
                _number(m.a),
                _number(m.b),
                _number(m.difference.estimate, "+.3f"),
                _interval(m.difference, "+.3f"),
                str(m.difference.scored),
            ]
            for name, m in c.measures.items()
        ]
        blocks.append(Grid(["a game's", "a", "b", "a - b", _level(c.confidence), "games"], rows))
        blocks += _reasons({name: measure.difference for name, measure in c.measures.items()})
    return blocks + _files(c.files)


def _tiers(tiers: Mapping[str, Figure]) -> dict[str, Figure]:
    apart = {"T1 (not in headline)": tiers["T1"]} if "T1" in tiers else {}
    return {tier: figure for tier, figure in tiers.items() if tier in HEADLINE_TIERS} | apart


def _figures(
    title: str, quantity: str, figures: Mapping[str, Figure], confidence: float, style: str = ".3f"
) -> list[Block]:
    rows = [
        [
            name,
            _number(figure.estimate, style),
            _interval(figure, style),
            str(figure.scored) if figure.wins is None else f"{figure.wins}/{figure.scored}",
            str(figure.classes or "-"),
        ]
        for name, figure in figures.items()
    ]
    games = "games" if next(iter(figures.values())).wins is None else "won"
    return [Grid([title, quantity, _level(confidence), games, "classes"], rows), *_reasons(figures)]


def _reasons(figures: Mapping[str, Figure]) -> list[Block]:
    names: dict[str, list[str]] = {}
    for name, figure in figures.items():
        if figure.reason:
            names.setdefault(figure.reason, []).append(name.strip())
    return [
        Note(f"No interval for {', '.join(own) if len(own) < 7 else f'{len(own)} rows'}: {reason}.")
        for reason, own in names.items()
    ]


def _malformed(malformed: Malformed) -> list[Block]:
    m = malformed
    kinds = ", ".join(
        f"{kind.replace('_', ' ')} {count}" for kind, count in m.kinds.items() if count
    )
    notes = [
        f"Malformed: {m.count:,} of {m.decisions:,} replies ({_number(m.rate, '.1%')})"
        + (f": {kinds}." if kinds else "."),
        f"Cut off: {m.cut_off:,} ({_number(m.cut_off_rate, '.1%')}). "
        f"Thoughts closed at the thinking budget: {m.forced_closings:,}.",
    ]
    return [Note(note) for note in notes]


def _files(files: Iterable[FileDigest]) -> list[Block]:
    return [Note(f"SHA-256 of {file.name}: {file.sha256}") for file in files if file.sha256]


def _level(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def _setting(value: object) -> str:
    return "-" if value is None else value if isinstance(value, str) else json.dumps(value)


def _number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def _interval(figure: Figure, style: str = ".3f") -> str:
    return "-" if figure.ci is None else f"[{figure.ci[0]:{style}}, {figure.ci[1]:{style}}]"
