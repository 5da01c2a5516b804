"""Send reports where `--json`, `--markdown`, `--csv` and `--latex` say."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, TypeVar

import click
import msgspec

from zbench.files.errors import AnyPath
from zbench.files.storage import write_atomically
from zbench.formats.overwriting import check_outputs
from zbench.reports.blocks import Block
from zbench.reports.renderers import csv, latex, markdown

REPORT_VERSION = 2


class Report(Protocol):
    @property
    def arm(self) -> str: ...


Record = TypeVar("Record", bound=Report)


def emit(
    records: Sequence[Record],
    layout: Callable[[Record], list[Block]],
    terminal: list[Block],
    paths: Mapping[str, str | None],
    inputs: Sequence[AnyPath],
    preface: Sequence[Block] = (),
    paper: Sequence[Block] = (),
    **sheets: csv.Sheet,
) -> None:
    """Write every report that `paths` asks for, or none of them if one path is refused.

    `terminal` is printed unless a path is "-". Markdown with no {arm} in its path is one document,
    which `preface` leads. `paper` is for LaTeX, and each sheet has the name of its path.
    """
    texts = [] if (json_path := paths["json_path"]) is None else _json(json_path, records)
    if (pattern := paths["markdown_path"]) and "{arm}" in pattern:
        texts += [(_path(pattern, record), markdown.render(layout(record))) for record in records]
    elif pattern is not None:
        blocks = [*preface, *(block for record in records for block in layout(record))]
        texts.append((pattern, markdown.render(blocks)))
    if latex_path := paths.get("latex_path"):
        texts.append((latex_path, latex.render(paper)))
    tables = [(path, sheet) for name, sheet in sheets.items() if (path := paths[name])]
    texts += [(path, csv.render_rows(*sheet)) for path, sheet in tables]
    printed = [text for path, text in texts if path == "-"]
    if len(printed) > 1:
        raise click.UsageError("only one report can go to standard output")
    files = [path for path, _ in texts if path != "-"]
    headers = {path: sheet.columns for path, sheet in tables}
    for k, path in enumerate(files):
        check_outputs([path], [*inputs, *files[:k]], own_columns=headers.get(path, ()))
    for path, text in texts:
        if path != "-":
            write_atomically(path, text.encode())
    if printed:
        click.echo(printed[0].encode(), nl=False)
    else:
        from zbench.reports.renderers.terminal import show

        show(terminal)


def _json(pattern: str, records: Sequence[Report]) -> list[tuple[str, str]]:
    together = len(records) > 1 and "{arm}" not in pattern
    if pattern == "-" or (together and pattern.endswith(".jsonl")):
        return [(pattern, "".join(f"{_as_json(record)}\n" for record in records))]
    if together:
        raise click.UsageError(
            f"there are {len(records)} arms, so put {{arm}} in {pattern}, "
            "or end the name in .jsonl for one line each"
        )
    return [
        (_path(pattern, record), msgspec.json.format(_as_json(record), indent=1) + "\n")
        for record in records
    ]


def _as_json(record: Report) -> str:
    label = {"format": f"zbench-{type(record).__name__.lower()}", "version": REPORT_VERSION}
    return (msgspec.json.encode(label)[:-1] + b"," + msgspec.json.encode(record)[1:]).decode()


def _path(pattern: str, record: Report) -> str:
    name = re.sub(r"[^\w.+=@-]+|^\.", "_", record.arm)[:120]
    return pattern.replace("{arm}", os.fsdecode(name.encode()))  # whatever the locale
