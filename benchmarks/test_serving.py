"""Many calls in flight against one URL, beside the rate that the server's delay allows."""

import contextlib
import subprocess
import sys
from pathlib import Path

from test_commands import peak_megabytes, python

from support.files import decisions_in


@contextlib.contextmanager
def slow_server(seconds):
    command = [sys.executable, Path(__file__).with_name("slow_server.py"), str(seconds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def test_calls_in_flight(race, tmp_path):
    in_flight, seconds, decisions_a_game = (1024, 2, 12) if race.timed else (16, 0.1, 2)
    items, run = tmp_path / "items.json", tmp_path / "run.jsonl"
    python("-m", "zbench", "train-sample", "--n", in_flight, "--out", items)
    # A game ends when its budget no longer pays for a submission, which costs 3.
    games = "--manifest", items, "--budget", decisions_a_game + 2, "--out", run
    with slow_server(seconds) as url:
        player = "--player", "openai", "--base-url", url, "--model", "slow", "--batch", in_flight
        megabytes, _ = race.ours(lambda: peak_megabytes("run", *player, *games), 1)
    decisions = decisions_in(run)
    assert len(decisions) == in_flight * decisions_a_game
    assert {(each["tries"], each["turn"]["action"]) for each in decisions} == {(1, "experiment")}
    first_sent = min(each["time"] - each["latency"] for each in decisions)
    rate = len(decisions) / (max(each["time"] for each in decisions) - first_sent)
    share = rate / (in_flight / seconds)
    race.row(
        "serving",
        in_flight=f"{in_flight:,}",
        calls=f"{len(decisions):,}",
        calls_a_second=f"{rate:.0f}",
        of_the_ideal=f"{share:.1%}",
        target=f"90%, {'met' if share >= 0.9 else '**missed**'}",
        peak_memory=f"{megabytes} MB",
    )
