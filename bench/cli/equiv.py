import click

from zbench.cli.shared import options


@click.command("equiv")
@click.option(
    "--tier", metavar="T", help="A tier or a world, such as T2, if the game has several worlds."
)
@options.game
@click.argument("rules", metavar="RULE RULE", nargs=2)
def command(tier: str | None, game: str | None, rules: tuple[str, str]) -> None:
    """Decide exactly whether two rules agree on every scene.

    Exits 0 if they do. If not, prints a smallest scene on which they differ, and exits 1.

    \b
    Example:
      zbench equiv --tier T2 '(exists x (= (size x) LARGE))' true
    """
    from zbench.formats.definitions import load_game
    from zendo_core import label, witness

    definition = load_game(game or "standard")
    if tier is None and len(definition.worlds) > 1:
        raise click.UsageError(f"{definition.name} has several worlds, so choose one with --tier")
    world = definition.worlds[0] if tier is None else definition.world_of(tier)
    if (scene := witness(*rules, world)) is None:
        click.echo(f"Equivalent in the {world.name} world.")
        return
    first = label(rules[0], [scene], world)[0]
    click.echo(f"Not equivalent in the {world.name} world.")
    click.echo(f"Only the {'first' if first else 'second'} rule is true of: {scene}")
    click.echo(scene.to_text())
    raise click.exceptions.Exit(1)
