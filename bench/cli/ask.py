"""`zbench ask`: find out what someone has in mind."""

from __future__ import annotations

import dataclasses
import itertools
import json
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from zbench import asking
from zbench.asking.engine.wording import first_of
from zbench.cli.shared import models, options
from zbench.cli.shared.progress import Meter
from zbench.reports.blocks import Block, Grid, Note
from zendo_core.errors import one_of, printable

if TYPE_CHECKING:
    from zbench.asking.engine.dialogue import Dialogue
    from zbench.asking.simulation import Miss, Simulation

_LIMITS = ("slip", "sure", "max_questions")
_MOST_MISSES = 12
_SOURCES = {"table": "a TABLE", "zendo": "--zendo", "topic": "--open"}
_BELONGS_TO = {
    **dict.fromkeys(("config", "target", "ignore", "show", "no_header"), "table"),
    "game": "zendo",
}
"""The source that an option needs. All the others are a model's."""


@click.command("ask", cls=options.ManyValued)
@click.argument("table", required=False)
@click.option(
    "--config", metavar="FILE", help="The table's TOML file; by default, the one beside it."
)
@click.option("--target", metavar="COLUMN", help="The column of names; by default, the first.")
@click.option("--ignore", metavar="COLUMN...", multiple=True, help="Columns to leave out.")
@click.option(
    "--show", metavar="COLUMN...", multiple=True, help="Columns to show in the result, not to ask."
)
@options.flag("--no-header", "The first row is data. Columns go by number.")
@click.option("--zendo", metavar="TIER", help="Guess the catalog rule that you have in mind.")
@options.game
@click.option("--open", "topic", metavar="TOPIC", help="Let a model propose the hypotheses.")
@click.option(
    "--slip",
    type=options.FiniteRange(0, 0.5, max_open=True),
    metavar="RATE",
    help="How often an answer is taken to be wrong: 0.02 by default.",
)
@click.option(
    "--sure",
    type=options.FiniteRange(0.5, 1, max_open=True),
    metavar="P",
    help="Ask until a name has this probability: 0.956 by default.",
)
@options.count("--max-questions", "30 by default; with --open, 12.")
@click.option(
    "--save", metavar="FILE", help="Keep the dialogue and its reasoning here, and resume from it."
)
@options.flag("--jsonl", "Talk to a program, in JSON Lines.")
@options.flag("--simulate", "Play every row, and report how it went.")
@options.count(
    "--folds",
    "With --simulate: cross-validate, so that each row is played as a new case. 10 is usual.",
    least=2,
)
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
    save: str | None,
    jsonl: bool,
    simulate: bool,
    folds: int | None,
    wrong: float | None,
    seed: int,
    **given: Any,
) -> None:
    """Find out what you have in mind, in the fewest questions.

    TABLE is a CSV with a column of names, or one of the examples: outage, instruments. A name may
    have one row, or many past cases.

    \b
    Examples:
      zbench ask outage
      zbench ask cases.csv --target diagnosis --ignore id --show treatment
      zbench ask cases.csv --target diagnosis --simulate --folds 10
    """
    if simulate and (save or given["topic"] is not None):
        raise click.UsageError("--simulate goes with neither --save nor --open")
    for name, value in (("--wrong", wrong), ("--folds", folds)):
        if value is not None and not simulate:
            raise click.UsageError(f"{name} needs --simulate")
    saved = save if save and os.path.exists(save) and os.path.getsize(save) else None
    dialogue = _start(given, seed, saved)
    if simulate:
        _simulate(dialogue, wrong or 0.0, seed, folds, jsonl)
    else:
        _converse(dialogue, save, jsonl)


def _start(given: dict[str, Any], seed: int, saved: str | None) -> Dialogue:
    """The dialogue that the options ask for, resumed from `saved`."""
    limits = {name: value for name in _LIMITS if (value := given.pop(name)) is not None}
    _check_together(given)
    if given["topic"] is not None:
        dialogue = _with_model(given, seed, limits)
    elif given["zendo"] is not None:
        dialogue = asking.from_zendo(given["zendo"], game=given["game"] or "standard", **limits)
    else:
        dialogue = _with_table(given, saved, limits)
    if saved:
        asking.resume(dialogue, saved)
        dialogue.slip = limits.get("slip", dialogue.slip)
        dialogue.sure = limits.get("sure", dialogue.sure)
    for line in getattr(dialogue.source, "summary", ()):
        click.secho(printable(line), dim=True, err=True)
    return dialogue


def _check_together(given: dict[str, Any]) -> None:
    if sum(given[name] is not None for name in _SOURCES) != 1:
        raise click.UsageError("give one of TABLE, --zendo and --open; TABLE goes before any list")
    for name, value in given.items():
        if name in _SOURCES or value is None or value is False or value == ():
            continue
        source = _BELONGS_TO.get(name, "topic")
        if given[source] is None:
            subject = "a model's options need" if source == "topic" else f"--{name} needs"
            raise click.UsageError(f"{subject.replace('_', '-')} {_SOURCES[source]}")


def _with_model(given: dict[str, Any], seed: int, limits: dict[str, Any]) -> Dialogue:
    from zbench.players.lookup import backend_for

    if "sure" in limits:
        raise click.UsageError("--sure needs a TABLE or --zendo: a model's weights are no chances")
    if not (given["player"] or given["model"]):
        raise click.UsageError("--open needs a --model, or a --player of your own")
    name = given["player"] or ("openai" if given["base_url"] else "mlx")
    backend = backend_for(models.take_player(name, given))
    click.get_current_context().call_on_close(backend.close)
    return asking.from_model(given["topic"], backend, seed=seed, **limits)


def _with_table(given: dict[str, Any], saved: str | None, limits: dict[str, Any]) -> Dialogue:
    from zbench.asking import saving, sources
    from zbench.asking.engine.dialogue import Dialogue

    own = {name: given[name] for name in ("table", "config", "target", "ignore", "show")}
    reading = saving.reading_of(saved)  # today's rules may refuse the table of an old dialogue
    source = sources.read_source(**own, header=not given["no_header"], reading=reading)
    return Dialogue(source, **limits)


def _converse(dialogue: Dialogue, save: str | None, jsonl: bool) -> None:
    """Hold the dialogue. If its model fails, the answers so far are saved."""
    from zbench.asking.open_ended.model_source import RefusedCall, UnusableReply
    from zbench.cli.interactive.ask import talk_to_person, talk_to_program

    try:
        (talk_to_program if jsonl else talk_to_person)(dialogue, save)
    except UnusableReply as error:
        is_refused = isinstance(error, RefusedCall)
        if is_refused and not dialogue.history:
            raise
        click.echo(f"error: {printable(str(error))}", err=True)
        names = (f"dialogue-{number}.json" for number in itertools.count(1))
        save = save or next(name for name in names if not os.path.exists(name))
        asking.save(dialogue, save)
        click.echo(f"The dialogue is saved. Resume it with --save {save}", err=True)
        raise click.exceptions.Exit(2 if is_refused else 4) from None


def _simulate(dialogue: Dialogue, wrong: float, seed: int, folds: int | None, jsonl: bool) -> None:
    from zbench.reports.renderers import terminal

    with Meter("simulating") as simulating:
        played = asking.simulate(dialogue, wrong, seed, simulating.update, folds=folds)
    if jsonl:
        click.echo(json.dumps({"type": "simulation", **dataclasses.asdict(played)}))
    else:
        terminal.show(_blocks(played, wrong, dialogue.belief().domain.has_cases))


def _blocks(played: Simulation, wrong: float, has_cases: bool) -> Iterator[Block]:
    rows = [
        ("found", played.found, ".1%"),
        ("found within 8 questions", played.found_within_8, ".1%"),
        ("probability that the results stated", played.probability, ".1%"),
        ("results that were ties of several names", played.tied, ".1%"),
        ("results that conflicted with an answer", played.nothing_fits, ".1%"),
        ("questions, on average", played.questions, ".2f"),
        ("questions, at most", played.most_questions, "d"),
        ("bits in the name", played.entropy, ".2f"),
        ("bits a question, learned", played.bits_per_question, ".2f"),
        ("bits a question, the most that such options carry", played.capacity, ".2f"),
        ("questions needed to learn as much, at least", played.least_questions, ".2f"),
        (f"inferred details that were right, of {played.inferred:,}", played.inferred_right, ".1%"),
    ]
    cells = [[name, "-" if value is None else format(value, style)] for name, value, style in rows]
    where = f" left out in {played.folds} folds" if played.folds else ""
    yield Grid([f"{played.targets:,} rows{where}, {100 * wrong:g}% of answers wrong", ""], cells)
    if played.missed:
        yield from _misses(played.missed)
    if has_cases and not played.folds:
        yield Note("These rows were all in the table. For new cases, add --folds 10.")


def _misses(missed: Sequence[Miss]) -> Iterator[Block]:
    rows = [
        [miss.name, one_of(first_of(miss.taken_for, 3)), f"{miss.rows:,} of {miss.of:,}"]
        for miss in missed[:_MOST_MISSES]
    ]
    yield Grid(["missed", "taken for", "rows"], rows)
    more = len(missed) - len(rows)
    rest = f"--jsonl lists {more:,} more. " if more else ""
    yield Note(f"{rest}With a higher --sure, it asks more before it settles on a name.")
