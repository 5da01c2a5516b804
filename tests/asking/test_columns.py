"""What cells mean, which column has which role, and how a column is put into words."""

import pytest

from zbench.asking.engine.wording import Wording
from zbench.asking.tables.quantities import typed_number
from zendo_core import ZendoError


def column(start, cells, toml=None):
    rows = [{"name": f"n{k}", "x": cell} for k, cell in enumerate(cells)]
    return start(rows, toml).source.domain


@pytest.mark.parametrize(
    ("cells", "kind", "codes", "warning"),
    [
        (["$1,200", "$1,500", "unknown"], "number", [0, 1, 2], ""),
        (["1.200,5", "1 300,5", "#DIV/0!"], "number", [0, 1, 2], ""),
        (["1.200.000", "950", "12.500"], "number", [2, 0, 1], ""),
        (["1.200", "0.950", "12.500"], "number", [1, 0, 2], ""),
        (["10 kg", "9.5kg", "0", "NA"], "number", [2, 1, 0, 3], ""),
        (["2 days", "1 day"], "number", [1, 0], ""),
        (["5 kg", "700 g"], "category", [0, 1], "both kg and g"),
        ([*map(str, range(20)), "<5"], "category", list(range(21)), '"<5" is no number'),
        (["yes", "-", "No"], "flag", [0, 2, 1], ""),
        (["Y", "", "?"], "flag", [0, 1, 2], ""),
        (["X", ""], "flag", [0, 1], ""),
        (["●", "", "●"], "flag", [0, 1, 0], ""),
        (["ja", ""], "category", [0, 1], "tells nothing"),
        (["5%", "5", "0.5"], "category", [0, 1, 2], "only some of its numbers have a %"),
        (["5%", "0", "20%"], "number", [1, 0, 2], ""),
        (["1.234", "950"], "number", [0, 1], "taken as decimal"),
        (["male", "NA", "female"], "category", [0, 2, 1], ""),
        (["K", "Na", "Ca"], "category", [0, 1, 2], ""),
        (["Paris, France", "Lyon, France", "unknown"], "category", [0, 1, 2], ""),
        (["red, blue", "red", "green"], "flag", [0, 0, 1], ""),
        (["12345678901234567890", "12345678901234567891"], "category", [0, 1], ""),
        (["mW", "MW"], "category", [0, 1], "two values"),
        (["Red", "blue", "RED"], "category", [0, 1, 0], "one value"),
    ],
)
def test_what_cells_mean(start, caplog, cells, kind, codes, warning):
    domain = column(start, cells)
    assert domain.dimensions[0].kind == kind
    assert domain.codes[0, domain.hypothesis_of_row].tolist() == codes
    assert warning in caplog.text if warning else not caplog.text


def test_a_kind_that_is_given_takes_cells_at_face_value(start):
    kind = '[dimensions.x]\nkind = "{}"'.format
    points = ["12.500", "950"]
    with pytest.raises(ZendoError, match=r't.csv:2: x: "12.500" could have a decimal point or'):
        column(start, points)
    assert column(start, points, kind("number")).dimensions[0].numbers.tolist() == [12.5, 950]
    assert column(start, ["NA", "EU"], kind("category")).dimensions[0].values == ["NA", "EU"]


FAULTS = "id,noise,fault,fix\n1,hum,fan,Clean it\n2,click,disk,Replace it\n3,buzz,NA,\n"


@pytest.mark.parametrize(
    ("toml", "options"),
    [
        (None, {"target": "Fault", "ignore": "id", "show": ["fix"]}),
        ('target = "fault"\nignore = ["id"]\nshow = ["fix"]', {}),
        ('target = "noise"\nignore = [1, "fix"]', {"target": 3, "show": "fix"}),
    ],
)
def test_roles(start, caplog, toml, options):
    dialogue = start(FAULTS, toml, **options)
    assert dialogue.source.summary == [
        'The target is the column "fault": 2 names in 2 rows.',
        "Categories: noise.",
        "Shown with the result: fix.",
        "Ignored: id.",
    ]
    assert "t.csv:4: the target is unknown" in caplog.text
    dialogue.answer(1)
    assert (dialogue.result().targets, dialogue.result().shown) == (
        ["disk"],
        {"fix": ["Replace it"]},
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "falt"}, 'no column "falt"; it has "fault"'),
        ({"ignore": 9}, "no column 9"),
        ({"target": "fix", "show": "fix"}, "only one of"),
        ({"ignore": [2, 3, 4]}, "no attribute to ask about"),
        ({"ignore": [1, 2, 3, 4]}, "only one of"),
    ],
)
def test_bad_roles(start, options, message):
    with pytest.raises(ZendoError, match=message):
        start(FAULTS, **options)


@pytest.mark.parametrize("table", ["ID,Name\na1,Leafy\na2,Sparky", "itch,what\n1,rash\n0,cold"])
def test_a_doubtful_target_gets_a_warning(start, caplog, table):
    start(table)
    assert "choose the column with --target" in caplog.text


def test_a_table_with_no_header(start):
    dialogue = start("u,7\nv,8\n", header=False, target=2)
    dialogue.answer(0)
    assert dialogue.result().description == "The column 2 is 7."


@pytest.mark.parametrize(
    ("name", "is_number", "question", "statement"),
    [
        ("island", False, "Which island?", "the island is 2"),
        ("bill_length_mm", True, "What is the bill length?", "the bill length is 2"),
        ("Legs", True, "How many legs?", "2 legs"),
        ("starts at step", True, "Starts at step: which of these?", "starts at step: 2"),
        ("speed of wind", True, "What is the speed of wind?", "the speed of wind is 2"),
        ("species", False, "Which species?", "the species is 2"),
        ("played by", False, "Played by what?", "played by 2"),
        ("how it moves", False, "How it moves: which of these?", "how it moves: 2"),
        ("Who sees it?", False, "Who sees it?", "Who sees it: 2"),
        ("pH", True, "What is the pH?", "the pH is 2"),
    ],
)
def test_wording(name, is_number, question, statement):
    wording = Wording(name, "number" if is_number else "category", {}, bare=is_number)
    assert (wording.question, wording.statement("2")) == (question, statement)


def test_no_denial_is_offered_as_a_fact(start):
    columns = ["blue eyes", "hat", "beard", "scarf", "cane", "pipe"]
    rows = [
        {"name": f"n{k}"} | {c: "yes" if c == own else "no" for c in columns}
        for k, own in enumerate(columns)
    ]
    dialogue = start(rows)
    assert {option.text for option in dialogue.ask().options[:-1]} < set(columns)
    dialogue.answer([])
    assert dialogue.ask().multi


def test_typed_numbers():
    assert typed_number("4.5 KG", ["3 kg"]) == typed_number("4,5", ["3"]) == 4.5
    assert typed_number("1,250", ["0,5"]) == 1.25
    assert typed_number("many", ["3"]) is None
    for text, value in (("5 MW", "5 mW"), ("€5", "$5")):
        with pytest.raises(ZendoError, match="type the number in"):
            typed_number(text, [value])
    for text, message in (("4 lb", "in kg"), ("1,200", "could have a decimal comma")):
        with pytest.raises(ZendoError, match=message):
            typed_number(text, ["3 kg"])


@pytest.mark.parametrize(
    ("title", "toml", "question"),
    [("...", None, "..., yes or no?"), ("x", 'dimensions.x = {yes = " ", question = "X?"}', "X?")],
)
def test_a_flag_whose_wording_holds_no_word_is_asked(start, title, toml, question):
    assert start(f"name,{title}\na,yes\nb,no\n", toml).ask().text == question
