from collections.abc import Iterator
from typing import Any

import click

from zbench.cli.shared import options


@click.command("sft-export")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@options.out_file("The JSON Lines of messages to write.", required=True)
@click.option(
    "--outcome",
    type=click.Choice(["any", "win", "loss"]),
    default="any",
    help="Only games that ended so.",
)
@click.option(
    "--consistent", is_flag=True, help="Leave out submissions that contradict the evidence."
)
@options.reasoning
def command(runs: tuple[str, ...], out: str, **filters: Any) -> None:
    """Turn runs on train items into chat examples, one a decision."""
    from msgspec.json import encode

    from zbench.cli.shared.output import check_outputs
    from zbench.files.storage import write_atomically
    from zbench.training.traces import export
    from zendo_core.errors import ZendoError

    count = 0

    def lines() -> Iterator[bytes]:
        nonlocal count
        for chat in export(runs, **filters):
            count += 1
            yield encode(chat) + b"\n"
        if not count:
            raise ZendoError("no decision of a finished game passes those filters")

    check_outputs([out], runs, own_format="zbench-trace")
    write_atomically(out, lines())
    click.echo(f"{out}: {count:,} examples", err=True)
