import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zbench
from support import DATA
from zbench.formats.played.referee import refereed
from zbench.formats.played.table import GameTable
from zendo_core import Experiment, Game, Interventions, Submit, catalog, label, random_scenes
from zendo_core.game.moves import Malformed

ITEMS = zbench.manifest().items
RED = "(not (forall x (!= (color x) RED)))"


@st.composite
def games(draw):
    item = draw(st.sampled_from(ITEMS))
    game = Game(item, Interventions(budget=draw(st.integers(3, 14)), submissions=3))
    actions = [
        *map(Experiment, random_scenes(item.world, 4, draw(st.integers(0, 99)))),
        *map(Submit, [item.rule, RED, "(exists x0 (= (size x0) LARGE))", "false", "(oops"]),
        Malformed("cut_off", "too long"),
    ]
    for action in draw(st.lists(st.sampled_from(actions), max_size=8)):
        if not game.outcome:
            game.step(action)
    return game


def told(games):
    return [(game.item, game.turns, game.outcome) for game in games]


@settings(max_examples=30, deadline=None)
@given(st.lists(games(), max_size=4), st.lists(games(), max_size=4))
def test_a_table_gives_back_its_games_however_it_is_cut_and_joined(some, others):
    both = some + others
    table = GameTable.joined([GameTable.of(some), pickle.loads(pickle.dumps(GameTable.of(others)))])
    assert told(refereed(table)) == told(both)
    assert told(table.take(range(len(both))[::-2])) == told(both[::-2])
    cut_off = [sum(turn.fault == "cut_off" for turn in game.turns) for game in both]
    assert table.bad_replies()[1].tolist() == cut_off


@settings(max_examples=30, deadline=None)
@given(games())
def test_what_a_submission_mislabels_is_what_labelling_its_evidence_gives(game):
    table, world = GameTable.of([game]), game.item.world
    for number, turn in enumerate(game.turns):
        if turn.action == "submit":
            scenes, shown = zip(*game.item.evidence(game.turns[:number]), strict=True)
            wrong = [a != b for a, b in zip(label(turn.rule, scenes, world), shown, strict=True)]
            _, steps = table.mislabelled(table.offsets[:1] + 2 + number, world)
            places = table.count_before(table.has_scene)[steps].tolist()
            assert places == [place for place, is_wrong in enumerate(wrong) if is_wrong]


@pytest.mark.parametrize("name", ["transcripts.jsonl", "run-v2.jsonl.gz"])
def test_an_arm_survives_pickling(name):
    arms = zbench.load(DATA / name)
    assert pickle.loads(pickle.dumps(arms)) == arms


def test_a_manifest_written_by_hand(tmp_path):
    seeds = [("red block small flat", True), (["blue block small flat"], False)]
    item = {"task_id": "a", "tier": "t1", "rule": RED}
    item["seeds"] = [{"scene": scene, "label": label} for scene, label in seeds]
    path = tmp_path / "m.json"
    path.write_text(
        json.dumps({"format": "zbench-manifest", "version": 1, "name": "m", "items": [item]})
    )
    (read,) = zbench.manifest(path).items
    assert (read.tier, read.family) == ("T1", catalog(read.world).find(RED).family)
    assert [str(scene) for scene, _ in read.seeds] == [
        "red block small flat",
        "blue block small flat",
    ]
    path.write_text(path.read_text().replace("blue", "red"))
    with pytest.raises(zbench.MismatchError, match='"a", seed 2: the hidden rule labels'):
        zbench.manifest(path)
