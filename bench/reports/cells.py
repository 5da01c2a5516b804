"""How estimates are written in tables."""

import itertools
import os
import string
from collections.abc import Iterable, Mapping, Sequence

from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.scoring import FileDigest
from zbench.formats.played.arms import ONLY_TIER
from zbench.reports.blocks import Block, Grid, Note, as_details
from zendo_core.errors import counted

VERIFIED = Note("Verified: every game replays from its recorded replies.")
AGREEMENT = Note(
    "Agreement is 100% for the hidden rule, and 50% for a constant. It leaves out games whose last "
    "guess is in prose, or that have no valid one, and so may flatter an arm that has many."
)
POINTS = "z.1%"
"""A style with a percent sign writes a share in points of 100, and leaves the sign out."""
SIGNED = "+z.1%"


def number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style).removesuffix("%")


def estimate(figure: Figure, style: str = ".3f") -> str:
    """The estimate, or the wide bounds that take its place."""
    return " to ".join(number(each, style) for each in figure.wide_bounds or [figure.estimate])


def interval(figure: Figure, style: str = ".3f") -> str:
    if figure.wide_bounds:
        return "bounds only"
    if figure.ci is None:
        return "-"
    return f"[{number(figure.ci[0], style)}, {number(figure.ci[1], style)}]"


def signed(figure: Figure) -> str:
    """A difference in points, as "+8.0 [-1.7, +17.7]"."""
    return figure.text(SIGNED).replace("%", "")


def level(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


def limits(figure: Figure) -> list[float | None]:
    """The estimate, and its lower and upper limit, for a sheet. Wide bounds leave them empty."""
    return [None] * 3 if figure.wide_bounds else [figure.estimate, *(figure.ci or (None, None))]


def limit_cells(figures: Mapping[str, Figure]) -> dict[str, float | None]:
    """Each figure's `limits`, in the columns NAME, NAME_low and NAME_high."""
    return {
        name + suffix: limit
        for name, figure in figures.items()
        for suffix, limit in zip(("", "_low", "_high"), limits(figure), strict=True)
    }


def bounds(figure: Figure) -> dict[str, float | None]:
    """The last two columns of a sheet."""
    low, high = figure.bounds or (None, None)
    return {"bound_low": low, "bound_high": high}


def depths(nodes: Mapping[str, int] | None) -> str:
    """The languages' depths, for a sheet."""
    return " ".join(map(str, sorted(set((nodes or {}).values()))))


def headline_name(averaged_tiers: Sequence[str], headline_tiers: Sequence[str]) -> str:
    """As "headline T2-T6", or as "mean of T2, T3" if those are not all of the headline's tiers."""
    if averaged_tiers and tuple(averaged_tiers) != tuple(headline_tiers):
        return f"mean of {tiers_named(averaged_tiers)}"
    span = tiers_named(headline_tiers)
    return "headline" if span == ", ".join(headline_tiers) else f"headline {span}"


def unscored(figures: Iterable[tuple[str, Figure]], style: str = ".3f") -> list[Block]:
    """For each named win rate that has bounds, what they are."""
    notes: list[Block] = []
    for name, figure in figures:
        if figure.bounds:
            low, high = (format(bound, style) for bound in figure.bounds)
            games = f"{figure.items - figure.scored:,} of {counted(figure.items, 'game')}"
            span = f"between {low} (all lost) and {high} (all won)"
            text = f"{name}: with {games} unfinished or unscored, the win rate lies {span}."
            notes.append(Note(text))
    return notes


def tier_rows(
    tiers: Mapping[str, Figure], headline_tiers: Sequence[str]
) -> list[tuple[str, Figure]]:
    """The headline's tiers, and then the others. A table without tiers has no such row."""
    if list(tiers) == [ONLY_TIER] == list(headline_tiers):
        return []
    ordered = sorted(tiers, key=lambda tier: tier not in headline_tiers)
    return [
        (tier if tier in headline_tiers else f"{tier} (not in headline)", tiers[tier])
        for tier in ordered
    ]


def figure_table(
    title: str,
    quantity: str,
    figures: Sequence[tuple[str, Figure]],
    confidence: float,
    style: str = ".3f",
) -> list[Block]:
    """A row for each named figure, and why intervals are missing.

    Those reasons are details, but for the headline's. It leads the table that has no title.
    """
    rows = []
    for name, own in figures:
        won = "" if own.wins is None else f"{round(own.wins, 1)}/"
        counts = f"{won}{own.scored}", str(own.classes or "-")
        rows.append([name, estimate(own, style), interval(own, style), *counts])
    games = "games" if figures[0][1].wins is None else "won"
    grid = Grid([title, quantity, level(confidence), games, "classes"], rows)
    leading = 0 if title else 1
    return [grid, *reasons(figures[:leading]), *as_details(reasons(figures[leading:]))]


def reasons(figures: Iterable[tuple[str, Figure]]) -> list[Block]:
    names: dict[str, list[str]] = {}
    for name, figure in figures:
        if figure.reason and not figure.wide_bounds:
            names.setdefault(figure.reason, []).append(name.strip())
    return [Note(f"No interval for {', '.join(own)}: {reason}.") for reason, own in names.items()]


def digests(files: Iterable[FileDigest]) -> list[Block]:
    return as_details(Note(f"SHA-256 of {f.name}: {f.sha256}") for f in files if f.sha256)


def percent(share: float | None) -> str:
    """In whole percent, but never 0% for some or 100% for nearly all."""
    if share is None:
        return "-"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def points(share: float | None) -> str:
    """A share in points of 100, to one decimal. Only an exact 0 is "0"."""
    if share is None:
        return "-"
    return "0" if share == 0 else f"{100 * share:.1f}"


def in_points(share: float) -> str:
    """For a sentence."""
    return f"{100 * share:.{1 if share < 0.015 else 0}f} points"


def yardstick(prior: str, depths: Iterable[int], causes: bool = True) -> Note:
    """Whom the games are measured against, and over which rules."""
    if prior == "catalog":
        ideal, rules = "greedy, who knows ", "the catalog of hidden rules"
    else:
        nodes = " or ".join(map(str, sorted(set(depths)))) or "a few"
        setting = os.environ.get("ZBENCH_NODES")
        source = f" (ZBENCH_NODES={setting})" if setting else ""
        ideal = "occam, who knows only the prompt: "
        rules = f"any rule of up to {nodes} nodes{source}"
    opening = f"Measured against {ideal}" if causes else "Measured with no ideal player, over "
    return Note(f"{opening}{rules}.")


def tiers_named(tiers: Sequence[str]) -> str:
    """As "T2-T6" if they are numbered in a row, and else as a list."""
    stem = tiers[0].rstrip(string.digits) if tiers else ""
    if len(tiers) > 2 and stem != tiers[0]:
        numbers = itertools.count(int(tiers[0][len(stem) :]))
        if all(tier == f"{stem}{number}" for tier, number in zip(tiers, numbers, strict=False)):
            return f"{tiers[0]}-{tiers[-1]}"
    return ", ".join(tiers)
