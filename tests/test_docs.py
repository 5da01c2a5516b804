"""The manual's examples. Blocks marked `console` need a person, a model or a server."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from support import ROOT
from zbench.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda page: page.stem
)
def test_the_examples_run(page, tmp_path, runs):
    if "zbench demo" in "".join(blocks(page, "sh")):
        (tmp_path / "runs").mkdir()
        for path in runs.values():  # the demo then finds them finished
            (tmp_path / "runs" / path.name).write_bytes(path.read_bytes())
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    for language, program in (("sh", ["sh", "-ec"]), ("python", [sys.executable, "-c"])):
        script = "\n".join(blocks(page, language))
        result = subprocess.run(
            [*program, script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr


def test_the_other_examples_use_options_that_exist():
    text = "".join(block for page in PAGES for block in blocks(page, "console")).replace("\\\n", "")
    lines = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^\s*zbench (.*)", text)]
    assert len(lines) > 10
    for words in lines:
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        known = {name for param in command.params for name in param.opts + param.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known


def test_the_readmes_output_is_real(cli, runs):
    printed = [line.rstrip() for line in cli("diagnose", runs["forgetful"]).stdout.splitlines()]
    (shown,) = blocks(PAGES[0], "text")
    assert [line for line in shown.splitlines() if line not in printed] == ["..."]


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        target = (page.parent / file).read_text()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.lower()
