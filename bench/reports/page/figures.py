"""The plots. Arms differ in marker and dashes as well as in colour."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from zbench.analysis.scores.figure import Figure as Estimate
from zbench.reports.layouts.overview import bar_shares
from zbench.reports.page.content import ArmReport
from zendo_core.errors import printable

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP*X"
_DASHES = ("-", "--", "-.")
_NAME_WIDTH = 24
_LONGEST_NAME = 120
_GREY = "#555555"
_BOUNDS: Any = {"linewidth": 6, "alpha": 0.4}
_IDEAL: Any = {"linewidth": 7, "alpha": 0.25, "zorder": 1, "solid_capstyle": "round"}
_UNKNOWN: Any = {"linewidth": 1, "linestyle": ":"}
"""It runs across the plot behind bounds, which would otherwise pass for a narrow interval."""
_PARTS = {
    "won": "#c9d1d9",
    "reading": "#d55e00",
    "choosing": "#0072b2",
    "stopping": "#e69f00",
    "beyond": "#333333",
}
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


class Plot(NamedTuple):
    """One figure. Its `name` is that of its files."""

    name: str
    title: str
    caption: str
    draw: Callable[[Axes, Sequence[ArmReport]], Legend]


def render(plot: Plot, reports: Sequence[ArmReport], kind: str) -> bytes:
    """The plot as "svg" or "pdf". It is narrow enough to read on a phone, or in one column."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        lines = sum(_name(report).count("\n") + 1 for report in reports)
        if plot is _TIERS:  # it has a row a tier, and its legend names the arms
            lines += max(len(report.score.tiers) for report in reports)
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
    """The plots that these arms have data for. Outcome tables have only win rates."""
    has_data = {
        CAUSES: any(report.diagnosis for report in reports),
        _WIN_RATES: True,
        _TIERS: True,
        _ALIVE: any(report.alive for report in reports),
        _RIGHT_BY: any(map(_right_by_curves, reports)),
        _CALIBRATION: any(map(_confidence_points, reports)),
    }
    return [plot for plot, is_there in has_data.items() if is_there]


def _look(number: int) -> dict[str, Any]:
    return {
        "color": _COLORS[number % len(_COLORS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 5,
        "linestyle": _DASHES[number % len(_DASHES)],
    }


def _name(report: ArmReport) -> str:
    return textwrap.fill(report.name[:_LONGEST_NAME], _NAME_WIDTH)


def _name_rows(axes: Axes, names: Sequence[str], quantity: str) -> None:
    """For a plot of shares, with a row for each name from the top down."""
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5), xlabel=quantity)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="y")


def _mark(axes: Axes, rate: Estimate, row: float, arm: int) -> Any:
    """Draw a win rate with its interval, or else its wide bounds. None if there is neither."""
    if bounds := rate.wide_bounds:
        axes.hlines(row, 0, 1, _look(arm)["color"], **_UNKNOWN)
        return axes.hlines(row, *bounds, _look(arm)["color"], **_BOUNDS)
    if rate.estimate is None:
        return None
    reach = rate.ci and [[abs(limit - rate.estimate)] for limit in rate.ci]
    return axes.errorbar(rate.estimate, row, xerr=reach, linewidth=1, **_look(arm))


def _causes(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend = {}
    diagnosed = [(_name(each), each.diagnosis) for each in reports if each.diagnosis]
    for k, (_, own) in enumerate(diagnosed):
        shares = bar_shares(own.win_rate, own.causes)
        for (part, share), end in zip(shares.items(), accumulate(shares.values()), strict=True):
            legend[part] = axes.barh(k, share, left=end - share, color=_PARTS[part])
        if not shares:
            axes.text(0.5, k, "too many games are unfinished", ha="center", color=_GREY)
    _name_rows(axes, [name for name, _ in diagnosed], "games")
    axes.grid(False)
    return [(bar, part) for part, bar in legend.items()]


def _win_rates(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        if not _mark(axes, report.score.headline, k, k):
            axes.text(0.5, k, "withheld: a tier has no game", ha="center", va="center", color=_GREY)
        if report.score.headline.wide_bounds:
            axes.text(0.5, k - 0.08, "unfinished: bounds, no interval", ha="center", color=_GREY)
        if (baseline := report.score.context.seed_only_map_win) is not None:
            legend = [(axes.vlines(baseline, k - 0.5, k + 0.5, _GREY, ":"), "baseline: one guess")]
    _name_rows(axes, list(map(_name, reports)), "win rate")
    return legend


def _tiers(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend = {}
    tiers = list(dict.fromkeys(tier for report in reports for tier in report.score.tiers))
    for k, report in enumerate(reports):
        shift = 0.7 * ((k + 0.5) / len(reports) - 0.5)
        for tier, rate in report.score.tiers.items():
            if mark := _mark(axes, rate, tiers.index(tier) + shift, k):
                legend[k] = mark, _name(report)
    _name_rows(axes, [printable(tier)[:_NAME_WIDTH] for tier in tiers], "win rate")
    return list(legend.values())


def _alive(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    ideals = {tuple(report.ideal_alive): k for k, report in enumerate(reports) if report.alive}
    for k, report in enumerate(reports):
        if report.alive:
            (line,) = axes.plot(report.alive, **_look(k))
            legend.append((line, _name(report)))
    for curve, k in ideals.items():
        (line,) = axes.plot(curve, color=_look(k)["color"] if len(ideals) > 1 else _GREY, **_IDEAL)
    ideal = next(report.diagnosis.ideal for report in reports if report.diagnosis)
    legend.append((line, f"{ideal}, same games"))
    axes.set(yscale="log", xlabel="experiments", ylabel="rules alive")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_minor_formatter("")
    return legend


def _right_by_curves(report: ArmReport) -> list[list[float]]:
    """The arm's, and then that of `occam` if there is one."""
    own = report.diagnosis.hypotheses if report.diagnosis else None
    return [each.right_by for each in (own, own.occam) if each] if own and own.stated.n else []


def _right_by(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        looks = _look(k), {"color": _look(k)["color"], **_IDEAL}
        names = _name(report), f"occam for {_name(report)}"
        for curve, look, name in zip(_right_by_curves(report), looks, names, strict=False):
            legend.append((axes.plot(curve, **look)[0], name))
    axes.set(ylim=(-0.03, 1.03), xlabel="experiments", ylabel="games with the right hypothesis")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return legend


def _confidence_points(report: ArmReport) -> list[tuple[float, float, int]]:
    """For each bin: its mean confidence, the share that were right, and how many it holds."""
    stated = report.diagnosis.hypotheses if report.diagnosis else None
    bins = stated.calibration if stated else []
    return [(each.confidence or 0, each.n / each.m, each.m) for each in bins if each.m]


def _calibration(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        if not (points := _confidence_points(report)):
            continue
        chances, shares, counts = zip(*points, strict=True)
        look = _look(k)
        (line,) = axes.plot(chances, shares, linewidth=1, **look)
        legend.append((line, _name(report)))
        areas = [25 + 150 * count / sum(counts) for count in counts]
        axes.scatter(chances, shares, areas, look["color"], marker=look["marker"], alpha=0.6)
    (diagonal,) = axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.set(xlim=(-0.04, 1.04), xlabel="stated confidence")
    axes.set(ylim=(-0.06, 1.06), ylabel="rules that were right")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return [*legend, (diagonal, "calibrated")]


CAUSES = Plot("causes", "Why games were lost", "The page draws it in its first table.", _causes)
_RIGHT_BY = Plot(
    "right-by",
    "How soon it is right",
    "right_by: the share of finished games in which the hypothesis after so many experiments is "
    "right. It still tells apart arms that win every game. The broad line is occam, with at most "
    "as many experiments.",
    _right_by,
)
_WIN_RATES = Plot(
    "win-rates",
    "Win rates",
    "The win rates of the table above, with their intervals. A pale band on a dotted line is no "
    "interval: it spans from all unfinished games lost to all won, and leaves out chance.",
    _win_rates,
)
_TIERS = Plot("tiers", "By tier", "Each arm's win rate in each tier, with its interval.", _tiers)
_ALIVE = Plot(
    "alive",
    "Rules alive",
    "How many rules still fit after each experiment, as the geometric mean over finished games. A "
    "game that stops experimenting keeps its last value. The broad line is the ideal player, with "
    "no limit on its experiments. It has an arm's color if their games differ.",
    _alive,
)
_CALIBRATION = Plot(
    "calibration",
    "Calibration",
    "How often a hypothesis or a submission was right, against the confidence that the player gave "
    "it, in ten bins. A larger mark holds more. An arm below the line is overconfident.",
    _calibration,
)
