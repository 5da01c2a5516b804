from typing import Any

import click

from zbench.cli.shared import options


@click.command("score")
@options.files
@options.verify
@options.confidence
@options.selection
@options.outputs
def command(
    files: tuple[str, ...],
    confidence: float,
    json_path: str | None,
    markdown_path: str | None,
    **reading: Any,
) -> None:
    """Give win rates with their intervals.

    FILE is a run file, a file of transcripts, or a CSV of task_id, tier, family, class and win.
    Several arms end in a leaderboard.
    """
    from zbench.analysis.scoring import score
    from zbench.cli.shared.output import emit
    from zbench.cli.shared.reading import read_arms
    from zbench.reports.scores import layout, leaderboard

    scores = [score(arm, confidence=confidence) for arm in read_arms(files, **reading)]
    board = leaderboard(scores) if len(scores) > 1 else []
    terminal = [block for each in scores for block in layout(each)] + board
    emit(scores, layout, terminal, json_path, markdown_path, files, preface=board)
