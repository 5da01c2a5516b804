"""The layouts of one comparison, and of many."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.paired_turns import Measure
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading, Note, as_details
from zbench.reports.layouts import gains
from zbench.reports.layouts.scores import weight_notes
from zbench.reports.renderers.csv import Sheet
from zendo_core.errors import counted

_IN_POINTS = Note("Wins and losses are in points: games in 100.")
_LONGEST_SETTING = 48
_CAUSES = ("reading", "choosing", "stopping", "beyond")
_NO_SHARES = {"experiments", "bits", "bits_per_exp", "submissions", "bad_replies", "lingering"}
_NO_SHARES |= {"brier", "played", "any", "best", "skill"}
_HOLD_OUT = {"seen": "seen families", "held_out": "held-out families"}


def layout(comparison: Comparison) -> list[Block]:
    """One comparison in full."""

    def table(title: str, rows: Iterable[tuple[str, Figure]]) -> list[Block]:
        return cells.figure_table(title, "a - b", list(rows), comparison.confidence, cells.SIGNED)

    headline = comparison.headline
    rows: list[tuple[str, Figure]] = [(_headline_name(comparison), headline)]
    rows += cells.tier_rows(comparison.tiers, comparison.headline_tiers)
    blocks: list[Block] = [Heading(f"{comparison.arm}: {comparison.scored:,} games paired")]
    warnings = [Note(f"Warning: {warning}") for warning in comparison.warnings]
    if headline.wide_bounds:  # whatever else the finished games give would be read as a verdict
        advice = Note("Finish the runs to compare them. --json has the finished games' figures.")
        return [*blocks, *warnings, _IN_POINTS, *table("", rows), advice]
    blocks += _partly_paired(comparison)
    if comparison.verified:
        blocks.append(cells.VERIFIED)
    if comparison.settings:
        settings = [[name, *map(_setting, own)] for name, own in comparison.settings.items()]
        blocks.append(Grid(["setting", "a", "b"], settings, labels=3))
    rows += [(_HOLD_OUT[name], figure) for name, figure in (comparison.hold_out or {}).items()]
    blocks += _scale([comparison]) + gains.explanation(comparison) + table("", rows)
    if headline.p is not None:
        blocks.append(Note(f"The headline's two-sided p: {cells.p_value(headline.p)}"))
    blocks += _narrow_bounds(comparison) + _weights([comparison]) + warnings
    if comparison.w0:
        blocks += as_details(table("band", comparison.w0.items()))
    if comparison.replicates:
        blocks += table("replicate", comparison.replicates.items())
        blocks.append(Note("The other intervals count the spread of these replicates."))
    if comparison.causes and headline.estimate is not None:
        blocks += table("games lost to", comparison.causes.items())
    if measures := comparison.measures:
        if comparison.agreement:
            measures = measures | {"agreement": comparison.agreement}
        blocks += _measures(measures, comparison.confidence) + _bad_replies(comparison)
        blocks += [cells.AGREEMENT] if comparison.agreement else []
    return blocks + _hypotheses([comparison]) + cells.digests(comparison.files)


def _narrow_bounds(comparison: Comparison) -> list[Block]:
    bounds = comparison.headline.bounds
    if bounds is None or comparison.headline.wide_bounds:
        return []
    low, high = (cells.number(bound, cells.SIGNED) for bound in bounds)
    span = f"between {low} and {high}"
    return [Note(f"With the unfinished or unscored games, {comparison.arm} lies {span}.")]


def _scale(comparisons: Sequence[Comparison]) -> list[Block]:
    measured = [each for each in comparisons if each.measures]
    if not measured:
        return [_IN_POINTS]
    depths = [depth for each in measured for depth in (each.nodes or {}).values()]
    return [_IN_POINTS, cells.yardstick(measured[0].prior, depths, bool(measured[0].causes))]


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
    grid = Grid(columns, [baseline, *rows])
    return [Heading(f"Each arm minus {first.b}"), grid, *_under_the_table(comparisons)]


def listing(comparisons: Sequence[Comparison]) -> list[Block]:
    """A row for each pair of arms."""
    rows = [[each.a, each.b, *_test(each)] for each in comparisons]
    columns = ["a", "b", *_test_columns(comparisons[0].confidence)]
    return [Heading("Each a minus its b"), Grid(columns, rows, 2), *_under_the_table(comparisons)]


def sheet(comparisons: Sequence[Comparison]) -> Sheet:
    """A row for each contrast, with every number unrounded in a column of its own."""
    return Sheet.of([_sheet_row(each) for each in comparisons])


def _sheet_row(each: Comparison) -> dict[str, object]:
    headline = each.headline
    parts = dict.fromkeys(["evidence", "use", *_CAUSES, *_HOLD_OUT], Figure())
    measures = {"agreement": each.agreement}
    measures |= {f"hypotheses_{name}": own for name, own in (each.hypotheses or {}).items()}
    measures |= {f"choice_{name}": own for name, own in (each.choice or {}).items()}
    beliefs = {}
    if not headline.wide_bounds:
        parts |= (each.split or {}) | (each.causes or {}) | (each.hold_out or {})
        beliefs = {name: own.difference for name, own in measures.items() if own}
    return {
        "a": each.a,
        "b": each.b,
        **dict(zip(("difference", "low", "high"), cells.limits(headline), strict=True)),
        "confidence": each.confidence,
        "p": headline.p,
        "p_holm": headline.p_holm,
        **{f"win_rate_{side}": _rate(each, side) for side in "ab"},
        "games": headline.scored,
        "classes": headline.classes,
        **cells.limit_cells(parts),
        "averaged_tiers": " ".join(each.averaged_tiers),
        **cells.bounds(headline),
        "prior": each.prior,
        "nodes": cells.depths(each.nodes),
        "verdicts": " ".join(each.verdicts or ()),
        "verdicts_of_other": " ".join(each.verdicts_of_other or ()),
        **cells.limit_cells(beliefs),
    }


def _test_columns(confidence: float) -> list[str]:
    return ["gain", cells.level(confidence), "p", "p Holm", "games"]


def _test(comparison: Comparison) -> list[str]:
    headline = comparison.headline
    return [
        cells.estimate(headline, cells.SIGNED),
        cells.interval(headline, cells.SIGNED),
        cells.p_value(headline.p),
        cells.p_value(headline.p_holm),
        str(headline.scored),
    ]


def _under_the_table(comparisons: Sequence[Comparison]) -> list[Block]:
    notes = _scale(comparisons) + _weights(comparisons)
    if len(comparisons) > 1:
        tested = sum(each.headline.p is not None for each in comparisons)
        adjusted = f"p Holm is adjusted for {tested} tested contrasts."
        notes.append(Note(f"{adjusted} The intervals are not adjusted."))
    for name in dict.fromkeys(map(_headline_name, comparisons)):
        own = [each.arm for each in comparisons if _headline_name(each) == name]
        if not name.startswith("headline"):
            subject = "Each difference" if len(own) == len(comparisons) else ", ".join(own)
            notes.append(Note(f"{subject}: the {name} only."))
    notes += cells.reasons((each.arm, each.headline) for each in comparisons)
    for each in comparisons:
        notes += _partly_paired(each) + _narrow_bounds(each) + _bad_replies(each)
        if each.headline.ci or each.headline.wide_bounds:
            notes += [Note(f"Warning for {each.arm}: {warning}") for warning in each.warnings]
    return notes + gains.table(comparisons) + _hypotheses(comparisons)


def _partly_paired(comparison: Comparison) -> list[Block]:
    """Rates over the shared games are not the arms' own scores."""
    if not any(comparison.unpaired.values()) or comparison.headline.wide_bounds:
        return []
    a, b = map(_points, comparison.rates.values())
    shared = f"share only {counted(comparison.scored, 'game')}, and are compared on those"
    rates = f"in {cells.tiers_named(comparison.averaged_tiers)}. They win {a} and {b} there."
    return [Note(f"{comparison.a} and {comparison.b} {shared}, {rates}")]


def _bad_replies(comparison: Comparison) -> list[Block]:
    bad = (comparison.measures or {}).get("bad_replies")
    if bad is None or not (bad.a or bad.b):
        return []
    a, b = (f"{mean:.2f}" if not 0 < mean < 0.01 else "<0.01" for mean in (bad.a or 0, bad.b or 0))
    counts = f"{comparison.a} has {a} malformed or cut-off replies a game, and {comparison.b} {b}."
    return [Note(f"{counts} The games that these lose count like any other loss.")]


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
    """Shares are in points here too."""
    rows = []
    for name, measure in measures.items():
        label, style = (name, "z.3f") if name in _NO_SHARES else (f"{name}, %", cells.POINTS)
        own = (cells.number(value, style) for value in (measure.a, measure.b))
        gain = measure.difference
        limits = cells.estimate(gain, f"+{style}"), cells.interval(gain, f"+{style}")
        rows.append([label, *own, *limits, str(gain.scored)])
    columns = ["measure", "a", "b", "a - b", cells.level(confidence), "games"]
    differences = ((name, measure.difference) for name, measure in measures.items())
    return [Grid(columns, rows), *as_details(cells.reasons(differences))]


def _setting(value: object) -> str:
    """A long value, such as a prompt, is shown by its start, its length and a digest."""
    if value is None:
        return "-"
    text = value if isinstance(value, str) else json.dumps(value)
    if len(text) <= _LONGEST_SETTING or not any(map(str.isspace, text)):
        return text
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
    return f"{' '.join(text.split())[:24]}... ({len(text):,} characters, {digest})"
