"""Whether a gain is a better method or a better guess, in plain sentences."""

from collections.abc import Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.analysis.scores.figure import Figure
from zbench.reports.blocks import Block, Grid, Note

_VERDICTS = {
    "experiments": "{ours} experiments better: both readers win more from its evidence.",
    "prior": "{ours} has a prior that suits these rules: it makes more of its evidence under both "
    "readers, and wins more than the shortest rule that fits does.",
    "reading": "{ours} reads its evidence better: it makes more of it under both readers, and "
    "{theirs} wins less than the shortest rule that fits does.",
    "tuned": "The experiments of {ours} are better only for one who knows the hidden rules.",
}
_READERS = {"language": "who knows only the language", "catalog": "who knows the hidden rules"}
_KEY = Note(
    "Evidence is what an ideal reader wins from an arm's experiments, and use is the rest. A part "
    "is named only if it is clearly above 0 for both readers."
)


def explanation(comparison: Comparison) -> list[Block]:
    """Nothing without the readers, or where unfinished games leave no verdict."""
    headline = comparison.headline
    if not comparison.split_by_reader or headline.wide_bounds or headline.estimate is None:
        return []
    sign = -1 if headline.estimate < 0 else 1
    ahead, behind = (comparison.a, comparison.b)[::sign]
    if headline.is_established(comparison.confidence):
        opening = f"{ahead} wins {100 * abs(headline.estimate):.1f} points more than {behind}."
    else:
        opening = f"{ahead} is not clearly ahead of {behind}: {_signed(headline, sign)} points."
    found = [
        _VERDICTS[name].format(ours=ahead, theirs=behind) for name in comparison.verdicts or ()
    ]
    found = found or ["The two readers agree on no reason for that."]
    others = comparison.verdicts_of_other or ()
    found += [_VERDICTS[name].format(ours=behind, theirs=ahead) for name in others]
    rows = [
        [_READERS[reader], *map(_signed, split.values())]
        for reader, split in comparison.split_by_reader.items()
    ]
    grid = Grid(["a - b, for a reader", "evidence", "use"], rows)
    return [Note(" ".join([opening, *found])), grid, _KEY]


def table(comparisons: Sequence[Comparison]) -> list[Block]:
    """The two parts of each of many gains."""
    rows = [
        [each.arm, _named(each), *map(_signed, each.split.values())]
        for each in comparisons
        if each.split and not each.headline.wide_bounds
    ]
    if not rows:
        return []
    reader = Note(f"These points are for the reader {_READERS[comparisons[0].prior]}.")
    columns = ["contrast", "the arm ahead has", "evidence", "use"]
    return [Grid(columns, rows, labels=2), reader, _KEY]


def _named(comparison: Comparison) -> str:
    words = {
        "experiments": "better experiments",
        "prior": "a prior",
        "reading": "better reading",
        "tuned": "experiments tuned to the rules",
    }
    return ", ".join(words[name] for name in comparison.verdicts or ()) or "-"


def _signed(figure: Figure, sign: int = 1) -> str:
    if figure.estimate is None:
        return "-"
    limits = ", ".join(f"{x:+z.1f}" for x in sorted(100 * sign * x for x in figure.ci or ()))
    return f"{100 * sign * figure.estimate:+z.1f}" + (f" [{limits}]" if limits else "")
