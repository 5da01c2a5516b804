"""The plots. Arms differ in marker and dashes as well as in colour."""

import io
import itertools
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from zbench.analysis import estimates
from zbench.reports.page.content import ArmReport
from zendo_core.errors import printable
from zendo_core.worlds import TIERS

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP*X"
_DASHES = ("-", "--", "-.")
_NAME_WIDTH, _LONGEST_NAME = 24, 120
_GREY = "#555555"
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "pdf.fonttype": 42,
    "svg.hashsalt": "zbench",
}

Legend = list[tuple[Any, str]]
Drawing = Callable[[Axes, Sequence[ArmReport]], Legend]


class Plot(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Drawing


def render(plot: Plot, reports: Sequence[ArmReport], kind: str) -> bytes:
    """The plot as "svg" or "pdf". It is narrow enough to read on a phone, or in one column."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        lines = sum(_name(report).count("\n") + 1 for report in reports)
        figure = Figure(figsize=(4.8, 3.0 + 0.16 * lines), layout="constrained")
        if legend := plot.draw(figure.add_subplot(), reports):
            figure.legend(
                *zip(*legend, strict=True),
                loc="outside lower center",
                ncols=2,
                frameon=False,
                fontsize=9,
            )
        undated = {"Date": None} if kind == "svg" else {"CreationDate": None}
        figure.savefig(output := io.BytesIO(), format=kind, metadata=undated)
    return output.getvalue()


def plots_for(reports: Sequence[ArmReport]) -> list[Plot]:
    return list(_PLOTS if any(report.alive for report in reports) else _PLOTS[:2])


def _look(number: int) -> dict[str, Any]:
    return {
        "color": _COLORS[number % len(_COLORS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 5,
    }


def _name(report: ArmReport) -> str:
    return textwrap.fill(printable(report.arm.name)[:_LONGEST_NAME], _NAME_WIDTH)


def _reach(figure: estimates.Figure) -> list[list[float]] | None:
    if figure.ci is None or figure.estimate is None:
        return None
    return [[max(0, figure.estimate - figure.ci[0])], [max(0, figure.ci[1] - figure.estimate)]]


def _win_rates(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        headline, baseline = report.score.headline, report.score.context.seed_only_map_win
        if headline.estimate is None:
            axes.text(0.5, k, "withheld: a tier has no game", ha="center", va="center", color=_GREY)
        else:
            axes.errorbar(headline.estimate, k, xerr=_reach(headline), capsize=3, **_look(k))
        if baseline is not None:
            legend = [(axes.vlines(baseline, k - 0.5, k + 0.5, _GREY, ":"), "seed-only baseline")]
    axes.set_yticks(range(len(reports)), list(map(_name, reports)))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(reports) - 0.5, -0.5), xlabel="games won, T2-T6")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return legend


def _tiers(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend = {}
    for (k, report), (x, tier) in itertools.product(enumerate(reports), enumerate(TIERS)):
        if (figure := report.score.tiers.get(tier)) and figure.estimate is not None:
            place = x + 0.7 * ((k + 0.5) / len(reports) - 0.5)
            bar = axes.errorbar(
                place, figure.estimate, _reach(figure), linestyle="", linewidth=1, **_look(k)
            )
            legend[k] = bar, _name(report)
    axes.set_xticks(range(len(TIERS)), TIERS)
    axes.set(ylim=(-0.03, 1.03), ylabel="games won")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="x")
    return list(legend.values())


def _alive(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    ideals = {tuple(report.greedy_alive): report for report in reports if report.alive}
    for k, report in enumerate(reports):
        if report.alive:
            legend.append(
                (
                    axes.plot(report.alive, linestyle=_DASHES[k % len(_DASHES)], **_look(k))[0],
                    _name(report),
                )
            )
    for curve, report in ideals.items():
        color = _GREY if len(ideals) == 1 else _look(reports.index(report))["color"]
        line = axes.plot(
            curve, color=color, linewidth=7, alpha=0.25, zorder=1, solid_capstyle="round"
        )[0]
        legend.append(
            (line, "greedy, same items" if len(ideals) == 1 else f"greedy for {_name(report)}")
        )
    axes.set(yscale="log", xlabel="experiments", ylabel="classes alive")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.yaxis.set_minor_formatter("")
    return legend


def _calibration(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        if report.calibration:
            p_first, won, games = zip(*report.calibration, strict=True)
            look = _look(k)
            legend.append(
                (
                    axes.plot(
                        p_first, won, linestyle=_DASHES[k % len(_DASHES)], linewidth=1, **look
                    )[0],
                    _name(report),
                )
            )
            axes.scatter(
                p_first,
                won,
                [25 + 150 * n / sum(games) for n in games],
                look["color"],
                marker=look["marker"],
                alpha=0.6,
            )
    legend.append((axes.plot([0, 1], [0, 1], ":", color=_GREY)[0], "one ideal submission"))
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.06, 1.06), xlabel="p_first", ylabel="games won")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return legend


_PLOTS = (
    Plot(
        "win-rates",
        "Win rates",
        "The mean of T2-T6, with its interval. "
        "The baseline is what one submission wins with no experiment.",
        _win_rates,
    ),
    Plot("tiers", "By tier", "T1 is not part of the headline.", _tiers),
    Plot(
        "alive",
        "Classes alive",
        "The geometric mean over finished games. "
        "A game that stops experimenting keeps its last value.",
        _alive,
    ),
    Plot(
        "p-first",
        "Evidence against wins",
        "Games in five bins of p_first; a larger mark holds more. "
        "A second submission can lift an arm above the line.",
        _calibration,
    ),
)
