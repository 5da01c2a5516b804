"""The whole rule language: its search and its passes, each beside a peer on one thread."""

import random
import re

import numpy as np
import pytest

import language_peers
import zbench
from zendo_core import VersionSpace, equivalent, language
from zendo_core.definitions import STANDARD
from zendo_core.labelling.histories import Histories
from zendo_core.languages.pools import Pool
from zendo_core.languages.search import search

BASIC = STANDARD.world_of("basic")
SWAPS = [("and", "or"), ("exists", "forall"), ("=", "!="), ("odd", "even"), (">", "<=")]


@pytest.fixture(scope="module")
def games():
    """The seeds and `occam`'s experiments, in the dev games of the basic world."""
    items = [item for item in zbench.manifest().items if item.world is BASIC]
    seeds = Histories.of([item.seeds for item in items], BASIC)
    return seeds.then(language(BASIC).ideal_paths(seeds, [item.rule for item in items]).experiments)


def test_the_search(race):
    depth = 5 if race.timed else 4
    pool = Pool(BASIC)
    (ours, seconds), (theirs, peer) = race.in_turns(
        lambda: search(pool, depth, threads=1),
        lambda: search(language_peers.NumpyPool(BASIC), depth, threads=1),
        rounds=3,
    )
    assert np.array_equal(ours["nodes"], theirs["nodes"])
    race.versus("the basic language to 5 nodes", seconds, "packed NumPy", peer, 10)


def test_what_each_step_leaves(race, games):
    rules = language(BASIC)
    peer = language_peers.NumpyPass(rules._classes)
    one = games.take(np.array([100]))
    word = games.take(np.arange(100, 100 + np.searchsorted(games.lengths[100:].cumsum(), 65)))
    (all_ours, batch), (ours, alone), (theirs, peer_alone), (_, peer_word) = race.in_turns(
        lambda: rules.summaries(games, threads=1),
        lambda: rules.summaries(one, threads=1),
        lambda: peer.alive(one),
        lambda: peer.alive(word),
        rounds=3,
    )
    assert np.array_equal(ours[:, 0], theirs.sum(axis=1))
    assert np.array_equal(ours, all_ours[games.offsets[100] : games.offsets[101]])
    job = "each step's alive count and weight in the language"
    each = batch / games.num_games
    race.versus(f"{job}, one of 300 games", each, "packed NumPy", peer_word / word.num_games, 15)
    race.versus(f"{job}, one game alone", alone, "packed NumPy", peer_alone, 2)


def test_one_more_scene(race, games):
    """Each game's first step with under 1% of classes alive, which is its slowest such step."""
    rules = language(BASIC)
    peer = language_peers.NumpyPass(rules._classes)
    moves = []
    for game in range(0, games.num_games, 30):
        space = VersionSpace(rules)
        for step in games.evidence(game, BASIC):
            if 100 * space.alive < len(rules):
                moves.append((space, step))
                break
            space = space.observe(*step)
    one_scene = Histories.of([[moves[0][1]]], BASIC)
    (alive, ours), (_, whole_pass) = race.in_turns(
        lambda: [space.observe(*step).alive for space, step in moves], lambda: peer.alive(one_scene)
    )
    rows = [space._bits & rules.rows([scene])[0] for space, (scene, _) in moves]
    positive = np.bitwise_count(rows).sum(axis=1)
    for (space, (_, label)), count, after in zip(moves, positive, alive, strict=True):
        assert after == (count if label else space.alive - count)
    job = "one more scene, with under 1% of the language alive"
    race.versus(job, ours / len(moves), "a pass in packed NumPy", whole_pass, 10)


def test_the_shortest_rule(race, games):
    """cvc5 gets a game of each tier."""
    rules = language(BASIC)
    chosen = [0, 40, 100, 250] if race.timed else [0]

    def each_alone():
        return [rules.leaders(games.take(np.array([game])), threads=1)[0] for game in chosen]

    def synthesise():
        evidence = (games.evidence(game, BASIC) for game in chosen)
        return [language_peers.cvc5_fits(each, BASIC.vocabulary) for each in evidence]

    leaders, ours = race.ours(each_alone, 5)
    found, peer = race.other(synthesise, 1)
    assert all(found)
    assert leaders == rules.leaders(games)[chosen].tolist()
    count = len(chosen)
    race.versus("the shortest rule that fits one game", ours / count, "cvc5", peer / count, 300)


def neighbours(rules, count):
    """Rules of the language's own shapes: a random class's wording, with one word changed."""
    rng = random.Random(0)
    kinds = [*SWAPS, *STANDARD.vocabulary.attributes.values()]
    others = {word: [each for each in kind if each != word] for kind in kinds for word in kind}
    for _ in range(count):
        words = re.split(r"([() ])", rules.text_of(rng.randrange(len(rules))))
        place = rng.choice([k for k, word in enumerate(words) if word in others] or [0])
        words[place] = rng.choice(others.get(words[place], [""]))
        yield "".join(words)


@pytest.mark.parametrize("world", ["relational", "counting"])
def test_how_often_a_pool_merges_two_classes(race, world):
    """Each rule is within the depth, so it has a class unless it is constant or was merged."""
    rules = language(world)
    sample = list(neighbours(rules, 2000 if race.timed else 50))
    lost, _ = race.ours(lambda: [rule for rule in sample if rules.index_of(rule) is None], 1)
    merged = [
        rule for rule in lost if not any(equivalent(rule, c, world) for c in ("true", "false"))
    ]
    assert len(lost) < len(sample) / 2
    race.row(
        "merges",
        world=world,
        classes=f"{len(rules):,}",
        rules_merged=f"{len(merged)} of {len(sample):,}",
    )
