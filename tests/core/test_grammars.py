"""Families that are drawn from a grammar, and the game `open`."""

import collections
import hashlib

import pytest

import zbench
from zendo_core import GameDefinition, ZendoError, catalog, equivalent
from zendo_core.catalogs.catalog import split_classes
from zendo_core.definitions.grammars import form_of

GAME = """\
version = 1
name = "toy"
attributes = { suit = ["CLUBS", "HEARTS", "SPADES"], back = ["PLAIN", "STRIPED"] }
worlds = { hand = { max_pieces = 3 } }
tiers = { only = { world = "hand" } }

[grammar.test]
"(not {A:_})" = 1
"(and {A:_} {B:_})" = 2

[[families]]
name = "drawn"
tier = "only"
rule = "(exists x0 {test:x0})"
rules = 200
seed = 5
"""


def rules_of(text):
    return [each.text for each in catalog(GameDefinition.from_toml(text).worlds[0])]


def test_enough_draws_give_the_whole_language_plainest_first_and_tidy():
    suits, backs = ("CLUBS", "HEARTS", "SPADES"), ("PLAIN", "STRIPED")
    tests = [f"(= (back x0) {back})" for back in backs]
    tests += [f"(!= (suit x0) {suit})" for suit in suits]
    tests += [f"(and (= (suit x0) {s}) (= (back x0) {b}))" for s in suits for b in backs]
    assert rules_of(GAME) == [f"(exists x0 {test})" for test in tests]


def test_productions_are_drawn_by_their_weights_and_the_seed_decides():
    forms = collections.Counter()
    for seed in range(600):
        game = GAME.replace("rules = 200\nseed = 5", f"rules = 1\nseed = {seed}")
        (rule,) = GameDefinition.from_toml(game).families[0].candidates()
        forms["(and" in rule] += 1
    assert forms[True] / 600 == pytest.approx(2 / 3, abs=0.05)


def test_a_grammar_may_be_recursive_and_a_family_may_replace_a_symbol():
    own = 'grammar.test = { "{A:_}" = 1, "(or {test:_} {test:_} {test:_})" = 1 }\n'
    rules = rules_of(GAME.replace("200", "1500") + own)
    assert not any("and" in rule for rule in rules)
    assert len(rules) == 7 * 3 - 1  # some suits but not all, and likewise backs, but not nothing


@pytest.mark.parametrize(
    "step", ["(forall x0 {f})", "(and {f} " + "(not (not true)) " * 7 + ")"], ids=["deep", "long"]
)
def test_a_draw_past_a_limit_of_rules_is_dropped(step):
    own = f'grammar.f = {{ "(exists x0 {{A:x0}})" = 1, "{step}" = 3 }}\n'
    assert len(rules_of(GAME.replace("(exists x0 {test:x0})", "{f}") + own)) == 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{test:x0}", "{tset:x0}", 'family "drawn": rule: unknown symbol "tset"; expected test'),
        ('_})" = 1', '_})" = 0', 'grammar.test: the weight of "(not {A:_})" must be 1 or more'),
        ('_})" = 1', '_})" = 0.5', "expected int, got float"),
        ("(not {A:_})", "(not {A})", "lacks its piece"),
        ("{B:_})", "{B:_} {C:_})", "more parameters than the game has attributes"),
        ("{test:x0}", "{test}", 'family "drawn": in "(exists x0'),
        ("rules = 200", "", "needs a number of rules"),
        ("rules = 200", "rules = 200000", "200,000 candidate rules, and the limit is 100,000"),
        ("seed = 5", 'where = "A < B"', "are for templates"),
        ("seed = 5", 'grammar.A = { "true" = 1 }', "A is a parameter"),
        (
            "seed = 5",
            'grammar.test = { "{test:_}" = 1 }',
            "grammar.test: each of its productions goes on for ever",
        ),
        (
            'rule = "(exists x0 {test:x0})"',
            'rule = ["(exists x0 {test:x0})", "{a}"]\ngrammar = { a."{b}" = 1, b."{a}" = 1 }',
            "grammar.b: each of its productions goes on for ever",
        ),
        ("seed = 5", 'grammar.tset = { "{A:_}" = 1 }', 'no rule leads to the symbol "tset"'),
        ('"toy"', '"toy"\navoid = ["standard"]', "avoid: standard has other attributes"),
        ('"toy"', '"toy"\navoid = ["mine.toml"]', 'avoid: unknown game "mine.toml"'),
    ],
)
def test_a_mistake_gets_its_place_and_cause(old, new, cause):
    assert old in GAME
    with pytest.raises(ZendoError) as error:
        rules_of(GAME.replace(old, new, 1))
    assert cause in str(error.value)


def test_open_is_the_same_everywhere_and_has_the_standard_prompt():
    game = zbench.load_game("open")
    rules = [each.text for world in game.worlds for each in catalog(world)]
    assert (len(rules), len(set(map(form_of, rules)))) == (20040, 3553)
    assert hashlib.sha256("\n".join(rules).encode()).hexdigest()[:16] == "7834151e517d452e"

    def prompts(name):
        by_world = {item.world.name: item for item in zbench.manifest(game=name).items}
        return {w: zbench.Conversation(item, "chat").messages[0] for w, item in by_world.items()}

    assert prompts("open") == prompts("standard")


@pytest.mark.parametrize("name", ["standard", "novel"])
def test_open_has_train_classes_of_a_game_that_it_avoids_and_no_others(name):
    game = zbench.load_game("open")
    held = collections.Counter()
    for split, families in split_classes(zbench.load_game(name)).items():
        for each in (each for classes in families.values() for each in classes[:12]):
            world = game.world_of(each.world.name)
            found = catalog(world).find(each.text)
            held[split] += bool(found and equivalent(found.text, each.text, world))
    assert held["dev"] == held["sealed"] == 0 < held["train"]
