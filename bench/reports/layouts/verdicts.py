"""A diagnosis in plain sentences, none of which claims more than its interval supports."""

from collections.abc import Callable

from zbench.analysis.diagnosis.diagnostics import Diagnosis
from zbench.analysis.diagnosis.summaries import Habits, Share
from zbench.reports.cells import counted, in_points, percent, tiers_named
from zbench.reports.layouts import gains, stated

_MOST_SENTENCES = 3
_DOMINANT = 0.5
"""Faults lead when they make up this share of the replies or of the submissions."""
_NOTABLE = 0.2
"""A misreading is named when it shows in this share of the games lost to reading."""
_MORE_EXPERIMENTS = 0.5
"""So many a game after the first submission are worth a mention."""


def sentences(diagnosis: Diagnosis) -> list[str]:
    """One to three sentences on what to fix in an arm, the most important first, and its habits."""
    leading, trailing = _faults(diagnosis)
    # The replays would blame a player that makes no valid move for stopping early.
    findings = [] if _replies_dominate(diagnosis.habits["all"]) else _findings(diagnosis)
    last = [" ".join(trailing)] if trailing else []
    said = (leading + findings)[: _MOST_SENTENCES - len(last)]
    return said + (stated.sentences(diagnosis, said) if findings else []) + last


def _faults(diagnosis: Diagnosis) -> tuple[list[str], list[str]]:
    """What went wrong outside the game itself: that which dominates, and that which does not."""
    leading: list[str] = []
    trailing: list[str] = []
    if diagnosis.unfinished:
        (leading if diagnosis.win_rate.wide_bounds else trailing).append(_unfinished(diagnosis))
    habits = diagnosis.habits["all"]
    if _replies_dominate(habits):
        leading.append(f"Fix the replies first: {_bad_replies(habits)}.")
    elif habits.malformed.n or habits.cut_off.n:
        trailing.append(f"{_bad_replies(habits)}.")
    return leading, trailing


def _unfinished(diagnosis: Diagnosis) -> str:
    games = f"{diagnosis.unfinished:,} of {counted(diagnosis.planned, 'game')}"
    verbs = "is unfinished and counts" if diagnosis.unfinished == 1 else "are unfinished and count"
    return f"{games} {verbs} only in the bounds."


def causes_of_bad_replies(diagnosis: Diagnosis) -> list[str]:
    """The causes whose games were mostly bad replies, so that they say nothing of a method."""
    shown = diagnosis.shown
    losses = [cause for cause, size in (shown.causes or {}).items() if size.estimate]
    return [cause for cause in losses if _replies_dominate(shown.habits[cause])]


def _replies_dominate(habits: Habits) -> bool:
    invalid = Share(habits.malformed.n + habits.cut_off.n, habits.malformed.m)
    return max(invalid.rate or 0, habits.invalid_rules.rate or 0) >= _DOMINANT


def _bad_replies(habits: Habits) -> str:
    """As "9 of 80 replies (11%) were cut off, and 2 (2.5%) were malformed"."""
    kinds = [(habits.cut_off, "cut off"), (habits.malformed, "malformed")]
    parts: list[str] = []
    for share, kind in sorted(kinds, key=lambda entry: -entry[0].n):
        if share.n:
            whole = "" if parts else f" of {counted(share.m, 'reply', 'replies')}"
            verb = "was" if share.n == 1 else "were"
            parts.append(f"{share.n:,}{whole} ({percent(share.rate)}) {verb} {kind}")
    text = ", and ".join(parts)
    if (rules := habits.invalid_rules).n:
        text += f"; {rules.n:,} of {counted(rules.m, 'submission')} held an invalid rule"
    return text


def _findings(diagnosis: Diagnosis) -> list[str]:
    """The causes that the games establish, the largest first, whether loss or gain.

    What is beyond `occam` comes last, since it is nothing to fix in the player.
    """
    won = diagnosis.win_rate
    if not won.scored:
        return [] if diagnosis.unfinished else ["No game was planned."]
    causes = diagnosis.shown.causes or {}
    established = [name for name in causes if causes[name].is_established(diagnosis.confidence)]
    sizes = {cause: causes[cause].estimate or 0 for cause in established}
    # A gain can make up for a whole cause, as when a player submits the hidden rule at once.
    named = [cause for cause in sizes if sizes[cause] < 0 or diagnosis.shown.habits[cause].games]
    last = "beyond" if diagnosis.language else None
    named.sort(key=lambda cause: (cause == last, -abs(sizes[cause])))
    found = [_finding(cause, sizes[cause], diagnosis) for cause in named]
    if not any(sizes[cause] > 0 for cause in named):
        found.insert(0, _no_cause(diagnosis))
    return [found[0], *_prior(diagnosis), *found[1:]]


def _prior(diagnosis: Diagnosis) -> list[str]:
    """It comes second, so that no lesser cause crowds it out."""
    language = diagnosis.language
    if not (language and language.replays and language.prior and language.prior_within_depth):
        return []
    meaning = gains.meaning_of(language.prior, language.prior_within_depth, diagnosis.confidence)
    if not meaning:
        return []
    size = language.prior.estimate or 0
    won, earned = (
        percent(each.estimate) for each in (diagnosis.win_rate, language.replays["evidence"])
    )
    return [
        f"Wins beyond its evidence ({in_points(size)}): it wins {won} where the shortest rule that "
        f"fits its experiments wins {earned}. {meaning}"
    ]


def _no_cause(diagnosis: Diagnosis) -> str:
    won, overall = diagnosis.win_rate, diagnosis.summary["all"]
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


def _finding(cause: str, size: float, diagnosis: Diagnosis) -> str:
    if size < 0:
        return _GAINS[cause].format(f"{in_points(-size)} gained")
    habits = diagnosis.shown.habits[cause]
    if _replies_dominate(habits):
        points = f"{in_points(size)}, shown as {cause}"
        return f"Loses to bad replies ({points}): in those games {_bad_replies(habits)}."
    if cause == "beyond" and diagnosis.language and diagnosis.language.replays:
        return (
            f"Meets rules out of reach ({in_points(size)}): occam itself wins only "
            f"{percent(diagnosis.language.replays['occam'].estimate)}, since {_reach(habits)}."
        )
    title, symptom = _LOSSES[cause]
    text = (
        f"{title} ({in_points(size)}): {stated.explanation(cause, diagnosis) or symptom(habits)}."
    )
    if cause == "stopping" and diagnosis.max_experiments is not None:
        text += f" This run allowed {counted(diagnosis.max_experiments, 'experiment')}."
    return text


def _reading(habits: Habits) -> str:
    symptoms = {
        "it submits no valid rule": habits.unsubmitted,
        "it submits a rule that contradicts a scene it has seen": habits.contradicted,
        "it submits a rule that fits but is longer than needed": habits.overlong,
        "it leaves a submission unused": habits.unspent,
    }
    shares = sorted(((n / habits.games, text) for text, n in symptoms.items()), reverse=True)
    if shares[0][0] < _NOTABLE:
        return "it passes over the most probable rule, which would have won those games"
    (share, commonest), (next_share, second) = shares[:2]
    also = f", and in {_most(next_share)} {second}" if next_share >= _NOTABLE else ""
    return f"in {_most(share)} of those games {commonest}{also}"


def _choosing(habits: Habits) -> str:
    if habits.eig is None:
        return "better evidence would have won those games"
    if (idle := habits.uninformative.rate or 0) >= _DOMINANT:
        return f"in those games {_most(idle)} of them rule nothing out"
    return f"in those games each promises {habits.eig:.2f} bits, where an even split gives 1"


def _stopping(habits: Habits) -> str:
    if habits.occam_experiments is None:
        needed = f"greedy needs {habits.greedy_experiments:.1f}"
    else:
        needed = f"occam needs {habits.occam_experiments:.1f}"
    each = habits.uninformative.m / habits.games
    if habits.alive_first is None:
        return f"in those games it runs {each:.1f} experiments; {needed}"
    alive = counted(round(habits.alive_first), "rule")
    ran = (
        f"{habits.experiments_first:.1f} experiments"
        if habits.experiments_first
        else "no experiment"
    )
    if each - (habits.experiments_first or 0) >= _MORE_EXPERIMENTS:
        ran += f", and runs {each:.1f} in all"
    return f"in those games it submits with {alive} alive after {ran}; {needed}"


def _beyond(habits: Habits) -> str:
    return f"greedy too loses {counted(habits.games, 'game')} on these terms"


def _reach(habits: Habits) -> str:
    reasons = {
        "some rules are longer than any that it considers": habits.beyond_depth,
        "the budget is too small for some rules": habits.games - habits.beyond_depth,
    }
    return ", and ".join(reason for reason, games in reasons.items() if games)


_LOSSES: dict[str, tuple[str, Callable[[Habits], str]]] = {
    "reading": ("Misreads its evidence", _reading),
    "choosing": ("Chooses weak experiments", _choosing),
    "stopping": ("Stops too early", _stopping),
    "beyond": ("Has a tight budget", _beyond),
}
_GAINS = {
    "reading": "Beats the ideal reader ({}): it wins games that its evidence leaves open, so it "
    "knows something that the catalog does not say.",
    "choosing": "Gathers better evidence than as many of greedy's experiments give ({}).",
    "stopping": "Gains from experiments that greedy does not run ({}).",
}


def _most(share: float) -> str:
    return "all" if share == 1 else percent(share)
