from typing import Any, Literal

import click

from zbench.cli.shared import options
from zbench.reports.blocks import on_screen


@click.command("score")
@options.files
@options.flag("--families", "Also print each family's win rate.")
@options.details
@options.replicates
@options.columns
@options.weigh
@options.game_of_transcripts
@options.verify
@options.confidence
@options.selection
@options.outputs
@options.paper_tables
def command(
    files: tuple[str, ...],
    families: bool,
    details: bool,
    weigh: Literal["classes", "games"],
    confidence: float,
    **reading: Any,
) -> None:
    """Give win rates with their intervals.

    FILE is a run file, a file of transcripts, or a table of task_id and win as CSV or JSON Lines.
    Runs of one arm that differ only in their seed are pooled. Several arms start with a
    leaderboard, which is the table that --csv and --latex write.

    \b
    Examples:
      zbench score runs/*.jsonl --latex leaderboard.tex
      zbench score runs/*.jsonl --replicates 'tuned=tuned-*'
    """
    from zbench.analysis.scores.ranking import neighbours
    from zbench.analysis.scores.scoring import score
    from zbench.cli.shared.inputs import read_arms
    from zbench.cli.shared.output import emit
    from zbench.reports.layouts.costs import costs
    from zbench.reports.layouts.scores import layout, leaderboard, leaderboard_sheet

    paths = options.take(reading, options.PATHS)
    arms = read_arms(files, **reading)
    scores = [score(arm, confidence=confidence, weigh=weigh) for arm in arms]
    leads = neighbours(arms, scores) if len(arms) > 1 else {}
    board = leaderboard(scores, leads)
    preface = board + costs(scores) if len(arms) > 1 else []
    own = [block for each in scores for block in layout(each, families) if block not in preface]
    terminal = on_screen(preface + own, details)
    sheet = leaderboard_sheet(scores, leads)
    emit(scores, layout, terminal, paths, files, preface, board, csv_path=sheet)
