"""Whether a gain is a better method or a better guess, in plain sentences."""

from collections.abc import Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.analysis.scores.estimates import Figure
from zbench.reports.blocks import Block, Grid, Note


def sentences(comparison: Comparison) -> list[str]:
    """Nothing without the language's replays, or where unfinished games leave no verdict."""
    language, headline = comparison.language, comparison.headline
    if not (language and language.split and language.prior) or headline.wide_bounds:
        return []
    if headline.estimate is None:
        return []
    names = {"a": comparison.a, "b": comparison.b}
    sign = -1 if headline.estimate < 0 else 1
    winner, loser = list(names.values())[::sign]
    evidence, use = (_signed(language.split[part], sign) for part in ("evidence", "use"))
    if headline.is_established(comparison.confidence):
        opening = f"{winner} wins {_size(headline)} more than {loser}."
    else:
        opening = f"{winner} is not clearly ahead of {loser}: {_signed(headline, sign)}."
    found = [
        f"{opening} Of that, {evidence} is the evidence that its experiments gather, and {use} "
        f"the guess that it makes from its evidence.{_verdict(comparison, sign)}"
    ]
    for side, prior in language.prior.items():
        if (prior.estimate or 0) > 0 and prior.is_established(comparison.confidence):
            found.append(f"{names[side]} wins {_size(prior)} beyond its evidence: it has a prior.")
    return found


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


def _verdict(comparison: Comparison, sign: int) -> str:
    language, confidence = comparison.language, comparison.confidence
    if not (language and language.split and language.prior):
        return ""

    def is_gain(figure: Figure, sign: int) -> bool:
        return sign * (figure.estimate or 0) > 0 and figure.is_established(confidence)

    has_prior = is_gain(language.prior["a" if sign > 0 else "b"], 1)
    guess = "a better prior" if has_prior else "a better reading of the evidence"
    parts = {"a better way to experiment": language.split["evidence"], guess: language.split["use"]}
    named = [name for name, figure in parts.items() if is_gain(figure, sign)]
    return f" So it has {' and '.join(named)}." if named else ""


def _size(figure: Figure) -> str:
    return f"{100 * abs(figure.estimate or 0):.1f} points"


def _signed(figure: Figure, sign: int) -> str:
    if figure.estimate is None:
        return "-"
    limits = ", ".join(f"{x:+z.1f}" for x in sorted(100 * sign * x for x in figure.ci or ()))
    return f"{100 * sign * figure.estimate:+z.1f}" + (f" [{limits}]" if limits else "")
