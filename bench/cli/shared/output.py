"""Send reports where `--json` and `--markdown` say."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, TypeVar

import click
import msgspec

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.lines import open_bytes
from zbench.files.storage import write_atomically
from zbench.reports import markdown
from zbench.reports.blocks import Block

REPORT_VERSION = 1


class Report(Protocol):
    @property
    def arm(self) -> str: ...


Record = TypeVar("Record", bound=Report)


def emit(
    records: Sequence[Record],
    layout: Callable[[Record], list[Block]],
    terminal: list[Block],
    json_path: str | None,
    markdown_path: str | None,
    inputs: Iterable[AnyPath],
    preface: Sequence[Block] = (),
) -> None:
    """`terminal` is printed unless standard output is taken. `preface` leads Markdown there."""
    if json_path == markdown_path == "-":
        raise click.UsageError("--json and --markdown cannot both be standard output")
    json_files, markdown_files = _paths(json_path, records), _paths(markdown_path, records)
    check_outputs([*json_files, *markdown_files], inputs)
    for path, record in zip(json_files, records, strict=False):
        write_atomically(path, msgspec.json.format(_as_json(record), indent=1) + b"\n")
    for path, record in zip(markdown_files, records, strict=False):
        write_atomically(path, markdown.render(layout(record)).encode())
    if json_path == "-":
        for record in records:
            click.echo(_as_json(record))
    elif markdown_path == "-":
        blocks = [*preface, *(block for record in records for block in layout(record))]
        click.echo(markdown.render(blocks), nl=False)
    else:
        from zbench.reports.terminal import show

        show(terminal)


def _as_json(record: Report) -> bytes:
    label = {"format": f"zbench-{type(record).__name__.lower()}", "version": REPORT_VERSION}
    return msgspec.json.encode(label)[:-1] + b"," + msgspec.json.encode(record)[1:]


def check_outputs(outputs: Iterable[AnyPath], inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse to write over an input, stored games, a dialogue, or another output."""
    taken = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise FileError(Place(path), "this command already reads or writes that file")
        taken.add(os.path.realpath(path))
        if os.path.isfile(path) and os.access(path, os.R_OK) and _holds_records(path):
            raise FileError(Place(path), "that file holds games or a dialogue, which would be lost")


def _holds_records(path: AnyPath) -> bool:
    with open_bytes(path) as file:
        start = file.read(1 << 16).replace(b"\0", b"").lower()
    is_table = os.fspath(path).lower().endswith((".csv", ".tsv", ".csv.gz"))
    is_ours = b'"zbench-run"' in start or b'"zbench-dialogue"' in start
    return is_table or is_ours or (b'"turns":' in start and b'"seeds":' in start)


def _paths(pattern: str | None, records: Sequence[Report]) -> list[str]:
    if pattern is None or pattern == "-":
        return []
    if len(records) > 1 and "{arm}" not in pattern:
        raise click.UsageError(f"there are {len(records)} arms, so put {{arm}} in {pattern}")
    names = (re.sub(r"[^\w.+=@-]+|^\.", "_", record.arm)[:120] for record in records)
    return [pattern.replace("{arm}", name) for name in names]
