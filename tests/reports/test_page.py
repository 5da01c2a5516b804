"""The report, in headless Chromium. Without one on the PATH, those tests are skipped."""

import os
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

import zbench
from support import DATA
from zbench.analysis import curves
from zbench.cli import main
from zbench.players import Reply
from zbench.players.calling import InlineBackend
from zbench.players.zendo.scripted import forgetful

MARKUP = '</script><!--<img src=x onerror="document.title=1">$\\x$ {{ 7 }}'
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, runs):
    def wordy(request):
        if request.observation.budget_remaining == 30:
            return Reply(f"no action {MARKUP}")
        return Reply(forgetful(request.observation, request.seed).text, f"secret thought {MARKUP}")

    folder = tmp_path_factory.mktemp("report")
    zbench.run(InlineBackend(wordy, {"player": "wordy"}), folder / "a.jsonl", first=3, arm=MARKUP)
    files = [folder / "a.jsonl", runs["random"], DATA / "force16.csv", "--first", 3]
    for flags in (
        ["--out", folder / "full.html", "--figures", folder],
        ["--out", folder / "bare.html", "--no-reasoning"],
    ):
        assert (
            CliRunner()
            .invoke(main, ["report", *map(str, files + flags)], catch_exceptions=False)
            .exit_code
            == 0
        )
    return folder


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program and not os.environ.get("CI"):
        pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser, folder):
    page, trouble = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url),
    )
    page.goto((folder / "full.html").as_uri())
    yield page
    assert trouble == []
    page.close()


def test_the_page_shows_plots_tables_and_meanings(page):
    assert (
        page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)")
        == [True] * 4
    )
    assert page.locator("#results tbody tr").count() == 3
    assert "valid experiments a game" in page.inner_text("#diagnostics")
    assert "count=1-2-and" in page.text_content("#arms")


def test_a_game_opens_turn_by_turn_and_text_stays_text(page, folder):
    facts = zbench.diagnose(zbench.load(folder / "a.jsonl")).games
    task_id, game = next(
        (key, game) for key, game in facts.items() if not game.submissions[-1].consistent
    )
    page.select_option("#arm", label=MARKUP)
    page.fill("#search", task_id)
    page.click("#list a")
    page.wait_for_selector("#game .turn")
    assert page.locator("#game .turn").count() == 2 + len(game.experiments) + len(game.submissions)
    assert page.locator("#game .clash polygon").count() > 0
    assert page.locator(".bits .number").first.inner_text() == f"{game.experiments[0].bits:.2f}"
    assert page.locator("#game pre").all_text_contents()[:2] == [
        f"no action {MARKUP}",
        f"secret thought {MARKUP}",
    ]
    assert MARKUP in page.inner_text("#results")
    assert page.title() == "zbench report"
    page.eval_on_selector_all("details", "all => all.forEach(each => { each.open = true })")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_reasoning_can_be_left_out(folder):
    for phrase in ("secret thought", "no action \\u003c"):
        assert [phrase in (folder / name).read_text() for name in ("full.html", "bare.html")] == [
            True,
            False,
        ]


def test_figures_for_a_paper(folder):
    for name in ("win-rates", "tiers", "alive", "p-first"):
        assert ElementTree.parse(folder / f"{name}.svg").getroot().tag.endswith("svg")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_greedys_curve_is_the_greedy_players(runs):
    (arm,) = zbench.load(runs["greedy"], first=5)
    games = list(zbench.diagnose(arm).games.values())
    curve = curves.alive_by_experiment(games)
    assert curve == curves.greedy_by_experiment([game.item for game in arm.finished()])
    assert (curve[-1], curves.wins_by_p_first(games)) == (1, [(1, 1, 30)])
