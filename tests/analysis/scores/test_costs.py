"""Costs, on runs whose every reply is given a known price."""

import csv
import io

import pytest

import zbench
from support.files import read_lines, write_lines
from zbench.analysis.scores.costs import Amount
from zbench.players import Reply
from zbench.players.usage import cost as price_of
from zbench.players.usage import output_tokens

USAGE = {
    "prompt_tokens": 100,
    "completion_tokens": 30,
    "completion_tokens_details": {"reasoning_tokens": 20},
    "cost": 0.25,
}


def priced(path, player="seed-only", usage=USAGE, first=4):
    """A run in which each reply took two tries and 4 seconds, and came 1 second after the last."""
    zbench.run(player, path, first=first)
    records = read_lines(path)
    decisions = [record for record in records if record["type"] == "decision"]
    for number, decision in enumerate(decisions):
        decision.update(usage=usage, time=1000 + number, latency=4, tries=2)
    write_lines(path, records)
    return records, decisions


def cost_of(path):
    return zbench.score(zbench.load(path)).cost


def test_each_amount_for_a_game_for_a_win_and_in_all(tmp_path):
    _, decisions = priced(tmp_path / "a.jsonl")
    replies = len(decisions)
    wins = sum(decision.get("outcome") == "win" for decision in decisions)
    assert 0 < wins < 24
    totals = {
        "prompt_tokens": 100 * replies,
        "output_tokens": 30 * replies,
        "reasoning_tokens": 20 * replies,
        "answer_tokens": 10 * replies,
        "reported_cost": replies / 4,
        "reply_seconds": 4 * replies,
        "elapsed_seconds": replies + 3,  # the replies overlap
        "retries": replies,
    }
    assert vars(cost_of(tmp_path / "a.jsonl")) == {
        name: Amount(total, total / 24, total / wins, games=24) for name, total in totals.items()
    }


def test_a_pause_before_a_resume_is_no_time_elapsed(tmp_path):
    records, decisions = priced(tmp_path / "a.jsonl")
    for decision in decisions[10:]:
        decision["time"] += 3600
    cost = cost_of(write_lines(tmp_path / "a.jsonl", records))
    assert cost.elapsed_seconds.total == len(decisions) + 3 + 3


@pytest.mark.parametrize(
    ("usage", "per_reply"),
    [
        ({"completion_tokens": 30}, [30, None, None]),
        ({"completion_tokens": 30, "reasoning_tokens": 0}, [30, 0, 30]),
        ({"completion_tokens": 5, "reasoning_tokens": 20}, [25, 20, 5]),
        (
            {"prompt_tokens": 1, "completion_tokens": 8, "reasoning_tokens": 2, "total_tokens": 11},
            [10, 2, 8],
        ),
        ({"prompt_tokens": 9, "completion_tokens": 60, "total_tokens": 1569}, [1560, 1500, 60]),
        ({"completion_tokens": "many", "reasoning_tokens": -1}, [None, None, None]),
    ],
)
def test_output_reasoning_and_answer_as_servers_report_them(tmp_path, usage, per_reply):
    _, decisions = priced(tmp_path / "a.jsonl", usage=usage, first=1)
    cost = cost_of(tmp_path / "a.jsonl")
    totals = [cost.output_tokens.total, cost.reasoning_tokens.total, cost.answer_tokens.total]
    assert totals == [count and count * len(decisions) for count in per_reply]


@pytest.mark.parametrize(
    ("fee", "is_own_key", "price", "paid"),
    [(0, True, 2, 2), (1, True, 2, 3), (2, False, 2, 2), (0, None, 2, 2), (0, True, None, None)],
)
def test_a_hosts_price_is_added_where_the_router_did_not_pay_it(fee, is_own_key, price, paid):
    details = {"upstream_inference_cost": price}
    assert price_of({"cost": fee, "is_byok": is_own_key, "cost_details": details}) == paid


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("thought", "reasoning"), [("long", None), ("", 0)])
def test_no_tokens_of_reasoning_beside_a_thought_means_unknown(nested, thought, reasoning):
    zero = {"reasoning_tokens": 0}
    counts = {"completion_tokens": 30} | ({"completion_tokens_details": zero} if nested else zero)
    assert output_tokens(Reply("a", thought, usage=counts).usage) == (30, reasoning)


def test_a_game_with_an_unpriced_reply_is_left_out_and_the_total_is_unknown(cli, tmp_path):
    records, decisions = priced(tmp_path / "a.jsonl")
    unpriced = decisions[-1]
    del unpriced["usage"]
    others = [each for each in decisions if each["task_id"] != unpriced["task_id"]]
    tokens = cost_of(write_lines(tmp_path / "a.jsonl", records)).prompt_tokens
    assert (tokens.total, tokens.per_game, tokens.games) == (None, 100 * len(others) / 23, 23)
    (line,) = [line for line in cli("score", "a.jsonl").stdout.splitlines() if "prompt tok" in line]
    assert line.split()[-2:] == ["unknown", "23/24"]


def test_what_was_not_recorded_is_unknown_and_never_0(cli, tmp_path):
    priced(tmp_path / "paid.jsonl")
    zbench.run("forgetful", "free.jsonl", first=4)
    assert cli.json("score", "free.jsonl")["cost"]["retries"]["per_game"] is None
    text = cli("score", "paid.jsonl", "free.jsonl", "--csv", "board.csv").stdout
    retries = [line.split()[1] for line in text.splitlines() if line.startswith("retries")]
    assert set(retries) == {"paid"}
    assert "unknown" not in text
    rows = csv.DictReader(io.StringIO((tmp_path / "board.csv").read_text()))
    assert {row["arm"]: bool(row["retries_per_game"]) for row in rows} == {
        "paid": True,
        "free": False,
    }


def test_pilots_give_the_tokens_and_hours_of_both_arms(tmp_path):
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    replies = len(priced(paths[0])[1]) + len(priced(paths[1], "random")[1])
    design = zbench.power(*zbench.load(paths), classes=500, items=2).design
    assert design.games == 1000
    assert design.tokens == pytest.approx(1000 * 130 * replies / 24)
    assert design.hours == pytest.approx(1000 * (replies + 6) / 24 / 3600)
