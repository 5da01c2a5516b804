import secrets

import click

from zbench.cli.shared import options


@click.command("play")
@options.game
@click.option(
    "--tier", metavar="T", help="Such as T1 (easiest) to T6; by default, any of the first world's."
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="Seeds the choice of the hidden rule; by default, at random.",
)
@options.out_file("Save the game as a run file, or resume the one there.")
def command(game: str | None, tier: str | None, seed: int | None, out: str | None) -> None:
    """Play a game yourself, on a train item.

    \b
    Example:
      zbench play --tier T2 --out mine.jsonl
    """
    from zbench.cli.interactive.play import new_item, play, saved_item
    from zbench.formats.definitions import load_game

    saved = saved_item(out)
    definition = saved.definition if saved and not game else load_game(game or "standard")
    tier = tier and definition.parse_tier(tier)
    item = new_item(definition, tier, secrets.randbits(32) if seed is None else seed)
    if saved:
        is_other_tier = (definition, tier or saved.tier) != (saved.definition, saved.tier)
        if is_other_tier or (seed is not None and saved != item):
            raise click.UsageError(
                f"{out} holds another game; go on without --game, --tier and --seed"
            )
    play(saved or item, out)
