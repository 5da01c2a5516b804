"""Repeats, replicates, many arms and tables from any harness."""

import csv
import io
import json
import math
import pickle
import statistics
import subprocess
import sys

import pytest
from scipy import stats as scipy_stats

import zbench
from support import DATA
from zendo_core import GameDefinition

CLASSES = 40


def write_table(path, wins_by_arm, repeat=None):
    """Each arm's wins in games that are each a class of their own, with no tier."""
    rows = [
        f"{arm},g{k},c{k},{win}" + ("" if repeat is None else f",{repeat}")
        for arm, wins in wins_by_arm.items()
        for k, win in enumerate(wins)
    ]
    header = "arm,task_id,class,win" + ("" if repeat is None else ",repeat")
    path.write_text("\n".join([header, *rows]))
    return path


def first_won(count):
    return [1] * count + [0] * (CLASSES - count)


def reports(cli, *args):
    return [json.loads(line) for line in cli(*args, "--json", "-").stdout.splitlines()]


def test_repeats_are_the_runs_with_the_next_seeds_and_pool(cli, tmp_path):
    play = ["run", "--player", "random", "--first", 4, "--max-experiments", 5]
    assert "r.seed6.jsonl" in cli(*play, "--out", "r.jsonl", "--seed", 5, "--repeats", 2).stderr
    cli(*play, "--out", "alone.jsonl", "--seed", 6)
    pooled = cli.json("score", "r.seed6.jsonl", "r.jsonl", "--verify")
    own = {"5": cli.json("score", "r.jsonl"), "6": cli.json("score", "alone.jsonl")}
    assert own["5"]["wins"] != own["6"]["wins"]
    assert pooled["repeats"] == {seed: each["headline"] for seed, each in own.items()}
    assert (pooled["arm"], pooled["scored"], pooled["tasks"]) == ("r", 48, 24)
    assert (pooled["classes"], pooled["settings"]["seed"]) == (own["5"]["classes"], [5, 6])
    rates = [each["headline"]["estimate"] for each in own.values()]
    assert pooled["headline"]["estimate"] == pytest.approx(statistics.mean(rates))
    assert cli.json("diagnose", "r.jsonl", "r.seed6.jsonl")["summary"]["all"]["games"] == 48
    paired = cli.json("compare", "--a", "r.jsonl", "r.seed6.jsonl", "--b", "alone.jsonl")
    assert paired["headline"]["estimate"] == pytest.approx((rates[0] - rates[1]) / 2)
    assert paired["measures"]["experiments"]["difference"]["scored"] == paired["scored"] == 24
    assert cli.json("score", "r.jsonl", "r.seed6.jsonl", "--first", 1)["scored"] == 12
    again = cli(*play, "--out", "r.jsonl", "--seed", 5, "--repeats", 3).stderr
    assert again.count("already complete") == 2


def test_runs_that_differ_in_more_than_the_seed_do_not_pool(cli, tmp_path):
    zbench.run("random", tmp_path / "a.jsonl", arm="x", first=1)
    zbench.run("random", tmp_path / "b.jsonl", arm="x", first=1, seed=1, force=1)
    assert "with another force;" in cli.error("score", "a.jsonl", "b.jsonl")


def test_shards_of_repeats_share_an_arm_and_each_names_its_missing_ones(cli):
    play = ["run", "--player", "seed-only", "--first", 2]
    cli(*play, "--shard", "1/2", "--out", "s1.jsonl", "--repeats", 2)
    cli(*play, "--shard", "2/2", "--out", "s2.jsonl")
    (arm,) = zbench.load("s1.jsonl", "s1.seed1.jsonl", "s2.jsonl")
    assert arm.missing_shards() == ["2/2 of seed 1"]
    assert (len(arm.games), sum("@" in key for key in arm.games)) == (18, 12)


def test_repeating_the_same_results_adds_no_certainty(cli, tmp_path):
    for repeat in (1, 2, 3):
        (tmp_path / str(repeat)).mkdir()
        write_table(tmp_path / f"{repeat}/t.csv", {"x": first_won(10)}, repeat)
    once = cli.json("score", "1/t.csv")["headline"]
    thrice = cli.json("score", "1/t.csv", "2/t.csv", "3/t.csv")["headline"]
    assert (thrice["ci"], thrice["scored"]) == (pytest.approx(once["ci"]), 3 * CLASSES)


def test_a_column_of_each_games_own_seed_makes_no_repeats(cli, tmp_path):
    (tmp_path / "t.csv").write_text("task_id,class,win,seed\na,c,1,17\nb,d,0,42\n")
    assert cli.json("score", "t.csv")["repeats"] == {}
    (tmp_path / "t.csv").write_text("task_id,class,win,seed\na,c,1,17\na,d,0,42\n")
    assert 't.csv:3: game "a" is in class "d" here' in cli.error("score", "t.csv")


def test_replicates_add_their_spread(cli, tmp_path):
    counts = {"m1": 16, "m2": 20, "m3": 30}
    write_table(
        tmp_path / "t.csv", {"base": first_won(8)} | {m: first_won(n) for m, n in counts.items()}
    )
    rates = [count / CLASSES for count in counts.values()]
    between = statistics.variance(rates) / 3
    means = [sum(k < count for count in counts.values()) / 3 for k in range(CLASSES)]
    _, group = reports(cli, "score", "t.csv", "--replicates", "m=m*")
    assert group["headline"]["estimate"] == pytest.approx(statistics.mean(rates))
    assert group["headline"]["se"] ** 2 == pytest.approx(scipy_stats.sem(means) ** 2 + between)
    assert [own["estimate"] for own in group["replicates"].values()] == pytest.approx(rates)

    paired = cli.json("compare", "t.csv", "--baseline", "base", "--replicates", "m=m1,m2,m3")
    games = scipy_stats.sem([mean - base for mean, base in zip(means, first_won(8), strict=True)])
    critical = scipy_stats.t.ppf(0.975, [CLASSES - 1, 2])
    reach = math.hypot(critical[0] * games, critical[1] * math.sqrt(between))
    assert paired["headline"]["ci"] == pytest.approx([0.35 - reach, 0.35 + reach])
    assert paired["scored"] == CLASSES
    # At the level that p names, the interval just touches 0.
    base, *members = zbench.load("t.csv")
    level = 1 - paired["headline"]["p"]
    touching = zbench.compare(zbench.replicates("m", members), base, confidence=level)
    assert touching.headline.ci[0] == pytest.approx(0, abs=1e-9)


def test_each_replicate_has_the_same_weight_however_often_it_played(tmp_path):
    files = [write_table(tmp_path / f"{k}.csv", {"m1": first_won(10)}, k) for k in (1, 2, 3)]
    arms = zbench.load(files, write_table(tmp_path / "4.csv", {"m2": first_won(30)}))
    assert zbench.score(zbench.replicates("m", arms)).headline.estimate == pytest.approx(0.5)


def test_two_groups_are_independent_unless_matched(cli, tmp_path):
    counts = {"a1": 14, "a2": 24, "a3": 34, "b1": 4, "b2": 14, "b3": 24}
    write_table(tmp_path / "t.csv", {name: first_won(count) for name, count in counts.items()})
    both = ["compare", "t.csv", "--all-pairs", "--replicates", "a=a*", "--replicates", "b=b*"]
    apart, matched = cli.json(*both), cli.json(*both, "--matched")
    unseen = [(limit - 0.25) / CLASSES for limit in (-1, 1)]  # only 10 classes are unlike the rest
    games = math.hypot(scipy_stats.sem([1 / 3] * 30 + [0] * 10), *unseen)
    assert matched["headline"]["se"] == pytest.approx(games)
    assert apart["headline"]["se"] ** 2 == pytest.approx(games**2 + 2 * 0.25**2 / 3)
    assert list(matched["replicates"]) == ["a1 minus b1", "a2 minus b2", "a3 minus b3"]
    assert apart["rates"] == pytest.approx({"a": 0.6, "b": 0.35})


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (["g"], "is NAME=ARM,ARM"),
        (["g=x"], "at least 2 replicates"),
        (["g=x,y,typo"], 'no arm is named "typo"'),
        (["z=x,y"], "already names an arm"),
        (["g=x,y", "h=y,z"], "in another group too"),
    ],
)
def test_bad_groups(cli, tmp_path, groups, cause):
    write_table(tmp_path / "t.csv", dict.fromkeys("xyz", first_won(3)))
    assert cause in cli.error("score", "t.csv", *(f"--replicates={group}" for group in groups))


def test_many_contrasts_have_the_sign_tests_p_and_holms_adjustment(cli, tmp_path):
    arms = {
        "base": first_won(10),
        "far": first_won(25),
        "near": first_won(14),
        "same": first_won(10),
    }
    write_table(tmp_path / "t.csv", arms)
    far, near, same = reports(cli, "compare", "--baseline", "base", "t.csv")
    p = [2 / 2**15, 2 / 2**4]  # 15 games differ, or 4, and all in one direction
    assert [each["headline"]["p"] for each in (far, near)] == pytest.approx(p)
    assert [each["headline"]["p_holm"] for each in (far, near)] == pytest.approx([2 * p[0], p[1]])
    assert (same["headline"]["p"], same["headline"]["p_holm"]) == (None, None)
    assert "The intervals are not adjusted" in cli("compare", "--baseline", "base", "t.csv").stdout
    assert len(reports(cli, "compare", "--all-pairs", "t.csv")) == 6
    rows = [line.split()[:3] for line in cli("compare", "--all-pairs", "t.csv").stdout.splitlines()]
    assert ["far", "near", "+27.5"] in rows


def test_an_arm_that_two_tables_spell_differently_is_one(cli, tmp_path):
    (tmp_path / "a.csv").write_text("arm,task_id,win\nR\u00e9,a,1\nR\u00e9,b,0\n")
    (tmp_path / "b.csv").write_text("arm,task_id,win\nre\u0301,c,1\n")
    assert cli.json("score", "a.csv", "b.csv")["scored"] == 3


def test_the_baseline_may_be_a_file_that_is_also_among_the_others(cli):
    files = [DATA / "force16-show.csv", DATA / "force16.csv"]
    two = cli.json("compare", "--a", files[0], "--b", files[1])
    assert cli.json("compare", "--baseline", files[1], *files) == two
    assert "at least two arms" in cli.error("compare", "--baseline", files[1])
    assert "give --a FILE" in cli.error("compare", *files)


def test_the_leaderboard_leads_and_marks_neighbours(cli, tmp_path):
    write_table(
        tmp_path / "t.csv", {"low": first_won(5), "top": first_won(30), "mid": first_won(29)}
    )
    lines = cli("score", "t.csv").stdout.splitlines()
    assert lines[0] == "Leaderboard"
    assert [(line.split()[0], line.split()[-1]) for line in lines[4:7]] == [
        ("top", "unclear"),
        ("mid", "better"),
        ("low", "40"),
    ]
    cli("score", "t.csv", "--markdown", "all.md", "--csv", "board.csv", "--latex", "board.tex")
    assert (tmp_path / "all.md").read_text().count("\n## ") == 4
    assert "top & 0.750 & [" in (tmp_path / "board.tex").read_text()
    top, *_ = csv.DictReader(io.StringIO((tmp_path / "board.csv").read_text()))
    assert (top["arm"], top["win_rate"], top["lead_over_next"]) == ("top", "0.75", "0.025")


def test_families_are_one_flag_away(cli):
    family = next(iter(cli.json("score", DATA / "force16.csv")["families"]))
    assert family not in cli("score", DATA / "force16.csv").stdout
    assert family in cli("score", DATA / "force16.csv", "--families").stdout


def test_free_tiers_have_equal_weights(cli, tmp_path):
    wins = {"Easy": [1, 1, 1, 1, 1, 0], "very, hard": [0, 1], "T1": [0, 0, 0, 1]}
    rows = [f'"{t}{k}","{t}","{t}{k}",{win}' for t in wins for k, win in enumerate(wins[t])]
    (tmp_path / "t.csv").write_text("\n".join(["task_id,tier,class,win", *rows]))
    report = cli.json("score", "t.csv")
    assert report["headline"]["estimate"] == pytest.approx((5 / 6 + 1 / 2 + 1 / 4) / 3)
    assert list(report["tiers"]) == report["headline_tiers"] == list(wins)
    some = cli.json("score", "t.csv", "--tiers", "easy,t1")
    assert some["headline"]["estimate"] == pytest.approx((5 / 6 + 1 / 4) / 2)
    assert cli.json("score", "t.csv", "--tiers", "very, hard")["headline"]["estimate"] == 0.5
    assert 'unknown tier "T2"' in cli.error("score", "t.csv", "--tiers", "T2")


def test_a_table_without_tiers_takes_those_of_its_partner(cli, tmp_path):
    rows = [line.split(",") for line in (DATA / "force16-show.csv").read_text().splitlines()]
    (tmp_path / "t.csv").write_text("\n".join(",".join(row[:1] + row[2:]) for row in rows))
    expected = cli.json("compare", "--a", DATA / "force16-show.csv", "--b", DATA / "force16.csv")
    actual = cli.json("compare", "--a", "t.csv", "--b", DATA / "force16.csv")
    assert actual["headline"] == expected["headline"]


@pytest.mark.parametrize("missing", ["NA", "NaN", "#N/A", "<NA>", "NULL", "None"])
def test_missing_values_as_programs_write_them(cli, tmp_path, missing):
    table = f"task_id,family,class,win\na,{missing},c,1\nb,{missing},d,{missing}\n"
    (tmp_path / "t.csv").write_text(table)
    report = cli.json("score", "t.csv")
    assert (report["scored"], report["unfinished"], report["families"]) == (1, 1, {})
    (tmp_path / "t.csv").write_text(table.replace(",d,", f",{missing},"))
    assert "t.csv:3: the class is missing" in cli.error("score", "t.csv")


def test_results_are_short_to_print_and_pickle(tmp_path):
    arms = zbench.load(write_table(tmp_path / "t.csv", {"<b>": first_won(20), "y": first_won(9)}))
    for result in (zbench.score(arms[0]), zbench.compare(*arms)):
        assert result.headline.text()[:5] in repr(result)
        assert len(repr(result)) < 80
        assert pickle.loads(pickle.dumps(result)) == result


def test_tables_need_no_numba():
    files = [str(DATA / "force16.csv"), str(DATA / "force16-show.csv")]
    commands = [["score", *files], ["compare", "--all-pairs", *files], ["power", *files]]
    script = (
        "import sys; from zbench.cli import main\n"
        f"for words in {commands}: assert not main(words, standalone_mode=False)\n"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_table_of_a_named_game_has_that_games_headline(cli, tmp_path):
    cards = GameDefinition.named("cards")
    rows = [f"{t},{t.lower()},{t},{t in cards.headline_tiers}" for t in cards.tiers]
    (tmp_path / "t.csv").write_text("\n".join(["task_id,tier,class,win", *rows]))
    assert cli.json("score", "t.csv")["headline"]["estimate"] == pytest.approx(5 / 6)
    assert cli.json("score", "t.csv", "--game", "cards")["headline"]["estimate"] == 1
    assert "t.csv:2: unknown tier" in cli.error("score", "t.csv", "--game", "standard")
