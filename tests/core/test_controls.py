"""Game files of version 2, and a study's controls: seeds, lures, counterexamples and yoking."""

import json

import pytest

import zbench
from support import DATA
from zendo_core import (
    Experiment,
    Game,
    GameDefinition,
    Interventions,
    Submit,
    ZendoError,
    catalog,
    label,
    random_scenes,
)

GAME = """\
version = 2
name = "dice"
operators = ["+", "iff"]
constants = [1, 2]
attributes = { pips = { from = 1, to = 6 }, ink = ["RED", "BLUE"] }
derived = { half = { of = "pips", LOW = [1, 2, 3], HIGH = [4, 5, 6] } }
worlds = { throw = { places = ["first", "second"] } }
play = { seeds = { true = 3, false = 2 } }
[[families]]
name = "above"
tier = "easy"
rule = ["(and {test:P} (> (pips {Q}) {k}))", "{A:P}"]
values = { test = ["(even (pips _))"], k = { from = 1, to = 4 } }
where = ["P != Q", "A.attribute = half", "A != LOW"]
lure = "(= (pips first) (pips second))"
"""
DICE = GameDefinition.from_toml(GAME)


def test_templates_range_over_places_spans_and_fragments():
    texts = [each.text for each in catalog(DICE.worlds[0])]
    assert len(texts) == 10
    assert texts[3:5] == [
        "(and (even (pips first)) (> (pips second) 4))",
        "(and (even (pips second)) (> (pips first) 1))",
    ]
    assert texts[-1] == "(= (half second) HIGH)"
    assert GameDefinition.from_json(DICE.to_json()) is DICE


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 2", "version = 1", "operators: this needs version = 2"),
        ('"+"', '"/"', 'operators: unknown "/"; expected +, -, *, mod, abs or iff'),
        ("[1, 2]", "[1, 20000]", "constants: each must be from -10,000 to 10,000"),
        ("from = 1, to = 6", "from = 7, to = 6", "attributes.pips: from is at most to"),
        ("to = 6", "until = 6", 'attributes.pips: unknown key "until"; expected from or to'),
        ("to = 6", "to = 6.5", "attributes.pips: to: expected int, got float"),
        ("{ from = 1, to = 6 }", "[1, 2]", "attributes.pips: [0]: expected str, got int"),
        ("to = 4", "to = 4.5", 'family "above": values.to: expected int, got float'),
        ("to = 6", "to = 7", "derived.half: 7 must be listed once, and not 0 times"),
        ("[4, 5", "[3, 4, 5", "derived.half: 3 must be listed once, and not 2 times"),
        ("[4, 5", '["RED", 5', 'derived.half: HIGH: "RED" is no value of pips'),
        ('of = "pips"', 'of = "half"', "derived.half: of: expected the attribute"),
        ("LOW =", "BLUE =", 'derived.half: "BLUE" is used twice'),
        ('"BLUE"', '"IFF"', 'attributes.ink: "IFF" is a keyword'),
        ('"second"]', '"ink"]', 'worlds.throw.places: "ink" is used twice'),
        ('"second"]', '"second", "c", "d", "e"]', "worlds.throw: there are 248,832 scenes with"),
        ('"second"]', '"second"], max_pieces = 2', "worlds.throw: expected either"),
        ("true = 3", "true = 9", "play.seeds: true and false must each be from 0 to 8"),
        ("true = 3", "yes = 3", 'play.seeds: unknown key "yes"; expected true or false'),
        ('name = "dice"', 'name = "dice"\nlarger = "pips"', "larger: pips is numeric"),
        ("to = 4", "too = 4", 'family "above": values: unknown key "too"; expected from or to'),
        ('lure = "(=', 'lure = "(mod', 'family "above": lure: column 2: expected not'),
        ("first) (pips second)", "first) 1", 'family "above": lure: it is true of no scene'),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_names_its_key(old, new, cause):
    assert old in GAME
    with pytest.raises(ZendoError) as caught:
        catalog(GameDefinition.from_toml(GAME.replace(old, new, 1)).worlds[0])
    assert str(caught.value).startswith(cause)


def test_true_seeds_fit_the_lure_and_all_seeds_weigh_in_the_posterior():
    (world,) = DICE.worlds
    items = zbench.manifest("dev", DICE).items
    for item in items:
        scenes, labels = zip(*item.seeds, strict=True)
        assert list(labels) == label(item.rule, scenes, world) == [True] * 3 + [False] * 2
        assert all(label(DICE.lures["above"], scenes[:3], world))
    assert any(len(set(item.seeds)) == 5 for item in items)
    classes = catalog(world)
    assert classes.weights == pytest.approx([c.mass**-3 * (1 - c.mass) ** -2 for c in classes])


def test_a_manifest_fixes_the_classic_example():
    (item,) = zbench.manifest(DATA / "manifest-v3.json").items
    assert (item.rule, item.seeds[0][0].to_json()) == ("(and (< a b) (< b c))", [2, 4, 6])


@pytest.mark.parametrize(("game", "version"), [("cards", 2), ("eleusis", 3)])
def test_a_manifest_has_the_lowest_version_that_holds_it(game, version, tmp_path):
    zbench.manifest("dev", game).save(path := tmp_path / "m.json")
    assert json.loads(path.read_text())["version"] == version
    assert zbench.manifest(path) == zbench.manifest("dev", game)


@pytest.mark.parametrize(("game", "wanted"), [("triples", True), (DICE, False)])
def test_without_counterexamples_a_wrong_rule_is_only_called_wrong(game, wanted):
    played = Game(zbench.manifest("dev", game).items[0], Interventions(counterexamples=wanted))
    turn = played.step(Submit("true"))
    assert (turn.correct, turn.scene, turn.label) == (False, None, None)
    assert played.step(Submit(f"(not (not {played.item.rule}))")).correct


@pytest.mark.parametrize(("offered", "paid"), [(0, 0), (4, 4), (30, 27)])
def test_a_yoked_player_pays_for_what_it_is_given_and_may_only_submit(offered, paid):
    item = zbench.manifest("dev", DICE).items[0]
    scenes = random_scenes(item.world, offered)
    game = Game(item, Interventions(yoked=True))
    turns = game.give(scenes)
    assert [turn.label for turn in turns] == label(item.rule, scenes[:paid], item.world)
    assert all(turn.given for turn in turns)
    assert (game.budget, game.observation().available_actions) == (30 - paid, ("submit",))
    assert game.preview(Experiment(item.seeds[0][0])).fault == "not_on_offer"
    assert game.step(Submit(item.rule)).correct
    with pytest.raises(ZendoError, match="to a yoked player"):
        Game(item).give(scenes)


def is_face(card):
    return card["rank"] > 10


def is_red(card):
    return card["suit"] in ("HEARTS", "DIAMONDS")


def shares(quality):
    return lambda before, card: quality(before) == quality(card)


SAME_SUIT, SAME_COLOR = shares(lambda card: card["suit"]), shares(is_red)
SAME_PARITY = shares(lambda card: card["rank"] % 2)
RANKS = [range(2, 13, 2), (11, 12, 13), range(8), range(5, 10), (2, 3, 5, 7, 11, 13), (1,)]
PUBLISHED = [
    *(lambda _, card, ranks=ranks: card["rank"] in ranks for ranks in RANKS),
    *(lambda _, card, own=own: card["suit"][0] in own for own in ("S", "HD", "SD", "HCD")),
    lambda _, card: is_face(card) and not is_red(card),
    lambda _, card: is_red(card) and card["rank"] < 8,
    lambda _, card: is_face(card) == is_red(card),
    lambda before, card: is_face(before) != is_face(card),
    lambda before, card: before["rank"] <= card["rank"],
    lambda *pair: not SAME_PARITY(*pair),
    lambda *pair: not SAME_COLOR(*pair),
    lambda *pair: not SAME_SUIT(*pair),
    lambda *pair: SAME_COLOR(*pair) and not SAME_SUIT(*pair),
    lambda *pair: SAME_COLOR(*pair) or SAME_PARITY(*pair),
    lambda before, card: before["suit"][0] + card["suit"][0] in "HSCDH",
    lambda before, card: (before["suit"][0] in "HS") != (card["suit"][0] in "HS"),
    lambda before, card: (card["rank"] - before["rank"]) * (1 if is_red(before) else -1) >= 0,
    lambda before, card: is_face(before) == SAME_SUIT(before, card),
]
"""The Eleusis benchmark's hidden rules that depend on two cards alone."""


def test_the_eleusis_catalog_has_the_published_rules():
    classes = catalog(zbench.load_game("eleusis").worlds[0])
    scenes = [classes.pool_scene(number) for number in range(52 * 52)]
    known = {tuple(label(each.text, scenes, classes.world)) for each in classes}
    pairs = [scene.to_json() for scene in scenes]
    published = {tuple(rule(*pair) for pair in pairs) for rule in PUBLISHED}
    assert len(published & known) == 24
