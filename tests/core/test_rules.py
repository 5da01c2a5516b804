import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import plain
from support.rules import nodes, rules
from zendo_core import Rule, RuleError, Scene, SceneError, label


@given(rules("relational"))
def test_print_then_parse_is_the_identity(text):
    rule = Rule.parse(text)
    assert str(rule) == text
    assert Rule.parse(text.swapcase().replace(" ", " \n\t").replace("(", "( ")) == rule
    assert rule.nodes == nodes(plain.read(text))
    assert rule.english


@given(rules("relational"), st.data())
def test_a_damaged_rule_parses_or_points_into_its_text(text, data):
    start = data.draw(st.integers(0, len(text)))
    damaged = (
        text[:start]
        + data.draw(st.text("()= x9é\0", max_size=3))
        + text[start + data.draw(st.integers(0, 4)) :]
    )
    try:
        outcome = Rule.parse(damaged)
    except RuleError as error:
        outcome = error.column
    assert (
        outcome == Rule.parse(str(outcome))
        if isinstance(outcome, Rule)
        else outcome <= len(damaged) + 1
    )


def test_value_first_and_colour_are_forgiven():
    assert Rule.parse("(EXISTS X(=red(Colour x)))").text == "(exists x (= (color x) RED))"


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        (
            "(exists x (= (color x) TEAL))",
            24,
            'RED, BLUE, GREEN, YELLOW or (color VARIABLE); found "TEAL"',
        ),
        ("(exists x (= (color x) BLOCK))", 24, "expected RED"),
        ("(exists x (= (color y) RED))", 21, "expected the variable x"),
        ("(exists x (= (color x) (size x)))", 25, "expected color"),
        ("(exists red true)", 9, "a variable name"),
        ("(exists x true", 15, 'expected ")"; found the end'),
        ("true true", 6, "expected the end"),
        ("(and true)", 10, "expected a formula"),
        ("(= 100 1)", 4, "0 to 99"),
        ("(= 1 " + "9" * 5000 + ")", 6, "0 to 99"),
        ("(exists x (< (size x) LARGE))", 14, "expected a number"),
        ("(exists x (touching x x))", 12, "no order"),
        ("(exists a (exists b (exists c (exists d true))))", 32, "at most 3 deep"),
        ("(not " * 96 + "true" + ")" * 96, 481, "at most 96 nodes"),
        ("(" * 8000, 2, "expected not"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_point_at_the_column(text, column, cause):
    with pytest.raises(RuleError) as caught:
        Rule.parse(text, "basic")
    assert caught.value.column == column
    assert cause in str(caught.value)
    assert caught.value.pointer().endswith("^")


def test_limits_are_inclusive():
    assert Rule.parse("(not " * 95 + "true" + ")" * 95).nodes == 96
    assert Rule.parse("true".ljust(8192)).nodes == 1
    with pytest.raises(RuleError, match="8,192 characters"):
        Rule.parse("(" * 100_000)


def test_a_parsed_rule_is_still_checked_against_its_world():
    with pytest.raises(RuleError, match="no order"):
        label(Rule.parse("(exists x (left_of x x))"), [], "T6")


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("(forall x (or (= (color x) RED) (= (shape x) BLOCK)))", "every piece is red or a block"),
        ("(= (count x (= (shape x) WEDGE)) 2)", "exactly 2 pieces are wedges"),
        ("(not (exists x (!= (size x) SMALL)))", "no piece is not small"),
        (
            "(and true (or false (>= (distinct size) 2)))",
            "always and (never or the scene has at least 2 sizes)",
        ),
        (
            "(exists a (exists b (and (= (shape b) BLOCK) (left_of a b))))",
            "a piece is left of a block",
        ),
        ("(exists a (not (exists b (left_of a b))))", "for some piece a, a is rightmost"),
        ("(exists a (exists b (larger a b)))", "for some pieces a and b, a is larger than b"),
    ],
)
def test_english(text, english):
    assert Rule.parse(text).english == english


def test_ors_and_piece_comparisons():
    assert Rule.parse("(or true (or true true true) (implies true true))").ors == 4
    assert Rule.parse("(exists a (exists b (!= a b)))").compares_pieces
    assert not Rule.parse("(exists a (exists b (touching a b)))").compares_pieces


def test_scenes_in_any_spelling():
    scene = Scene.parse("FLAT small Red block, blue wedge large upright")
    assert [piece._asdict() for piece in scene.pieces] == [plain.PIECES[number] for number in scene]
    assert Scene.from_json(scene.to_json()) == scene == eval(repr(scene))
    shuffled = [{"Size": "small", "colour": " red", "shape": "Block", "orientation": "FLAT"}]
    assert Scene.from_json(shuffled) == scene[:1]


def test_a_scene_of_no_known_piece_can_still_be_shown():
    assert repr(Scene([3, 72])) == "Scene([3, 72])"


@pytest.mark.parametrize(
    ("pieces", "cause"),
    [
        ([], "at least one piece"),
        ("red", "a list of pieces"),
        ([["color", "shape", "size", "orientation"]], "must be an object"),
        (
            [{**plain.PIECES[0], "color": "teal"}],
            'unknown color "teal"; expected RED, BLUE, GREEN or YELLOW',
        ),
        ([{**plain.PIECES[0], "color": []}], "unknown color a list"),
        ([plain.PIECES[0], {"color": "RED"}], "piece 2 has no shape"),
    ],
)
def test_bad_scenes(pieces, cause):
    with pytest.raises(SceneError, match=cause):
        Scene.from_json(pieces)
