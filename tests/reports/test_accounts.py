"""Every account of the demo's players, against the game's turns and a plain version space."""

import functools
import math

import pytest
from msgspec.structs import replace

import zbench
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.walkthrough import walk_through
from zbench.cli.demo import PLAYERS
from zbench.reports.layouts.accounts import account_of
from zendo_core import VersionSpace, label


@pytest.fixture(scope="module")
def arm_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")

    @functools.cache
    def arm_of(player):
        zbench.run(player, folder / f"{player}.jsonl", first=3)
        return zbench.load(folder / f"{player}.jsonl")[0]

    return arm_of


@pytest.mark.parametrize("prior", ["language", "catalog"])
@pytest.mark.parametrize("player", PLAYERS)
def test_an_account_agrees_with_its_turns(arm_of, player, prior):
    measured = Measurement(arm_of(player).game_table(), prior)
    for walk in walk_through(measured):
        space = measured.space_of(walk.game.item.world)
        check_turns(walk, space)
        check_account(walk, space)


def check_turns(walk, space):
    item = walk.game.item
    alive = VersionSpace(space, item.seeds)
    shown = list(item.seeds)
    for moment in walk.moments:
        turn = moment.turn
        assert moment.belief.alive == alive.alive
        assert bool(moment.belief.rule) == bool(alive.alive)
        if moment.belief.rule:
            assert fits(moment.belief.rule, shown, item.world)
            assert moment.belief.chance == pytest.approx(alive.p_ideal)
        if turn.action == "experiment":
            assert moment.expected_bits == pytest.approx(alive.information(turn.scene), abs=1e-9)
        elif turn.action == "submit":
            assert bool(moment.contradicts) != fits(turn.rule, shown, item.world)
        if turn.scene:
            shown.append((turn.scene, turn.label))
            alive = alive.observe(turn.scene, turn.label)
        if turn.action == "experiment" and alive.alive:
            assert moment.bits == pytest.approx(math.log2(moment.belief.alive / alive.alive))


def check_account(walk, space):
    item, account = walk.game.item, account_of(walk)
    said = " ".join(account.sentences)
    assert (account.title == "Why it was lost") == (walk.game.outcome == "loss")
    hidden = space.index_of(item.rule)
    assert ("longer than any" in said) == (hidden is None)
    if hidden is None:
        return
    shown = item.evidence(walk.game.turns[:-1])
    spaces = [VersionSpace(space, shown[:k]) for k in range(2, len(shown) + 1)]
    chances = [space.weights[hidden] / space.weights[each.indexes].sum() for each in spaces]
    settled = next((k for k, chance in enumerate(chances) if chance > 0.5 + 1e-9), None)
    if settled is None:
        assert f"among {spaces[-1].alive:,} rules alive" in said
    else:
        assert said.startswith(f"After scene #{settled + 2} " if settled else "After the seeds ")
    for number in account.contradicted:
        assert not fits(walk.game.turns[-1].rule, [shown[number - 1]], item.world)


def test_a_player_that_submits_the_shortest_rule_never_wins_beyond_its_evidence(arm_of):
    def titles(player):
        walks = walk_through(Measurement(arm_of(player).game_table(), "language"))
        return {account_of(walk).title for walk in walks}

    assert "A win beyond its evidence" in titles("greedy") - titles("aimless")


@pytest.mark.parametrize(("chance", "told"), [(0.502, "just over 50%"), (0.51, "51%")])
def test_a_settled_rule_never_has_an_even_chance(arm_of, chance, told):
    walk = next(walk_through(Measurement(arm_of("greedy").game_table(), "catalog")))
    account = account_of(replace(walk, facts=replace(walk.facts, p_hidden=chance)))
    assert account.sentences[0].endswith(f"it had a chance of {told}.")


def fits(rule, evidence, world):
    scenes, labels = zip(*evidence, strict=True)
    return list(label(rule, list(scenes), world)) == list(labels)
