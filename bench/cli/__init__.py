"""The command line: one short module a command, with its heavy imports inside it."""

import contextlib
import errno
import importlib
import logging
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from zendo_core.errors import RuleError, ZendoError, printable

COMMANDS = (
    *("demo", "play", "run"),
    *("diagnose", "score", "compare", "power", "report", "show"),
    *("game", "equiv", "catalog", "ask"),
    *("train-sample", "sft-export", "train"),
)
CLOSED_PIPE = 141
"""The status that a shell gives any program whose reader left early."""


class _Zbench(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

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

    Start with "zbench demo". Exit status: 1 for a failed check, 2 for bad input, 4 for a run that
    its back end stopped.
    """
    for name in ("zbench", "zendo_core"):
        logger = logging.getLogger(name)
        logger.handlers = [_ToStandardError()]
        logger.setLevel(logging.INFO)
