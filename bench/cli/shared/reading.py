"""Load a command's files."""

import contextlib
import gc
import os
from collections.abc import Callable, Sequence
from typing import Any

import click

from zbench.analysis.loading import loader
from zbench.cli.shared.progress import meter
from zbench.files.errors import MismatchError
from zbench.formats.arms import Arm
from zbench.formats.selection import Selection
from zendo_core.errors import ZendoError, one_of, printable, quoted


def read_arms(
    paths: Sequence[str],
    verify: bool = False,
    keep_texts: Callable[[str], bool] | None = None,
    default_arm: str | None = None,
    game: str | None = None,
    **selection: Any,
) -> list[Arm]:
    total = done = 0
    for path in paths:
        with contextlib.suppress(OSError):
            total += os.path.getsize(path)

    def advance(size: int) -> None:
        nonlocal done
        done += size
        # A compressed file gives more bytes than it has.
        reading.update(done, total, f"{done >> 20:,} MB" if done > total else "")

    # Games pile up and hold no cycles, so frequent collections would only walk them again.
    gc.set_threshold(200_000)
    with meter("reading") as reading:
        try:
            return loader(verify, keep_texts, default_arm, advance, game).load(
                paths, Selection(**selection)
            )
        except MismatchError as error:
            if not verify:
                raise
            click.echo(f"mismatch: {printable(str(error))}", err=True)
            raise click.exceptions.Exit(1) from None


def choose_arm(arms: Sequence[Arm], name: str | None, flag: str) -> Arm:
    """The only arm, or the one that `flag` names."""
    if len(chosen := [arm for arm in arms if name in (None, arm.name)]) != 1:
        raise ZendoError(f"choose an arm with {flag}: {one_of(quoted(arm.name) for arm in arms)}")
    return chosen[0]
