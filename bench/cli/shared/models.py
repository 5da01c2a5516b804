"""The options that choose a model, and the player that they make."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click
import msgspec

from zbench import players
from zbench.cli.shared import options

if TYPE_CHECKING:
    from zbench.players.lookup import Player

_TAKES = {
    "mlx": ("model", "revision", "adapter", "sampling", "thinking_tokens", "answer_tokens"),
    "openai": (
        "model",
        "base_url",
        "sampling",
        "guided",
        "api_key_env",
        "header_env",
        "timeout",
        "whole_reason",
    ),
    "methodical": ("give_up",),
    "systematic": ("give_up",),
}
_NEEDS = {"mlx": ("model",), "openai": ("model", "base_url")}


def _json_object(
    context: click.Context, option: click.Parameter, text: str | None
) -> dict[str, Any] | None:
    try:
        return None if text is None else msgspec.json.decode(os.fsencode(text), type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f'expected JSON such as {{"temperature": 0.7}}: {error}') from None


revision = click.option(
    "--revision", metavar="COMMIT", help="mlx: the model's revision on the hub."
)
thinking_tokens = options.count(
    "--thinking-tokens",
    "mlx: the thinking budget, 63,487 if the model thinks; 0 turns it off.",
    least=0,
)
answer_tokens = options.count("--answer-tokens", "mlx: the answer's budget, 2,048 by default.")
model_options = options.together(
    click.option(
        "--model",
        metavar="NAME",
        help="mlx: a hub name or a folder. openai: the server's name for it.",
    ),
    revision,
    click.option("--adapter", metavar="FOLDER", help="mlx: weights that zbench train wrote."),
    click.option(
        "--sampling",
        metavar="JSON",
        callback=_json_object,
        help='Such as {"temperature": 0.7, "top_k": 0}.',
    ),
    thinking_tokens,
    answer_tokens,
    click.option("--base-url", metavar="URL", help="openai: such as http://localhost:8000/v1."),
    click.option(
        "--api-key-env",
        metavar="VARIABLE",
        help="openai: where the key is. OPENAI_API_KEY serves for OpenAI and this machine.",
    ),
    click.option(
        "--header-env",
        metavar="HEADER=VARIABLE",
        multiple=True,
        help="openai: a further header, and where its value is, such as api-key=AZURE_KEY.",
    ),
    options.flag("--guided", "openai: send a JSON Schema for the answer.", default=None),
    click.option(
        "--timeout",
        type=options.FiniteRange(0, 10**6, min_open=True),
        metavar="SECONDS",
        help="openai: for one call, 3,600 by default.",
    ),
    click.option(
        "--whole-reason",
        metavar="REASON",
        multiple=True,
        help="openai: a further finish reason that means a whole reply; none, for a missing one.",
    ),
)


def take_player(name: str, given: dict[str, Any]) -> Player:
    """The player that these options describe. It takes the model's options out of `given`."""
    from zbench.players.lookup import hasty_teacher

    values = options.take(given, set().union(*_TAKES.values()))
    chosen = {key: value for key, value in sorted(values.items()) if value not in (None, ())}
    kind = name.lower()
    for key in chosen:
        if key not in _TAKES.get(kind, ()):
            raise click.UsageError(f"--{key.replace('_', '-')} means nothing to --player {name}")
    for key in _NEEDS.get(kind, ()):
        if key not in chosen:
            raise click.UsageError(f"--player {name} needs --{key.replace('_', '-')}")
    if give_up := chosen.get("give_up"):
        return hasty_teacher(kind, give_up)
    if kind not in _NEEDS:
        return name
    if kind == "mlx":
        return players.MlxBackend(**chosen)
    headers = dict(each.partition("=")[::2] for each in chosen.pop("header_env", ()))
    reasons = chosen.pop("whole_reason", ())
    return players.ServerBackend(header_env=headers, whole_reasons=reasons, **chosen)
