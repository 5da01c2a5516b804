import json
import shutil

import pytest

from support import DATA
from support.asking import TABLES, grid, write_table
from zbench.asking import sources


def lines(result):
    return list(map(json.loads, result.stdout.splitlines()))


def test_json_lines(cli, tmp_path):
    said = '{"choose":[0]}\n{"undo":true}\n{"choose":[1]}\n{"choose":null}\n'
    *questions, result = lines(
        cli("ask", write_table(tmp_path / "t.csv", grid(2)), "--jsonl", input=said)
    )
    assert list(questions[0]) == ["type", "kind", "text", "multi", "options", "mindmap", "progress"]
    assert questions[0]["options"][-1] == {
        "text": "None of these",
        "attribute": None,
        "value": None,
    }
    assert [question["progress"] for question in questions] == [0, 0.5, 0, 0.5]
    assert (result["type"], result["description"]) == ("result", "It is ba, bb, bc or bd.")
    assert "standard input:1: options are numbered 0 to 4" in cli.error(
        "ask", "t.csv", "--jsonl", input='{"choose":[7]}\n'
    )


def test_a_person_saves_and_resumes(cli, tmp_path):
    write_table(
        tmp_path / "t.csv", [row | {"name": f"[red]{row['name']}\x1b[2J"} for row in grid(2)]
    )
    first = cli("ask", "t.csv", "--save", "d.json", input="9\nm\n3\nq\n")
    assert "type a number from 1 to 5" in first.stdout
    assert json.loads((tmp_path / "d.json").read_text())["exchanges"][0]["question"]["steps"][
        "hypothesize"
    ]
    assert "It is [red]cd\\x1b[2J." in cli("ask", "t.csv", "--save", "d.json", input="4\n").stdout
    assert "this dialogue is about the table" in cli.error("ask", "outage", "--save", "d.json")
    assert "zbench-dialogue" in cli.error("ask", "outage", "--save", "t.csv")


def test_a_stored_dialogue_of_version_1_resumes(cli, tmp_path):
    shutil.copy(DATA / "dialogue-v1.json", tmp_path)
    write_table(tmp_path / "t.csv", grid(2))
    assert "It is cd." in cli("ask", "t.csv", "--save", "dialogue-v1.json", input="4\n").stdout


def test_simulate(cli, tmp_path):
    (report,) = lines(
        cli("ask", write_table(tmp_path / "t.csv", grid(2)), "--simulate", "--slip", 0, "--jsonl")
    )
    assert (report["found"], report["questions"], report["entropy"]) == (1, 2, 4)
    assert report["bits_per_question"] == pytest.approx(2)
    assert "5% of answers wrong" in cli("ask", "instruments", "--simulate", "--wrong", 0.05).stdout


def test_a_table_from_a_spreadsheet_gives_the_same(cli, tmp_path):
    (tmp_path / "a.csv").write_text(
        "name,wet,size,prior\nx,yes,1.5,0.25\ny,no,2,0.5\nx,no,2,0.125\nz,no,3,0.125\n"
    )
    messy = "My things;;;\r\n\r\nname ;wet;size;Prior\r\n"
    messy += "x;TRUE;1,5;25%\r\n;;;\r\ny;No;2;0,5\r\nx;no;2;12,5%\r\nz;0;3;0,125\r\n"
    (tmp_path / "b.csv").write_bytes(messy.encode("utf-16"))
    assert lines(cli("ask", "a.csv", "--simulate", "--jsonl")) == lines(
        cli("ask", "b.csv", "--simulate", "--jsonl")
    )


@pytest.mark.parametrize(
    ("table", "toml", "message"),
    [
        ("", "", "t.csv:1: the table is empty"),
        ("name,a\n", "", "t.csv:1: the table has no rows"),
        ("name,a,b\nx,1,2\ny,1\n", "", "t.csv:3: the row has 2 cells"),
        ("name,a\nx,1\ny,1,2,3,4,5\n", "", "t.csv:3: the row has 6 cells"),
        ("name,a,prior\nx,1,1\ny,2,-1\n", "", 't.csv:3: prior: "-1" is negative'),
        ("name,a,prior\nx,1,1\ny,2,nan\n", "", 't.csv:3: prior: "nan" is no number'),
        ("name;a\nx;1,234\ny;900\n", "", 't.csv:2: a: "1,234" could have a decimal comma'),
        ("name\nx\n", "", "no attribute to ask about"),
        ("name,a\n" + "x,1\n" * 6, "", "t.csv:7: a table has at most 5 rows"),
        ("name,a\nx,1\n", "[dimensions.b]", 't.toml: the table has no column "b"'),
        ("name,a\nx,1\n", "a = ", "t.toml: Invalid value"),
    ],
)
def test_bad_tables(cli, tmp_path, monkeypatch, table, toml, message):
    monkeypatch.setattr(sources, "MAX_TARGETS", 5)
    (tmp_path / "t.csv").write_text(table)
    (tmp_path / "t.toml").write_text(toml)
    assert message in cli.error("ask", "t.csv")


@pytest.mark.parametrize(
    ("table", "values", "warning"),
    [
        ("name,cost\nA,$5\nB,€5\nC,$7", ["$5", "€5", "$7"], ""),
        (
            "name,python\nA,3.1\nB,3.10\nC,3.9",
            ["3.1", "3.9"],
            '"3.1" and "3.10" are taken to be one',
        ),
        ("name,size\nA,3\nB,3.0\nC,4", ["3", "4"], ""),
        ("Animals,,\nExported:,2024-05-01,\nname,x,y\nA,a,c\nB,b,c", ["a", "b"], ""),
    ],
)
def test_cells_that_could_mislead(cli, tmp_path, table, values, warning):
    (tmp_path / "t.csv").write_text(table, encoding="utf-8")
    result = cli("ask", "t.csv", "--jsonl", input='{"choose":[0]}\n' * 3)
    assert [str(option["value"]) for option in lines(result)[0]["options"][:-1]] == values
    assert warning in result.stderr if warning else "warning" not in result.stderr


def test_a_report_does_not_replace_a_dialogue(cli):
    cli("ask", "outage", "--save", "d.json", input="1\nq\n")
    assert "would be lost" in cli.error("score", DATA / "force16.csv", "--json", "d.json")


def test_a_header_with_a_colon_is_still_the_header(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "Animal:,legs,colour,\ncat,4,black,note\ndog,4,red,\nhen,2,red,"
    )
    assert 'holds "note", but has no name on line 1' in cli.error("ask", "t.csv")


def test_a_dialogue_of_version_1_keeps_the_meaning_of_its_cells(cli, tmp_path):
    """Each column of this table is read differently for a new dialogue, and one is refused."""
    for suffix in ("csv", "toml", "json"):
        shutil.copy(TABLES / f"things-v1.{suffix}", tmp_path)
    assert "thousands mark" in cli.error("ask", "things-v1.csv")
    for _ in range(2):  # the second time, as it was saved again
        command = "ask", "things-v1.csv", "--save", "things-v1.json", "--max-questions", 1
        (result,) = lines(cli(*command, "--jsonl"))
        assert result["description"] == "You mean B."
        assert result["probability"] == pytest.approx(0.98 / (2 * 0.98 + 4 * 0.005))


def test_a_stored_dialogue_of_version_2_resumes(cli, tmp_path):
    shutil.copy(DATA / "dialogue-v2.json", tmp_path)
    rows = [{"name": "short" if k < 20 else "long", "length_mm": 10 + k} for k in range(40)]
    shown = cli("ask", write_table(tmp_path / "t.csv", rows), "--save", "dialogue-v2.json").stdout
    assert "It is long." in shown
    assert "length: 41.5 mm" in shown


def test_a_person_types_a_value_and_sees_a_tree(cli, tmp_path):
    (tmp_path / "t.csv").write_text("name,legs,fix\na,0,oil\nb,2,glue\nc,4,[b]tape\n")
    shown = cli("ask", "t.csv", "--show", "fix", input="m\n=4\n")
    assert 'The target is the column "name"' in shown.stderr
    assert "└── not known: legs" in shown.stdout
    assert "It is c." in shown.stdout
    assert "fix: [b]tape" in shown.stdout
    assert "root((" not in shown.stdout
    assert lines(cli("ask", "t.csv", "--jsonl", "--ignore", "fix", input='{"number":2}'))[-1][
        "targets"
    ] == ["b"]


def test_json_lines_fail_if_the_input_ends_early(cli, tmp_path):
    write_table(tmp_path / "t.csv", grid(2))
    error = cli.error("ask", "t.csv", "--jsonl", "--save", "d.json", input='{"choose":[0]}\n')
    assert "the input ended before the answer to question 2" in error
    assert len(json.loads((tmp_path / "d.json").read_text())["exchanges"]) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["outage", "--folds", 10], "--folds needs --simulate"),
        (["outage", "--game", "cards"], "--game needs --zendo"),
        (["--zendo", "T1", "--no-header"], "--no-header needs a TABLE"),
        (["outage", "--model", "m"], "a model's options need --open"),
    ],
)
def test_options_that_do_not_go_together(cli, flags, message):
    assert message in cli.error("ask", *flags)
