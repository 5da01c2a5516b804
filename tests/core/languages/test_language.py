"""What a language answers, held against the plain labels of each of its rules."""

import functools
import pickle

import numpy as np
import pytest

from support import plain
from support.games import small_world
from support.spaces import leaders_after, trace
from zbench.analysis.diagnosis.priors import classes_of
from zendo_core import GameDefinition, VersionSpace, VersionSpaces, label, language, random_scenes
from zendo_core.hypotheses import NEVER, NO_CLASS
from zendo_core.labelling.circuits import unpack
from zendo_core.labelling.histories import Histories
from zendo_core.labelling.scene_arrays import all_scenes, scene_from
from zendo_core.languages import classes, occam, survivors
from zendo_core.languages.language import Language
from zendo_core.languages.pools import Pool
from zendo_core.languages.search import search

ATTRIBUTES = {"color": ["RED", "BLUE"], "size": ["SMALL", "MEDIUM", "LARGE"]}
DEEP = (
    "(and (exists x (exists y (and (larger x y) (= (color y) RED)))) "
    "(odd (count x (or (= (color x) RED) (= (size x) SMALL)))))"
)


class Plain:
    """The language as a table of labels, and `occam` as its definition reads."""

    def __init__(self):
        self.world = small_world(ATTRIBUTES, "size", 3, False)
        self.rules = language(self.world, 5)
        self.scenes = [scene_from(row, self.world) for row in all_scenes(self.world)]
        self.table = np.array([self.labels(each.text) for each in self.rules])
        self.sizes = np.array([each.rule.nodes for each in self.rules])
        self.weights = np.array([1 / (self.sizes <= size).sum() for size in self.sizes])

    def labels(self, rule):
        form = plain.read(rule)
        return [plain.value(form, scene.to_json(), {}, ATTRIBUTES) for scene in self.scenes]

    def alive(self, evidence):
        fits = np.ones(len(self.table), bool)
        for scene, shown in evidence:
            fits &= self.table[:, self.scenes.index(type(scene)(sorted(scene)))] == shown
        return np.flatnonzero(fits)

    def experiment(self, alive):
        weights = self.weights[alive[:128]]
        gaps = abs(weights @ self.table[alive[:128]] / weights.sum() - 0.5)
        return self.scenes[np.flatnonzero(gaps <= gaps.min() + 1e-12)[0]]

    def games(self, count=24):
        """Hidden rules, one of them beyond the depth, with 0 to 100 labelled scenes each."""
        rules = [DEEP] + [self.rules[k * k * 3 % len(self.rules)].text for k in range(1, count)]
        lengths = [100, *(k % 7 for k in range(1, count))]
        scenes = [random_scenes(self.world, length, k) for k, length in enumerate(lengths)]
        labels = [label(*own, self.world) for own in zip(rules, scenes, strict=True)]
        return rules, [list(zip(*own, strict=True)) for own in zip(scenes, labels, strict=True)]


@pytest.fixture
def truth():
    return the_truth()


the_truth = functools.cache(Plain)


@pytest.mark.parametrize("is_cramped", [False, True])
def test_each_step_has_the_alive_classes_and_their_weights(truth, monkeypatch, is_cramped):
    if is_cramped:
        monkeypatch.setattr(classes, "_STEPS_AT_ONCE", 9)
        monkeypatch.setattr(classes, "_WIDE_PART", 1024)
        monkeypatch.setattr(classes, "_NARROW_PART", 1024)
    _, games = truth.games()
    for evidence, steps in zip(games, trace(truth.rules, games), strict=True):
        for step, summary in enumerate(steps):
            alive = truth.alive(evidence[: step + 1])
            weights, sizes = truth.weights[alive], truth.sizes[alive].astype(float)
            fewest = sizes.min(initial=np.inf)
            top = weights.max(initial=0)
            expected = len(alive), weights.sum(), top, (sizes == fewest).sum(), fewest
            assert tuple(summary) == pytest.approx(expected)
    firsts = [next(iter(truth.alive(evidence)), NO_CLASS) for evidence in games]
    assert firsts[0] == NO_CLASS
    assert truth.rules.leaders(Histories.of(games, truth.world)).tolist() == firsts


def test_a_barred_class_does_not_lead(truth):
    start = Histories.of([[]] * 3, truth.world)
    assert truth.rules.leaders(start, [(), (0,), range(24)]).tolist() == [0, 1, 24]


def test_version_spaces_take_a_language(truth):
    _, games = truth.games(8)
    batch = VersionSpaces.of(truth.rules, games)
    for game, evidence in enumerate(games[1:], start=1):
        alive = truth.alive(evidence)
        space = VersionSpace(truth.rules, evidence)
        assert space.indexes.tolist() == batch[game].indexes.tolist() == alive.tolist()
        (best,) = space.posterior(1)
        assert best.rule_class.index == alive[0]
        share = truth.weights[alive[0]] / truth.weights[alive].sum()
        assert best.probability == pytest.approx(share) == batch.p_ideal[game]
        scene, bits = space.best_experiment()
        assert scene == truth.experiment(alive)
        assert bits == pytest.approx(space.information(scene))
    assert batch[0].posterior() == []
    assert DEEP not in batch[0]
    stepped, labels = batch.experiment([truth.scenes[40]] * 8, range(8))
    assert labels.tolist() == truth.table[:8, 40].tolist()
    assert stepped.alive[3] == len(truth.alive([*games[3], (truth.scenes[40], labels[3])]))


@pytest.mark.parametrize("listed_cost", [1, 4, 10**9])
def test_survivors_are_the_same_whether_they_are_listed_or_not(truth, monkeypatch, listed_cost):
    monkeypatch.setattr(survivors, "_LISTED_COST", listed_cost)
    monkeypatch.setattr(survivors, "_MOST_SHARING", 1)
    hidden = np.repeat([3, 300, 900], 2)
    batch = VersionSpaces.start(truth.rules, 6)
    alone = VersionSpace(truth.rules)
    games = [[] for _ in hidden]
    for turn in range(8):
        scenes = random_scenes(truth.world, 6, turn)
        scenes[3] = scenes[2]
        scenes[5] = scenes[5] if turn % 2 else None
        batch, labels = batch.experiment(scenes, hidden, threads=1 + turn % 2)
        for evidence, scene, shown in zip(games, scenes, labels.tolist(), strict=True):
            evidence += [(scene, shown)] if scene else []
        alive = [truth.alive(evidence) for evidence in games]
        assert [batch[k].indexes.tolist() for k in range(6)] == [a.tolist() for a in alive]
        assert batch.alive.tolist() == list(map(len, alive))
        assert all(index in own for index, own in zip(hidden, alive, strict=True))
        alone = alone.observe(*games[0][-1])
        assert (alone.indexes.tolist(), alone.p_ideal) == (alive[0].tolist(), batch.p_ideal[0])
    assert batch._spaces[2] is batch._spaces[3]
    assert (batch._spaces[0].members is None) == (listed_cost > 4)


def test_a_path_is_played_once_for_all_processes(truth, tmp_path, monkeypatch):
    rules, games = truth.games(4)
    starts = Histories.of([evidence[:2] for evidence in games], truth.world)
    arrays = search(Pool(truth.world), 5)
    file = tmp_path / "paths"
    played = []
    play = occam.play
    monkeypatch.setattr(occam, "play", lambda *args: played.append(len(args[2])) or play(*args))

    def leaders(count):
        own = starts.take(np.arange(count)), rules[:count]
        return Language(truth.world, arrays, file).ideal_paths(*own).leaders.tolist()

    two = leaders(2)
    assert leaders(4)[: len(two)] == leaders(2) == two
    file.write_bytes(file.read_bytes().replace(b"\0\0", b"\0\1", 1))
    assert leaders(2) == two
    assert played == [2, 2, 2]


def test_occam_plays_as_its_definition_reads(truth):
    rules, games = truth.games()
    games[0] = games[0][:2]
    starts = Histories.of(games, truth.world)
    short = truth.rules.ideal_paths(starts, rules, most=2)
    paths = truth.rules.ideal_paths(starts, rules)
    leaders = []
    needed = []
    for game, rule in enumerate(rules):
        evidence = list(games[game])
        own = truth.rules.index_of(rule)
        is_likelier = []
        while True:
            alive = truth.alive(evidence)
            leaders.append(next(iter(alive), NO_CLASS))
            is_likelier.append(
                own in alive and 2 * truth.weights[own] > truth.weights[alive].sum() + 1e-12
            )
            if not len(alive) or truth.weights[alive[0]] >= 0.95 * truth.weights[alive].sum():
                break
            scene = truth.experiment(alive)
            evidence.append((scene, *label(rule, [scene], truth.world)))
        assert games[game] + paths.experiments.evidence(game, truth.world) == evidence
        needed.append(is_likelier.index(True) if any(is_likelier) else NEVER)
    assert paths.leaders.tolist() == leaders
    assert paths.needed(truth.rules.weights_of(classes_of(rules, truth.rules))).tolist() == needed
    assert leaders_after(short, 9) == leaders_after(paths, 2)
    assert truth.rules.ideal_paths(starts, rules, 2).leaders.tolist() == short.leaders.tolist()


@pytest.mark.parametrize("world", ["relational", "counting"])
def test_a_large_worlds_rows_are_the_labels_of_its_wordings(world):
    rules = language(world, 5)
    scenes = random_scenes(world, 65, seed=1)
    rows = np.unpackbits(rules.rows(scenes).view(np.uint8), axis=1, bitorder="little")
    for index in range(0, len(rules), 61):
        text = rules.text_of(index)
        assert rows[:, index].tolist() == [plain.holds(text, scene) for scene in scenes]
        assert rules.index_of(text) == index
    assert not rows[:, len(rules) :].any()
    many = rules.rows(random_scenes(world, 1100, seed=1))  # so many take a wide plan
    assert np.array_equal(many[:65], rules.rows(scenes))
    assert np.array_equal(many[-1], rules.rows(random_scenes(world, 1100, seed=1)[-1:])[0])


def test_a_language_is_shared_and_never_copied():
    assert pickle.loads(pickle.dumps(language("basic", 3))) is language("T1", 3)


def world_of(attributes, shape, **keys):
    family = {"name": "any", "tier": "only", "rule": "true"}
    table = {"attributes": attributes, "worlds": {"w": shape}, "families": [family], **keys}
    return GameDefinition.from_json({"version": 2, "name": "made", **table}).worlds[0]


@pytest.mark.parametrize("places", ["abc", "cba"])
def test_occam_finds_a_rule_about_numbers_whatever_the_places_are_called(places):
    """The two worlds have the same classes, but one text means another class in each."""
    world = world_of({"n": {"from": -3, "to": 8}}, {"places": list(places)}, operators=["mod"])
    rules = language(world, 2)
    hidden = ["(< a b)", "(= (mod c 3) 1)"]
    paths = rules.ideal_paths(Histories.of([[], []], world), hidden)
    assert leaders_after(paths, 99) == list(map(rules.index_of, hidden))
    for game, rule in enumerate(hidden):
        scenes, labels = zip(*paths.experiments.evidence(game, world), strict=True)
        assert list(labels) == label(rule, scenes, world)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_pass_over_many_games_of_numbers_counts_what_fits(threads, monkeypatch):
    monkeypatch.setattr(classes, "_PARTS_A_THREAD", 1)
    world = world_of({"n": {"from": -3, "to": 8}}, {"places": list("abc")}, operators=["mod"])
    rules = language(world, 2)
    scenes = random_scenes(world, 1200)
    alive = rules.summaries(Histories.of([[(each, True)] for each in scenes], world), threads)[:, 0]
    assert alive.tolist() == unpack(rules.rows(scenes), len(rules)).sum(axis=1).tolist()


def test_a_large_worlds_pool_has_real_pieces_where_an_attribute_is_derived():
    attributes = {"suit": ["CLUBS", "HEARTS", "SPADES"], "rank": list("ABCDEFGH")}
    color = {"of": "suit", "RED": ["HEARTS"], "BLACK": ["CLUBS", "SPADES"]}
    world = world_of(attributes, {"max_pieces": 4, "ordered": True}, derived={"color": color})
    assert not world.is_small
    assert np.unique(Pool(world).scenes).tolist() == [*range(24), 255]
