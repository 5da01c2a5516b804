"""A catalog that takes long to build says so, and one that takes too long is refused."""

import pytest

from zendo_core import Catalog, GameDefinition, ZendoError, catalog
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
RARE = [
    f"(and (= (count x true) 4) (forall x (and (= (color x) {color}) (= (shape x) BLOCK) "
    "(= (size x) SMALL) (= (orientation x) FLAT))))"
    for color in ("RED", "BLUE", "GREEN")
]


def test_a_game_within_each_limit_but_too_slow_is_refused_with_what_to_shrink():
    with pytest.raises(ZendoError, match=r"worlds.row: comparing 78 rules.* Lower max_pieces"):
        catalog(GameDefinition.from_json(LONG_ROWS).worlds[0])


def test_rules_that_the_pool_cannot_tell_apart_count_and_the_limit_can_be_lifted(
    monkeypatch, caplog
):
    monkeypatch.setattr(effort, "_WORK_A_WITNESS", effort.MAX_WORK)
    with pytest.raises(ZendoError, match=effort.NO_LIMIT):
        Catalog.from_rules(RARE, "relational")
    monkeypatch.setenv(effort.NO_LIMIT, "1")
    with caplog.at_level("INFO", "zendo_core"):
        assert len(Catalog.from_rules(RARE, "relational")) == 3
    assert caplog.text.count("Comparing 3 rules in the relational world") == 1
