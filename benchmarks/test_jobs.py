"""Whole jobs on many games, against the time that merely decoding their run file takes."""

import dataclasses
import json
import subprocess
import sys
import time

import psutil
import pytest

import zbench
from zbench.training import sample

# The small job pays for start-up: imports, kernels and catalogs. Every large one is a new process.
BEYOND_START_UP = """
import json, sys, time
import msgspec
from zbench.cli import main

def decode():
    start = time.perf_counter()
    for line in lines:
        msgspec.json.decode(line)
    return time.perf_counter() - start

small, large, run_file = json.loads(sys.argv[1])
main(small, standalone_mode=False)
start = time.perf_counter()
main(large, standalone_mode=False)
seconds = time.perf_counter() - start
lines = open(run_file, "rb").readlines()
print(json.dumps([seconds, min(decode() for _ in range(3))]))
"""
JOBS = {
    "diagnose --no-causes": ("diagnose --details --prior catalog --no-causes {run}", 4),
    "diagnose": ("diagnose --details --prior catalog --threads 2 {run}", 18),
    "diagnose, of forgetful": (
        "diagnose --details --prior catalog --threads 2 {losing}",
        ("diagnose", 1.1),
    ),
    "score --verify": ("score --verify {run}", 20),
    "run --player greedy": ("run --player greedy --manifest {manifest} --out {out}", 50),
    "sft-export": ("sft-export {run} --out {out}", ("score --verify", 1.3)),
}
"""Each command, and its target: in decodes, or as a multiple of another job's time."""


@pytest.fixture(scope="module")
def inputs(request, tmp_path_factory):
    """Manifests with greedy's and forgetful's runs of them: a few games, and then many."""
    many = 100 if request.config.getoption("benchmark_disable") else 5000
    few = sample(30, seed=1)
    assert len({item.world for item in few.items}) == 3
    sizes = []
    for games in (few, sample(many)):
        folder = tmp_path_factory.mktemp("jobs")
        files = {name: folder / f"{name}.jsonl" for name in ("run", "losing")}
        files["manifest"] = folder / "train.json"
        games.save(files["manifest"])
        zbench.run("greedy", files["run"], manifest=games)
        zbench.run("forgetful", files["losing"], manifest=games)
        sizes.append(files)
    return *sizes, many


def beyond_start_up(template, inputs, folder):
    """The job's seconds, and those of one decode."""
    *sizes, games = inputs
    outs = [folder / "small.out", folder / "large.out"]
    commands = [
        [word.format(**files, out=out) for word in template.split()]
        for files, out in zip(sizes, outs, strict=True)
    ]
    argument = json.dumps([*commands, str(sizes[1]["run"])])
    script = [sys.executable, "-c", BEYOND_START_UP, argument]
    result = subprocess.run(script, capture_output=True, text=True, check=True)
    if "{out}" in template:
        assert outs[1].read_bytes().count(b"\n") > 5 * games
    else:
        assert f"{games:,}" in result.stdout
    for out in outs:
        out.unlink(missing_ok=True)
    return json.loads(result.stdout.splitlines()[-1])


def test_whole_jobs(race, inputs, tmp_path):
    def each_job():
        return {name: beyond_start_up(job[0], inputs, tmp_path) for name, job in JOBS.items()}

    first, _ = race.ours(each_job, 1)
    rounds = [first, each_job()] if race.timed else [first]
    decode = min(times[1] for each in rounds for times in each.values())
    seconds = {name: min(each[name][0] for each in rounds) for name in JOBS}
    for name, (_, most) in JOBS.items():
        if isinstance(most, int):
            target, is_met = f"{most}", seconds[name] <= most * decode
        else:
            other, times = most
            ratio = seconds[name] / seconds[other]
            target, is_met = f"{times} times `{other}`: {ratio:.2f}", ratio <= times
        race.row(
            "jobs",
            job=f"`{name}`".replace(", of forgetful`", "`, of `forgetful`"),
            time=race.duration(seconds[name]),
            **{"games a second": f"{inputs[2] / seconds[name]:,.0f}"},
            decodes=f"{seconds[name] / decode:.1f}",
            target=f"{target}, {'met' if is_met else '**missed**'}",
        )


def childrens_cpu_seconds():
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def watch(*args):
    """Run a command. Return the peak megabytes of it and its workers together, and its CPU time."""
    before = childrens_cpu_seconds()
    child = psutil.Popen(
        [sys.executable, "-m", "zbench", *map(str, args)], stdout=subprocess.DEVNULL
    )
    peak = 0
    while child.poll() is None:
        try:
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    assert child.returncode == 0
    return peak >> 20, childrens_cpu_seconds() - before


def test_verify_many_files(race, tmp_path):
    """Each file has games of its own, so that no cache answers one from another."""
    games, count = (5000, 4) if race.timed else (100, 2)
    manifest = sample(games * count, seed=2)
    assert len({(item.rule, item.seeds) for item in manifest.items}) > 0.99 * games * count
    files = [tmp_path / f"arm{number}.jsonl" for number in range(count)]
    for number, file in enumerate(files):
        own = dataclasses.replace(manifest, items=manifest.items[number::count])
        zbench.run("greedy", file, manifest=own)
    table = tmp_path / "scores.jsonl"
    command = "score", *files, "--verify", "--json", table
    (megabytes, spent), seconds = race.ours(lambda: watch(*command), 1)
    assert all(file.stem in table.read_text() for file in files)
    for file in files:
        file.unlink()
    race.row(
        "resources",
        job=f"`score --verify`, {games * len(files):,} distinct games of `greedy` "
        f"in {count} files, keeping {spent / seconds:.1f} cores busy",
        time=race.duration(seconds),
        memory=f"{megabytes:,} MB",
        target=f"1,500 MB, {'met' if megabytes < 1500 else '**missed**'}",
    )
