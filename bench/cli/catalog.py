from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from zbench.cli.shared import options
from zbench.reports.blocks import Block, Grid, Heading, Note

if TYPE_CHECKING:
    from zendo_core import RuleClass


@click.command("catalog")
@options.game
@options.tiers
@click.option(
    "--wide",
    is_flag=True,
    help="Widen the smallest world's classes by every conjunction and disjunction of two.",
)
@click.option(
    "--json", "json_path", metavar="PATH", help="Write one object a class; - is standard output."
)
@click.option(
    "--markdown", "markdown_path", metavar="PATH", help="Write the table as Markdown, likewise."
)
@options.threads
def command(
    game: str | None,
    tiers: tuple[str, ...] | None,
    wide: bool,
    json_path: str | None,
    markdown_path: str | None,
    threads: int | None,
) -> None:
    """List the families of hidden rules, or every class.

    \b
    Example:
      zbench catalog --game cards --tiers C5,C6
    """
    from zbench.files.storage import write_atomically
    from zbench.formats.definitions import load_game
    from zbench.formats.overwriting import check_outputs
    from zbench.formats.selection import parse_tiers
    from zbench.reports.renderers import markdown, terminal
    from zendo_core import catalog, wide_catalog

    if wide and tiers:
        raise click.UsageError("the wide catalog has no tiers, so --wide cannot go with --tiers")
    if json_path == markdown_path == "-":
        raise click.UsageError("--json and --markdown cannot both be standard output")
    check_outputs(path for path in (json_path, markdown_path) if path and path != "-")
    definition = load_game(game or "standard")
    tiers = parse_tiers(tiers, definition.tiers)
    classes: Iterable[RuleClass]
    if wide:
        world = min(definition.worlds, key=lambda each: each.num_scenes)
        classes = widened = wide_catalog(threads, world)
        blocks: list[Block] = [
            Heading(f"The wide catalog: {len(widened):,} classes"),
            Note(
                f"From {widened.num_candidates:,} candidates: the {world.name} world's classes, "
                "and the conjunction and disjunction of every two."
            ),
        ]
    else:
        classes = [
            each
            for world in definition.worlds
            for each in catalog(world)
            if not tiers or each.tier in tiers
        ]
        blocks = _families(classes, definition.tiers)
    for path, chunks in (
        (json_path, _json_lines(classes)),
        (markdown_path, [markdown.render(blocks).encode()]),
    ):
        if path == "-":
            sys.stdout.buffer.writelines(chunks)
        elif path:
            write_atomically(path, chunks)
    if "-" not in (json_path, markdown_path):
        terminal.show(blocks)


def _families(classes: list[RuleClass], tiers: tuple[str, ...]) -> list[Block]:
    sizes = Counter(each.family for each in classes)
    firsts = {each.family: each for each in reversed(classes)}
    rows = [
        [str(firsts[family].tier), str(family), str(size), firsts[family].rule.english]
        for family, size in sizes.items()
    ]
    grid = Grid(
        ["tier", "family", "classes", "its first rule"],
        sorted(rows, key=lambda row: tiers.index(row[0])),
        labels=4,
    )
    return [Heading(f"{len(classes):,} classes in {len(sizes)} families"), grid]


def _json_lines(classes: Iterable[RuleClass]) -> Iterator[bytes]:
    from msgspec.json import encode

    for each in classes:
        yield (
            encode({"tier": each.tier, "family": each.family, "mass": each.mass, "rule": each.text})
            + b"\n"
        )
