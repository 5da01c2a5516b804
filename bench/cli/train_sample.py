from typing import Literal

import click

from zbench.cli.shared import options


@click.command("train-sample", cls=options.ManyValued)
@click.option("--n", type=options.POSITIVE, metavar="N", required=True, help="How many items.")
@options.out_file("The manifest to write.", required=True)
@options.game
@options.seed
@options.hold_out
@options.tiers
@click.option(
    "--classes",
    type=click.Choice(["all", "fit", "aside"]),
    default="all",
    help="aside: the train classes that are kept for tuning, 1 in 11. fit: the others.",
)
def command(
    n: int,
    out: str,
    game: str | None,
    seed: int,
    hold_out: tuple[str, ...],
    tiers: tuple[str, ...] | None,
    classes: Literal["all", "fit", "aside"],
) -> None:
    """Write a manifest of train items, for "run --manifest".

    \b
    Example:
      zbench train-sample --n 2000 --hold-out more left-of --out items.json
    """
    from zbench.formats.overwriting import check_outputs
    from zbench.training import sample

    check_outputs([out], own_format="zbench-manifest")
    manifest = sample(
        n, seed, hold_out=hold_out, tiers=tiers, game=game or "standard", classes=classes
    )
    manifest.save(out)
    click.echo(
        f"{out}: {n:,} items of {len({item.rule for item in manifest.items}):,} classes", err=True
    )
