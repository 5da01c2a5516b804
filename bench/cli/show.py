import click

from zbench.cli.shared import options


@click.command("show")
@click.argument("file")
@click.argument("task", required=False)
@click.option("--arm", metavar="NAME", help="Which arm, if the file holds several.")
@options.reasoning
def command(file: str, task: str | None, arm: str | None, reasoning: bool) -> None:
    """Replay one game, turn by turn.

    TASK is a game's id, or a part of it. Without one, the file's games are listed.
    """
    from zbench.analysis.walkthrough import walk_through
    from zbench.cli.shared.reading import choose_arm, read_arms
    from zbench.files.errors import FileError, Place
    from zbench.reports import replay, terminal
    from zbench.reports.blocks import Grid, Note
    from zendo_core.errors import quoted

    keep_texts = (lambda task_id: task in task_id) if task and reasoning else None
    chosen = choose_arm(read_arms([file], keep_texts=keep_texts), arm, "--arm")
    if not (games := chosen.games):
        raise FileError(Place(file), "it holds no game with turns to show")
    if task is None:
        rows = [
            [
                key,
                game.item.tier,
                game.item.family,
                game.outcome or "unfinished",
                str(len(game.turns)),
            ]
            for key, game in games.items()
        ]
        notice = [Note(chosen.notice)] if chosen.notice else []
        terminal.show(
            [*notice, Grid(["task", "tier", "family", "outcome", "turns"], rows, labels=4)]
        )
        return
    found = [task] if task in games else [key for key in games if task in key]
    if len(found) != 1:
        raise FileError(
            Place(file),
            f"{len(found) or 'no'} games match {quoted(task)}; leave TASK out to list them",
        )
    replay.show_game(games[found[0]], walk_through(games[found[0]]))
