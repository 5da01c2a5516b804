from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from zbench.cli.shared import models, options
from zbench.cli.shared.options import NATURAL, POSITIVE
from zbench.players.extras import needs_extra

if TYPE_CHECKING:
    from zbench.players.mlx.models import LanguageModel
    from zbench.training.reinforcement import Reinforcement
    from zbench.training.supervised import Supervised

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
    click.option(
        "--steps", type=POSITIVE, metavar="N", default=100, help="In all; a resume may raise it."
    ),
    click.option(
        "--learning-rate",
        type=options.FiniteRange(0, 1, min_open=True),
        metavar="RATE",
        default=1e-4,
        help="Adam's, after 10 steps of warm-up.",
    ),
    click.option("--full", is_flag=True, help="Train all weights, without LoRA."),
    click.option("--rank", type=POSITIVE, metavar="N", default=8, help="LoRA's rank."),
    click.option(
        "--layers", type=POSITIVE, metavar="N", default=16, help="LoRA goes on the last N layers."
    ),
    click.option(
        "--max-tokens",
        type=POSITIVE,
        metavar="N",
        default=4096,
        help="The longest example. None is ever cut.",
    ),
    click.option(
        "--save-every", type=POSITIVE, metavar="N", default=10, help="Steps between checkpoints."
    ),
    options.seed,
)
_TOKENS_AT_ONCE = 2048


@click.group("train")
def command() -> None:
    """Train a model on MLX. The same command again resumes."""


@command.command(cls=options.ManyValued)
@_data
@_training
@click.option("--batch", type=POSITIVE, metavar="N", default=8, help="Examples a step.")
@click.option(
    "--skip-long", is_flag=True, help="Leave out examples over --max-tokens, with a warning."
)
def sft(data: tuple[str, ...], batch: int, max_tokens: int, skip_long: bool, **common: Any) -> None:
    """Learn from a teacher's traces."""
    with needs_extra("mlx"):
        from zbench.training.supervised import Supervised

    _train(lambda model: Supervised(model, data, batch, max_tokens, skip_long), **common)


@command.command()
@click.option("--manifest", metavar="FILE", required=True, help="Items from train-sample.")
@click.option(
    "--reward",
    metavar="SUM",
    default="win",
    help="Such as win+0.5*stop: of win, stop, information, consistency, all, module:function.",
)
@_training
@click.option("--items", type=POSITIVE, metavar="N", default=4, help="Items a step.")
@click.option("--group", type=click.IntRange(min=2), metavar="N", default=8, help="Games an item.")
@click.option(
    "--thinking-tokens", type=NATURAL, metavar="N", default=0, help="The thinking budget."
)
@click.option(
    "--answer-tokens", type=POSITIVE, metavar="N", default=2048, help="The answer's budget."
)
@click.option("--max-experiments", type=NATURAL, metavar="N", help="No more than N experiments.")
def grpo(manifest: str, reward: str, **given: Any) -> None:
    """Learn from a reward, by playing."""
    from zbench.files.errors import Place, at
    from zbench.running import splits
    from zbench.training import Environment

    with needs_extra("mlx"):
        from zbench.training.reinforcement import Reinforcement, Rollouts

    with at(Place(manifest)):
        items = splits.manifest(manifest)
        Environment().reset(items.items)  # refuses evaluation classes before the model loads
    rollouts = Rollouts(
        **{field.name: given.pop(field.name) for field in dataclasses.fields(Rollouts)}
    )
    _train(lambda model: Reinforcement(model, items, reward, rollouts), **given)


@command.command(cls=options.ManyValued)
@_data
@click.option("--out", metavar="FOLDER", required=True, help="A new folder for the model.")
@click.option(
    "--width", type=click.Choice([32, 64, 96, 128, 256]), default=96, help="The hidden size."
)
@click.option("--layers", type=POSITIVE, metavar="N", default=3, help="How many layers.")
@options.seed
def init(data: tuple[str, ...], out: str, **shape: Any) -> None:
    """Build a tiny untrained model, with a tokenizer for these examples."""
    from zbench.files.errors import FileError, Place, at
    from zbench.training.traces import THINK_START, read_chats

    with needs_extra("mlx"):
        from zbench.players.mlx.tiny import create_model

    if any(Path(out).glob("*")):
        raise FileError(Place(out), "the folder is not empty")
    texts = [
        message["content"] for path in data for _, chat in read_chats(path) for message in chat
    ]
    with at(Place(out)):
        size = create_model(
            Path(out), texts, thinking=any(text.startswith(THINK_START) for text in texts), **shape
        )
    click.echo(f"{out}: {size:,} parameters", err=True)


def _train(
    method_for: Callable[[LanguageModel], Supervised | Reinforcement],
    model: str,
    revision: str | None,
    adapter: str | None,
    out: str,
    steps: int,
    save_every: int,
    **tuning: Any,
) -> None:
    from zbench.cli.shared.progress import meter
    from zbench.players.mlx.models import LanguageModel
    from zbench.players.mlx.trainer import Trainer, Tuning
    from zbench.training.checkpoints import train

    def show(step: int, metrics: dict[str, float]) -> None:
        figures = (f"{name} {metrics[name]:.3f}" for name in ("loss", "reward") if name in metrics)
        training.update(step, steps, f"step {step:,}/{steps:,}, {', '.join(figures)}")

    if adapter and Path(adapter).resolve() == Path(out).resolve():
        raise click.UsageError(
            "--out must differ from --adapter; to resume, repeat the first command"
        )
    loaded = LanguageModel(model, revision, adapter)
    method = method_for(loaded)
    trainer = Trainer(loaded, Tuning(**tuning), Path(adapter) if adapter else None)
    take_step = functools.partial(method.step, trainer, _TOKENS_AT_ONCE)
    with meter("training") as training:
        train(
            trainer,
            take_step,
            Path(out),
            loaded.settings | method.settings | tuning,
            steps,
            save_every,
            show,
        )
    click.echo(
        f"{out}: {trainer.steps:,} steps; play it with --player mlx --adapter {out}", err=True
    )
