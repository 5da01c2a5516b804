"""The layouts of one comparison, and of many."""

import hashlib
import json
from collections.abc import Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.paired_turns import Measure
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading, Note
from zbench.reports.layouts import gains
from zbench.reports.layouts.scores import weight_notes
from zbench.reports.renderers.csv import Sheet

_SIGNED = "+z.1%"
_IN_POINTS = Note("Wins and losses are in points: games in 100.")
_LONGEST_SETTING = 48
_SPLIT = ("evidence", "use")
_CAUSES = {
    "reading": "reading",
    "choosing": "choosing",
    "stopping": "stopping",
    "beyond": "beyond the ideal",
}
_HOLD_OUT = {"seen": "seen families", "held_out": "held-out families"}


def layout(comparison: Comparison) -> list[Block]:
    blocks: list[Block] = [Heading(f"{comparison.arm}: {comparison.scored:,} games paired")]
    warnings = [Note(f"Warning: {warning}") for warning in comparison.warnings]
    if comparison.headline.wide_bounds:
        return [*blocks, *warnings, *_bounds_only(comparison), *cells.digests(comparison.files)]
    if any(comparison.unpaired.values()):
        only_a, only_b = comparison.unpaired.values()
        blocks.append(Note(f"Left out: {only_a} games that only a finished, {only_b} only b."))
    if comparison.verified:
        blocks.append(cells.VERIFIED)
    if comparison.settings:
        rows = [[name, *map(_setting, values)] for name, values in comparison.settings.items()]
        blocks.append(Grid(["setting", "a", "b"], rows, labels=3))
    confidence = comparison.confidence
    blocks += _scale([comparison]) + gains.explanation(comparison)
    blocks += cells.figure_table("", "wins a - b", _win_rows(comparison), confidence, _SIGNED)
    if comparison.headline.p is not None:
        blocks.append(Note(f"The headline's two-sided p: {cells.p_value(comparison.headline.p)}"))
    blocks += _narrow_bounds(comparison) + _weights([comparison]) + warnings
    if comparison.replicates:
        own = list(comparison.replicates.items())
        blocks += cells.figure_table("replicate", "wins a - b", own, confidence, _SIGNED)
        blocks.append(Note("The other intervals count the spread of these replicates."))
    if comparison.causes and comparison.headline.estimate is not None:
        causes = [(title, comparison.causes[name]) for name, title in _CAUSES.items()]
        blocks += cells.figure_table("games lost to", "a - b", causes, confidence, _SIGNED)
    if measures := comparison.measures:
        if comparison.agreement:
            measures = measures | {"agreement": comparison.agreement}
        blocks += _measures(measures, confidence) + _bad_replies(comparison)
    return blocks + _hypotheses([comparison]) + cells.digests(comparison.files)


def _bounds_only(comparison: Comparison) -> list[Block]:
    """Whatever else the finished games give would be read as a verdict."""
    rows = [
        (_headline_name(comparison), comparison.headline),
        *cells.tier_rows(comparison.tiers, comparison.headline_tiers),
    ]
    return [
        _IN_POINTS,
        *cells.figure_table("", "wins a - b", rows, comparison.confidence, _SIGNED),
        Note("Finish the runs to compare them. --json has the figures of the finished games."),
    ]


def _narrow_bounds(comparison: Comparison) -> list[Block]:
    bounds = comparison.headline.bounds
    if bounds is None or comparison.headline.wide_bounds:
        return []
    span = f"between {cells.number(bounds[0], _SIGNED)} and {cells.number(bounds[1], _SIGNED)}"
    return [Note(f"With the unfinished or unscored games, {comparison.arm} lies {span}.")]


def _scale(comparisons: Sequence[Comparison]) -> list[Block]:
    measured = [each for each in comparisons if each.measures]
    depths = [depth for each in measured for depth in (each.nodes or {}).values()]
    return [_IN_POINTS, cells.yardstick(measured[0].prior, depths)] if measured else [_IN_POINTS]


def _weights(comparisons: Sequence[Comparison]) -> list[Block]:
    alone = any(each.measures is None and each.classes == each.scored for each in comparisons)
    return weight_notes(comparisons, alone)


def _points(share: float | None) -> str:
    return cells.number(share, cells.POINTS)


def _headline_name(comparison: Comparison) -> str:
    return cells.headline_name(comparison.averaged_tiers, comparison.headline_tiers)


def _rate(comparison: Comparison, side: str) -> float | None:
    return None if comparison.headline.wide_bounds else comparison.rates[side]


def against_baseline(comparisons: Sequence[Comparison]) -> list[Block]:
    """A row for each arm. All comparisons subtract the same one."""
    first = comparisons[0]
    rows = [[each.a, _points(_rate(each, "a")), *_test(each)] for each in comparisons]
    rates = {_points(_rate(each, "b")) for each in comparisons} - {"-"} or {"-"}
    rate = rates.pop() if len(rates) == 1 else "varies"
    columns = ["arm", "win rate", *_test_columns(first.confidence)]
    baseline = [f"{first.b} (baseline)", rate, *[""] * (len(columns) - 2)]
    blocks: list[Block] = [Heading(f"Each arm minus {first.b}"), Grid(columns, [baseline, *rows])]
    return blocks + _footnotes(comparisons) + gains.table(comparisons) + _hypotheses(comparisons)


def listing(comparisons: Sequence[Comparison]) -> list[Block]:
    """A row for each pair of arms."""
    rows = [[each.a, each.b, *_test(each)] for each in comparisons]
    columns = ["a", "b", *_test_columns(comparisons[0].confidence)]
    details = gains.table(comparisons) + _hypotheses(comparisons)
    return [Grid(columns, rows, labels=2), *_footnotes(comparisons), *details]


def matrix(comparisons: Sequence[Comparison]) -> list[Block]:
    """Every two arms, with numbers for the columns so that long names fit."""
    names = list(dict.fromkeys(name for each in comparisons for name in (each.a, each.b)))
    alpha = 1 - comparisons[0].confidence
    entries = {}
    for each in comparisons:
        headline = each.headline
        mark = "*" if headline.p_holm is not None and headline.p_holm < alpha else ""
        for row, column, sign in ((each.a, each.b, 1), (each.b, each.a, -1)):
            numbers = headline.wide_bounds or [headline.estimate]
            signed = sorted(sign * number for number in numbers if number is not None)
            entries[row, column] = mark + (" to ".join(f"{100 * x:+z.0f}" for x in signed) or "-")
    rows = [
        [f"{number}. {row}", *(entries.get((row, column), "") for column in names)]
        for number, row in enumerate(names, 1)
    ]
    return [
        Heading("Each row's arm minus each column's"),
        Grid(["arm", *(f"{number}." for number in range(1, len(names) + 1))], rows),
        Note(f"A star marks a Holm-adjusted p below {alpha:.3g}."),
    ]


def sheet(comparisons: Sequence[Comparison]) -> Sheet:
    """A row for each contrast, with every number unrounded in a column of its own."""
    parts = [*_SPLIT, *_CAUSES, *_HOLD_OUT]
    columns = ["a", "b", "difference", "low", "high", "confidence", "p", "p_holm"]
    columns += ["win_rate_a", "win_rate_b", "games", "classes"]
    columns += [f"{part}{suffix}" for part in parts for suffix in ("", "_low", "_high")]
    columns += ["averaged_tiers", *cells.bounds(Figure())]
    columns += ["prior", "nodes", "verdicts"]
    stated = dict.fromkeys(name for each in comparisons for name in _of_beliefs(each))
    columns += [f"{name}{suffix}" for name in stated for suffix in ("", "_low", "_high")]
    rows = []
    for each in comparisons:
        headline = each.headline
        figures = (each.split or {}) | (each.causes or {}) | (each.hold_out or {})
        figures = {} if headline.wide_bounds else figures
        row: list[object] = [each.a, each.b, *cells.limits(headline), each.confidence]
        row += [headline.p, headline.p_holm, _rate(each, "a"), _rate(each, "b")]
        row += [headline.scored, headline.classes]
        row += [limit for part in parts for limit in cells.limits(figures.get(part, Figure()))]
        row += [" ".join(each.averaged_tiers), *cells.bounds(headline).values()]
        verdicts = () if headline.wide_bounds else each.verdicts or ()
        row += [each.prior, cells.depths(each.nodes), " ".join(verdicts)]
        figures = {} if headline.wide_bounds else _of_beliefs(each)
        row += [limit for name in stated for limit in cells.limits(figures.get(name, Figure()))]
        rows.append(row)
    return Sheet(columns, rows)


def _of_beliefs(comparison: Comparison) -> dict[str, Figure]:
    """The differences in agreement, hypotheses and choice, by their columns in a sheet."""
    measures = {f"hypotheses_{name}": each for name, each in (comparison.hypotheses or {}).items()}
    measures |= {f"choice_{name}": each for name, each in (comparison.choice or {}).items()}
    named = {"agreement": comparison.agreement, **measures}
    return {name: each.difference for name, each in named.items() if each}


def _test_columns(confidence: float) -> list[str]:
    return ["gain", cells.level(confidence), "p", "p Holm", "games"]


def _test(comparison: Comparison) -> list[str]:
    headline = comparison.headline
    return [
        cells.estimate(headline, _SIGNED),
        cells.interval(headline, _SIGNED),
        cells.p_value(headline.p),
        cells.p_value(headline.p_holm),
        str(headline.scored),
    ]


def _footnotes(comparisons: Sequence[Comparison]) -> list[Block]:
    notes = _scale(comparisons) + _weights(comparisons)
    if len(comparisons) > 1:
        tested = sum(each.headline.p is not None for each in comparisons)
        notes.append(
            Note(
                f"p Holm is adjusted for {tested} tested contrasts. The intervals are not adjusted."
            )
        )
    for name in dict.fromkeys(map(_headline_name, comparisons)):
        own = [each.arm for each in comparisons if _headline_name(each) == name]
        if not name.startswith("headline"):
            subject = "Each difference" if len(own) == len(comparisons) else ", ".join(own)
            notes.append(Note(f"{subject}: the {name} only."))
    notes += cells.reasons((each.arm, each.headline) for each in comparisons)
    for each in comparisons:
        notes += _partly_paired(each) + _narrow_bounds(each) + _bad_replies(each)
    return notes + [
        Note(f"Warning for {each.arm}: {warning}")
        for each in comparisons
        for warning in each.warnings
        if each.headline.ci or each.headline.wide_bounds
    ]


def _partly_paired(comparison: Comparison) -> list[Block]:
    """Rates over the shared games are not the arms' own scores."""
    if not any(comparison.unpaired.values()) or comparison.headline.wide_bounds:
        return []
    a, b = map(_points, comparison.rates.values())
    shared = cells.counted(comparison.scored, "game")
    return [
        Note(
            f"{comparison.a} and {comparison.b} share only {shared}, and are compared on those, "
            f"in {cells.tiers_named(comparison.averaged_tiers)}. They win {a} and {b} there."
        )
    ]


def _bad_replies(comparison: Comparison) -> list[Block]:
    bad = (comparison.measures or {}).get("bad_replies")
    if bad is None or not (bad.a or bad.b):
        return []
    a, b = (f"{mean:.2f}" if not 0 < mean < 0.01 else "<0.01" for mean in (bad.a or 0, bad.b or 0))
    return [
        Note(
            f"{comparison.a} has {a} malformed or cut-off replies a game, and "
            f"{comparison.b} {b}. The games that these lose count like any other loss."
        )
    ]


def _win_rows(comparison: Comparison) -> list[tuple[str, Figure]]:
    return [
        (_headline_name(comparison), comparison.headline),
        *cells.tier_rows(comparison.tiers, comparison.headline_tiers),
        *(comparison.w0 or {}).items(),
        *((_HOLD_OUT[name], figure) for name, figure in (comparison.hold_out or {}).items()),
    ]


def _hypotheses(comparisons: Sequence[Comparison]) -> list[Block]:
    """A table for each contrast whose arms both state hypotheses, or both had options."""
    blocks: list[Block] = []
    for each in comparisons:
        tables = {
            "Stated hypotheses": each.hypotheses,
            "Choice among options, in bits": each.choice,
        }
        for title, measures in tables.items():
            if measures and not each.headline.wide_bounds:
                blocks += [Heading(f"{title}: {each.arm}"), *_measures(measures, each.confidence)]
    return blocks


def _measures(measures: dict[str, Measure], confidence: float) -> list[Block]:
    rows = [
        [
            name,
            cells.number(measure.a),
            cells.number(measure.b),
            cells.number(measure.difference.estimate, "+.3f"),
            cells.interval(measure.difference, "+.3f"),
            str(measure.difference.scored),
        ]
        for name, measure in measures.items()
    ]
    columns = ["measure", "a", "b", "a - b", cells.level(confidence), "games"]
    differences = ((name, measure.difference) for name, measure in measures.items())
    return [Grid(columns, rows), *cells.reasons(differences)]


def _setting(value: object) -> str:
    """A long value, such as a prompt, is shown by its start, its length and a digest."""
    if value is None:
        return "-"
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) <= _LONGEST_SETTING or not any(map(str.isspace, text)):
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return f"{' '.join(text.split())[:24]}... ({len(text):,} characters, {digest})"
