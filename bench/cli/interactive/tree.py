"""A dialogue's mindmap, drawn as a tree in the terminal."""

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from zbench.asking.engine.belief import Belief
from zbench.asking.engine.dimension import DEFAULT_CONTEXT, NO, Dimension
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
    every = belief.domain.dimensions
    leaves = belief.leaves
    for k in dimensions:
        if leaves[k].state == "stated":
            branch.add(_text(_line(every[k], _stated(belief, k))))
    # That a list lacks an item goes without saying, and any other no is the less telling value.
    inferred = [k for k in dimensions if leaves[k].state == "inferred"]
    inferred = [k for k in inferred if every[k].item is None or leaves[k].value != NO]
    inferred.sort(key=lambda k: leaves[k].value == NO)
    for k in inferred[:_MOST_INFERRED]:
        value = leaves[k].value + every[k].phrases.unit
        branch.add(_text(f"{_line(every[k], value)} (inferred)", "italic"))
    if len(inferred) > _MOST_INFERRED:
        branch.add(_text(f"{len(inferred) - _MOST_INFERRED:,} more inferred", "italic"))
    if unknown := [_subject(every[k]) for k in dimensions if leaves[k].state == "unknown"]:
        more = f" and {len(unknown) - _MOST_UNKNOWN:,} more" * (len(unknown) > _MOST_UNKNOWN)
        branch.add(_text(f"not known: {', '.join(unknown[:_MOST_UNKNOWN])}{more}", "dim"))


def _subject(dimension: Dimension) -> str:
    subject = dimension.phrases.subject
    return subject if dimension.item is None else f"{subject} ({dimension.item})"


def _stated(belief: Belief, k: int) -> str:
    dimension = belief.domain.dimensions[k]
    if k in belief.typed:
        return belief.leaves[k].value + dimension.phrases.unit
    said = belief.allowed[k].nonzero()[0]
    return dimension.spoken(dimension.fact(said[0], said[-1]))


def _line(dimension: Dimension, value: str) -> str:
    if dimension.item is not None:
        value = f"not {dimension.item}" if value == NO else dimension.item
    return f"{dimension.phrases.subject}: {' '.join(value.split())}"


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)
