from collections.abc import Iterator
from typing import Any

import click

from zbench.cli.shared import options


@click.command("sft-export", cls=options.ManyValued)
@click.argument("runs", metavar="FILE...", nargs=-1, required=True)
@options.out_file("The JSON Lines of messages to write.", required=True)
@options.choice("--outcome", ["any", "win", "loss"], "Only games that ended so.")
@options.flag("--consistent", "No loss on submissions that contradict the evidence.")
@click.option(
    "--reasoning/--no-reasoning",
    default=None,
    show_default="only a scripted player's",
    help="Keep thoughts and prose, or only moves. The guard cannot read a model's own words.",
)
@options.flag(
    "--teach",
    "The files are manifests, which systematic plays at once, as a chat without thoughts.",
)
@options.hold_out
def command(runs: tuple[str, ...], out: str, teach: bool, **filters: Any) -> None:
    """Turn runs on train items, or a teacher's games of them, into chat examples.

    A chat or tools run gives one example a game, and a stateless run one a decision. Dev and
    sealed rules, and those of held-out families, are left out and counted. --hold-out adds to the
    families that the manifest held out.

    \b
    Example:
      zbench sft-export items.json --teach --outcome win --out traces.jsonl
    """
    from msgspec.json import encode

    from zbench.files.storage import write_atomically
    from zbench.formats.overwriting import check_outputs
    from zbench.training import export
    from zbench.training.guard.redaction import LeftOut
    from zendo_core.errors import ZendoError

    if teach and filters["reasoning"]:
        raise click.UsageError("--teach writes no thoughts; export a run of systematic for those")
    count = 0
    left_out = LeftOut()

    def lines() -> Iterator[bytes]:
        nonlocal count
        if teach:
            chats = export.teach(runs, filters["outcome"], filters["hold_out"], left_out)
        else:
            chats = export.export(runs, left_out=left_out, **filters)
        for chat in chats:
            count += 1
            yield encode(chat) + b"\n"
        if not count:
            raise ZendoError(f"no decision of a finished game passes those filters; {left_out}")

    check_outputs([out], runs, own_format="zbench-trace")
    write_atomically(out, lines())
    click.echo(f"{out}: {count:,} examples; {left_out}", err=True)
