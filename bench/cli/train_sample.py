from typing import Any

import click

from zbench.cli.shared import options


@click.command("train-sample", cls=options.ManyValued)
@options.count("--n", "How many items.", required=True)
@options.out_file("The manifest to write.", required=True)
@options.game
@options.seed
@options.hold_out
@options.tiers
@options.choice(
    "--classes",
    ["fit", "aside", "all"],
    "aside: the train classes that are kept for validation, 1 in 11. fit: the others.",
)
def command(n: int, out: str, game: str | None, **settings: Any) -> None:
    """Write a manifest of train items, for "run --manifest".

    \b
    Example:
      zbench train-sample --n 2000 --hold-out more left-of --out items.json
    """
    from zbench.formats.overwriting import check_outputs
    from zbench.training import sample

    check_outputs([out], own_format="zbench-manifest")
    manifest = sample(n, game=game or "standard", **settings)
    manifest.save(out)
    classes = {item.rule for item in manifest.items}
    click.echo(f"{out}: {n:,} items of {len(classes):,} classes", err=True)
