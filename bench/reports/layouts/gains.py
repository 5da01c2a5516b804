"""Whether a gain is a better method or a better guess, in plain sentences."""

from collections.abc import Sequence

from zbench.analysis.scores.comparison import Comparison
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import signed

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
    ahead, behind = comparison.ahead_and_behind()
    if headline.is_established(comparison.confidence):
        opening = f"{ahead} wins {100 * abs(headline.estimate):.1f} points more than {behind}."
        opening += "" if comparison.verdicts else " The two readers agree on no reason for that."
    else:
        opening = f"Neither arm is clearly ahead: {comparison.arm} is {signed(headline)} points."
    rows = [
        [_READERS[reader], *map(signed, split.values())]
        for reader, split in comparison.split_by_reader.items()
    ]
    grid = Grid(["a - b, for a reader", "evidence", "use"], rows)
    return [Note(" ".join([opening, *_sentences(comparison)])), grid, _KEY]


def table(comparisons: Sequence[Comparison]) -> list[Block]:
    """The two parts of each of many gains, and the verdicts."""
    split = [each for each in comparisons if each.split and not each.headline.wide_bounds]
    if not split:
        return []
    rows = [[each.arm, *map(signed, (each.split or {}).values())] for each in split]
    reader = Note(f"These points are for the reader {_READERS[split[0].prior]}.")
    found = (Note(f"{each.arm}: {text}") for each in split if (text := " ".join(_sentences(each))))
    return [Grid(["contrast", "evidence", "use"], rows), reader, _KEY, *found]


def _sentences(comparison: Comparison) -> list[str]:
    ahead, behind = comparison.ahead_and_behind()
    sides = (ahead, behind, comparison.verdicts), (behind, ahead, comparison.verdicts_of_other)
    return [
        _VERDICTS[name].format(ours=ours, theirs=theirs)
        for ours, theirs, verdicts in sides
        for name in verdicts or ()
    ]
