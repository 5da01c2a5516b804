"""The report, in a browser."""

import csv
import io
import json
import re
from urllib.parse import parse_qs, urlencode

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import zbench
from support import DATA
from support.files import transcript, write_lines
from zbench.cli import main
from zbench.players import Reply
from zbench.players.function_backends import InlineBackend
from zbench.players.zendo.strategies import forgetful
from zbench.reports.layouts import findings
from zendo_core import VersionSpace, catalog

MARKUP = '</script><!--<img src=x onerror="document.title=1">$\\x$ {{ 7 }} &arm=a#b+c%20' + "W" * 40
GAMES = ("standard", "cards")


def wordy(request):
    usage = {"prompt_tokens": 100}
    if request.observation.budget_remaining == 30:
        return Reply(f"no action {MARKUP}", usage=usage)
    move = forgetful(request.observation, request.seed).text
    return Reply(move, f"secret thought {MARKUP}", usage=usage)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    paths = {name: folder / f"{name}.jsonl" for name in ("forgetful", "greedy")}
    for name, path in paths.items():
        zbench.run(name, path, first=10)
    return paths


@pytest.fixture(scope="module")
def folder(tmp_path_factory, runs):
    """Has report.html, of ten games a tier, and the runs that only it has."""
    folder = tmp_path_factory.mktemp("report")
    zbench.run(InlineBackend(wordy, {"player": "w"}), folder / "wordy.jsonl", first=3, arm=MARKUP)
    zbench.run("forgetful", folder / "cards.jsonl", game="cards", first=2, budget=8)
    for seed in (0, 1):
        zbench.run("random", folder / f"twice{seed}.jsonl", arm="twice", seed=seed, first=6)
    files = [*sorted(folder.glob("*.jsonl")), *runs.values(), DATA / "force16.csv"]
    flags = ["--first", 10, "--out", folder / "report.html"]
    result = CliRunner().invoke(main, ["report", *map(str, files + flags)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    (folder / "elsewhere.html").write_text("<!doctype html><title>Elsewhere</title>")
    return folder


@pytest.fixture
def visit(tab, folder):
    """Goes to an address of the report, at a phone's width, and returns once it is drawn."""

    def visit(address):
        tab.goto(f"{(folder / 'report.html').as_uri()}#{address}")
        tab.evaluate("new Promise(requestAnimationFrame)")
        return tab

    tab.trouble.clear()
    yield visit
    assert tab.trouble == []


def loaded(path, **selection):
    (arm,) = zbench.load(path, **selection)
    return arm


def chosen(page):
    """What the address says."""
    return {name: value for name, (value,) in parse_qs(page.url.partition("?")[2]).items()}


def listed(page):
    return page.locator("#list code").all_inner_texts()


def table(page, selector):
    """Each row's cells by its name, without the intervals under them."""
    rows = page.eval_on_selector_all(
        f"{selector} tbody tr",
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0]))",
    )
    return {name: cells for name, *cells in rows}


def test_the_page_leads_with_the_causes_and_they_lead_to_their_games(visit, runs):
    page = visit("")
    assert page.locator("h2").first.inner_text() == "Why games were lost"
    rows = table(page, "#causes")
    assert rows["greedy"][:5] == ["100.0", "0.0", "0.0", "0.0", "0.0"]
    assert "Measured against occam" in page.inner_text("#causes")
    for cells in rows.values():
        assert sum(map(float, cells[:5])) == pytest.approx(100, abs=0.3)
    assert float(rows["cards"][4]) > 0  # its budget is too small for occam too

    diagnosis = zbench.diagnose(loaded(runs["forgetful"], first=10))
    assert "\n".join(["forgetful", *findings.sentences(diagnosis)]) in page.inner_text(".verdicts")
    assert "twice pools 2 repeats" in page.inner_text("#causes")


def test_the_page_describes_its_games(visit):
    notes = visit("").locator(".game").all_inner_texts()
    standard, cards = (next(n for n in notes if f"The {name} game" in n) for name in GAMES)
    assert "shape (pyramid, block, wedge)" in standard.lower()
    assert "compares size: small < medium < large. The budget is 30:" in standard
    assert "The budget is 8:" in cards


def test_the_overview_has_the_baseline_the_plots_and_every_meaning(visit, runs):
    page = visit("results")
    baseline = zbench.score(loaded(runs["greedy"], first=10)).context.seed_only_map_win
    assert table(page, "#leaderboard")["greedy"][0] == "100.0"
    assert f"no experiment): {100 * baseline:.1f}" in page.text_content("#arms")
    assert "not the scripted player named seed-only" in page.inner_text("#results")
    assert "C5 of cards" in page.inner_text("#results")
    drawn = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth > 0)")
    assert drawn == [True] * 3
    assert {"tier", "w0", "arm", "alive"} <= set(page.locator("dfn").all_text_contents())
    assert "experiments a game" in page.inner_text("#diagnostics")


def test_costs_are_shown_and_what_was_not_recorded_is_left_out(visit, folder):
    games = loaded(folder / "wordy.jsonl").games.values()
    tokens = 100 * sum(len(game.turns) for game in games) / len(games)
    rows = table(visit("cost"), "#cost .scroll:first-of-type")
    assert rows["prompt tokens"][:2] == [MARKUP, f"{tokens:.0f}"]
    assert "output tokens" not in rows


def test_filters_and_the_place_survive_leaving_and_reloading(visit, folder, runs):
    page = visit("games")
    for name, value in (("arm", "forgetful"), ("tier", "T3"), ("outcome", "loss")):
        page.select_option(f"#filter-{name}", value)
    games = loaded(runs["forgetful"], first=10, tiers="T3").games
    lost = [key for key, game in games.items() if game.outcome == "loss"]
    assert listed(page) == lost
    page.goto((folder / "elsewhere.html").as_uri())
    page.go_back()
    assert (listed(page), page.input_value("#filter-arm")) == (lost, "forgetful")
    page.go_back()
    page.go_back()
    expect(page.locator("#list a")).to_have_count(60)
    assert page.input_value("#filter-tier") == ""

    row = page.locator("#list a").nth(40)
    row.evaluate("row => scrollBy(0, row.getBoundingClientRect().top - 50)")
    page.wait_for_url(re.compile("at=40"))
    page.reload()
    expect(row).to_be_in_viewport()
    page.click("#views >> text=Families")
    expect(page).to_have_title("Families · zbench report")
    page.click("#views >> text=Games")
    expect(row).to_be_in_viewport()
    assert chosen(page) == {"arm": "forgetful", "at": "40"}


def test_a_long_list_has_pages_that_miss_no_game(visit):
    page = visit("games")
    first = page.locator("#list a").evaluate_all("rows => rows.map(row => row.dataset.number)")
    page.click("text=Later games")
    expect(page.locator("#count")).to_have_text("222 games; these are 201 to 222.")
    second = page.locator("#list a").evaluate_all("rows => rows.map(row => row.dataset.number)")
    assert sorted(map(int, first + second)) == list(range(222))


def test_from_a_game_to_its_twins_and_back_to_the_list(visit):
    page = visit("games?arm=forgetful&outcome=loss&at=12")
    row = page.locator("#list a").nth(13)
    task, following = listed(page)[13:15]
    row.click()
    expect(page).to_have_title(f"forgetful, {task}: ✗ lost · zbench report")
    assert (chosen(page)["arm"], chosen(page)["task"]) == ("forgetful", task)
    page.keyboard.press("n")
    expect(page).to_have_title(re.compile(following))
    page.go_back()
    page.click("#twins >> text=greedy")
    expect(page).to_have_title(f"greedy, {task}: ✓ won · zbench report")
    expect(page.locator("#why .cause")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(row).to_be_in_viewport()
    assert chosen(page) == {"arm": "forgetful", "outcome": "loss", "at": "12"}


def test_next_stays_put_and_escape_finds_the_row_on_another_page(visit):
    page = visit("games?at=195")
    page.click("#list a[data-place='198']")
    expect(page.locator("#next")).to_be_visible()
    page.evaluate("scrollTo(0, 30)")
    box = page.locator("#next").bounding_box()
    for _ in range(3):
        before = page.title()
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page).not_to_have_title(before)
        assert page.locator("#next").bounding_box() == box
        expect(page.locator("#next")).to_be_focused()
    page.keyboard.press("Escape")
    row = page.locator("#list a[data-place='201']")
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()


def test_a_link_of_the_bar_works_twice(visit):
    page = visit("")
    for _ in range(2):
        page.click("#views >> text=Diagnostics")
        expect(page.locator("#diagnostics h2")).to_be_in_viewport()
        page.evaluate("scrollTo(0, 0)")


def test_clearing_the_filters_clears_their_complaint(visit):
    page = visit("games?arm=gone")
    page.click("text=Clear the filters")
    expect(page.locator("#count")).to_contain_text("222 games")


def test_the_families_headings_stay_in_view(visit):
    page = visit("families")
    phone = page.viewport_size
    page.set_viewport_size({"width": 1000, "height": 600})
    page.locator("#families tbody tr").last.scroll_into_view_if_needed()
    page.evaluate("scrollTo(0, 9999)")
    top = page.locator("#families thead").bounding_box()["y"]
    bar = page.locator("#views").bounding_box()
    page.set_viewport_size(phone)
    assert bar["y"] + bar["height"] <= top < 300


def test_each_repeat_has_an_address(visit, folder):
    for seed, suffix in ((0, ""), (0, "@0"), (1, "@1")):
        task, game = next(iter(loaded(folder / f"twice{seed}.jsonl").games.items()))
        page = visit(f"game?arm=twice&task={task}{suffix}")
        expect(page.locator("#twins [aria-current=true]")).to_contain_text(f"seed {seed}")
        words = page.locator("#turns .scene").nth(2).locator(".piece div").all_inner_texts()
        assert " ".join(words) == str(game.turns[0].scene).replace(",", "")


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("game?arm=greedy&task=dev-0", "the arm “greedy” has no game “dev-0”"),
        ("game?arm=gone&task=dev-0", "no games of an arm named “gone”"),
        ("game-2-92", "nothing at the address “#game-2-92”"),
        ("games?arm=gone&at=x", "no games with the arm “gone”"),
        ("%E0%A4?%", "nothing at the address"),
    ],
)
def test_an_unknown_address_says_so(visit, address, said):
    page = visit(address)
    expect(page.locator("main > section:visible")).to_contain_text(said)
    expect(page.locator("#list a:visible, .turn:visible")).to_have_count(0)


def test_families_sort_and_lead_to_their_games(visit, runs):
    arm = loaded(runs["forgetful"], first=10)
    rates = {name: figure.estimate for name, figure in zbench.score(arm).families.items()}
    page = visit("families")
    for order in ("ascending", "descending"):
        page.click("#families thead >> text=forgetful")
        expect(page.locator(f"[aria-sort={order}]")).to_have_text("forgetful")
        names = page.locator("#families tbody th").all_inner_texts()[: len(rates)]
        expected = sorted(rates.values(), reverse=order == "descending")
        assert [rates[name] for name in names] == expected
    best = page.locator("#families tbody tr").first
    games = {key: game for key, game in arm.games.items() if game.item.family == names[0]}
    assert best.locator(".prose").inner_text() in {g.hidden.rule.english for g in games.values()}
    best.locator("a[href*='arm=forgetful']").click()
    expect(page.locator("#list code")).to_have_text(list(games))


def test_search_finds_families_rules_and_ids(visit, runs):
    games = loaded(runs["greedy"], first=10).games
    task, game = list(games.items())[25]
    page = visit("games?arm=greedy")
    for text in (game.item.family, game.hidden.text.lower(), game.hidden.rule.english, task):
        page.fill("#filter-search", text)
        assert task in listed(page)
        assert len(listed(page)) < 10
        assert chosen(page)["search"] == text
    page.fill("#filter-search", "exactly  2")
    found = [key for key in games if "exactly 2" in games[key].hidden.rule.english]
    assert sorted(listed(page)) == sorted(found) != []


def test_a_game_opens_turn_by_turn_and_text_stays_text(visit, folder):
    facts = zbench.diagnose(loaded(folder / "wordy.jsonl")).games
    task, game = next(each for each in facts.items() if not each[1].submissions[-1].consistent)
    page = visit(f"game?{urlencode({'arm': MARKUP, 'task': task})}")
    expect(page).to_have_title(f"{MARKUP}, {task}: ✗ lost · zbench report")
    assert page.locator(".turn").count() == 2 + len(game.experiments) + len(game.submissions)
    assert page.locator(".clash polygon").count() > 0
    assert page.locator(".bits .number").first.inner_text() == f"{game.experiments[0].bits:.2f}"
    thoughts = page.locator("#game pre").all_text_contents()
    assert thoughts[:2] == [f"no action {MARKUP}", f"secret thought {MARKUP}"]
    assert "Replies that held no valid move: 1 of" in page.inner_text("#why")
    assert page.locator("#game summary").all_inner_texts()[:2] == ["Reply", "Thought"]
    number = page.locator("#why a").last.inner_text().removeprefix("Scene ")
    page.locator("#why a").last.click()
    expect(page.locator(".sought")).to_be_in_viewport()
    expect(page.locator(".sought")).to_contain_text(number)


def test_pieces_that_cannot_be_drawn_are_words(visit, folder):
    task, game = next(iter(loaded(folder / "cards.jsonl").games.items()))
    page = visit(f"game?arm=cards&task={task}")
    pieces = page.locator("#turns .scene").first.locator(".piece").all_inner_texts()
    assert ", ".join(pieces).replace("\n", " ") == str(game.item.seeds[0][0])
    assert page.locator("#game svg, #twins").count() == 0


def test_a_phone_cuts_off_no_cell(visit, folder):
    task = next(iter(loaded(folder / "wordy.jsonl").games))
    for address in (f"game?arm=greedy&task={task}", "games", "families", "diagnostics"):
        page = visit(address)
        page.eval_on_selector_all("details", "all => all.forEach(each => { each.open = true })")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        boxes = page.locator(".scroll:visible, td:visible, th:visible")
        assert boxes.evaluate_all("all => all.filter(b => b.scrollWidth > b.clientWidth)") == []
    assert MARKUP in page.locator("#leaderboard tbody th").all_inner_texts()


@pytest.mark.parametrize("prior", ["language", "catalog"])
def test_screen_json_csv_rows_and_page_give_one_answer(tab, cli, runs, tmp_path, prior, no_plots):
    files = "--json", "a.json", "--csv", "a.csv", "--games", "games.csv"
    screen = cli("diagnose", runs["forgetful"], "--prior", prior, *files).stdout
    line = next(each for each in screen.splitlines() if each.startswith("forgetful"))
    report = json.loads((tmp_path / "a.json").read_text())
    (sheet,) = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text()))
    rows = list(csv.DictReader(io.StringIO((tmp_path / "games.csv").read_text())))
    python = zbench.diagnose(loaded(runs["forgetful"]), prior=prior)
    address = zbench.report(runs["forgetful"], tmp_path / "page.html", prior=prior).as_uri()
    assert report["causes"]["stopping"]["estimate"] > 0
    for place, cause in enumerate(("reading", "choosing", "stopping")):
        share = report["causes"][cause]["estimate"]
        lost = [row["task_id"] for row in rows if row["cause"] == cause and row["tier"] != "T1"]
        assert share == float(sheet[cause]) == python.causes[cause].estimate
        assert share == pytest.approx(len(lost) / 50)  # each game has a class of its own
        assert float(line.split()[4 + place]) == pytest.approx(100 * share)
        tab.goto(address)
        assert table(tab, "#causes")["forgetful"][1 + place] == f"{100 * share:.1f}"
        if lost:
            tab.click(f"#causes a[href*='{cause}']")
            expect(tab.locator("#list code")).to_have_text(lost)


def test_the_wins_that_show_a_prior_are_listed(tab, tmp_path, no_plots):
    zbench.run("greedy", tmp_path / "greedy.jsonl", first=14)  # ten a tier are too few to be sure
    arm = loaded(tmp_path / "greedy.jsonl")
    games = zbench.diagnose(arm).games
    lucky = [k for k, g in games.items() if g.tier != "T1" and g.p_hidden and not g.reader_wins]
    tab.goto(zbench.report(arm, tmp_path / "page.html").as_uri())
    assert tab.locator(".verdicts a[href*='greedy']").count()
    tab.click(".verdicts a[href*='greedy']")
    expect(tab.locator("#list code")).to_have_text(lucky)
    tab.click("#list a")
    expect(tab.locator("#why")).to_contain_text("A win beyond its evidence")


def test_the_catalog_is_a_choice(tab, runs, tmp_path, no_plots):
    (arm,) = zbench.load(runs["greedy"], first=1)
    task = next(iter(arm.games))
    page = zbench.report(arm, tmp_path / "page.html", prior="catalog")
    tab.goto(f"{page.as_uri()}#game?arm=greedy&task={task}")
    expect(tab.locator("#game")).to_contain_text("Measured against greedy")
    best = VersionSpace(catalog("basic"), arm.games[task].item.seeds).best_experiment()
    assert tab.locator(".bits .number").nth(1).inner_text() == f"{best.bits:.2f}"
    assert "1 rule alive before it" in tab.locator(".turn").last.inner_text()
    assert "the rule was settled" in tab.inner_text("#why")


def test_an_unfinished_game_has_no_cause(tab, tmp_path, no_plots):
    game = transcript(finished=False)
    write_lines(tmp_path / "a.jsonl", [game | {"turns": game["turns"][:1]}])
    page = zbench.report(tmp_path / "a.jsonl", tmp_path / "page.html")
    tab.goto(f"{page.as_uri()}#games?outcome=unfinished")
    tab.click("#list a")
    expect(tab.locator("#why")).to_contain_text("The record ends here")
    assert (tab.locator("#why .cause").count(), tab.locator(".turn").count()) == (0, 2)
