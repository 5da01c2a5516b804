"""A diagnosis in plain sentences. A cause's sentence describes exactly the games lost to it."""

from collections import Counter
from collections.abc import Callable

from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.diagnosis.diagnostics import Habits, Share
from zbench.reports.cells import in_points, percent, tiers_named
from zbench.reports.layouts import stated
from zendo_core.errors import counted

_FEWEST_RULES = 5
"""A cause gets a sentence once so many hidden rules were lost to it."""
_NEARLY_ALWAYS = 0.9
_DOMINANT = 0.5
"""Faults lead when they make up this share of the replies or of the submissions."""
_NOTABLE = 0.2
"""A misreading is named when it shows in this share of the games lost to reading."""


def sentences(diagnosis: Diagnosis) -> list[str]:
    """What to fix in an arm, the most important first."""
    habits = diagnosis.habits["all"]
    games = f"{diagnosis.unfinished:,} of {counted(diagnosis.planned, 'game')}"
    unfinished = [f"Unfinished, and only in the bounds: {games}."] if diagnosis.unfinished else []
    if _replies_dominate(habits):  # a player that makes no valid move only seems to stop early
        found = [f"Fix the replies first: {_bad_replies(diagnosis)}"]
    else:
        found = _findings(diagnosis)
        if habits.with_bad_reply:
            found.append(_bad_replies(diagnosis))
    if diagnosis.ambiguous:
        replies = counted(diagnosis.ambiguous, "reply", "replies")
        effect = "A model that invents an experiment's result and submits seems to stop early."
        found.insert(0, f"{replies} held different actions, of which one was played. {effect}")
    return unfinished + found if diagnosis.win_rate.wide_bounds else found + unfinished


def is_strong(diagnosis: Diagnosis) -> bool:
    """Whether it wins so many games that its win rate says little."""
    won = diagnosis.win_rate
    is_enough = won.classes >= _FEWEST_RULES and not won.wide_bounds
    return is_enough and (won.estimate or 0) >= _NEARLY_ALWAYS


def shows_prior(diagnosis: Diagnosis) -> bool:
    """Whether it clearly wins more than an ideal reader of its experiments."""
    gain = diagnosis.beyond_evidence
    return bool(gain and (gain.estimate or 0) > 0 and gain.is_established(diagnosis.confidence))


def _replies_dominate(habits: Habits) -> bool:
    invalid = Share(habits.malformed.n + habits.cut_off.n, habits.malformed.m)
    return max(invalid.rate or 0, habits.invalid_rules.rate or 0) >= _DOMINANT


def _bad_replies(diagnosis: Diagnosis) -> str:
    """As "9 of 80 replies (11%) were cut off, and 2 of 80 replies (3%) were malformed"."""
    habits = diagnosis.habits["all"]
    replies = counted(habits.malformed.m, "reply", "replies")
    text = ", and ".join(
        f"{bad.n:,} of {replies} ({percent(bad.rate)}) {'were' if bad.n > 1 else 'was'} {kind}"
        for kind, bad in {"cut off": habits.cut_off, "malformed": habits.malformed}.items()
        if bad.n
    )
    if (rules := habits.invalid_rules).n:
        text += f"; {rules.n:,} of {counted(rules.m, 'submission')} held an invalid rule"
    lost = diagnosis.habits["losses"]
    if lost.games:
        games = counted(lost.games, "lost game")
        text += f". Of its {games} in all tiers, {lost.with_bad_reply:,} had a bad reply"
    return f"{text}."


def _findings(diagnosis: Diagnosis) -> list[str]:
    """The largest cause comes first. What is beyond comes last, as it is nothing to fix."""
    if not diagnosis.win_rate.scored:
        return [] if diagnosis.unfinished else ["No game was planned."]
    sizes = {cause: figure.estimate or 0 for cause, figure in (diagnosis.causes or {}).items()}
    named = [cause for cause in sizes if diagnosis.habits[cause].rules >= _FEWEST_RULES]
    named.sort(key=lambda cause: (cause == "beyond", -sizes[cause]))
    found = [_cause(cause, sizes[cause], diagnosis) for cause in named] or [_no_cause(diagnosis)]
    if is_strong(diagnosis):
        found.append(_strength(diagnosis))
    if shows_prior(diagnosis):
        found.append(_prior(diagnosis))
    return found + stated.sentences(diagnosis)


def _strength(diagnosis: Diagnosis) -> str:
    verb = "is given" if diagnosis.yoked else "runs"
    ran = f"It {verb} {diagnosis.summary['all'].exp_per_game:.1f} experiments a game"
    if diagnosis.ideal_experiments is not None:
        ran += f", and {diagnosis.ideal} submits after {diagnosis.ideal_experiments:.1f}"
    if diagnosis.yoked:
        return f"Nearly always wins. {ran}."
    ways = "allow fewer with --max-experiments"
    if not diagnosis.hypotheses:
        ways += ", or see how soon it is right with --hypotheses"
    return f"Nearly always wins. {ran}. To tell such arms apart, {ways}."


def _prior(diagnosis: Diagnosis) -> str:
    gain = diagnosis.beyond_evidence and diagnosis.beyond_evidence.estimate
    rule = "shortest" if diagnosis.prior == "language" else "catalog's most probable"
    return (
        f"Wins beyond its evidence ({in_points(gain or 0)}): it wins that much more than the "
        f"{rule} rule that fits its experiments, so it has a prior that suits these rules."
    )


def _no_cause(diagnosis: Diagnosis) -> str:
    won = diagnosis.win_rate
    overall = diagnosis.summary["all"]
    noun = "finished game" if diagnosis.unfinished else "game"
    if overall.wins == overall.games:
        return f"Loses none of its {counted(overall.games, noun)}."
    games = counted(won.scored, noun)
    if won.scored < overall.games:
        games += f" in {tiers_named(diagnosis.averaged_tiers)}"
    if not (lost := won.scored - (won.wins or 0)):
        return f"Loses none of its {games}."
    if diagnosis.causes is None:
        return f"Loses {lost:,} of its {games}."
    return f"Loses {lost:,} of its {games}, which is too little evidence to name a cause."


def _cause(cause: str, size: float, diagnosis: Diagnosis) -> str:
    habits = diagnosis.habits[cause]
    title, symptom = _CAUSES[cause]
    limit = ""
    if diagnosis.yoked:
        title = _YOKED_TITLES.get(cause, title)
    elif cause == "stopping" and diagnosis.max_experiments is not None:
        limit = f" This run allowed {counted(diagnosis.max_experiments, 'experiment')}."
        if habits.experiments == diagnosis.max_experiments:
            title = "Runs out of experiments"
    games = f"in those {counted(habits.games, 'game')}"
    return f"{title} ({in_points(size)}): {games} {symptom(habits, diagnosis.ideal)}.{limit}"


def _reading(habits: Habits, ideal: str) -> str:
    symptoms = {
        "it submits no valid rule": habits.unsubmitted,
        "its last rule contradicts a scene it has seen": habits.contradicted,
        "its last rule fits, but is longer than needed": habits.overlong,
    }
    details = ", and ".join(
        f"in all {text}" if games == habits.games else f"in {games:,} {text}"
        for text, games in Counter(symptoms).most_common()
        if games >= _NOTABLE * habits.games
    )
    return "the evidence pointed at the rule" + (f"; {details}" if details else "")


def _choosing(habits: Habits, ideal: str) -> str:
    needs = f"{ideal} settles the rule in {habits.ideal_needs:.1f}"
    if habits.eig is None:
        return f"it runs no experiment, and counterexamples leave the rule open; {needs}"
    ran = f"its {habits.experiments:.1f} experiments leave the rule open"
    if (idle := habits.uninformative.rate or 0) >= _DOMINANT:
        return f"{ran}, and {percent(idle)} of all that it runs rule nothing out; {needs}"
    return f"{ran}, at {habits.eig:.2f} bits each where an even split gives 1; {needs}"


def _stopping(habits: Habits, ideal: str) -> str:
    alive = counted(round(habits.alive_last or 0), "rule")
    ran = f"{habits.experiments:.1f} experiments" if habits.experiments else "no experiment"
    return (
        f"its last answer comes after {ran}, with {alive} alive; "
        f"{ideal} needs {habits.ideal_needs:.1f} to settle the rule"
    )


def _beyond(habits: Habits, ideal: str) -> str:
    reasons = {
        f"the rule is longer than any that {ideal} considers": habits.beyond_depth,
        f"the budget is too small even for {ideal}": habits.games - habits.beyond_depth,
    }
    if not all(reasons.values()):
        return max(reasons, key=reasons.__getitem__)
    return ", or ".join(f"{reason} ({games:,})" for reason, games in reasons.items())


_CAUSES: dict[str, tuple[str, Callable[[Habits, str], str]]] = {
    "reading": ("Misreads its evidence", _reading),
    "choosing": ("Chooses weak experiments", _choosing),
    "stopping": ("Stops too early", _stopping),
    "beyond": ("Meets rules out of reach", _beyond),
}
_YOKED_TITLES = {
    "choosing": "Was given weak experiments",
    "stopping": "Was given too few experiments",
}
