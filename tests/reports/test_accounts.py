"""Every account of the demo's players, against the game's turns and a plain version space."""

import functools
import math

import pytest

import zbench
from zbench.analysis.diagnosis.grounds import Ground
from zbench.analysis.diagnosis.walkthrough import walk_through
from zbench.cli.demo import PLAYERS
from zbench.reports.layouts.accounts import account_of
from zendo_core import VersionSpace, equivalent, label, language


@pytest.fixture(scope="module")
def arm_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")

    @functools.cache
    def arm_of(player):
        zbench.run(player, folder / f"{player}.jsonl", first=4)
        return zbench.load(folder / f"{player}.jsonl")[0]

    return arm_of


@pytest.mark.parametrize("prior", ["language", "catalog"])
@pytest.mark.parametrize("player", PLAYERS)
def test_an_account_agrees_with_its_turns(arm_of, player, prior):
    ground = Ground(arm_of(player).game_table(), prior)
    winners = ground.replayed.wins().T.tolist()
    for walk, wins in zip(walk_through(ground), winners, strict=True):
        space = ground.space_of(walk.game.item.world)
        check_turns(walk, space)
        assert walk.cause == (None, "reading", "choosing", "stopping", "beyond")[wins.index(1)]
        if walk.cause:
            check_guesses(walk)
        if walk.cause == "reading":
            check_reader(walk, space, prior)


@pytest.mark.demo
@pytest.mark.parametrize("player", PLAYERS)
def test_every_lost_game_of_the_demo_agrees_with_its_turns(player, tmp_path):
    zbench.run(player, tmp_path / "all.jsonl")
    ground = Ground(zbench.load(tmp_path / "all.jsonl")[0].game_table(), "language")
    for walk in walk_through(ground):
        assert (walk.cause is None) == (walk.game.outcome == "win")
        if walk.cause:
            check_guesses(walk)
        if walk.cause == "reading":
            check_reader(walk, ground.space_of(walk.game.item.world), "language")


def test_a_whole_run_of_misreadings_agrees_with_its_turns(runs):
    ground = Ground(zbench.load(runs["forgetful"])[0].game_table(), "catalog")
    misread = [walk for walk in walk_through(ground) if walk.cause == "reading"]
    assert len(misread) == 153
    for walk in misread:
        check_guesses(walk)
        check_reader(walk, ground.space_of(walk.game.item.world), "catalog")


def test_a_hidden_rule_that_leads_in_a_lost_game_is_explained(runs):
    (arm,) = zbench.load(runs["forgetful"], first=12)
    walks = [walk for walk in walk_through(Ground(arm.game_table(), "language")) if walk.cause]
    endings = set()
    for walk in walks:
        check_guesses(walk)
        if "hidden rule leads" in (last := " ".join(account_of(walk).mistakes)):
            rules = language(walk.game.item.world)
            *earlier, guess = walk.game.turns
            shown = [*walk.game.item.seeds, *((turn.scene, turn.label) for turn in earlier)]
            is_tied = VersionSpace(rules, shown).w0(guess.rule) > 0
            assert last.endswith("just as likely.") == is_tied
            endings.add(is_tied)
    assert endings == {True, False}


def check_turns(walk, space):
    item = walk.game.item
    alive = VersionSpace(space, item.seeds)
    shown = list(item.seeds)
    for moment in walk.moments:
        turn = moment.turn
        assert moment.alive == alive.alive
        assert bool(moment.advice.leaders) == bool(alive.alive)
        for rule, chance in moment.advice.leaders[:1]:
            assert fits(rule, shown, item.world)
            assert chance == pytest.approx(alive.p_ideal)
        if turn.action == "experiment":
            assert moment.expected_bits == pytest.approx(alive.information(turn.scene), abs=1e-9)
        elif turn.action == "submit":
            assert bool(moment.contradicts) != fits(turn.rule, shown, item.world)
        if turn.correct:
            check_luck(" ".join(account_of(walk).sentences), turn.rule, alive)
        if turn.scene:
            shown.append((turn.scene, turn.label))
            alive = alive.observe(turn.scene, turn.label)
        if turn.action == "experiment" and alive.alive:
            assert moment.bits == pytest.approx(math.log2(moment.alive / alive.alive))


def check_guesses(walk):
    item, account = walk.game.item, account_of(walk)
    rights = [bool(g.rule) and equivalent(g.rule, item.rule, item.world) for g in walk.replay]
    assert rights == [False] * (len(rights) - 1) + [walk.cause != "beyond"]
    assert ["Correct" in told.text for told in account.guesses] == rights
    for guess, told in zip(walk.replay, account.guesses, strict=True):
        if told.counterexample:
            assert fits(item.rule, [told.counterexample], item.world)
            assert not fits(guess.rule, [told.counterexample], item.world)
    ran = sum(turn.action == "experiment" for turn in walk.game.turns)
    if walk.cause in ("reading", "choosing"):
        assert sum(guess.experiments for guess in walk.replay) <= ran
    last, said = walk.moments[-1], " ".join(account.mistakes)
    leads = any(equivalent(rule, item.rule, item.world) for rule, _ in last.advice.leaders[:1])
    assert ("hidden rule leads" in said) == (leads and walk.cause != "reading")
    if "a counterexample that a reader lacks" in said:
        assert any(turn.action == "submit" for turn in walk.game.turns[:-1])
    if walk.cause == "stopping" and not any(turn.rule for turn in walk.game.turns[:-2]):
        assert sum(guess.experiments for guess in walk.replay) > ran
    if walk.cause == "stopping" and walk.ideal == "greedy":
        assert all(moment.alive > 1 for moment in walk.moments if moment.turn.action == "submit")


def check_reader(walk, space, prior):
    """The reader's guesses follow from the turns and the counterexamples that the account shows."""
    alive = VersionSpace(space, walk.game.item.seeds)
    turns = iter(walk.game.turns)
    for guess, told in zip(walk.replay, account_of(walk).guesses, strict=True):
        theirs = None
        for turn in turns:
            if turn.action == "submit":
                theirs = turn.scene and (turn.scene, turn.label)
                break
            alive = alive.observe(turn.scene, turn.label)
        assert alive.w0(guess.rule) > 0
        if "Correct" in told.text:
            check_luck(told.text, guess.rule, alive)
        for answer in filter(None, [told.counterexample, prior == "catalog" and theirs]):
            alive = alive.observe(*answer)


def check_luck(text, rule, alive):
    index = alive.catalog.index_of(rule)
    weights = alive.catalog.weights
    is_lucky = index is not None and weights[index] / weights[alive.indexes].sum() < 0.5 - 1e-9
    assert ("luck" in text) == is_lucky
    assert (f"{alive.alive:,} rules were alive" in text) == is_lucky


def fits(rule, evidence, world):
    scenes, labels = zip(*evidence, strict=True)
    return list(label(rule, list(scenes), world)) == list(labels)
