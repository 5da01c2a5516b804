import click


@click.command("equiv")
@click.option(
    "--tier", required=True, metavar="T", help="A tier, or a world: basic, relational or counting."
)
@click.argument("rules", metavar="RULE RULE", nargs=2)
def command(tier: str, rules: tuple[str, str]) -> None:
    """Decide exactly whether two rules agree on every scene.

    Exits 0 if they do. If not, prints a smallest scene on which they differ, and exits 1.
    """
    from zendo_core.errors import RuleError
    from zendo_core.rules.parser import parse
    from zendo_core.worlds import world_of

    world = world_of(tier)
    for name, text in zip(("first", "second"), rules, strict=True):
        try:
            parse(text, world)
        except RuleError as error:
            raise RuleError(
                f"in the {name} rule, {error.cause}", error.text, error.offset
            ) from None

    from zendo_core import label, witness
    from zendo_core.game.moves import compact_json

    if (scene := witness(*rules, world)) is None:
        click.echo(f"Equivalent in the {world.name} world.")
        return
    first = label(rules[0], [scene], world)[0]
    click.echo(f"Not equivalent in the {world.name} world.")
    click.echo(f"Only the {'first' if first else 'second'} rule is true of: {scene}")
    click.echo(compact_json(scene.to_json()))
    raise click.exceptions.Exit(1)
