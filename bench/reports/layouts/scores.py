"""The layouts of scores and leaderboards."""

from collections.abc import Iterable, Mapping, Sequence

from zbench.analysis.scores.comparison import Comparison, Contrast
from zbench.analysis.scores.costs import Amount
from zbench.analysis.scores.estimator import counted_tiers
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.ranking import is_ranked, leagues
from zbench.analysis.scores.scoring import Score
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading, Note, as_details
from zbench.reports.layouts.costs import KINDS, costs, replies
from zbench.reports.renderers.csv import Sheet

_BY_GAMES = Note("Every game weighs the same. The intervals are clustered by class.")
_INDEPENDENT = Note(
    "Each game is a class of its own, and so counts as independent. If a column groups games that "
    "are alike, name it with --columns class=NAME."
)
_DIFFERENT_GAMES = Note("These arms played different games. compare pairs those they share.")
_TIER_COLUMNS = 6
"""With more tiers than this, the leaderboard would not fit a line, and shows none."""


def layout(score: Score, families: bool = True, style: str = ".3f") -> list[Block]:
    """One arm in full."""

    def table(title: str, rows: Iterable[tuple[str, Figure]]) -> list[Block]:
        return cells.figure_table(title, "win rate", list(rows), score.confidence, style)

    rows = [
        (cells.headline_name(score.averaged_tiers, score.headline_tiers), score.headline),
        *((f"  seed {seed}", figure) for seed, figure in score.repeats.items()),
        *((f"  {name}", figure) for name, figure in score.replicates.items()),
        *cells.tier_rows(score.tiers, score.headline_tiers),
    ]
    blocks = _coverage(score) + cells.unscored([(score.arm, score.headline)], style)
    blocks += table("", rows) + _weights([score])
    if (baseline := score.context.seed_only_map_win) is not None:
        won = cells.number(baseline, style)
        blocks.append(Note(f"Seed-only baseline (one submission, no experiment): {won}"))
    blocks += replies(score) + costs([score])
    if score.w0 and not score.headline.wide_bounds:
        blocks += as_details(table("band", score.w0.items()))
    if families and score.families:
        blocks += table("family", score.families.items())
    return blocks + cells.digests(score.files)


def leaderboard(
    scores: Sequence[Score], leads: Mapping[str, Contrast], style: str = ".3f"
) -> list[Block]:
    """The arms in order. `leads`, from `neighbours`, adds which of them can be told apart."""
    blocks: list[Block] = [Heading("Leaderboard")]
    ranked = leagues(scores)
    for league in ranked:
        tiers = counted_tiers(league[0].tiers, league[0].headline_tiers)
        if len(ranked) > 1:
            game = next((score.game for score in league if score.game), None)
            title = f"The game {game.name} ({game.hash[:8]})" if game else "Outcome tables"
            blocks.append(Note(f"{title}, ranked apart:"))
        if tiers != league[0].headline_tiers:
            blocks.append(Note(f"These win rates are the mean of {cells.tiers_named(tiers)} only."))
        blocks.append(_league(league, tiers, leads, style))
        blocks += cells.unscored(((score.arm, score.headline) for score in league), style)
        blocks += cells.reasons((score.arm, score.headline) for score in league)
        manifests = {score.manifest.hash for score in league if score.manifest}
        if len(manifests) > 1 or len({score.plan for score in league}) > 1:
            blocks.append(_DIFFERENT_GAMES)
    blocks += _weights(scores)
    key = Note(
        "The last column pairs each arm with the next. It is unclear if the two cannot be "
        f"told apart: the Holm-adjusted p is {1 - scores[0].confidence:.3g} or more."
    )
    return [*blocks, key] if leads else blocks


def leaderboard_sheet(scores: Sequence[Score], leads: Mapping[str, Contrast]) -> Sheet:
    """The leaderboard with every number unrounded in a column of its own."""
    tiers = list(dict.fromkeys(tier for score in scores for tier in score.tiers))
    columns = ["arm", "win_rate", "low", "high", "confidence", "game", "scored", "planned"]
    columns += ["headline_tiers", "classes", "repeats", "replicates"]
    columns += ["lead_over_next", "p_next", "p_holm_next"]
    columns += [f"{name}_per_{unit}" for name in KINDS for unit in ("game", "win")]
    columns += [f"{name}_{tier}" for tier in tiers for name in ("win_rate", "low", "high")]
    columns += cells.bounds(Figure())
    rows = []
    for score in (score for league in leagues(scores) for score in league):
        lead = leads.get(score.arm, Contrast())
        row: list[object] = [score.arm, *cells.limits(score.headline), score.confidence]
        row += [score.game and score.game.name, score.scored, score.items]
        row += [" ".join(score.averaged_tiers), score.classes]
        row += [len(score.repeats) or None, len(score.replicates) or None]
        row += [cells.limits(lead)[0], lead.p, lead.p_holm]
        amounts = [getattr(score.cost, name, Amount()) for name in KINDS]
        row += [value for amount in amounts for value in (amount.per_game, amount.per_win)]
        row += [limit for tier in tiers for limit in cells.limits(score.tiers.get(tier, Figure()))]
        rows.append([*row, *cells.bounds(score.headline).values()])
    return Sheet(columns, rows)


def _league(
    scores: Sequence[Score], tiers: Sequence[str], leads: Mapping[str, Contrast], style: str
) -> Grid:
    tiers = tiers if 1 < len(tiers) <= _TIER_COLUMNS else ()
    tested = len(scores) > 1 and any(score.arm in leads or not is_ranked(score) for score in scores)
    rows = [
        [
            score.arm,
            cells.estimate(score.headline, style),
            cells.interval(score.headline, style),
            *(_tier_rate(score, tier, style) for tier in tiers),
            _games(score.headline),
            *([_standing(score, leads.get(score.arm))] if tested else []),
        ]
        for score in scores
    ]
    columns = ["arm", "win rate", cells.level(scores[0].confidence), *tiers, "games"]
    return Grid([*columns, "vs next"] if tested else columns, rows)


def _tier_rate(score: Score, tier: str, style: str) -> str:
    """Bounds would not fit the column, and are in the arm's own table."""
    figure = score.tiers.get(tier, Figure())
    shorter = ".0%" if style == cells.POINTS else ".2f"
    return "-" if figure.wide_bounds else cells.number(figure.estimate, shorter)


def _games(figure: Figure) -> str:
    complete = figure.scored == figure.items
    return str(figure.scored) if complete else f"{figure.scored}/{figure.items}"


def _standing(score: Score, lead: Contrast | None) -> str:
    if not is_ranked(score):
        return "no rank"
    if lead is None:
        return ""
    if lead.p_holm is None or lead.estimate is None:
        return "unclear" if lead.estimate == 0 and not lead.wide_bounds else "no test"
    if lead.p_holm >= 1 - score.confidence:
        return "unclear"
    # On the games that two arms share, the order can be the other way round.
    return "better" if lead.estimate > 0 else "worse"


def _weights(scores: Sequence[Score]) -> list[Block]:
    """What a win rate is the mean of, where that could be mistaken."""
    tables = [score for score in scores if score.cost is None and score.scored]
    alone = any(score.class_sizes[1] == 1 or score.classes == score.tasks for score in tables)
    return weight_notes(scores, alone)


def weight_notes(results: Sequence[Score | Comparison], has_lone_games: bool) -> list[Block]:
    """That games count as independent, and whether they or their classes weigh the same."""
    notes: list[Block] = [_INDEPENDENT] if has_lone_games else []
    if results[0].weigh == "games":
        return [*notes, _BY_GAMES]
    if unequal := [each.class_sizes for each in results if len(set(each.class_sizes)) > 1]:
        sizes = f"{min(min(unequal)):,} to {max(map(max, unequal)):,} games"
        advice = "For the share of all games won, add --weigh games."
        notes.append(Note(f"Classes have {sizes}, and all weigh the same. {advice}"))
    return notes


def _coverage(score: Score) -> list[Block]:
    """Which games the score rests on."""
    state = "complete" if score.complete else f"{score.unfinished:,} unfinished or unscored"
    if score.missing_shards:
        state += f", but without shard {', '.join(score.missing_shards)}"
    notes = []
    if (manifest := score.manifest) and manifest.games:
        share = "All" if score.tasks == manifest.games else f"Planned: {score.tasks:,} of the"
        notes.append(f"{share} {manifest.games:,} games of the {manifest.name} manifest.")
    if count := len(score.replicates):
        notes.append(f"The mean of {count} replicates. Intervals count their spread.")
    if score.verified:
        notes.append(cells.VERIFIED.text)
    if score.hinted:
        notes.append(f"Games played with hints: {score.hinted}.")
    title = f"{score.arm}: {score.scored:,} of {score.items:,} games finished ({state})"
    return [Heading(title), *map(Note, notes)]
