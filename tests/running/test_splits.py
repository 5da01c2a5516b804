import json
import statistics
from collections import Counter

import pytest

import zbench
from support import plain
from support.files import read_lines
from zbench.running.splits import SECRET_VARIABLE
from zendo_core import Game, ZendoError
from zendo_core.catalogs.catalog import split_classes


def test_dev_has_its_shape_and_never_changes():
    dev = zbench.manifest()
    assert Counter(item.tier for item in dev.items) == {
        "T1": 30,
        "T2": 60,
        "T3": 150,
        "T4": 60,
        "T5": 100,
        "T6": 60,
    }
    assert set(Counter(item.rule for item in dev.items).values()) == {2}
    assert len({item.task_id for item in dev.items}) == 460
    assert all(
        [plain.holds(item.rule, scene) for scene, _ in item.seeds] == [True, False]
        for item in dev.items
    )
    assert dev.hash[:16] == "2f2bd5bc4bb9ed9b"


def test_no_class_is_in_two_splits():
    splits = split_classes()
    texts = [each.text for split in splits.values() for family in split.values() for each in family]
    assert len(texts) == len(set(texts)) == 1765 + 682 + 431
    sizes = {
        name: {family: len(own) for family, own in split.items()} for name, split in splits.items()
    }
    assert sizes["dev"] == sizes["sealed"]
    assert [sizes["dev"][name] for name in ("pair-same", "same-across", "parity", "parity-2")] == [
        1,
        8,
        2,
        9,
    ]


def test_the_seeds_leave_as_much_open_as_published():
    spaces = [Game(item).version_space() for item in zbench.manifest().items if item.tier < "T5"]
    assert 215 <= statistics.median(space.alive for space in spaces) <= 265
    assert 0.06 <= statistics.mean(space.p_ideal for space in spaces) <= 0.085


def test_two_a_family_spreads_over_classes(tmp_path):
    zbench.run("seed-only", tmp_path / "a.jsonl", per_family=2)
    score = zbench.score(*zbench.load(tmp_path / "a.jsonl"))
    assert (score.items, score.headline.items, score.complete) == (102, 92, True)
    assert score.tiers["T3"].classes == 20


def test_tiers_are_interleaved(runs):
    games = [record["tier"] for record in read_lines(runs["greedy"]) if record["type"] == "game"]
    assert len(set(games[:6])) == 6
    assert Counter(games[:230])["T3"] == 75


def test_sealed_seeds_come_from_the_secret(tmp_path, monkeypatch):
    monkeypatch.delenv(SECRET_VARIABLE, raising=False)
    with pytest.raises(ZendoError, match=SECRET_VARIABLE):
        zbench.manifest("sealed")
    monkeypatch.setenv(SECRET_VARIABLE, "another")
    other = zbench.manifest("sealed")
    monkeypatch.setenv(SECRET_VARIABLE, "open sesame")
    assert [item.rule for item in other.items] == [
        item.rule for item in zbench.manifest("sealed").items
    ]
    assert other.items[0].seeds != zbench.manifest("sealed").items[0].seeds
    zbench.run("greedy", tmp_path / "s.jsonl", manifest="sealed", first=1)
    monkeypatch.delenv(SECRET_VARIABLE)
    assert "sesame" not in (tmp_path / "s.jsonl").read_text()
    assert "sealed items" in read_lines(tmp_path / "s.jsonl")[0]["notice"]
    assert zbench.load(tmp_path / "s.jsonl", verify=True)[0].verified


def test_a_manifest_file_round_trips_and_guards_its_hash(tmp_path):
    path = tmp_path / "m.json"
    zbench.manifest().save(path)
    assert zbench.manifest(path) == zbench.manifest()
    stored = json.loads(path.read_text())
    for change, cause in (
        ({"items": stored["items"][1:]}, "do not match the hash"),
        ({"version": 4}, "newer"),
    ):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(ZendoError, match=cause):
            zbench.manifest(path)
