import re
from typing import Any

import click

from zbench.cli.shared import models, options

_HEADINGS = {
    "--manifest": "Which games",
    "--presentation": "What the player is told and may do",
    "--batch": "Long runs and faults",
    "--give-up": "For one kind of player",
    "--help": "Options",
    "-h": "Options",
}


def _shard(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)):
        raise click.BadParameter("expected I/N, such as 1/4")
    return int(match[1]), int(match[2])


class _Grouped(click.Command):
    """Its help has a heading before each option that `_HEADINGS` names."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        heading = "Options"
        for param in self.get_params(ctx):
            heading = _HEADINGS.get(param.opts[-1], heading)
            if record := param.get_help_record(ctx):
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


@click.command("run", cls=_Grouped)
@click.option(
    "--player",
    required=True,
    metavar="P",
    help="greedy, random, seed-only, forgetful, entropy, methodical, systematic, occam, "
    "hasty, aimless, careless, mlx, openai, or module:function.",
)
@options.out_file("The run file to write or resume.", required=True)
@click.option(
    "--arm",
    metavar="NAME",
    help="The name in reports: by default the file's stem, or a shard's player.",
)
@options.flag(
    "--dry-run", "Show the first request and the number of games. Call nothing, and write nothing."
)
@click.option("--manifest", default="dev", metavar="dev|sealed|FILE", help="The items to play.")
@options.game
@options.seed
@click.option(
    "--repeats",
    type=click.IntRange(1, 1000),
    metavar="N",
    default=1,
    help="Play N times, with the seeds from --seed on; a.jsonl is followed by a.seed1.jsonl.",
)
@options.selection
@click.option("--shard", metavar="I/N", callback=_shard, help="Play part I of N, counting from 1.")
@options.presentation
@click.option(
    "--prompt",
    "prompt_file",
    metavar="FILE",
    help="Your own system prompt, with placeholders such as {language}.",
)
@options.count("--budget", "Replaces the game's budget.")
@options.count("--submissions", "Replaces the game's submissions.")
@options.count("--force", "No submitting before N experiments.", default=0, least=0)
@options.count("--max-experiments", "No more than N experiments.", least=0)
@options.flag("--show-consistent", "Show the player how many rules are alive.")
@click.option(
    "--no-counterexamples",
    "counterexamples",
    flag_value=False,
    default=True,
    show_default=False,
    help="Only call a wrong submission wrong.",
)
@click.option(
    "--yoke",
    metavar="RUN",
    help="Show the player this run's experiments, at their cost, and let it only submit.",
)
@click.option(
    "--scaffold", type=click.Choice(["entropy"]), help="Add a way of reasoning to the instructions."
)
@options.flag(
    "--hypotheses", "Ask for the player's current rule and its confidence with each move."
)
@options.count(
    "--batch", "Games in flight: 36 for mlx, 8 for openai, up to 1,024 for a script, else 1."
)
@options.count("--retries", "Further tries of a call that fails.", default=6, least=0)
@options.flag(
    "--keep-going",
    "Go on even if replies hold no action, are empty or end for an unknown reason, and count them "
    "against the model.",
)
@options.flag(
    "--allow-model-change", "Go on if the server starts to answer under another model name."
)
@options.flag(
    "--allow-player-change", "Resume although the player's function or values were edited."
)
@options.flag(
    "--count-overflow",
    "Count a chat that the server refuses or shortens against the model, as a cut-off reply.",
)
@click.option(
    "--wait-hours",
    type=options.FiniteRange(0, 1000),
    metavar="HOURS",
    default=0,
    help="Wait out a rate or usage limit for up to so long.",
)
@click.option(
    "--give-up",
    type=options.FiniteRange(0, 1),
    metavar="CHANCE",
    help="methodical, systematic: the chance, at each decision, that it submits early.",
)
@models.model_options
def command(prompt_file: str | None, dry_run: bool, **settings: Any) -> None:
    """Play games into a run file. The same command again resumes it.

    \b
    Examples:
      zbench run --player greedy --first 2 --out greedy.jsonl
      zbench run --player openai --base-url http://localhost:8000/v1 \\
          --model Qwen/Qwen3.5-4B --out qwen.jsonl --dry-run
    """
    from zbench.cli.shared.running import play_repeats, preview
    from zbench.files.storage import read_text

    prompt = None if prompt_file is None else read_text(prompt_file)
    (preview if dry_run else play_repeats)(prompt=prompt, **settings)
