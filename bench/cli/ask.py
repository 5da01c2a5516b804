from __future__ import annotations

import dataclasses
import json
import os
from typing import TYPE_CHECKING, Any

import click

from zbench.cli.shared import models, options

if TYPE_CHECKING:
    from zbench.players.asking.dialogue import Dialogue


@click.command("ask")
@click.argument("table", required=False)
@click.option(
    "--config", metavar="FILE", help="The table's TOML file; by default, the one beside it."
)
@click.option("--zendo", metavar="TIER", help="Guess the catalog rule that you have in mind.")
@click.option("--open", "topic", metavar="TOPIC", help="Let a model propose the hypotheses.")
@click.option(
    "--slip",
    type=options.FiniteRange(0, 0.5, max_open=True),
    metavar="RATE",
    help="How often an answer is taken to be wrong: 0.02 by default.",
)
@click.option(
    "--max-questions", type=options.POSITIVE, metavar="N", help="30 by default; with --open, 12."
)
@click.option(
    "--save", metavar="FILE", help="Keep the dialogue and its reasoning here, and resume from it."
)
@click.option("--jsonl", is_flag=True, help="Talk to a program, in JSON Lines.")
@click.option("--simulate", is_flag=True, help="Play every target, and report how it went.")
@click.option(
    "--wrong",
    type=options.FiniteRange(0, 1),
    metavar="RATE",
    help="With --simulate: how often an answer is wrong; 0 by default.",
)
@options.seed
@click.option(
    "--player",
    metavar="P",
    help="With --open: mlx, openai or module:function. --base-url means openai, else mlx.",
)
@models.model_options
def command(
    save: str | None, jsonl: bool, simulate: bool, wrong: float | None, seed: int, **source: Any
) -> None:
    """Find out what you have in mind, in the fewest questions.

    TABLE is a CSV with a target a row, or one of the examples: outage, instruments.
    """
    if simulate and (save or source["topic"] is not None):
        raise click.UsageError("--simulate goes with neither --save nor --open")
    if wrong is not None and not simulate:
        raise click.UsageError("--wrong needs --simulate")
    slip, dialogue = source["slip"], _start(seed, **source)
    if simulate:
        _simulate(dialogue, wrong or 0.0, seed, jsonl)
        return
    from zbench import asking
    from zbench.cli.interactive.partners import Person, Program, converse
    from zbench.players.asking.model_source import RefusedCall, UnusableReply
    from zendo_core.errors import printable

    if save and os.path.exists(save) and os.path.getsize(save):
        asking.resume(dialogue, save)
        dialogue.slip = dialogue.slip if slip is None else slip
    try:
        if not converse(
            dialogue,
            Program() if jsonl else Person(),
            lambda: asking.save(dialogue, save) if save else None,
        ):
            click.echo(
                f"\nStopped before the result.{f' {save} resumes it.' if save else ''}", err=True
            )
    except UnusableReply as error:
        is_refused = isinstance(error, RefusedCall)
        if is_refused and not dialogue.history:
            raise
        click.echo(f"error: {printable(str(error))}", err=True)
        save = save or next(
            name for k in range(1, 10**6) if not os.path.exists(name := f"dialogue-{k}.json")
        )
        asking.save(dialogue, save)
        click.echo(f"The dialogue is saved. Resume it with --save {save}", err=True)
        raise click.exceptions.Exit(2 if is_refused else 4) from None


def _start(
    seed: int,
    table: str | None,
    config: str | None,
    zendo: str | None,
    topic: str | None,
    player: str | None,
    **rest: Any,
) -> Dialogue:
    from zbench import asking

    if [table, zendo, topic].count(None) != 2:
        raise click.UsageError("give one of TABLE, --zendo and --open")
    if config and table is None:
        raise click.UsageError("--config needs a TABLE")
    limits = {
        name: value for name in ("slip", "max_questions") if (value := rest.pop(name)) is not None
    }
    if topic is not None:
        if not (player or rest["model"]):
            raise click.UsageError("--open needs a --model, or a --player of your own")
        chosen = models.take_player(player or ("openai" if rest["base_url"] else "mlx"), rest)
        return asking.from_model(topic, chosen, seed=seed, **limits)
    if player or any(value not in (None, ()) for value in rest.values()):
        raise click.UsageError("a model's options need --open")
    return (
        asking.from_zendo(zendo, **limits)
        if zendo
        else asking.from_table(table or "", config, **limits)
    )


def _simulate(dialogue: Dialogue, wrong: float, seed: int, jsonl: bool) -> None:
    from zbench import asking
    from zbench.cli.shared.progress import meter
    from zbench.reports import terminal
    from zbench.reports.blocks import Grid

    with meter("simulating") as simulating:
        s = asking.simulate(dialogue, wrong, seed, simulating.update)
    if jsonl:
        click.echo(json.dumps({"type": "simulation", **dataclasses.asdict(s)}))
        return
    rows = [
        ("found", s.found, ".1%"),
        ("found within 8 questions", s.found_within_8, ".1%"),
        ("questions, on average", s.questions, ".2f"),
        ("questions, at most", s.most_questions, "d"),
        ("bits to find", s.entropy, ".2f"),
        ("bits a question, gained", s.bits_per_question, ".2f"),
        ("bits a question, the bound for these options", s.capacity, ".2f"),
        (
            "questions that this bound allows, at least",
            s.capacity and s.entropy / s.capacity,
            ".2f",
        ),
        (f"inferred details that were right, of {s.inferred:,}", s.inferred_right, ".1%"),
    ]
    cells = [[name, "-" if value is None else format(value, style)] for name, value, style in rows]
    terminal.show([Grid([f"{s.targets:,} targets, {100 * wrong:g}% of answers wrong", ""], cells)])
