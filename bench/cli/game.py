import os

import click


@click.command("game")
@click.argument("game", metavar="[NAME|FILE]", default="standard")
@click.option("--print", "print_file", is_flag=True, help="Print its file, as a starting point.")
def command(game: str, print_file: bool) -> None:
    """Check a game, or print its file.

    NAME is standard, cards, novel, open, triples or eleusis. Checking shows each family's classes,
    how often their rules are true, their sizes, and what the ideal players need to find them.

    \b
    Example:
      zbench game standard --print > mine.toml
      zbench game mine.toml
    """
    from zbench.files.storage import read_text
    from zbench.formats.definitions import MAX_GAME_BYTES, load_game
    from zendo_core import shipped

    if print_file and game.lower() in shipped.NAMES:
        click.echo(shipped.text(game.lower()), nl=False)
    elif print_file and os.path.exists(game):
        click.echo(read_text(game, MAX_GAME_BYTES), nl=False)
    else:
        from zbench.analysis.survey import survey
        from zbench.reports.layouts.survey import layout
        from zbench.reports.renderers import terminal

        terminal.show(layout(survey(load_game(game))))
