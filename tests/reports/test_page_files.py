"""What `report` writes, and what it refuses. None of this needs a browser."""

import itertools
import xml.etree.ElementTree as ElementTree

import pytest

import zbench
from support.files import transcript, write_lines
from zbench.players import Reply
from zbench.reports.page import figures
from zbench.reports.page.content import analyse
from zendo_core import ZendoError


def test_a_page_holds_thoughts_and_replies_unless_told_otherwise(tmp_path, no_plots):
    run = tmp_path / "a.jsonl"
    reply = Reply("no action <", "secret thought")
    zbench.run(lambda _: reply, run, tiers="T1", first=1, keep_going=True)
    full = zbench.report(run, tmp_path / "full.html").read_text()
    bare = zbench.report(run, tmp_path / "bare.html", reasoning=False).read_text()
    for phrase in ("secret thought", "no action \\u003c"):
        assert phrase in full
        assert phrase not in bare


def test_a_report_replaces_no_games_and_mixes_up_no_arms(small_run, runs):
    before = small_run.read_bytes()
    arms = zbench.load(small_run)
    with pytest.raises(ZendoError, match="already reads"):
        zbench.report(arms, small_run)
    with pytest.raises(ZendoError, match="would be lost"):
        zbench.report(zbench.load(runs["greedy"], first=1), small_run)
    with pytest.raises(ZendoError, match='2 arms are named "small"'):
        zbench.report([*arms, small_run], small_run.with_suffix(".html"))
    with pytest.raises(ZendoError, match="expected arms"):
        zbench.report([], small_run.with_suffix(".html"))
    with pytest.raises(ZendoError, match="expected language or catalog"):
        zbench.report(arms, small_run.with_suffix(".html"), prior="wide")
    assert small_run.read_bytes() == before


def test_figures_for_a_paper(cli, tmp_path):
    zbench.run("hasty", "a.jsonl", arm="$\\x$ <b>", first=1, hypotheses=True)
    write_lines(tmp_path / "open.jsonl", [transcript(turns=[], finished=False)])
    cli("report", "a.jsonl", "open.jsonl", "--figures", "plots")
    for name in ("causes", "win-rates", "tiers", "alive", "right-by", "calibration"):
        assert ElementTree.parse(f"plots/{name}.svg").getroot().tag.endswith("svg")
        assert (tmp_path / "plots" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert "<h3>Calibration</h3>" in (tmp_path / "report.html").read_text()


def test_the_ideal_curve_under_the_catalog_is_that_of_greedys_run(runs):
    (arm,) = zbench.load(runs["greedy"], first=4)
    report = analyse(arm, "catalog", 0.95)
    assert report.ideal_alive == report.alive
    assert report.alive[0] > report.alive[-1] == 1


def test_the_names_of_many_tiers_do_not_overlap(tmp_path, monkeypatch):
    rows = "".join(f"t{k},level {k % 40},{k % 3 > 0:d}\n" for k in range(160))
    (tmp_path / "t.csv").write_text(f"task_id,tier,win\n{rows}")
    reports = [analyse(arm, "catalog", 0.95) for arm in zbench.load(tmp_path / "t.csv")]
    (plot,) = (plot for plot in figures.plots_for(reports) if plot.name == "tiers")
    drawn = []
    monkeypatch.setattr(figures.Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))
    figures.render(plot, reports, "svg")
    drawn[0].draw_without_rendering()
    boxes = [name.get_window_extent() for name in drawn[0].axes[0].get_yticklabels()]
    assert len(boxes) == 40
    assert all(upper.y0 >= lower.y1 for upper, lower in itertools.pairwise(boxes))
