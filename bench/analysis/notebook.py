"""The small tables that results show in a notebook."""

import html
from collections.abc import Iterable, Sequence

from zbench.analysis.scores.figure import Figure
from zendo_core.errors import printable


def table_html(caption: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{_text(column)}</th>" for column in columns)
    body = "".join(
        f"<tr><th>{_text(name)}</th>{''.join(f'<td>{_text(cell)}</td>' for cell in cells)}</tr>"
        for name, *cells in rows
    )
    # Jupyter's MathJax would read what stands between two dollar signs as a formula.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{_text(caption)}</caption>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def figures_html(
    caption: str,
    quantity: str,
    figures: Iterable[tuple[str, Figure]],
    confidence: float,
    style: str = ".3f",
) -> str:
    """A row for each named figure, with its interval and its number of games."""
    columns = ["", f"{quantity} [{100 * confidence:g}% interval]", "games"]
    rows = ([name, figure.text(style), f"{figure.scored:,}"] for name, figure in figures)
    return table_html(caption, columns, rows)


def _text(text: str) -> str:
    return html.escape(printable(text))
