from collections.abc import Collection

import click

from zbench.cli.shared import options
from zbench.files.errors import FileError, Place
from zendo_core.errors import quoted


@click.command("show")
@click.argument("file")
@click.argument("task", required=False)
@click.option("--arm", metavar="NAME", help="Which arm, if the file holds several.")
@options.prior
@options.reasoning
@options.game_of_transcripts
def command(
    file: str, task: str | None, arm: str | None, prior: str, reasoning: bool, game: str | None
) -> None:
    """Replay one game, turn by turn.

    TASK is a game's id, or a part of it. Without one, the file's games are listed.

    \b
    Example:
      zbench show runs/forgetful.jsonl dev-9c51
    """
    from zbench.cli.shared.inputs import choose_arm, read_arms
    from zbench.reports.layouts import turns
    from zbench.reports.renderers import terminal

    sought_id = (task or "").partition("@")[0]  # the rest names a repeat
    keep_texts = (lambda task_id: sought_id in task_id) if task and reasoning else None
    chosen = choose_arm(read_arms([file], keep_texts=keep_texts, game=game), arm, "--arm")
    if not chosen.games:
        raise FileError(Place(file), "it holds no game with turns to show")
    if task is None:
        terminal.show(turns.game_list(chosen))
        return
    turns.show_game(chosen, _find(task, chosen.games, file), prior)


def _find(task: str, keys: Collection[str], file: str) -> str:
    """The key that is `task`, or else the only one that holds it."""
    found = [task] if task in keys else [key for key in keys if task in key]
    if len(found) != 1:
        cause = f"{len(found) or 'no'} games match {quoted(task)}; leave TASK out to list them"
        raise FileError(Place(file), cause)
    return found[0]
