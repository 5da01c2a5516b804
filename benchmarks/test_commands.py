"""Whole processes: against the start-up floor, against parsing alone, and as their input grows."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import workloads
import zbench
from support.rules import WORLDS
from zbench.training import sample
from zendo_core import cache, language

FLOOR = """
import numba, numpy

@numba.njit(cache=True)
def total(values):
    return values.sum()

total(numpy.ones(3))
"""
ROLLOUTS = """
import sys
from zbench import training
from zendo_core import Experiment, random_scenes

games = training.Environment()
games.reset(training.sample(int(sys.argv[1]), game="open"))
games = games.fork(4)
for turn in range(16):
    worlds = enumerate(game.item.world for game in games.games)
    scenes = [random_scenes(world, 1, 16 * place + turn)[0] for place, world in worlds]
    games.step(list(map(Experiment, scenes))).alive
print(len(training.reward("win+stop")(games.games)))
"""
UNSEEN = "diagnose, of items never seen"
PARSE = "import json, sys\nprint(sum(1 for line in open(sys.argv[1], 'rb') if json.loads(line)))"
# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak >> (20 if sys.platform == 'darwin' else 10))
sys.exit(status)
"""


def python(*args, **environment):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    )


def peak_megabytes(*args):
    return int(python("-c", MEASURE, sys.executable, "-m", "zbench", *args).stdout.split()[-1])


def forget_occams_games():
    for path in cache.folder_for("").glob("*.paths"):
        path.unlink()


@pytest.fixture(scope="module")
def greedy(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "greedy.jsonl"
    zbench.run("greedy", path)
    return path


@pytest.mark.parametrize(
    ("job", "floors"),
    [
        ("diagnose", 3),
        (UNSEEN, 5),
        ("diagnose --prior catalog", 2),
        ("score --verify", 3),
        ("run --player greedy --out", 5),
    ],
)
def test_460_games_against_the_floor(race, greedy, tmp_path, job, floors):
    (tmp_path / "floor.py").write_text(FLOOR)
    fresh = (tmp_path / f"{number}.jsonl" for number in range(99))

    command, comma, remark = job.partition(",")

    def args():
        if job == UNSEEN:
            forget_occams_games()
        return *command.split(), next(fresh) if job.startswith("run") else greedy

    (result, ours), (_, floor) = race.in_turns(
        lambda: python("-m", "zbench", *args()), lambda: python(tmp_path / "floor.py"), rounds=3
    )
    assert "460" in result.stdout + result.stderr
    race.row(
        "floors",
        job=f"`{command.removesuffix(' --out')}`, 460 games{comma}{remark}",
        time=race.duration(ours),
        floor=race.duration(floor),
        floors=f"{ours / floor:.2f}",
        target=f"{floors}, {'met' if ours <= floors * floor else '**missed**'}",
        memory=f"{peak_megabytes(*args())} MB",
    )


def test_diagnose_long_reasoning(race, greedy, tmp_path):
    line = 'Scene 3 is "true", so the rule may be (exists x0 (= (color x0) RED)) → or not.\n\n'
    thought = line * (1250 if race.timed else 10)
    path = workloads.copies_of_run(greedy, tmp_path / "long.jsonl", 1, thought)
    command = "diagnose", path, "--prior", "catalog"
    (result, ours), (parsed, peer) = race.in_turns(
        lambda: python("-m", "zbench", *command, "--threads", 1, "--json", "-"),
        lambda: python("-c", PARSE, path),
        rounds=3,
    )
    row = json.loads(result.stdout)["summary"]["all"]
    assert int(parsed.stdout) == 1 + round(
        row["games"] * (1 + row["exp_per_game"] + row["subs_per_game"])
    )
    job = f"`diagnose --prior catalog` of a {path.stat().st_size / 1e6:.0f} MB run"
    race.versus(job, ours, "`json.loads` of each line", peer, 1)
    race.resource(job, ours, peak_megabytes(*command), most_megabytes=500)
    path.unlink()


def language_in(folder, *args):
    """The peak memory of a first search. Only the kernels are in its cache."""
    kernels = cache.folder_for("kernels")
    shutil.copytree(kernels, folder / kernels.name, dirs_exist_ok=True)
    command = sys.executable, "-m", "zbench", "catalog", "--language", *args
    return int(python("-c", MEASURE, *command, ZBENCH_CACHE_DIR=str(folder)).stdout.split()[-1])


def test_the_three_languages(race, tmp_path):
    megabytes, seconds = race.ours(lambda: language_in(tmp_path), 1)
    assert len(list(tmp_path.glob("core-*/language-*"))) == 3
    race.resource("`catalog --language`: all three worlds to 7 nodes", seconds, megabytes, 90, 2000)


@pytest.mark.parametrize("game", ["triples", "eleusis"])
def test_a_game_of_numbers(race, tmp_path, monkeypatch, game):
    """Its language from nothing, and then how `occam` does on its dev split."""
    if not race.timed:
        monkeypatch.setenv("ZBENCH_NODES", "3")
    counts, run = tmp_path / "counts.json", tmp_path / "occam.jsonl"
    megabytes, seconds = race.ours(
        lambda: language_in(tmp_path, "--game", game, "--json", counts), 1
    )
    found = json.loads(counts.read_text())
    assert (found["exact"], found["classes"]["1"]) == (True, {"triples": 162, "eleusis": 126}[game])
    command = "run", "--player", "occam", "--game", game, "--out", run
    python("-m", "zbench", *command, ZBENCH_CACHE_DIR=str(tmp_path))
    score = zbench.score(zbench.load(run))
    assert score.wins > score.scored / 2
    is_met = found["nodes"] >= 4 and seconds < 60 and megabytes < 2000
    is_met &= score.wins >= 0.95 * score.scored
    race.row(
        "numbers",
        game=f"`{game}`",
        depth=found["nodes"],
        classes=f"{sum(found['classes'].values()):,}",
        time=race.duration(seconds),
        memory=f"{megabytes} MB",
        occam_wins=f"{score.wins} of {score.scored}",
        target=f"depth 4, 60 s, 2,000 MB, 95%, {'met' if is_met else '**missed**'}",
    )


def test_the_basic_language_to_8_nodes(race, tmp_path):
    nodes = 8 if race.timed else 3
    megabytes, seconds = race.ours(
        lambda: language_in(tmp_path, "--tiers", "T1", "--nodes", nodes), 1
    )
    count = f"import zendo_core; print(len(zendo_core.language('basic', {nodes})))"
    classes = int(python("-c", count, ZBENCH_CACHE_DIR=str(tmp_path)).stdout)
    job = f"the basic world to 8 nodes: {classes:,} classes"
    race.resource(job, seconds, megabytes, 120, 2500)
    shutil.rmtree(tmp_path)


def test_occam_plays_dev(race, tmp_path):
    for world in WORLDS:
        language(world)
    path = tmp_path / "occam.jsonl"
    forget_occams_games()
    megabytes, seconds = race.ours(
        lambda: peak_megabytes("run", "--player", "occam", "--out", path), 1
    )
    assert zbench.score(zbench.load(path)).scored == 460
    race.resource("`run --player occam`, 460 games", seconds, megabytes, 15)


def test_the_environments_memory(race):
    items = 1024 if race.timed else 4
    command = "-c", MEASURE, sys.executable, "-c", ROLLOUTS, items
    result, seconds = race.ours(lambda: python(*command), 1)
    games, megabytes = map(int, result.stdout.split())
    assert games == 4 * items
    job = f"{games:,} games of `open` in the environment, 16 steps, reading each step's `alive`"
    race.resource(job, seconds, megabytes, most_megabytes=1000)


def test_diagnose_grows_linearly(race, tmp_path):
    games = 4600 if race.timed else 30
    zbench.run("greedy", tmp_path / "many.jsonl", manifest=sample(games, seed=3))
    forget_occams_games()
    megabytes, seconds = race.ours(lambda: peak_megabytes("diagnose", tmp_path / "many.jsonl"), 1)
    race.resource(f"`diagnose`, {games:,} distinct games", seconds, megabytes, None, 1000)


def test_the_report(race, greedy, tmp_path):
    files = [greedy]
    for player in ("entropy", "random", "seed-only", "forgetful"):
        files.append(tmp_path / f"{player}.jsonl")
        zbench.run(player, files[-1])
    page = tmp_path / "report.html"
    megabytes, seconds = race.ours(
        lambda: peak_megabytes("report", *files, "--no-reasoning", "--out", page), 1
    )
    assert page.stat().st_size < 15e6
    job = f"`report` of five arms of 460 games, a page of {page.stat().st_size / 1e6:.1f} MB"
    race.resource(job, seconds, megabytes)


def test_the_first_ever_demo(race, tmp_path):
    if not race.timed:
        pytest.skip("it compiles every kernel again, and make test-demo runs the demo")
    result = race.benchmark.pedantic(
        lambda: python("-m", "zbench", "demo", "--out", tmp_path, ZBENCH_CACHE_DIR=str(tmp_path))
    )
    assert "Compiling kernels" in result.stderr
    job = "`demo` with an empty cache, compiling and the languages included"
    race.resource(job, race.benchmark.stats["median"], None, 60)
