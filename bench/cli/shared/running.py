"""Run games for a command: progress, a closing line, and the exit status of a stop."""

from collections.abc import Callable
from typing import Any

import click

from zbench.cli.shared.progress import meter
from zbench.players.choosing import Player
from zbench.running.loop import RunStopped, Tally
from zbench.running.repeats import arm_of, repeat_files
from zbench.running.runner import run
from zendo_core.errors import printable

_EXIT_STATUS = {"failures": 4, "refused": 2, "disk": 2, "no_action": 2}


def play(player: Player, out: str, **settings: Any) -> None:
    def show(tally: Tally) -> None:
        rate = f", {tally.tokens / playing.elapsed:,.0f} tokens/s" if tally.tokens else ""
        playing.update(tally.finished, tally.planned, _summary(tally) + rate)

    try:
        with meter("playing") as playing:
            tally = run(player, out, progress=show, **settings)
    except RunStopped as stop:
        click.echo(f"error: {printable(str(stop))}", err=True)
        click.echo(
            "Every finished decision is kept. Run the same command again to resume.", err=True
        )
        raise click.exceptions.Exit(_EXIT_STATUS.get(stop.kind, 128 + stop.signal_number)) from None
    already = "" if tally.decisions else " (already complete)"
    click.echo(f"{printable(out)}: {_summary(tally)}{already}", err=True)


def play_repeats(
    make_player: Callable[[dict[str, Any]], Player], out: str, repeats: int, **settings: Any
) -> None:
    """Play a run for each seed. A run closes its back end, so each gets a new player."""
    files = repeat_files(out, settings["seed"], repeats)
    for seed, path in files.items():
        own = settings | {"seed": seed}
        if path != out:
            own["arm"] = arm_of(out)
        play(make_player(own), path, **own)
    if repeats > 1:
        click.echo(
            f"Give the {repeats} files together to any command, and they are pooled.", err=True
        )


def _summary(tally: Tally) -> str:
    return f"{tally.finished:,}/{tally.planned:,} games, {tally.wins:,} won"
