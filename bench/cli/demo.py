from pathlib import Path

import click

PLAYERS = ("greedy", "random", "seed-only", "forgetful")


@click.command("demo")
@click.option(
    "--out",
    metavar="FOLDER",
    default="runs",
    type=click.Path(file_okay=False),
    help="Where the run files go.",
)
def command(out: str) -> None:
    """Play four scripted players on dev, and diagnose them.

    Games that the folder holds already are not played again.

    \b
    Example:
      zbench demo --out runs
    """
    from zbench.cli import diagnose
    from zbench.cli.shared.running import play

    files = [str(Path(out, f"{player}.jsonl")) for player in PLAYERS]
    for player, file in zip(PLAYERS, files, strict=True):
        play(player, file)
    diagnose.command.main(["--", *files], standalone_mode=False)
