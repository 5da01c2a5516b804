"""The batched interface of a space of hypotheses agrees with one game at a time."""

import numpy as np
import pytest

from support.spaces import leaders_after, trace
from zendo_core import (
    Catalog,
    VersionSpace,
    VersionSpaces,
    ZendoError,
    catalog,
    hypotheses,
    label,
    random_scenes,
)
from zendo_core.hypotheses import NO_CLASS
from zendo_core.labelling.histories import Histories

RED, BLUE, GREEN = (f"(exists x (= (color x) {color}))" for color in ("RED", "BLUE", "GREEN"))


def games_in(classes, count=12):
    """Hidden rules, and for each of them 0 to 4 scenes that it has labelled."""
    rules = [classes[k * 37 % len(classes)].text for k in range(count)]
    scenes = [random_scenes(classes.world, k % 5, k) for k in range(count)]
    labels = [label(*own, classes.world) for own in zip(rules, scenes, strict=True)]
    return rules, [list(zip(*own, strict=True)) for own in zip(scenes, labels, strict=True)]


def as_lists(histories, world):
    return [histories.evidence(game, world) for game in range(histories.num_games)]


def test_histories_are_taken_cut_and_joined_as_lists_are():
    world = catalog("T5").world
    _, lists = games_in(catalog("T5"))
    histories = Histories.of(lists, world)
    assert as_lists(histories, world) == lists
    taken = histories.take(np.array([4, 0, 4, 3]), [9, 1, 2, 0])
    assert as_lists(taken, world) == [lists[4], [], lists[4][:2], []]
    joined = histories.prefixes(2).then(Histories.of(lists[::-1], world))
    assert as_lists(joined, world) == [a[:2] + b for a, b in zip(lists, lists[::-1], strict=True)]
    assert Histories.of([], world).prefixes([]).then(Histories.of([], world)).num_games == 0


@pytest.mark.parametrize("world", ["basic", "T5", "T6"])
def test_ideal_paths_are_the_best_experiments_one_by_one(world):
    classes = catalog(world)
    rules, lists = games_in(classes)
    histories = Histories.of(lists, classes.world)
    paths = classes.ideal_paths(histories, rules)
    for game, rule in enumerate(rules):
        spaces = [VersionSpace(classes, lists[game])]
        for scene, shown in paths.experiments.evidence(game, classes.world):
            assert scene == spaces[-1].best_experiment().scene
            assert [shown] == label(rule, [scene], world)
            spaces.append(spaces[-1].observe(scene, shown))
        assert leaders_after(paths, 2)[game] == spaces[:3][-1].posterior(1)[0].rule_class.index
    assert [classes[leader].text for leader in leaders_after(paths, 99)] == rules
    most = np.arange(len(rules)) % 4
    short = classes.ideal_paths(histories, rules, most).experiments
    assert all(map(np.array_equal, short, paths.experiments.prefixes(most)))


def test_the_ideal_player_needs_one_experiment_to_tell_two_equal_rules_apart():
    two = Catalog.from_rules([RED, BLUE], "basic")
    red = two.pool_scene(0)
    starts = Histories.of([[], [(red, True)], []], two.world)
    paths = two.ideal_paths(starts, [RED] * 3, most=[1, 1, 0])
    assert paths.needed(two.weights[[0, 0, 0]]).tolist() == [1, 0, hypotheses.NEVER]


def test_a_leader_is_the_first_most_probable_class_that_is_not_barred():
    classes = Catalog.from_rules([RED, BLUE, f"(and {RED} {BLUE})"], "basic")
    scene = classes.pool_scene(0)
    lists = [[], [(scene, True), (scene, False)]]
    assert classes.leaders(Histories.of(lists, classes.world)).tolist() == [2, NO_CLASS]
    two = Catalog.from_rules([RED, BLUE], "basic")
    histories = Histories.of([[], [], [(scene, True)]], two.world)
    assert two.leaders(histories).tolist() == [0, 0, 0]
    assert two.leaders(histories, [{0}, {NO_CLASS}, {0}]).tolist() == [1, 0, NO_CLASS]


def test_work_in_small_parts_gives_the_same(monkeypatch):
    classes = catalog("T6")
    _, lists = games_in(classes)
    whole = VersionSpaces.of(classes, lists)._spaces, np.concatenate(trace(classes, lists))
    monkeypatch.setattr(hypotheses, "_CACHED_BYTES", 600)
    monkeypatch.setattr(hypotheses, "_MOST_ROW_BYTES", 600)
    assert np.array_equal(VersionSpaces.of(classes, lists, threads=2)._spaces, whole[0])
    assert np.array_equal(np.concatenate(trace(classes, lists, threads=1)), whole[1])


def test_a_space_refuses_what_it_cannot_do():
    two = Catalog.from_rules([RED, BLUE], "basic")
    start = Histories.of([[]], two.world)
    with pytest.raises(ZendoError, match="is no class"):
        two.ideal_paths(start, [GREEN])
