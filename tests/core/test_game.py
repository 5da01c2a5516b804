import json

import pytest

from support import plain
from support.files import BLUE, RED, scene
from zendo_core import Experiment, Game, Interventions, Item, Submit, ZendoError
from zendo_core.game.moves import Malformed


def game(tier="T1", rule=RED, **interventions):
    item = Item("g", tier, "f", rule, ((scene("red", "green"), True), (scene("green"), False)))
    return Game(item, Interventions(**interventions))


def test_costs_and_the_observation():
    played = game()
    assert played.step(Experiment(scene("green", "red"))).label is True
    wrong = played.step(Submit(BLUE.upper()))
    assert wrong.label == plain.holds(RED, wrong.scene) != plain.holds(BLUE, wrong.scene)
    played.step(Experiment(scene(*["red"] * 4)))
    seen = json.loads(played.observation().to_text())
    assert [[source["type"] for source in entry["sources"]] for entry in seen.pop("evidence")] == [
        ["seed", "experiment"],
        ["seed"],
        ["counterexample"],
    ]
    assert seen == {
        "submissions": [{"rule": BLUE, "verdict": "wrong"}],
        "last_error": "a scene has 1 to 3 pieces in the basic world, not 4",
        "budget_remaining": 25,
        "submissions_remaining": 1,
        "costs": {"BUILD_EXPERIMENT": 1, "SUBMIT_FOR_REVIEW": 3},
        "constraints": {
            "max_pieces": 3,
            **{f"allowed_{name}s": values for name, values in plain.ATTRIBUTES.items()},
        },
        "available_actions": ["experiment", "submit"],
    }
    assert played.step(Submit("(not (forall y (!= (color y) RED)))")).correct
    assert played.outcome == "win"
    with pytest.raises(ZendoError, match="has ended"):
        played.step(Submit(RED))


def test_order_matters_only_in_a_row():
    played = game("T5")
    played.step(Experiment(scene("green", "red")))
    assert len(played.observation().evidence) == 3


def test_invalid_rules_use_up_submissions():
    played = game()
    assert played.step(Submit("(exists x (touching x x))")).fault == "invalid_rule"
    played.step(Submit("(" * 100_000))
    assert (played.outcome, played.budget) == ("loss", 24)


def test_the_game_is_lost_when_no_submission_is_affordable():
    played = game()
    while not played.outcome:
        played.step(Malformed("no_action", "nothing"))
    assert (played.outcome, played.budget, played.submissions_left) == ("loss", 2, 2)


def test_a_copy_goes_its_own_way():
    played = game()
    copy = played.copy()
    copy.step(Submit(RED))
    assert (played.outcome, played.budget, copy.outcome) == (None, 30, "win")


def test_submitting_false_does_not_spell_out_the_rule():
    items = [Item(str(k), "T1", "f", RED, game().item.seeds) for k in range(50)]
    assert len({Game(item).step(Submit("false")).scene for item in items}) > 40


@pytest.mark.parametrize(("force", "needed"), [(0, 0), (16, 16), (24, 24), (99, 24)])
def test_force(force, needed):
    played = game(force=force)
    while "submit" not in played.available_actions:
        played.step(Experiment(scene("blue")))
    assert played.num_experiments == needed


def test_actions_not_on_offer_cost_one():
    forced, capped = game(force=1), game(max_experiments=0)
    assert (
        forced.step(Submit(RED)).fault
        == capped.step(Experiment(scene("red"))).fault
        == "not_on_offer"
    )
    assert (forced.budget, forced.submissions_left, capped.budget) == (29, 2, 29)
    with pytest.raises(ZendoError, match="cannot force 2"):
        game(force=2, max_experiments=1)


def test_show():
    played = game(show_consistent=True)
    shown = json.loads(played.observation().to_text())["consistent_rules"]
    assert shown == {"count": played.version_space().alive, "of": 1765}
