"""Stated hypotheses in words and in a table. A habit is never offered as the cause of a loss."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from zbench.analysis.diagnosis.diagnose import Diagnosis, StatedHypotheses
from zbench.analysis.diagnosis.diagnostics import Share
from zbench.analysis.diagnosis.stated_hypotheses import MEANS, SHARES, Hypotheses
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import number, percent, points
from zendo_core.errors import counted

_NOTABLE = {"positive_tests": 0.2, "kept_refuted": 0.2, "overconfidence": 0.15, "lingering": 3}
"""A habit is named if it is established, and at least so far from `occam`'s."""
_MOST = 0.5
"""If fewer moves than this share state what a habit rests on, they do not speak for the others."""
_HEIGHTS = "▁▂▃▄▅▆▇█"
_LONGEST_CURVE = 25
_LISTED_POINTS = 6


def sentences(diagnosis: Diagnosis) -> list[str]:
    """What could not be read, and then a sentence for each habit that the arm has."""
    own = diagnosis.hypotheses
    return [*_gaps(own), *_habits(own, diagnosis.confidence)] if own else []


def _gaps(own: Hypotheses) -> Iterator[str]:
    if own.stated.m and own.stated.n < _MOST * own.stated.m:
        basis = "those and its submissions" if own.stated.n else "its submissions alone"
        yield (
            f"Its hypotheses could not be read in {own.stated.others.n:,} of "
            f"{counted(own.stated.m, 'experiment')}: they are missing, or not in the rule "
            f"language. {own.stated.n:,} could, and the figures on hypotheses rest on {basis}."
        )
    if own.rated.m and own.brier is None:
        yield (
            f"It has no calibration: {own.rated.others.n:,} of its {own.rated.m:,} "
            "confidences are missing, or not on the scale of 0 to 1, as percentages are not."
        )


def _habits(own: StatedHypotheses, confidence: float) -> Iterator[str]:
    if not (occam := own.occam):
        return

    def excess(name: str) -> float:
        figure = own.beyond_occam[name]
        given = own.rated if name == "overconfidence" else own.stated
        is_known = (given.rate or 0) >= _MOST and figure.is_established(confidence)
        return figure.estimate or 0 if is_known else 0

    if abs(bias := excess("positive_tests")) >= _NOTABLE["positive_tests"]:
        shares = own.positive_tests, occam.positive_tests
        ours, theirs = (percent((each if bias > 0 else each.others).rate) for each in shares)
        title = "Shows confirmation bias (positive testing)" if bias > 0 else "Tests negatively"
        yield (
            f"{title}: {ours} of its hypotheses are tested on a scene that they call "
            f"{'true' if bias > 0 else 'false'}; occam {theirs}."
        )
    if excess("kept_refuted") >= _NOTABLE["kept_refuted"]:
        kept = percent(own.kept_refuted.rate)
        yield f"Shows belief perseverance: it keeps {kept} of its refuted rules; occam none."
    if min(excess("overconfidence"), own.overconfidence or 0) >= _NOTABLE["overconfidence"]:
        claimed, right = _claims(own)
        yield (
            f"Is overconfident: it gives its rules {claimed} where {right} are right; "
            f"occam {' where '.join(_claims(occam))} are."
        )
    if excess("lingering") >= _NOTABLE["lingering"]:
        yield (
            f"Goes on testing after it is right, for {own.lingering:.1f} experiments; "
            f"occam {occam.lingering:.1f}."
        )


def _claims(hypotheses: Hypotheses) -> tuple[str, str]:
    """The mean confidence, and the share of those rules that were right."""
    bins = hypotheses.calibration
    right = Share(sum(each.n for each in bins), sum(each.m for each in bins)).rate
    claimed = None if right is None else right + (hypotheses.overconfidence or 0)
    return percent(claimed), percent(right)


def table(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """A column for each arm that has hypotheses, and for `occam` beside each."""
    if not (columns := _beside_occam(diagnoses)):
        return []
    rows = [[title, *(write(own) for _, own in columns)] for title, write in _ROWS.items()]
    grid = Grid(["stated hypotheses", *(name for name, _ in columns)], rows)
    key = Note(
        "A positive test is often the best one, so read each figure beside that of occam, "
        "who plays the arm's games with at most as many experiments."
    )
    has_occam = any(each.hypotheses and each.hypotheses.occam for each in diagnoses)
    return [grid, key] if has_occam else [grid]


def right_by(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """How soon these arms are right, as a curve and at a few of its points."""
    curves = [(name, own.right_by) for name, own in _beside_occam(diagnoses) if own.stated.n]
    if not curves:
        return []
    length = max(len(curve) for _, curve in curves)
    drawn = range(0, length, -(-length // _LONGEST_CURVE))
    listed = drawn[:: -(-len(drawn) // _LISTED_POINTS)]
    rows = []
    for name, curve in curves:
        padded = curve + curve[-1:] * length
        heights = "".join(_HEIGHTS[round(padded[k] * (len(_HEIGHTS) - 1))] for k in drawn)
        rows.append([name, *(percent(padded[k]) for k in listed), heights])
    return [
        Grid(["right after", *map(str, listed), "experiments"], rows),
        Note("right_by: games whose hypothesis is right. occam stops where the arm stops."),
    ]


def _beside_occam(diagnoses: Sequence[Diagnosis]) -> list[tuple[str, Hypotheses]]:
    named: list[tuple[str, Hypotheses]] = []
    for each in diagnoses:
        if each.hypotheses:
            named.append((each.arm, each.hypotheses))
        if each.hypotheses and each.hypotheses.occam:
            named.append((f"occam for {each.arm}", each.hypotheses.occam))
    return named


def figures(diagnosis: Diagnosis) -> Mapping[str, object]:
    """The arm's measures and `occam`'s, by their columns in a sheet."""
    own = diagnosis.hypotheses
    return {
        f"{prefix}_{name}": getattr(each, name)
        for prefix, each in (("hypotheses", own), ("occam", own and own.occam))
        if each
        for name in (*SHARES, *MEANS)
    }


_ROWS: dict[str, Callable[[Hypotheses], str]] = {
    "experiments that state one": lambda own: percent(own.stated.rate),
    "  that it calls true": lambda own: percent(own.positive_tests.rate),
    "  chance of refuting it": lambda own: percent(own.severity),
    "  that refute it": lambda own: percent(own.refuted.rate),
    "    and it is kept": lambda own: percent(own.kept_refuted.rate),
    "it fits the evidence": lambda own: percent(own.fitting.rate),
    "it is right": lambda own: percent(own.right.rate),
    "  too narrow": lambda own: percent(own.narrower.rate),
    "  too wide": lambda own: percent(own.wider.rate),
    "experiments once it is right": lambda own: number(own.lingering, ".1f"),
    "rules with a confidence": lambda own: percent(own.rated.rate),
    "  overconfidence, in points": lambda own: points(own.overconfidence),
    "  Brier score": lambda own: number(own.brier),
}
