"""The manual's examples. Blocks marked `console` need a person, a real model or a long time."""

import json
import os
import re
import shlex
import subprocess

import click
import pytest

import zbench
from support import DATA, ROOT
from support.api import PUBLIC
from support.server import chat_server, greedy_move
from zbench.cli import main
from zendo_core import Experiment, Game, Scene, Submit

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = sorted((DATA / "manual-0.1.0").glob("*.md"))
UPGRADE_STEPS = {").language.": ")."}
"""Those of the changelog that the released examples need."""


def text_of(page):
    text = page.read_text()
    for old, new in UPGRADE_STEPS.items() if page in RELEASED else ():
        text = text.replace(old, new)
    return text


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text_of(page))


def runnable(name):
    """The pages of this name that have examples: today's, and the released one if it has others."""
    pages = [page for page in PAGES + RELEASED if page.stem == name]
    distinct = {tuple(blocks(page, "(?:sh|python)")): page for page in reversed(pages)}
    return [page for examples, page in distinct.items() if examples]


def name_of(page):
    return f"{page.parent.name}/{page.stem}"


def follow(page, cli, **variables):
    """Run the page's shell blocks and then its Python blocks, and return what the commands print.

    A real shell reads the blocks. It hands each zbench command to this process, which has started.
    """
    handing_over = r"""zbench() { printf '%s\t' "$@"; echo; read -r done; }"""
    script = "\n".join([handing_over, *blocks(page, "sh")])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    printed = ""
    with subprocess.Popen(["sh", "-ec", script], env=os.environ | variables, **pipes) as shell:
        for command in shell.stdout:
            printed += cli(*command.split("\t")[:-1]).stdout
            shell.stdin.write("\n")
    assert shell.returncode == 0
    exec("\n".join(blocks(page, "python")), {"__name__": "__main__"})
    return printed


@pytest.mark.parametrize(
    "page",
    [each for page in PAGES if page.stem != "tutorial" for each in runnable(page.stem)],
    ids=name_of,
)
def test_the_examples_run(page, cli):
    follow(page, cli)


def hasty_move(messages):
    """Greedy's move, except that it submits as soon as it may after two experiments."""
    seen = json.loads(messages[-1]["content"])
    if len(seen["evidence"]) >= 4 and "submit" in seen["available_actions"]:
        seen["available_actions"] = ["submit"]
    return greedy_move([{"content": json.dumps(seen)}])


@pytest.mark.parametrize("page", runnable("tutorial"), ids=name_of)
def test_the_tutorial_finds_a_hasty_models_fault_and_its_remedy(page, cli, tmp_path):
    with chat_server(answer=hasty_move) as server:
        printed = follow(page, cli, URL=server.url, MODEL="hasty")
    assert "Stops too early" in printed
    contrast, _its_split = re.findall(r"(?m)^forced.*", (tmp_path / "contrasts.tex").read_text())
    gain, lower, _ = map(float, re.findall(r"[\d.]+", contrast)[:3])
    assert 0 < lower < gain
    assert "toprule" in (tmp_path / "leaderboard.tex").read_text()
    assert "forced" in (tmp_path / "report.html").read_text()


def commands(group=main, words=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def check_options(text):
    """Every zbench command in the text has only options that exist. Return how many there are."""
    lines = re.findall(r"(?m)^\s*zbench (.*)", text.replace("\\\n", ""))
    for line in lines:
        words, command = shlex.split(line, comments=True), main
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        known = {name for param in command.params for name in param.opts + param.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line
    return len(lines)


def test_the_other_examples_use_options_that_exist():
    examples = [text for page in PAGES + RELEASED for text in blocks(page, "console")]
    assert check_options("".join(examples)) > 20


def test_every_commands_help_has_an_example():
    for name, command in commands():
        _, found, examples = command.help.partition("Example")
        assert found, name
        assert f"zbench {name}" in examples
        assert check_options(examples)


def names_in(page):
    sections = re.split(r"(?m)^### ", page.read_text())
    return {
        f"{section.split()[0]}.{name}"
        for section in sections[1:]
        for names in re.findall(r"(?m)^- (`.*?`):", section)
        for name in re.findall(r"`(\w+)", names)
    }


def test_the_python_reference_names_all_that_is_public():
    assert names_in(ROOT / "docs" / "python.md") == set(PUBLIC)


def test_a_released_name_is_still_public_or_has_an_upgrade_step():
    gone = names_in(DATA / "manual-0.1.0" / "python.md") - set(PUBLIC)
    steps = (ROOT / "CHANGELOG.md").read_text()
    assert all(f"`{name.rpartition('.')[2]}`" in steps for name in gone), gone


def wording(text):
    return re.sub(r"\d[\d,.]*", "N", " ".join(text.split()))


def test_the_readmes_sentences_are_worded_as_diagnose_words_them(cli):
    """Their figures need the language's full depth, which only `make test-demo` waits for."""
    players = "hasty", "aimless", "careless", "greedy"
    for player in players[:-1]:
        zbench.run(player, f"{player}.jsonl", per_family=1)
    zbench.run("greedy", "greedy.jsonl", tiers="T6", max_experiments=3)  # all within the depth
    printed = wording(cli("diagnose", *(f"{player}.jsonl" for player in players)).stdout)
    _table, *sentences = blocks(README, "text")[1].split("...\n")
    assert len(sentences) == len(players)
    for sentence in sentences:
        assert wording(sentence.split(maxsplit=1)[1]) in printed


@pytest.mark.demo
def test_the_demos_figures_are_real(cli, monkeypatch):
    monkeypatch.delenv("ZBENCH_NODES")
    check_shown(blocks(README, "text")[1], cli("demo").stdout)
    (gain,) = blocks(ROOT / "docs" / "measures.md", "text")
    check_shown(
        gain, cli("compare", "--a", "runs/random.jsonl", "--b", "runs/aimless.jsonl").stdout
    )
    check_causes()
    assert zbench.compare(*zbench.load("runs/greedy.jsonl", "runs/random.jsonl")).verdicts == [
        "tuned"
    ]


def check_causes():
    """Per cent of each player's lost games, as a trial that shared no code with zbench found."""
    zbench.run("occam", "runs/occam-11.jsonl", max_experiments=11)
    trial = {
        "hasty": (0, 0, 100),
        "aimless": (0, 61, 39),
        "careless": (85, 14, 1),
        "random": (2, 80, 18),
        "occam-11": (0, 0, 100),
    }
    for player, expected in trial.items():
        games = zbench.diagnose(zbench.load(f"runs/{player}.jsonl")).games.values()
        causes = [game.cause for game in games if game.cause]
        found = [100 * causes.count(c) / len(causes) for c in ("reading", "choosing", "stopping")]
        assert found == pytest.approx(expected, abs=5), player


def check_shown(shown, printed):
    assert set(shown.splitlines()) - {"..."} <= {line.rstrip() for line in printed.splitlines()}


def test_the_readmes_game_is_real():
    *scenes, submission = [re.split("  +", line) for line in blocks(README, "text")[0].splitlines()]
    shown = [(Scene.parse(scene), label == "true") for _, scene, label in scenes]
    (item,) = [item for item in zbench.manifest().items if list(item.seeds) == shown[:2]]
    game = Game(item)
    for scene, label in shown[2:]:
        assert game.step(Experiment(scene)).label == label
    assert game.step(Submit(submission[1])).correct


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in README.read_text() for page in PAGES[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{file}#{anchor}"
