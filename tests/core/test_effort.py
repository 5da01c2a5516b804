"""A catalog that takes long to build says so, and a check refuses one that takes too long."""

from pathlib import Path

import pytest

from zendo_core import Catalog, GameDefinition, ZendoError, cache, catalog, progress
from zendo_core.catalogs import effort

LONG_ROWS = {
    "version": 1,
    "name": "rows",
    "attributes": {"letter": list("ABCDEFGHIJKLM")},
    "worlds": {"row": {"max_pieces": 7, "ordered": True}},
    "tiers": {"only": {"world": "row"}},
    "families": [
        {
            "name": "variety",
            "tier": "only",
            "rule": "(and (= (distinct letter) {k}) (exists x {A:x}))",
            "values": {"k": [2, 3, 4, 5, 6, 7]},
        }
    ],
}
SHORT_ROWS = """
version = 1
name = "short-rows"
attributes.letter = ["A", "B", "C", "D"]
worlds.row = { max_pieces = 2, ordered = true }
tiers.only = { world = "row" }
families = [{ name = "some", tier = "only", rule = "(exists x {A:x})" }]
"""
RARE = [
    f"(and (= (count x true) 4) (forall x (and (= (color x) {color}) (= (shape x) BLOCK) "
    "(= (size x) SMALL) (= (orientation x) FLAT))))"
    for color in ("RED", "BLUE", "GREEN")
]


def test_a_game_within_each_limit_but_too_slow_is_refused_with_what_to_shrink():
    refusal = r"worlds.row: comparing 78 rules.* Lower max_pieces"
    with effort.limited(), pytest.raises(ZendoError, match=refusal):
        catalog(GameDefinition.from_json(LONG_ROWS).worlds[0])


def test_only_a_check_refuses_and_any_other_build_goes_on_with_progress(monkeypatch, caplog):
    monkeypatch.setattr(effort, "_WORK_A_WITNESS", effort.MAX_WORK)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    with effort.limited(), pytest.raises(ZendoError, match="times the work allowed"):
        Catalog.from_rules(RARE, "relational")
    with caplog.at_level("INFO", "zendo_core"):
        assert len(Catalog.from_rules(RARE, "relational")) == 3
    assert caplog.text.count("Comparing 3 rules in the relational world") == 1
    assert "Weighed 2 of 3 rules" in caplog.text


def test_a_game_that_its_check_refuses_can_be_played(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "folder_for", lambda package: tmp_path)
    monkeypatch.setattr(effort, "MAX_WORK", 1)
    Path("slow.toml").write_text(SHORT_ROWS)
    assert "times the work allowed" in cli("game", "slow.toml", status=2).stderr
    cli("run", "--player", "greedy", "--game", "slow.toml", "--first", 1, "--out", "a.jsonl")
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1
    cli("game", "slow.toml")
