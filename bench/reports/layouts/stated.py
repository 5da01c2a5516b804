"""Stated hypotheses in words and in a table. A habit is a fault only where it explains a cause."""

from collections.abc import Callable, Mapping, Sequence

from zbench.analysis.diagnosis.diagnostics import Diagnosis
from zbench.analysis.diagnosis.hypotheses import MEANS, SHARES, Hypotheses
from zbench.analysis.diagnosis.summaries import Share
from zbench.analysis.diagnosis.walkthrough import Moment, english
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import number, percent, points
from zendo_core.definitions import World

_NOTABLE = {"positive_tests": 0.2, "kept_refuted": 0.2, "overconfidence": 0.15, "lingering": 3}
"""A habit is named if it is established, and at least so far from `occam`'s."""
_MOST = 0.5
"""If fewer moves than this share state what a habit rests on, they do not speak for the others."""


def explanation(cause: str, diagnosis: Diagnosis) -> str | None:
    """The habit that goes with a cause of lost games, if the arm has it."""
    if cause == "stopping" and diagnosis.max_experiments is not None:
        return None  # it may have been made to stop
    return _habits(diagnosis).get(cause)


def sentences(diagnosis: Diagnosis, said: Sequence[str]) -> list[str]:
    """What is worth adding to the sentences on causes. Harmless habits wait for those to go."""
    habits = _habits(diagnosis)
    found = []
    if (boast := habits.get("stopping")) and not any(boast in sentence for sentence in said):
        found.append(f"{boast.capitalize()}.")
    causes = (diagnosis.shown.causes or {}).values()
    if not any(size.is_established(diagnosis.confidence) for size in causes):
        harmless = [habits[name] for name in ("reading", "lingering") if name in habits]
        found += [f"No loss is traced to this, but {habit}." for habit in harmless]
    return found


def _habits(diagnosis: Diagnosis) -> dict[str, str]:
    """Each habit that the arm has, under the cause that it would explain."""
    own = diagnosis.hypotheses
    if not (own and (occam := own.occam)):
        return {}

    def excess(name: str) -> float:
        figure = own.beyond_occam[name]
        given = own.rated if name == "overconfidence" else own.stated
        is_known = (given.rate or 0) >= _MOST and figure.is_established(diagnosis.confidence)
        return figure.estimate or 0 if is_known else 0

    habits = {}
    if abs(bias := excess("positive_tests")) >= _NOTABLE["positive_tests"]:
        ours, theirs = (_called(each.positive_tests, bias > 0) for each in (own, occam))
        habits["choosing"] = (
            f"{ours} of them test scenes that its own rule calls {'true' if bias > 0 else 'false'}"
            f"; occam {theirs}"
        )
    if excess("kept_refuted") >= _NOTABLE["kept_refuted"]:
        kept = percent(own.kept_refuted.rate)
        habits["reading"] = f"it keeps a refuted rule {kept} of the time; occam never does"
    if min(excess("overconfidence"), own.overconfidence or 0) >= _NOTABLE["overconfidence"]:
        claimed, right = _claims(own)
        habits["stopping"] = (
            f"it is overconfident, and gives its rules {claimed} where {right} are right; "
            f"occam {' where '.join(_claims(occam))} are"
        )
    if excess("lingering") >= _NOTABLE["lingering"]:
        habits["lingering"] = (
            f"it goes on testing after it is right, for {own.lingering:.1f} experiments; "
            f"occam {occam.lingering:.1f}"
        )
    return habits


def _called(positive: Share, label: bool) -> str:
    return percent(Share(positive.n if label else positive.m - positive.n, positive.m).rate)


def _claims(hypotheses: Hypotheses) -> tuple[str, str]:
    """The mean confidence, and the share of those rules that were right."""
    bins = hypotheses.calibration
    right = Share(sum(each.n for each in bins), sum(each.m for each in bins)).rate
    claimed = None if right is None else right + (hypotheses.overconfidence or 0)
    return percent(claimed), percent(right)


def of_turn(moment: Moment, world: World) -> list[str]:
    """What the player said that it believed at a turn, and how the experiment tested that."""
    turn, facts = moment.turn, moment.stated
    confidence = "" if turn.confidence is None else f"{percent(turn.confidence)} sure"
    if turn.hypothesis is None:
        return [f"It was {confidence}."] if confidence else []
    remarks = [confidence, "right" * bool(facts["right"])]
    remarks.append("" if facts["fitting"] else "contradicts an earlier scene")
    aside = f" ({'; '.join(filter(None, remarks))})" if any(remarks) else ""
    calls = "true" if facts["positive_tests"] else "false"
    return [
        f"Its hypothesis: {english(turn.hypothesis, world)}{aside}.",
        f"That calls the scene {calls}. {_risk(facts.get('severity'), bool(facts['refuted']))}",
    ]


def _risk(severity: float | None, is_refuted: bool) -> str:
    if severity == 0 and not is_refuted:
        return "No alive rule disagrees, so the experiment could not have refuted it."
    if not severity:  # there is no posterior, or the hidden rule is beyond it
        return "It is refuted." if is_refuted else "It stands."
    result = "and did" if is_refuted else "but did not"
    return f"The experiment could have refuted it, with a chance of {percent(severity)}, {result}."


def table(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """A column for each arm that has hypotheses, and for `occam` on each distinct set of games."""
    columns: list[tuple[str, Hypotheses]] = []
    arms = [(each.arm, each.hypotheses) for each in diagnoses if each.hypotheses]
    for place, (name, own) in enumerate(arms):
        columns.append((name, own))
        is_last = place + 1 == len(arms) or arms[place + 1][1].occam != own.occam
        if own.occam and is_last:
            columns.append(("(occam)", own.occam))
    if not columns:
        return []
    rows = [[title, *(write(own) for _, own in columns)] for title, write in _ROWS.items()]
    return [
        Grid(["stated hypotheses", *(name for name, _ in columns)], rows),
        Note("A positive test is often the best one, so read each figure beside occam's."),
    ]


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
