"""A dialogue's mindmap, drawn as a tree in the terminal."""

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from zbench.asking.engine.belief import Belief
from zbench.asking.engine.dimension import DEFAULT_CONTEXT, NO, Dimension
from zbench.asking.engine.wording import first_of, plain_words
from zendo_core.errors import printable

_MOST_INFERRED = 6
_MOST_UNKNOWN = 8
"""In one branch."""


def draw(belief: Belief) -> None:
    """Print what was stated, what is inferred, and what is unknown, with a branch a context."""
    domain = belief.domain
    tree = Tree(_text(domain.name, "bold"))
    for context, dimensions in domain.contexts.items():
        is_only = list(domain.contexts) == [DEFAULT_CONTEXT]
        _fill(tree if is_only else tree.add(_text(context, "bold")), belief, dimensions)
    Console(highlight=False).print(tree)


def _fill(branch: Tree, belief: Belief, dimensions: list[int]) -> None:
    own = [(belief.domain.dimensions[k], belief.leaves[k]) for k in dimensions]
    for dimension, leaf in own:
        if leaf.state == "stated":
            branch.add(_text(_line(dimension, leaf.value)))
    # That a list lacks an item goes without saying, and any other no is the less telling value.
    inferred = [
        _line(dimension, leaf.value)
        for dimension, leaf in sorted(own, key=lambda pair: pair[1].value == NO)
        if leaf.state == "inferred" and (dimension.item is None or leaf.value != NO)
    ]
    for line in first_of(inferred, _MOST_INFERRED):
        branch.add(_text(f"{line} (inferred)", "italic"))
    if unknown := [plain_words(leaf.dimension) for _, leaf in own if leaf.state == "unknown"]:
        branch.add(_text(f"not known: {', '.join(first_of(unknown, _MOST_UNKNOWN))}", "dim"))


def _line(dimension: Dimension, value: str) -> str:
    if dimension.item is not None:
        value = f"not {dimension.item}" if value == NO else dimension.item
    return f"{dimension.phrases.subject}: {' '.join(value.split())}{dimension.phrases.unit}"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
