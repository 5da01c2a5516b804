import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT, plain
from support.files import BLUE, RED
from zbench.cli import COMMANDS
from zendo_core import Scene


def test_equiv(cli):
    two = "(>= (count x true) 4)"
    assert "Equivalent" in cli("equiv", "--tier", "t2", two, "false").stdout
    scene = Scene.from_json(
        json.loads(cli("equiv", "--tier", "T6", two, "false", status=1).stdout.splitlines()[-1])
    )
    assert len(scene) == 4
    assert plain.holds(two, scene)
    message = cli.error("equiv", "--tier", "T1", RED, BLUE.replace("BLUE", "TEAL"))
    assert message.startswith("error: column 26")
    assert message.endswith(" " * 25 + "^\n")


def test_catalog(cli):
    classes = list(
        map(json.loads, cli("catalog", "--tiers", "T1,t6", "--json", "-").stdout.splitlines())
    )
    assert len(classes) == 60 + 431
    assert classes[0] == {"tier": "T1", "family": "exists-1-and", "mass": 0.421875, "rule": RED}
    assert "2,878 classes in 51 families" in cli("catalog").stdout
    for nodes in (2, 3):  # the second replaces the first
        cli("catalog", "--language", "--tiers", "T1", "--nodes", nodes, "--json", "a.json")
        assert json.loads(Path("a.json").read_text())["nodes"] == nodes


def test_demo_plays_and_diagnoses(cli, runs, tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("greedy", "random"):
        shutil.copy(runs[name], tmp_path / "runs")
    said = " ".join(cli("demo").stdout.split())
    assert "hasty Stops too early" in said
    assert "careless Misreads its evidence" in said
    assert "Wins beyond its evidence" in said
    assert (tmp_path / "runs" / "forgetful.jsonl").read_bytes() == runs["forgetful"].read_bytes()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_explained_within_80_columns(cli, command):
    assert max(map(len, cli(command, "--help").stdout.splitlines())) <= 80


def test_the_wheel_holds_every_source_file(tmp_path):
    homes = {
        "zendo_core": "zendo_core",
        "bench": "zbench",
        "players": "zbench/players",
        "stats": "zbench/stats",
    }
    expected = set()
    for folder, home in homes.items():
        copy = shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
        expected |= {
            f"{home}/{path.relative_to(copy)}" for path in copy.rglob("*") if path.is_file()
        }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    names = zipfile.ZipFile(next((tmp_path / "dist").glob("*.whl"))).namelist()
    assert {name for name in names if ".dist-info" not in name} == expected
