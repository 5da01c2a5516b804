"""Load a command's files."""

import os
from collections.abc import Sequence
from typing import Any

import click

from zbench.analysis.scores.replicates import members_of, with_groups
from zbench.cli.shared import options
from zbench.cli.shared.progress import Meter
from zbench.files.errors import MismatchError
from zbench.formats.played.arms import Arm, stem
from zbench.formats.played.selection import Selection
from zbench.loading import loader
from zendo_core.errors import ZendoError, one_of, printable, quoted
from zendo_core.threads import available_cores


def read_arms(
    paths: Sequence[str], replicates: Sequence[str] = (), threads: int | None = None, **reading: Any
) -> list[Arm]:
    """The files' arms, with a progress bar. `replicates` are groups, each as NAME=ARM,ARM.

    `reading` has the options that select games, and the arguments of `loader`.
    """
    selection = Selection(**options.take(reading, options.SELECTION))
    total = sum(map(os.path.getsize, filter(os.path.isfile, paths)))
    done = 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        # A compressed file gives more bytes than it has.
        meter.update(done, total, f"{done >> 20:,} MB" if done > total else "")

    with Meter("reading") as meter:
        try:
            reader = loader(advance=advance, processes=threads or available_cores(), **reading)
            arms = reader.load(paths, selection)
        except MismatchError as error:
            if not reading.get("verify"):
                raise
            click.echo(f"mismatch: {printable(str(error))}", err=True)
            raise click.exceptions.Exit(1) from None
    return with_groups(arms, replicates)


def read_two(
    a: tuple[Sequence[str], str | None],
    b: tuple[Sequence[str], str | None],
    replicates: Sequence[str],
    **reading: Any,
) -> list[Arm]:
    """The arms of --a and --b, each given as its files and perhaps its name."""
    selection = options.take(reading, options.SELECTION)
    sides = []
    unused = set(replicates)
    for flag, (files, name) in {"--a-arm": a, "--b-arm": b}.items():
        default_arm = None if name or replicates else stem(files[0])
        arms = read_arms(files, default_arm=default_arm, **reading)
        groups = [group for group in replicates if members_of(group, arms)]
        unused -= set(groups)
        sides.append(choose_arm(with_groups(arms, groups), name, flag))
    if unused:
        raise ZendoError(f"no arm belongs to the group {quoted(min(unused))}")
    return _cut_alike(sides, Selection(**selection))


def read_many(files: Sequence[str], baseline: str | None, **reading: Any) -> list[Arm]:
    """The files' arms. That of `baseline`, which is a file or an arm's name, comes first."""
    selection = options.take(reading, options.SELECTION)
    is_file = baseline is not None and os.path.exists(baseline) and not os.path.isdir(baseline)
    paths = [baseline, *files] if baseline and is_file else files
    arms = read_arms(paths, **reading)
    if baseline is not None:
        own = os.path.realpath(baseline)
        candidates = [arm for arm in arms if not is_file or own in map(os.path.realpath, arm.paths)]
        first = choose_arm(candidates, None if is_file else baseline, "--baseline")
        arms = [first, *(arm for arm in arms if arm is not first)]
    return _cut_alike(arms, Selection(**selection))


def _cut_alike(arms: Sequence[Arm], selection: Selection) -> list[Arm]:
    """Cut all arms by one order: a run's own, or else that of the first table's lines."""
    selection = selection.among(dict.fromkeys(tier for arm in arms for tier in arm.tiers))
    guide = max(
        arms,
        key=lambda arm: (
            bool(arm.settings),
            arm.has_tiers,
            any(plan.family for plan in arm.planned.values()),
        ),
    )
    kept = {plan.task_id for plan in guide.planned.values() if selection.admits(plan)}
    by_rank = selection.first or selection.per_family
    return [
        arm.where(lambda plan: plan.task_id in kept)
        if by_rank or (selection.tiers and not arm.has_tiers)
        else arm.where(selection.admits)
        for arm in arms
    ]


def choose_arm(arms: Sequence[Arm], name: str | None, flag: str) -> Arm:
    """The only arm, or the one that `flag` names."""
    if len(chosen := [arm for arm in arms if name in (None, arm.name)]) != 1:
        raise ZendoError(f"choose an arm with {flag}: {one_of(quoted(arm.name) for arm in arms)}")
    return chosen[0]
