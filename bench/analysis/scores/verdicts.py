"""Whether a gain is a method or a prior. A part is named only where both readers find it."""

from collections.abc import Mapping

from zbench.analysis.scores.figure import Figure

Split = dict[str, Figure]
"""A difference in wins, as the sum of "evidence" and "use"."""


def verdicts_for(
    sign: int, splits: Mapping[str, Split], beyond: Mapping[str, Figure], confidence: float
) -> list[str]:
    """What arm a is clearly better at; or arm b, if the sign is negative.

    `splits` has each reader's. `beyond` is what "a" and "b" win beyond the language's reader.
    """

    def is_clear(figure: Figure, direction: int) -> bool:
        return direction * (figure.estimate or 0) > 0 and figure.is_established(confidence)

    def both_find(part: str) -> bool:
        return all(is_clear(split[part], sign) for split in splits.values())

    ours, theirs = (beyond["a"], beyond["b"])[::sign]
    is_no_better_in_language = sign * (splits["language"]["evidence"].estimate or 0) <= 0
    holds = {
        "experiments": both_find("evidence"),
        "prior": both_find("use") and is_clear(ours, 1),
        "reading": both_find("use") and is_clear(theirs, -1),
        "tuned": is_clear(splits["catalog"]["evidence"], sign) and is_no_better_in_language,
    }
    return [verdict for verdict, is_named in holds.items() if is_named]
