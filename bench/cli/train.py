from __future__ import annotations

import itertools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from zbench.cli.shared import models, options
from zbench.files.errors import FileError, Place, at
from zbench.players.extras import needs_extra

if TYPE_CHECKING:
    from zbench.formats.manifests import Manifest
    from zbench.players.mlx.models import LanguageModel
    from zbench.players.mlx.provenance import Provenance
    from zbench.training.trainers.playing import Playing
    from zbench.training.trainers.reinforcement import Reinforcement
    from zbench.training.trainers.supervised import Supervised

_CHATS_FOR_TOKENIZER = 20_000
"""`init` reads so many examples of each file."""
_MOST_PROMPTS = 16
"""With more system prompts than this, `init` makes none of them a token."""


_data = click.option(
    "--data", metavar="FILE...", multiple=True, required=True, help="Examples from sft-export."
)
_training = options.together(
    click.option("--model", metavar="NAME", required=True, help="A hub name or a folder."),
    models.revision,
    click.option("--adapter", metavar="FOLDER", help="Go on from these weights, in their form."),
    click.option(
        "--out", metavar="FOLDER", required=True, help="For the adapter, checkpoint and metrics."
    ),
    options.count("--steps", "In all. With a constant rate, a resume may raise it.", default=100),
    click.option(
        "--learning-rate",
        type=options.FiniteRange(0, 1, min_open=True),
        metavar="RATE",
        default=1e-4,
        help="The highest, after 10 steps of warm-up.",
    ),
    options.choice(
        "--schedule", ["constant", "linear"], "linear: the rate falls to 0 over the steps."
    ),
    options.choice(
        "--optimizer",
        ["adam", "muon"],
        "muon: Muon for the hidden matrices, and Adam for the rest.",
    ),
    options.flag("--full", "Train all weights, without LoRA."),
    options.count("--rank", "LoRA's rank.", default=8),
    options.count("--layers", "LoRA goes on the last N layers.", default=16),
    options.count("--max-tokens", "The longest example. None is ever cut.", default=4096),
    options.count("--save-every", "Steps between checkpoints.", default=10),
    click.option(
        "--validate",
        metavar="FILE",
        help="Show the win rate on these items, from train-sample --classes aside.",
    ),
    options.count("--validate-every", "Steps between validations.", default=100),
    click.option(
        "--validate-temperature",
        type=options.FiniteRange(0, 10),
        metavar="T",
        default=0.0,
        help="Of the sampling in validation.",
    ),
    click.option(
        "--presentation",
        metavar="stateless|chat",
        show_default="what the model is trained in, or stateless",
        help="How the games that the model plays are shown to it.",
    ),
    options.count("--thinking-tokens", "The thinking budget in those games.", default=0, least=0),
    options.count("--answer-tokens", "The answer's budget in those games.", default=2048),
    options.seed,
)


@click.group("train")
def command() -> None:
    """Train a model on MLX. The same command again resumes.

    \b
    Example:
      zbench train init --data traces.jsonl --out tiny
      zbench train sft --data traces.jsonl --model tiny --full --out trained
    """


@command.command(cls=options.ManyValued)
@_data
@_training
@options.count("--batch", "Examples a step.", default=8)
@click.option(
    "--last-weight",
    type=options.FiniteRange(0.01, 100),
    metavar="WEIGHT",
    default=1.0,
    help="Of the tokens of an example's last reply, which in a whole game is the rule.",
)
@options.flag("--skip-long", "Leave out examples over --max-tokens, with a warning.")
@options.hold_out
def sft(**given: Any) -> None:
    """Learn from a teacher's traces.

    \b
    Example:
      zbench train sft --data traces.jsonl --model tiny --full --steps 1000 --out trained
    """
    with needs_extra("mlx"):
        from zbench.training.trainers.supervised import Lessons, Supervised

    lessons = Lessons(**options.take(given, Lessons.__annotations__))
    _train(lambda model, _: Supervised(model, lessons), **given)


@command.command()
@click.option("--manifest", metavar="FILE", required=True, help="Items from train-sample.")
@click.option(
    "--reward",
    metavar="SUM",
    default="win",
    help="Such as win+0.5*stop: of win, stop, information, consistency, all, module:function.",
)
@_training
@options.count("--items", "Items a step.", default=4)
@options.count("--group", "Games an item.", default=8, least=2)
@options.count("--max-experiments", "No more than N experiments.", least=0)
@click.option(
    "--turn-credit",
    type=options.FiniteRange(0, 100),
    metavar="WEIGHT",
    default=0.0,
    help="Also credit each turn with what it did to the exact posterior.",
)
@click.option(
    "--prior",
    type=click.Choice(["language", "catalog"]),
    show_default="a checkpoint's own, or language",
    help="The rules that rewards and credit weigh: all of the language, or the game's own.",
)
def grpo(manifest: str, **given: Any) -> None:
    """Learn from a reward, by playing.

    \b
    Example:
      zbench train grpo --manifest items.json --model tiny --adapter trained --out rewarded
    """
    from zbench.running.presentations import choose_presentation

    with needs_extra("mlx"):
        from zbench.training.trainers.checkpoints import begun_with
        from zbench.training.trainers.reinforcement import Reinforcement, StepPlan

    items = _train_items(manifest)
    begun = begun_with(Path(given["out"]))
    given["prior"] = given["prior"] or begun.get("prior", "language")
    if "presentation" in begun:
        given["presentation"] = choose_presentation(given["presentation"], begun["presentation"])
    plan = StepPlan(**options.take(given, StepPlan.__annotations__))
    _train(lambda model, playing: Reinforcement(model, items, plan, playing), **given)


@command.command(cls=options.ManyValued)
@_data
@click.option("--out", metavar="FOLDER", required=True, help="A new folder for the model.")
@click.option(
    "--width", type=click.Choice([32, 64, 96, 128, 256]), default=96, help="The hidden size."
)
@options.count("--layers", "How many layers.", default=3)
@click.option("--heads", type=click.Choice([1, 2, 4, 8]), default=2, help="Attention heads.")
@click.option(
    "--roles/--no-roles",
    default=True,
    help="Mark where each turn starts and ends. Without, a chat game has half the tokens.",
)
@options.seed
def init(data: tuple[str, ...], out: str, **shape: Any) -> None:
    """Build a tiny untrained model, with a tokenizer for these examples.

    \b
    Example:
      zbench train init --data traces.jsonl --width 64 --layers 4 --no-roles --out tiny
    """
    from zbench.players.answers import THINK_START
    from zbench.training.traces import read_chats

    with needs_extra("mlx"):
        from zbench.players.mlx.tiny.creating import create_model

    if any(Path(out).glob("*")):
        raise FileError(Place(out), "the folder is not empty")
    texts: list[str] = []
    prompts: set[str] = set()
    for path in data:
        for _, chat in itertools.islice(read_chats(path), _CHATS_FOR_TOKENIZER):
            prompts.update(each["content"] for each in chat if each["role"] == "system")
            texts += [each["content"] for each in chat if each["role"] != "system"]
    thinking = any(text.startswith(THINK_START) for text in texts)
    systems = sorted(prompts) if len(prompts) <= _MOST_PROMPTS else []
    texts += prompts.difference(systems)
    with at(Place(out)):
        size = create_model(Path(out), texts, thinking=thinking, systems=systems, **shape)
    click.echo(f"{out}: {size:,} parameters", err=True)


def _train_items(path: str) -> Manifest:
    """A manifest, refused before any model loads if it has a dev, sealed or held-out class."""
    from zbench.running import splits
    from zbench.training.items import check_items, parse_families

    with at(Place(path)):
        manifest = splits.manifest(path)
        check_items(manifest.items, parse_families(manifest.held_out, manifest.definition))
    return manifest


def _train(
    method_for: Callable[[LanguageModel, Playing], Supervised | Reinforcement],
    model: str,
    revision: str | None,
    adapter: str | None,
    out: str,
    steps: int,
    schedule: str,
    save_every: int,
    validate: str | None,
    validate_every: int,
    validate_temperature: float,
    **tuning: Any,
) -> None:
    from zbench.cli.shared.progress import Meter
    from zbench.players.mlx.learning.trainer import Trainer, Tuning
    from zbench.players.mlx.models import LanguageModel
    from zbench.training.items import check_unseen
    from zbench.training.trainers import checkpoints, playing

    def take_step(number: int) -> checkpoints.Metrics:
        metrics = method.step(trainer, number)
        if aside and (number % validate_every == 0 or number == steps):
            how = playing.Playing.of(trained_on, **asked)
            metrics |= playing.validate(loaded, aside, how, validate_temperature)
        latest.update(metrics)
        meter.update(number, steps, f"step {number:,}/{steps:,}, {_figures(latest)}")
        return metrics

    if adapter and Path(adapter).resolve() == Path(out).resolve():
        raise click.UsageError("--out must differ from --adapter; the same command again resumes")
    aside = _train_items(validate) if validate else None
    asked = options.take(tuning, ["presentation", "thinking_tokens", "answer_tokens"])
    tuning["last_step"] = steps if schedule == "linear" else None
    loaded = LanguageModel(model, revision, adapter)
    method = method_for(loaded, playing.Playing.of(loaded.provenance, **asked))
    trained_on = loaded.provenance.then(method.teaches, loaded.settings["weights"])
    if validate and aside:
        with at(Place(validate)):
            check_unseen(aside.items, trained_on.rules)
    trainer = Trainer(loaded, Tuning(**tuning), Path(adapter) if adapter else None)
    settings = loaded.settings | method.settings | tuning
    latest: checkpoints.Metrics = {}
    with Meter("training") as meter:
        checkpoints.train(trainer, take_step, Path(out), settings, trained_on, steps, save_every)
    summary = ", ".join(filter(None, [f"{trainer.steps:,} steps", _figures(latest)]))
    click.echo(f"{out}: {summary}. Play it with", err=True)
    click.echo(f"  {_play_command(model, revision, out, trained_on)}", err=True)


def _play_command(model: str, revision: str | None, adapter: str, trained_on: Provenance) -> str:
    """It plays the first shipped game with the worlds of the training: for `open`, `standard`."""
    from zendo_core import shipped

    worlds = {world for world, _ in trained_on.rules}
    games = (name for name in shipped.NAMES if worlds <= shipped.table(name)["worlds"].keys())
    pinned = ["--revision", revision] if revision else []
    player = ["--player", "mlx", "--model", model, *pinned, "--adapter", adapter]
    run_file = f"{Path(adapter).resolve().name}-dev.jsonl"
    return shlex.join(["zbench", "run", *player, "--game", next(games, "FILE"), "--out", run_file])


def _figures(metrics: dict[str, float]) -> str:
    forms = {
        "loss": "loss {:.3f}",
        "reward": "reward {:.3f}",
        "validation_wins": "wins {:.0%} of validation",
    }
    return ", ".join(form.format(metrics[name]) for name, form in forms.items() if name in metrics)
