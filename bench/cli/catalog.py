from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from zbench.cli.shared import options
from zbench.reports.blocks import Block, Grid, Heading, Note

if TYPE_CHECKING:
    from zendo_core import RuleClass
    from zendo_core.definitions import World


@click.command("catalog")
@options.game
@options.tiers
@options.flag("--language", "Count every class of the rule language, by size.")
@click.option("--nodes", type=int, metavar="N", help="The language's depth.  [default: up to 7]")
@click.option(
    "--json",
    "json_path",
    metavar="PATH",
    help="Write one object a class, or with --language a world; - is standard output.",
)
@click.option(
    "--markdown", "markdown_path", metavar="PATH", help="Write the table as Markdown, likewise."
)
@options.threads
def command(
    game: str | None,
    tiers: tuple[str, ...] | None,
    language: bool,
    nodes: int | None,
    json_path: str | None,
    markdown_path: str | None,
    threads: int | None,
) -> None:
    """List the families of hidden rules, or count the whole rule language.

    \b
    Example:
      zbench catalog --game cards --tiers C5,C6
      zbench catalog --language --nodes 5
    """
    from msgspec.json import encode

    from zbench.files.storage import write_atomically
    from zbench.formats.definitions import load_game
    from zbench.formats.overwriting import check_outputs
    from zbench.formats.played.selection import parse_tiers
    from zbench.reports.renderers import markdown, terminal
    from zendo_core import catalog

    if nodes is not None and not language:
        raise click.UsageError("--nodes goes with --language")
    if json_path == markdown_path == "-":
        raise click.UsageError("--json and --markdown cannot both be standard output")
    check_outputs(path for path in (json_path, markdown_path) if path and path != "-")
    definition = load_game(game or "standard")
    tiers = parse_tiers(tiers, definition.tiers)
    if language:
        worlds = [each for each in definition.worlds if not tiers or {*tiers} & {*each.tiers}]
        objects, blocks = _languages(worlds, nodes, threads)
    else:
        classes = [
            each
            for world in definition.worlds
            for each in catalog(world)
            if not tiers or each.tier in tiers
        ]
        objects = [
            {"tier": each.tier, "family": each.family, "mass": each.mass, "rule": each.text}
            for each in classes
        ]
        blocks = _families(classes, definition.tiers)
    for path, chunks in (
        (json_path, (encode(each) + b"\n" for each in objects)),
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


def _languages(
    worlds: list[World], nodes: int | None, threads: int | None
) -> tuple[list[dict[str, Any]], list[Block]]:
    from zendo_core import language
    from zendo_core.languages.budget import depth_of

    depths = [depth_of(world, nodes) for world in worlds]  # any refusal comes before any work
    found = [language(*each, threads=threads) for each in zip(worlds, depths, strict=True)]
    objects = [
        {"world": each.world.name, "nodes": each.depth, "exact": each.exact, "classes": each.counts}
        for each in found
    ]
    rows = [
        [str(size), *(f"{each.counts[size]:,}" if size in each.counts else "-" for each in found)]
        for size in sorted({size for each in found for size in each.counts})
    ]
    rows.append(["all", *(f"{len(each):,}" for each in found)])
    names = [each.world.name + ("" if each.exact else ", at least") for each in found]
    blocks: list[Block] = [Heading("Classes of the rule language"), Grid(["nodes", *names], rows)]
    if not all(each.exact for each in found):
        blocks.append(Note("A large world's classes are told apart on a pool of its scenes."))
    return objects, blocks
