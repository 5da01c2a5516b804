import subprocess
import sys
from pathlib import Path

import click

KNOW_THE_PROMPT = ("occam", "hasty", "aimless", "careless")
KNOW_THE_CATALOG = ("greedy", "random", "seed-only", "forgetful")
PLAYERS = KNOW_THE_PROMPT + KNOW_THE_CATALOG


@click.command("demo")
@click.option(
    "--out",
    metavar="FOLDER",
    default="runs",
    type=click.Path(file_okay=False),
    help="Where the run files go.",
)
def command(out: str) -> None:
    """Play eight scripted players on dev, and diagnose them.

    Four know only the prompt, as a model does, and four know the catalog of hidden rules.
    Games that the folder holds already are not played again.

    \b
    Example:
      zbench demo --out runs
    """
    from zbench.cli import diagnose
    from zbench.cli.shared.running import play

    files = {player: str(Path(out, f"{player}.jsonl")) for player in PLAYERS}
    # Compiling takes one core, so a second process meanwhile puts the languages in the cache.
    search = [sys.executable, "-P", "-m", "zbench", "catalog", "--language"]
    with subprocess.Popen(search, stdout=subprocess.DEVNULL) as searching:
        try:
            for player in KNOW_THE_CATALOG:
                play(player, files[player])
            searching.wait()
        finally:
            searching.terminate()
    for player in KNOW_THE_PROMPT:
        play(player, files[player])
    diagnose.command.main(["--", *files.values()], standalone_mode=False)
