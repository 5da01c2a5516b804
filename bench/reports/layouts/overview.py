"""The diagnoses of all arms, side by side."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import structs

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.diagnosis.diagnostics import Share
from zbench.analysis.scores.figure import Figure
from zbench.reports import cells
from zbench.reports.blocks import MARKS, Bar, Block, Grid, Heading, Note
from zbench.reports.layouts import stated
from zbench.reports.layouts.diagnosis import shown_causes
from zbench.reports.layouts.findings import is_strong, sentences
from zbench.reports.renderers.csv import Sheet
from zendo_core.errors import counted

CAUSES_IN_WORDS = {
    "reading": "the evidence pointed at the rule, and the player named another",
    "choosing": "as many experiments, better chosen, would have been enough",
    "stopping": "more experiments were needed",
    "beyond": "the rule is too long to judge, or the budget is too small for it",
}
_NO_CAUSES = dict.fromkeys(CAUSES, Figure())
_FIRST_COLUMNS = ("arm", "game", "prior", "planned", "unfinished", "confidence")
_OF_READER = ("evidence", "beyond_evidence")
_KEY_TO_DIAGNOSTICS = Note(
    "A rule is alive while it fits all the evidence. p_first is the ideal chance of the first "
    "submission for one who knows the catalog of hidden rules, and conversion is the wins over "
    "that, in the headline's tiers."
)
_NOTABLY_DEEP = 0.05
_BAR_WIDTH = 10


def first_screen(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """Where each arm's games went, and what to fix in it."""
    strong = stated.right_by(list(filter(is_strong, diagnoses)))
    return [*outcomes(diagnoses), findings(diagnoses), *strong, *choices(diagnoses)]


def overview(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """The first screen, and then the main diagnostics."""
    return first_screen(diagnoses) + diagnostics(diagnoses)


def paper_tables(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """The overview's tables, without the bars."""
    return [*outcomes(diagnoses, bars=False), *choices(diagnoses), *diagnostics(diagnoses)]


def outcomes(diagnoses: Sequence[Diagnosis], bars: bool = True) -> list[Block]:
    """A row for each arm: its win rate, and the points that it lost to each cause."""
    causes = shown_causes(diagnoses)
    columns = ["arm", "won", cells.level(diagnoses[0].confidence), *causes]
    rows = [_outcome_row(diagnosis, causes) for diagnosis in diagnoses]
    if bars and causes:
        columns.append("")
        rows = [[*row, _bar(each)] for row, each in zip(rows, diagnoses, strict=True)]
    title = "Games won, and why the others were lost" if causes else "Games won"
    met = [c for c in causes if any(each.causes and each.causes[c].estimate for each in diagnoses)]
    return [
        Heading(f"{title} ({_scale(diagnoses)})"),
        yardstick(diagnoses),
        Grid(columns, rows),
        *(Note(f"{cause}: {CAUSES_IN_WORDS[cause]}.") for cause in met),
        *caveats(diagnoses),
    ]


def yardstick(diagnoses: Sequence[Diagnosis]) -> Note:
    """Whom the arms are measured against."""
    depths = (depth for each in diagnoses for depth in (each.nodes or {}).values())
    return cells.yardstick(diagnoses[0].prior, depths, bool(diagnoses[0].causes))


def findings(diagnoses: Sequence[Diagnosis]) -> Grid:
    """Each arm's sentences, beside its name."""
    rows = [
        ["" if number else diagnosis.arm, sentence]
        for diagnosis in diagnoses
        for number, sentence in enumerate(sentences(diagnosis))
    ]
    return Grid(["arm", "what to fix"], rows, labels=2)


def choices(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """A row for each arm that chose its experiments among options."""
    rows = [
        [
            each.arm,
            *(cells.number(bits, ".2f") for bits in (own.any, own.played, own.best)),
            cells.estimate(own.skill, "z.2f"),
            cells.interval(own.skill, "z.2f"),
            f"{own.turns:,}",
        ]
        for each in diagnoses
        if (own := each.choice)
    ]
    level = cells.level(diagnoses[0].confidence)
    grid = Grid(["bits promised by", "any option", "played", "best", "skill", level, "turns"], rows)
    key = "Skill is 0 for a random option and 1 for the best, until the rule is settled."
    return [grid, Note(key)] if rows else []


def diagnostics(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """The main diagnostics in words, with a column for each arm."""
    columns = list(map(_diagnostics_of, diagnoses))
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return [
        Grid(["finished, in all tiers", *(diagnosis.arm for diagnosis in diagnoses)], rows),
        _KEY_TO_DIAGNOSTICS,
        *(_language_notes(diagnoses) if diagnoses[0].prior == "language" else []),
        *stated.table(diagnoses),
    ]


def _diagnostics_of(diagnosis: Diagnosis) -> dict[str, str]:
    row, habits = diagnosis.summary["all"], diagnosis.habits["all"]
    return {
        "games": f"{row.games:,}",
        "experiments a game": cells.number(row.exp_per_game, ".1f"),
        "  bits gained by each": cells.number(row.bits_per_exp, ".2f"),
        "  that ruled nothing out": _share(habits.uninformative),
        "  that repeated a scene": _share(Share(row.repeats, habits.uninformative.m)),
        "submissions a game": cells.number(row.subs_per_game, ".1f"),
        "  median rules alive at first": _alive(row.alive_first),
        "  ideal chance of the first": cells.percent(row.chance_first),
        "  that contradict a scene": _share(row.contradicting),
        "  that ignore a counterexample": _share(row.fits_ce.others),
        "  wrong with one rule alive": _share(Share(row.certain_wrong, row.contradicting.m)),
        "  longer than an alive rule": _share(row.over_simplest),
        "  agreement of the last": cells.percent(diagnosis.agreement),
        "p_first, under the catalog": cells.percent(row.p_first),
        "conversion, under the catalog": cells.number(row.conversion, ".2f"),
        "replies malformed": _share(habits.malformed),
        "replies cut off": _share(habits.cut_off),
    }


def _language_notes(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    habits = [each.habits["all"] for each in diagnoses]
    notes: list[Block] = [cells.AGREEMENT]
    too_long = max(each.beyond_depth / (each.games or 1) for each in habits)
    if too_long >= _NOTABLY_DEEP:
        games = f"Up to {cells.percent(too_long)} of an arm's games"
        effect = "It is never alive, and even occam may end by contradicting a scene."
        notes.append(Note(f"{games} hide a rule too long for occam. {effect}"))
    return notes


def _bar(diagnosis: Diagnosis) -> Bar:
    """The games won and those lost to each cause, as runs of marks."""
    marks = ""
    reached = 0.0
    for part, share in bar_shares(diagnosis.win_rate, diagnosis.causes).items():
        reached += share
        marks = marks.ljust(round(reached * _BAR_WIDTH), MARKS[part])
    return Bar(marks)


def bar_shares(won: Figure, causes: Mapping[str, Figure] | None) -> dict[str, float]:
    """The lengths of a bar's parts, which add up to 1."""
    if won.estimate is None or won.wide_bounds or causes is None:
        return {}
    return {"won": won.estimate} | {cause: figure.estimate or 0 for cause, figure in causes.items()}


def sheet(diagnoses: Sequence[Diagnosis]) -> Sheet:
    """A row for each arm, with every figure of the overview unrounded in a column of its own."""
    return Sheet.of([dict(_without_shares(_sheet_row(each))) for each in diagnoses])


def _sheet_row(diagnosis: Diagnosis) -> dict[str, object]:
    row: dict[str, object] = {name: getattr(diagnosis, name) for name in _FIRST_COLUMNS}
    row["averaged_tiers"] = " ".join(diagnosis.averaged_tiers)
    row |= cells.limit_cells({"win_rate": diagnosis.win_rate} | (diagnosis.causes or _NO_CAUSES))
    row |= structs.asdict(diagnosis.summary["all"])
    habits = diagnosis.habits["all"]
    row |= {"malformed": habits.malformed, "cut_off": habits.cut_off, "prose": habits.prose}
    row |= cells.bounds(diagnosis.win_rate) | {"nodes": cells.depths(diagnosis.nodes)}
    row |= cells.limit_cells({name: getattr(diagnosis, name) or Figure() for name in _OF_READER})
    row |= {"ideal_experiments": diagnosis.ideal_experiments, "agreement": diagnosis.agreement}
    row |= stated.figures(diagnosis)
    if choice := diagnosis.choice:
        for name in ("turns", "played", "any", "best"):
            row[f"choice_{name}"] = getattr(choice, name)
        row |= cells.limit_cells({"choice_skill": choice.skill})
    return row


def _without_shares(row: Mapping[str, object]) -> Iterable[tuple[str, object]]:
    """A share takes two columns, NAME_n and NAME_m."""
    for name, value in row.items():
        if isinstance(value, Share):
            yield from ((f"{name}_n", value.n), (f"{name}_m", value.m))
        else:
            yield name, value


def _outcome_row(diagnosis: Diagnosis, causes: Sequence[str]) -> list[str]:
    lost = [(diagnosis.causes or {}).get(cause, Figure()).estimate for cause in causes]
    won = diagnosis.win_rate
    return [
        diagnosis.arm,
        cells.estimate(won, cells.POINTS),
        cells.interval(won, cells.POINTS),
        *map(cells.points, lost),
    ]


def _scale(diagnoses: Sequence[Diagnosis]) -> str:
    averaged = {each.averaged_tiers for each in diagnoses if each.averaged_tiers}
    if len(averaged) != 1:
        return "points of 100"
    return f"points of 100, over {cells.tiers_named(averaged.pop())}"


def caveats(diagnoses: Sequence[Diagnosis]) -> list[Block]:
    """Whatever keeps the rows from being read as like against like."""
    notes: list[Block] = []
    played = [each for each in diagnoses if each.averaged_tiers]
    if len({(each.game, each.averaged_tiers) for each in played}) > 1:
        scopes = "; ".join(
            f"{each.arm}: {cells.tiers_named(each.averaged_tiers)} of the {each.game} game"
            for each in played
        )
        notes.append(Note(f"The arms are averaged over different tiers. {scopes}."))
    elif len({each.win_rate.classes for each in played}) > 1:
        notes.append(Note("These arms finished different games. compare pairs those they share."))
    for each in diagnoses:
        if each.win_rate.wide_bounds and each.win_rate.scored and each.causes:
            notes.append(Note(f"{each.arm}: its causes are those of its finished games alone."))
        if each.past_limits:
            games = counted(each.past_limits, "transcript")
            effect = "They count, and their causes are judged by that budget."
            notes.append(Note(f"{each.arm}: {games} went past the game's limits. {effect}"))
        if (prose := each.habits["all"].prose).n:
            guesses = f"{prose.n:,} of {counted(prose.m, 'submission')} are in prose"
            effect = "Their logged verdicts count, and no measure that needs a rule has them."
            notes.append(Note(f"{each.arm}: {guesses}. {effect}"))
        if each.replicates > 1:
            notes.append(Note(f"{each.arm} is the mean of {each.replicates} replicates."))
        if each.repeats > 1:
            notes.append(Note(f"{each.arm} pools {each.repeats} repeats."))
    win_rates = [(each.arm, each.win_rate) for each in diagnoses]
    return cells.unscored(win_rates, ".1%") + notes + cells.reasons(win_rates)


def _share(share: Share) -> str:
    if not share.m:
        return "-"
    return f"{share.n:,} ({cells.percent(share.rate)})" if share.n else "0"


def _alive(median: float | None) -> str:
    if median is None:
        return "-"
    return f"{median:,.0f}" if median >= 1000 else f"{median:.1f}".removesuffix(".0")
