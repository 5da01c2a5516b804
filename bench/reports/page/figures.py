"""The plots. Arms differ in marker and dashes as well as in colour."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from itertools import accumulate, product
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from zbench.analysis.scores.figure import Figure as Estimate
from zbench.reports.layouts.overview import bar_shares
from zbench.reports.page.content import ArmReport, tiers_of
from zendo_core.errors import printable

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^DvP*X"
_DASHES = ("-", "--", "-.")
_NAME_WIDTH = 24
_LONGEST_NAME = 120
_TIER_LETTERS = 36  # as many fit side by side under a plot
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
Drawing = Callable[[Axes, Sequence[ArmReport]], Legend]
_Points = Sequence[tuple[float, float, int]]
"""For each bin: its mean chance, the share that came true, and how many it holds."""


class Plot(NamedTuple):
    """One figure. Its `name` is that of its files."""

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
    """The plots that these arms have data for. Outcome tables have only win rates."""
    plots = list(_PLOTS if any(report.alive for report in reports) else _PLOTS[:2])
    has_causes = any(report.diagnosis for report in reports)
    plots = [CAUSES, *plots] if has_causes else plots
    if any(map(_right_by_curves, reports)):
        plots.append(_RIGHT_BY)
    return [*plots, _CONFIDENCE] if any(map(_confidence_points, reports)) else plots


def _look(number: int) -> dict[str, Any]:
    return {
        "color": _COLORS[number % len(_COLORS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 5,
    }


def _dashes(number: int) -> str:
    return _DASHES[number % len(_DASHES)]


def _name(report: ArmReport) -> str:
    return textwrap.fill(report.name[:_LONGEST_NAME], _NAME_WIDTH)


def _reach(figure: Estimate) -> list[list[float]] | None:
    if figure.ci is None or figure.estimate is None:
        return None
    return [[max(0, figure.estimate - figure.ci[0])], [max(0, figure.ci[1] - figure.estimate)]]


def _causes(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend = {}
    diagnosed = [(_name(each), each.diagnosis) for each in reports if each.diagnosis]
    for k, (_, own) in enumerate(diagnosed):
        shares = bar_shares(own.win_rate, own.causes)
        for (part, share), end in zip(shares.items(), accumulate(shares.values()), strict=True):
            legend[part] = axes.barh(k, share, left=end - share, color=_PARTS[part])
        if not shares:
            axes.text(0.5, k, "too many games are unfinished", ha="center", color=_GREY)
    axes.set_yticks(range(len(diagnosed)), [name for name, _ in diagnosed])
    axes.set(xlim=(0, 1), ylim=(len(diagnosed) - 0.5, -0.5), xlabel="games")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False)
    return [(bar, part) for part, bar in legend.items()]


def _win_rates(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        headline = report.score.headline
        baseline = report.score.context.seed_only_map_win
        if bounds := headline.wide_bounds:
            axes.hlines(k, 0, 1, _look(k)["color"], **_UNKNOWN)
            axes.hlines(k, *bounds, _look(k)["color"], **_BOUNDS)
            axes.text(0.5, k - 0.08, "unfinished: bounds, no interval", ha="center", color=_GREY)
        elif headline.estimate is None:
            axes.text(0.5, k, "withheld: a tier has no game", ha="center", va="center", color=_GREY)
        else:
            axes.errorbar(headline.estimate, k, xerr=_reach(headline), capsize=3, **_look(k))
        if baseline is not None:
            legend = [(axes.vlines(baseline, k - 0.5, k + 0.5, _GREY, ":"), "baseline: one guess")]
    axes.set_yticks(range(len(reports)), list(map(_name, reports)))
    axes.set(xlim=(-0.02, 1.02), ylim=(len(reports) - 0.5, -0.5), xlabel="win rate")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return legend


def _tiers(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: dict[int, tuple[Any, str]] = {}
    tiers = tiers_of(reports)
    for (k, report), (x, tier) in product(enumerate(reports), enumerate(tiers)):
        figure = report.score.tiers.get(tier, Estimate())
        place = x + 0.7 * ((k + 0.5) / len(reports) - 0.5)
        if bounds := figure.wide_bounds:
            axes.vlines(place, 0, 1, _look(k)["color"], **_UNKNOWN)
            band = axes.vlines(place, *bounds, _look(k)["color"], **_BOUNDS)
            legend.setdefault(k, (band, _name(report)))
        elif figure.estimate is not None:
            bar = axes.errorbar(
                place, figure.estimate, _reach(figure), linestyle="", linewidth=1, **_look(k)
            )
            legend[k] = bar, _name(report)
    names = [printable(tier)[:_NAME_WIDTH] for tier in tiers]
    is_crowded = len(names) * max(map(len, names), default=0) > _TIER_LETTERS
    axes.set_xticks(range(len(tiers)), names, rotation=90 if is_crowded else 0)
    axes.set(ylim=(-0.03, 1.03), ylabel="games won")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="x")
    return list(legend.values())


def _alive(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    legend: Legend = []
    ideals = {tuple(report.ideal_alive): k for k, report in enumerate(reports) if report.alive}
    for k, report in enumerate(reports):
        if report.alive:
            (line,) = axes.plot(report.alive, linestyle=_dashes(k), **_look(k))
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


def _wins_by_evidence(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    axes.set(xlabel="p_first", ylabel="games won")
    return _calibration(axes, reports, lambda report: report.calibration, "one ideal submission")


def _right_by_confidence(axes: Axes, reports: Sequence[ArmReport]) -> Legend:
    axes.set(xlabel="stated confidence", ylabel="rules that were right")
    return _calibration(axes, reports, _confidence_points, "calibrated")


def _confidence_points(report: ArmReport) -> _Points:
    stated = report.diagnosis.hypotheses if report.diagnosis else None
    bins = stated.calibration if stated else []
    return [(each.confidence or 0, each.n / each.m, each.m) for each in bins if each.m]


def _calibration(
    axes: Axes, reports: Sequence[ArmReport], points_of: Callable[[ArmReport], _Points], ideal: str
) -> Legend:
    legend: Legend = []
    for k, report in enumerate(reports):
        if not (points := points_of(report)):
            continue
        chances, shares, counts = zip(*points, strict=True)
        look = _look(k)
        (line,) = axes.plot(chances, shares, linestyle=_dashes(k), linewidth=1, **look)
        legend.append((line, _name(report)))
        areas = [25 + 150 * count / sum(counts) for count in counts]
        axes.scatter(chances, shares, areas, look["color"], marker=look["marker"], alpha=0.6)
    (diagonal,) = axes.plot([0, 1], [0, 1], ":", color=_GREY)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.06, 1.06))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return [*legend, (diagonal, ideal)]


CAUSES = Plot("causes", "Why games were lost", "The page draws it in its first table.", _causes)
_RIGHT_BY = Plot(
    "right-by",
    "How soon it is right",
    "right_by: the share of finished games in which the hypothesis after so many experiments is "
    "right. It still tells apart arms that win every game. The broad line is occam, with at most "
    "as many experiments.",
    _right_by,
)
_PLOTS = (
    Plot(
        "win-rates",
        "Win rates",
        "The win rates of the table above, with their intervals. A pale band on a dotted line is "
        "no interval: it spans from all unfinished games lost to all won, and leaves out chance.",
        _win_rates,
    ),
    Plot(
        "tiers",
        "By tier",
        "The share of each tier's games that an arm won, with its interval.",
        _tiers,
    ),
    Plot(
        "alive",
        "Rules alive",
        "How many rules still fit after each experiment, as the geometric mean over finished "
        "games. A game that stops experimenting keeps its last value. The broad line is the ideal "
        "player, with no limit on its experiments. It has an arm's color if their games differ.",
        _alive,
    ),
    Plot(
        "p-first",
        "Evidence against wins",
        "p_first is the chance that the catalog's most probable rule is the hidden one, when the "
        "player first submits. Games are in five bins of it, and a larger mark holds more. "
        "A second submission can lift an arm above the line.",
        _wins_by_evidence,
    ),
)
_CONFIDENCE = Plot(
    "calibration",
    "Calibration",
    "How often a hypothesis or a submission was right, against the confidence that the player gave "
    "it, in ten bins. A larger mark holds more. An arm below the line is overconfident.",
    _right_by_confidence,
)
