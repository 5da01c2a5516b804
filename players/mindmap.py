"""Working memory as a Mermaid mindmap."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

INFERRED_ABOVE = 0.7
"""A value that is more certain than this is inferred, not asked."""

# All that Mermaid or its Markdown could take for syntax, a list or a link.
_SPECIAL = re.compile(r"[^\w ,?'/.-]|_|(?<![^\W_])-|\.(?!\d)")


class Leaf(NamedTuple):
    """What is known of one dimension."""

    dimension: str
    value: str = "???"
    state: Literal["stated", "inferred", "unknown"] = "unknown"


def mindmap(root: str, branches: Mapping[str, Iterable[Leaf]]) -> str:
    """Stated facts are plain, inferred ones italic, and unknown ones ???."""
    lines = ["mindmap", f'  root(("{_text(root)}"))']
    for name, leaves in branches.items():
        lines.append(f'    n{len(lines)}("{_text(name)}")')
        for leaf in leaves:
            label = f"{_text(leaf.dimension)}: {_text(leaf.value)}"
            label = f"`*{label}*`" if leaf.state == "inferred" else label
            lines.append(f'      n{len(lines)}["{label}"]')
    return "\n".join(lines)


def _text(text: str) -> str:
    plain = " ".join("".join(c if c.isprintable() else " " for c in text).split()) or "?"
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", plain)
