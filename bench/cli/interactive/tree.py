"""A dialogue's mindmap, drawn as a tree in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text
from rich.tree import Tree

from zbench.asking.engine.belief import Belief
from zbench.asking.engine.dimension import NO
from zbench.asking.engine.wording import listed
from zbench.players.mindmap import Leaf
from zendo_core.errors import printable


def draw(belief: Belief) -> None:
    """Print what was stated, what is inferred, and what is unknown, with a branch a context."""
    domain = belief.domain
    tree = Tree(Text(printable(domain.name), "bold"))
    for context, dimensions in domain.contexts.items():
        branch = tree.add(Text(printable(context), "bold"))
        for line, style in _lines([belief.leaves[k] for k in dimensions]):
            branch.add(Text(printable(line), style))
    Console(highlight=False).print(tree)


def _lines(leaves: Sequence[Leaf]) -> Iterator[tuple[str, str]]:
    """A branch's lines, each with its style. What is inferred to be absent comes last."""
    for leaf in leaves:
        if leaf.state == "stated":
            yield f"{leaf.dimension}: {leaf.value}", ""
    inferred = [leaf for leaf in leaves if leaf.state == "inferred"]
    inferred.sort(key=lambda leaf: leaf.value == NO)
    if facts := [f"{leaf.dimension} = {leaf.value}" for leaf in inferred]:
        yield f"inferred: {listed(facts)}", "italic"
    if unknown := [leaf.dimension for leaf in leaves if leaf.state == "unknown"]:
        yield f"not known: {listed(unknown)}", "dim"
