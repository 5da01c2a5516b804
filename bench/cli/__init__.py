"""The command line: one short module a command, with its heavy imports inside it."""

import contextlib
import errno
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from zendo_core.errors import RuleError, ZendoError, printable

GROUPS = {
    "Play games": ("demo", "play", "run"),
    "Understand the results": ("diagnose", "score", "compare", "power", "report", "show"),
    "Train a model": ("train-sample", "sft-export", "train"),
    "Look at a game and its rules": ("game", "catalog", "equiv"),
    "Ask questions in any domain": ("ask",),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)
CLOSED_PIPE = 141
"""The status that a shell gives any program whose reader left early."""


class _Zbench(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in GROUPS.items():
            rows = [(name.ljust(width), _command(name).get_short_help_str(200)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _minding_closed_pipes():  # --help and --version print here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _minding_closed_pipes():
                return super().invoke(ctx)
        except ZendoError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            if isinstance(error, RuleError) and error.text:
                click.echo(error.pointer(), err=True)
            ctx.exit(2)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            # A file's error names its place and is a ZendoError, so this is standard output's.
            click.echo(f"error: standard output: {error.strerror}", err=True)
            _discard_output()
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)


def _command(name: str) -> click.Command:
    module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    command: click.Command = module.command
    return command


@contextlib.contextmanager
def _minding_closed_pipes() -> Iterator[None]:
    """Click and Rich both answer a closed pipe with status 1, which is a failed check here."""
    try:
        yield
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit) as error:
        if not any(isinstance(each, BrokenPipeError) for each in (error, error.__context__)):
            raise
        _discard_output()
        sys.exit(CLOSED_PIPE)


def _discard_output() -> None:
    """Keep Python from failing again when it flushes at its exit."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(nowhere, stream.fileno())


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        # Through sys.stderr as it is now, so that a progress bar can make way.
        print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)


@click.group(
    "zbench",
    cls=_Zbench,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="zbench")
def main() -> None:
    """Measure how well language models test hypotheses, in the game of Zendo.

    A player builds scenes, sees how a hidden rule labels them, and tries to name the rule. Start
    with "zbench demo". Each command has its own --help, with an example.

    The exit status is 1 for a failed check, 2 for bad input, 4 for a run that its back end
    stopped, and 141 for a pipe whose reader left.
    """
    # Games hold no cycles, and at Python's usual rate of collection they load a third slower.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may hold what the locale cannot show
        sys.stdout.reconfigure(errors="backslashreplace")
    for name in ("zbench", "zendo_core"):
        logger = logging.getLogger(name)
        logger.handlers = [_ToStandardError()]
        logger.setLevel(logging.INFO)
