import secrets

import click

from zbench.cli.shared import options
from zendo_core.worlds import BASIC, TIERS


@click.command("play")
@click.option(
    "--tier",
    type=click.Choice(TIERS, case_sensitive=False),
    metavar="T",
    help="T1 (easiest) to T6; by default, any of T1-T4.",
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="Seeds the choice of the hidden rule; by default, at random.",
)
@options.out_file("Save the game as a run file, or resume the one there.")
def command(tier: str | None, seed: int | None, out: str | None) -> None:
    """Play a game yourself, on a train item."""
    from zbench.cli.interactive.seat import Seat, saved_item
    from zbench.training import sample

    item = sample(
        1, secrets.randbits(32) if seed is None else seed, tiers=tier or BASIC.tiers
    ).items[0]
    saved = saved_item(out)
    if saved and ((tier or saved.tier) != saved.tier or (seed is not None and saved != item)):
        raise click.UsageError(f"{out} holds another game; go on without --tier and --seed")
    Seat(saved or item, out).play()
