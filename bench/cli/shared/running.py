"""Run games for a command: progress, a closing line, and the exit status of a stop."""

import json
from pathlib import Path
from typing import Any

import click

from zbench.cli.shared.models import take_player
from zbench.cli.shared.progress import Meter
from zbench.formats.played.arms import stem
from zbench.players.lookup import Player
from zbench.running.loop import RunStopped, Tally
from zbench.running.recording import header_of
from zbench.running.runner import run
from zendo_core.errors import printable

_EXIT_STATUS = {"failures": 4, "refused": 2, "disk": 2, "no_action": 2}
_AFTER_A_STOP = "Every finished decision is kept. Run the same command again to resume."
_AFTER_NO_ACTION = (
    "Mend the cause and run the command again. If the model really is that bad, add --keep-going."
)


def play(player: Player, out: str, **settings: Any) -> None:
    def show(tally: Tally) -> None:
        detail = _summary(tally)
        # A stream's pieces stand in for the tokens of replies that are still coming.
        if tokens := max(tally.tokens, tally.streamed):
            detail += f", {tokens:,} tokens, {tokens / playing.elapsed:,.0f} a second"
        playing.update(tally.finished, tally.planned, detail)

    try:
        with Meter("playing") as playing:
            tally = run(player, out, progress=show, **settings)
    except RunStopped as stop:
        click.echo(f"error: {printable(str(stop))}", err=True)
        click.echo(_AFTER_NO_ACTION if stop.kind == "no_action" else _AFTER_A_STOP, err=True)
        raise click.exceptions.Exit(_EXIT_STATUS.get(stop.kind, 128 + stop.signal_number)) from None
    already = "" if tally.decisions else " (already complete)"
    click.echo(f"{printable(out)}: {_summary(tally)}{already}", err=True)


def play_repeats(player: str, out: str, repeats: int, **settings: Any) -> None:
    """Play a run for each seed. A run closes its back end, so each gets a new player."""
    if repeats > 1 and (settings["sampling"] or {}).get("seed") is not None:
        raise click.UsageError(
            "with a seed in --sampling, --repeats would play copies of one run. Leave it out: "
            "each call is sent a seed of its own, which follows from --seed"
        )
    first_seed = settings["seed"]
    own = dict(settings)
    play(take_player(player, own), out, **own)  # so any run can gain repeats later
    suffix = Path(out).name.removeprefix(stem(out))
    for seed in range(first_seed + 1, first_seed + repeats):
        path = Path(out).with_name(f"{stem(out)}.seed{seed}{suffix}")
        own = settings | {"seed": seed, "arm": header_of(out).arm}
        play(take_player(player, own), str(path), **own)


def preview(player: str, out: str, repeats: int, **settings: Any) -> None:
    """Print the first request of a run, and say how many games it has."""
    tally = run(take_player(player, settings), out, dry_run=True, **settings)
    if isinstance(request := tally.first_request, str):
        click.echo(request, nl=False)
    elif request is not None:
        click.echo(json.dumps(request, indent=2))
    games = f"{tally.planned - tally.finished:,} of {tally.planned:,} games to play"
    further = f", in the first of {repeats} repeats" if repeats > 1 else ""
    click.echo(f"{printable(out)}: {games}{further}; nothing was called or written", err=True)


def _summary(tally: Tally) -> str:
    return f"{tally.finished:,}/{tally.planned:,} games, {tally.wins:,} won"
