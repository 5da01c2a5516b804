"""Whether a gain is a better method or a better guess, in plain sentences."""

from collections.abc import Mapping, Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.analysis.scores.estimates import Figure
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import in_points

_NOTABLE = 0.01
"""So large a share of games, won on rules beyond the depth, is set apart from a prior."""


def sentences(comparison: Comparison) -> list[str]:
    """Nothing without the language's replays, or where unfinished games leave no verdict."""
    language, headline, confidence = comparison.language, comparison.headline, comparison.confidence
    if not (language and language.split and language.prior and language.prior_within_depth):
        return []
    if headline.wide_bounds or headline.estimate is None:
        return []
    names = {"a": comparison.a, "b": comparison.b}
    sign = -1 if headline.estimate < 0 else 1
    winner, loser = list(names.values())[::sign]
    evidence, use = (_signed(language.split[part], sign) for part in ("evidence", "use"))
    if headline.is_established(confidence):
        opening = f"{winner} wins {_size(headline)} more than {loser}."
    else:
        opening = f"{winner} is not clearly ahead of {loser}: {_signed(headline, sign)} points."
    found = [
        f"{opening} The evidence that its experiments gather accounts for {evidence}, and the "
        f"guess that it makes from that evidence for {use}."
    ]
    strengths = (
        (name, _strengths(language.split, language.prior_within_depth, own, confidence))
        for name, own in ((winner, sign), (loser, -sign))
    )
    if clauses := [f"{name} has {' and '.join(own)}" for name, own in strengths if own]:
        found[0] += f" So {', while '.join(clauses)}."
    for side, prior in language.prior.items():
        if meaning := meaning_of(prior, language.prior_within_depth[side], confidence):
            found.append(f"{names[side]} wins {_size(prior)} beyond its evidence. {meaning}")
    return found


def meaning_of(prior: Figure, within_depth: Figure, confidence: float) -> str | None:
    """What to make of an arm's wins beyond its evidence, if it clearly has any."""
    if not _is_clear(prior, 1, confidence):
        return None
    too_long = (prior.estimate or 0) - (within_depth.estimate or 0)
    if too_long < _NOTABLE:
        return "That much is a prior for these rules, not a method."
    unjudged = f"It wins {in_points(too_long)} on rules too long for occam to judge its evidence"
    if not _is_clear(within_depth, 1, confidence):
        return f"{unjudged}, so this shows no clear prior."
    return f"{unjudged}. The rest is a prior for these rules, not a method."


def table(comparisons: Sequence[Comparison]) -> list[Block]:
    """The two parts of each of many gains."""
    rows = [
        [each.arm, *(_signed(split[part], 1) for part in ("evidence", "use"))]
        for each in comparisons
        if each.language and (split := each.language.split) and not each.headline.wide_bounds
    ]
    if not rows:
        return []
    return [
        Grid(["points gained by", "better evidence", "a better guess"], rows),
        Note("Evidence is worth what the shortest rule that fits it wins. The guess is the rest."),
    ]


def _strengths(
    split: Mapping[str, Figure], priors: Mapping[str, Figure], sign: int, confidence: float
) -> list[str]:
    """What arm a is clearly better at, or b if the sign is negative."""
    named = ["a better way to experiment"] * _is_clear(split["evidence"], sign, confidence)
    if not _is_clear(split["use"], sign, confidence):
        return named
    ours, theirs = list(priors.values())[::sign]
    guesses = {
        "a better prior": _is_clear(ours, 1, confidence),
        "a better reading of the evidence": _is_clear(theirs, -1, confidence),
    }
    is_ahead = (ours.estimate or 0) > (theirs.estimate or 0)
    reasons = [name for name, holds in guesses.items() if holds and is_ahead]
    return named + (reasons or ["the better guess"])


def _is_clear(figure: Figure, sign: int, confidence: float) -> bool:
    return sign * (figure.estimate or 0) > 0 and figure.is_established(confidence)


def _size(figure: Figure) -> str:
    return f"{100 * abs(figure.estimate or 0):.1f} points"


def _signed(figure: Figure, sign: int) -> str:
    if figure.estimate is None:
        return "-"
    limits = ", ".join(f"{x:+z.1f}" for x in sorted(100 * sign * x for x in figure.ci or ()))
    return f"{100 * sign * figure.estimate:+z.1f}" + (f" [{limits}]" if limits else "")
