"""Options that mean the same in every command that has them."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


class ManyValued(click.Command):
    """Lets an option with a metavar like FILE... take several values, as a shell's * gives them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        many = {
            name
            for param in self.params
            if (param.metavar or "").endswith("...")
            for name in param.opts
        }
        spread: list[str] = []
        current = None
        for word in args:
            if word.startswith("-") and word != "-":
                current = name if (name := word.partition("=")[0]) in many else None
            elif current and spread[-1] != current:
                spread.append(current)
            spread.append(word)
        return super().parse_args(ctx, spread)


class FiniteRange(click.FloatRange):
    """Click's own lets NaN through, since it fails no comparison."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is no number.", param, ctx)
        return number


def _columns(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    """A comma starts another pair only before a name and "=", so a column's name may hold one."""
    columns: dict[str, str] = {}
    for pair in (pair for text in texts for pair in re.split(r",(?=[^,=]*=)", text)):
        own, equals, theirs = map(str.strip, pair.partition("="))
        if not equals or own in columns:
            raise click.BadParameter("give each column once, as in task_id=doc_id,win=acc")
        columns[own] = theirs
    return columns


def out_file(text: str, **settings: Any) -> Callable[[Command], Command]:
    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path == "-":
            raise click.BadParameter("this needs a file, not standard output")
        return path

    return click.option("--out", metavar="FILE", callback=check, help=text, **settings)


def flag(name: str, text: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, is_flag=True, help=text, **settings)


def count(name: str, text: str, least: int = 1, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, type=click.IntRange(min=least), metavar="N", help=text, **settings)


def choice(name: str, choices: list[str], text: str) -> Callable[[Command], Command]:
    """The first choice is the default."""
    kind = click.Choice(choices, case_sensitive=False)
    return click.option(name, type=kind, default=choices[0], help=text)


def take(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Take those of these options that a command has out of all that it was given."""
    return {name: given.pop(name) for name in names if name in given}


SELECTION = ("tiers", "first", "per_family")
PATHS = ("json_path", "markdown_path", "csv_path", "latex_path", "games_path", "decisions_path")

files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
# As typed. Only the game or the table knows its tiers, so `parse_tiers` checks them later.
tiers = click.option(
    "--tiers",
    metavar="T2,T5",
    multiple=True,
    callback=lambda context, option, names: names or None,
    help="Only these tiers.",
)
selection = together(
    tiers,
    count("--first", "Only the first N games of each tier."),
    count("--per-family", "Only the first N games of each family."),
)
outputs = together(
    click.option(
        "--json",
        "json_path",
        metavar="PATH",
        help="Write JSON; {arm} is replaced, and - is standard output.",
    ),
    click.option("--markdown", "markdown_path", metavar="PATH", help="Write Markdown, likewise."),
)
paper_tables = together(
    click.option("--csv", "csv_path", metavar="PATH", help="Write the main table as CSV."),
    click.option("--latex", "latex_path", metavar="PATH", help="Write it as LaTeX (booktabs)."),
)
replicates = click.option(
    "--replicates",
    metavar="NAME=ARM,ARM",
    multiple=True,
    help="Join separately trained models into one group; * in an ARM matches any text.",
)
columns = click.option(
    "--columns",
    metavar="task_id=NAME,win=NAME",
    multiple=True,
    callback=_columns,
    help="What outcome tables call these columns, or class, tier, family, arm and repeat.",
)
weigh = choice("--weigh", ["classes", "games"], "What counts the same in a win rate.")
threads = count("--threads", "Results do not depend on it.", show_default="all cores")
confidence = click.option(
    "--confidence",
    type=FiniteRange(0, 1, min_open=True, max_open=True),
    metavar="LEVEL",
    default=0.95,
    help="The intervals' level.",
)
details = flag("--details", "Also print the bands of w0, and why intervals are missing.")
verify = flag("--verify", "Replay every game from its replies; exit 1 at a mismatch.")
seed = click.option("--seed", type=int, metavar="N", default=0, help="Seeds every random choice.")
hold_out = click.option(
    "--hold-out",
    metavar="FAMILY...",
    multiple=True,
    help="Families that training leaves out.",
)
reasoning = click.option(
    "--reasoning/--no-reasoning",
    default=True,
    help="Keep a model's thoughts and prose, or only its moves.",
)
game = click.option(
    "--game",
    metavar="NAME|FILE",
    help="The game: standard (the default), cards, novel, open, triples, eleusis or a file.",
)
game_of_transcripts = click.option(
    "--game",
    metavar="NAME|FILE",
    help="The game that transcripts were played on. A run file holds its own.",
)
presentation = click.option(
    "--presentation",
    metavar="stateless|chat|tools",
    show_default="a trained model's own, or stateless",
    help="The whole state in each message, one growing chat, or that chat with tool calls.",
)

prior = choice(
    "--prior",
    ["language", "catalog"],
    "What the ideal player knows: the prompt's language, or the catalog of hidden rules, "
    "which is quicker.",
)
