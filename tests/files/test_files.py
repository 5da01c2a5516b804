import gzip
import json
import os
import re
import subprocess
import sys

import msgspec
import pytest

import zbench
from support.files import read_lines, transcript, write_lines
from zbench.files import lines
from zbench.files.errors import FileError
from zbench.files.lines import is_torn, read_blocks, read_records
from zbench.files.storage import read_text, write_atomically
from zbench.files.streams import starts_as_json
from zbench.files.tables import read_table
from zendo_core import shipped

WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


def rows_of(table):
    cells = zip(*map(table.column, range(len(table.columns))), strict=True)
    return list(zip(table.lines, map(list, cells), strict=True))


@pytest.fixture
def table(tmp_path):
    def read(text, *args, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_table(tmp_path / "t.csv", 100, *args, **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", *WIDE])
def test_short_files_in_every_encoding(tmp_path, encoding):
    for word in ["a", "é", "£3", "µg", "5°", "ÀÉÎ", "©®™", "“€”", "Œuf", "Ångström"]:
        for text in (f"name,{word}", f"name;{word}\r\nx;1\r\n", f'{{"a":"{word}"}}\n'):
            (tmp_path / "t").write_bytes(text.encode(encoding))
            assert read_text(tmp_path / "t") == text
            if encoding != "cp1252":
                (tmp_path / "t").write_bytes(f"\ufeff{text}".encode(encoding))
                assert read_text(tmp_path / "t") == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a,\x81\n", "not text"),
        (b"abc,d\0\0\x01", "not text"),
        (gzip.compress(b"a,b\n" * 99)[:-9], "cut short"),
        (gzip.compress(b"a" * (2 << 20)), "limit of 1 MB"),
    ],
    ids=range(4),
)
def test_what_is_no_whole_text(tmp_path, data, cause):
    (tmp_path / "t").write_bytes(data)
    with pytest.raises(FileError, match=cause):
        read_text(tmp_path / "t", 1 << 20)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_looking_into_a_pipe_uses_nothing_up(pack):
    reading, writing = os.pipe()
    os.write(writing, pack(b"name,a\nx,1\n"))
    os.close(writing)
    assert not starts_as_json(f"/dev/fd/{reading}")
    assert rows_of(read_table(f"/dev/fd/{reading}", 9)) == [(2, ["x", "1"])]
    os.close(reading)


@pytest.mark.parametrize("text", ["task_id,class,win\na,c,1\n", json.dumps(transcript())])
def test_outcomes_and_games_come_through_a_pipe(cli, text):
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    assert cli.json("score", f"/dev/fd/{reading}")["wins"] == 1
    os.close(reading)


@pytest.mark.parametrize("odd", ["cut \ud83d", float("nan"), float("-inf")], ids=ascii)
def test_what_python_writes_beyond_json_is_read(cli, tmp_path, odd):
    first, last = (json.dumps({"note": odd} | transcript(task_id=name)) for name in "ab")
    (tmp_path / "a.jsonl").write_text(f"{first}\n{last}")
    assert list(cli.json("diagnose", "a.jsonl")["games"]) == ["a", "b"]
    assert not is_torn(last.encode())
    assert all(is_torn(last[:cut].encode()) for cut in range(1, len(last)))


@pytest.mark.parametrize("encoding", WIDE)
def test_json_lines_in_wide_encodings(tmp_path, encoding):
    (tmp_path / "a").write_bytes('{"a":"é"}\n{"a":2}\n'.encode(encoding))
    assert [each for _, each in read_records(tmp_path / "a", json.loads)] == [{"a": "é"}, {"a": 2}]


@pytest.mark.parametrize("size", [1, 8, 9, 30, 1000])
@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]
)
def test_blocks_end_anywhere(tmp_path, monkeypatch, caplog, size, encoding, end):
    monkeypatch.setattr(lines, "BLOCK_BYTES", size)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 2000)

    def read(*texts):
        (tmp_path / "a").write_bytes(end.join(texts).encode(encoding))
        return [(at.line, each) for at, each in read_records(tmp_path / "a", msgspec.json.decode)]

    whole = ['{"a":0}', "", '{"a":1}']
    expected = [(1, {"a": 0}), (3, {"a": 1})]
    assert read(*whole) == expected
    assert not caplog.text
    assert read(*whole, '{"a', *[" "] * 20) == expected
    assert "a:4: the last line is cut short" in caplog.text
    with pytest.raises(FileError, match="a:4: expected one JSON object"):
        read(*whole, '{"a', *[" "] * 20, "{}")
    with pytest.raises(FileError, match="a:4: a line has at most"):
        read(*whole, "x" * 2001, "{}")


@pytest.mark.parametrize(
    ("data", "records"),
    [
        (b"\xef\xbb\xbf{}\r\n{}", [{}, {}]),
        (b"{}\n\n{}\n", None),
        (b"{} {}\n", None),
        (b"{\n}\n", None),
        (b'{}\n{"a', None),
    ],
)
def test_a_block_is_decoded_at_once_only_if_each_line_is_a_record(tmp_path, data, records):
    (tmp_path / "a").write_bytes(data)
    (block,) = read_blocks(tmp_path / "a")
    assert block.decode_at_once(msgspec.json.Decoder()) == records


@pytest.mark.parametrize("above", [",Looks,Body,Habits", "Pets,2024", "Pet,Looks,Looks,Habits"])
def test_the_real_header_is_found_below_another(table, caplog, above):
    found = table(f"{above}\nname,coat,legs,flies\nA,red,1,yes\nB,blue,2,no\n")
    assert (found.columns, found.lines) == (["name", "coat", "legs", "flies"], [3, 4])


def test_a_row_is_not_taken_for_a_header(table, caplog):
    assert table(",legs,coat\nsnake,none,green\ncat,4,red\nhen,2,red\n").header.line == 1
    assert table(",,\nname,legs,coat\ncat,4,red\n").header.line == 2
    assert not caplog.text
    table(",,,\ncat,4,red,1\nhen,2,red,0\n")
    assert "t.csv:2: this looks like data" in caplog.text


def test_a_table_with_no_header(table, caplog):
    with pytest.raises(FileError, match="--no-header"):
        table("p,x,x\ne,x,y\np,b,x\n")
    table("cat,4,2.5\nhen,2,1.5\n")
    assert "--no-header" in caplog.text
    bare = table("cat,4\nhen,2\n", has_header=False)
    assert (bare.columns, bare.column(0)) == (["column 1", "column 2"], ["cat", "hen"])


@pytest.mark.parametrize("names", ["2019,2020,2024", "0,1,2"])
def test_years_and_counts_can_name_columns(table, caplog, names):
    assert table(f"name,{names}\nA,0,1,1\nB,1,0,2\n").header.line == 1
    assert not caplog.text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_quotation_marks_change_nothing_else(table, end):
    text = end.join(["Title", "", "name, a,b", "x\u2028y,, 1 ", ",,", "z,\x0c,2", ""])
    expected = [(4, ["x\u2028y", "", "1"]), (6, ["z", "\x0c", "2"])]
    assert rows_of(table(text)) == rows_of(table(text.replace("z", '"z"'))) == expected


def test_classes_that_only_a_program_tells_apart_are_one(cli, tmp_path):
    classes = ["7", "7.0", "a b", "A\xa0b", "é", "e\u0301", "1.1", "1.10"]
    rows = "".join(f"g{number},{name},1\n" for number, name in enumerate(classes))
    (tmp_path / "t.csv").write_text(f"task_id,class,win\n{rows}", encoding="utf-8")
    assert cli.json("score", "t.csv")["classes"] == 5


@pytest.mark.parametrize("spellings", [("SFT", "sft"), ("caf\xe9", "cafe\u0301")])
def test_an_arm_in_two_spellings_is_one(cli, tmp_path, spellings):
    rows = "task_id,arm,win\na,{},1\nb,{},0\n".format(*spellings)
    (tmp_path / "t.csv").write_text(rows, encoding="utf-8")
    games = [transcript(task_id=task, arm=arm) for task, arm in zip("ab", spellings, strict=True)]
    write_lines(tmp_path / "t.jsonl", games)
    for name, line in (("t.csv", 3), ("t.jsonl", 2)):
        score = cli.json("score", name)
        assert (score["arm"], score["scored"]) == (spellings[0], 2)
        assert f"{name}:{line}: the arm" in cli("score", name).stderr


def test_a_saved_file_keeps_its_mode_and_is_on_the_disk_before_it_is_in_place(
    tmp_path, monkeypatch
):
    path = tmp_path / "private"
    path.write_bytes(b"old")
    path.chmod(0o600)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd), path.read_bytes())))
    write_atomically(path, b"newer")
    (file, before), (folder, after) = synced
    assert (file.st_size, file.st_mode & 0o777, before) == (5, 0o600, b"old")
    assert (folder.st_ino, after) == (tmp_path.stat().st_ino, b"newer")
    assert path.stat().st_mode & 0o777 == 0o600


def test_prose_of_several_lines_hides_no_rows(cli, tmp_path):
    reply = '"Let me think.\nI saw red, blue, green, and so I try red."'
    (tmp_path / "t.csv").write_text(f"task_id,class,win,reply\na,c,1,{reply}\nb,d,0,ok\n")
    assert cli.json("score", "t.csv")["scored"] == 2


@pytest.mark.parametrize(
    ("whole", "cause"), [([transcript()], "an array"), (transcript(), "one over several")]
)
def test_json_that_is_not_in_lines(cli, tmp_path, whole, cause):
    (tmp_path / "a.json").write_text(json.dumps(whole, indent=1))
    assert f"a.json:1: expected one JSON object a line, not {cause}" in cli.error("score", "a.json")


def test_a_run_whose_keys_were_sorted(cli, tmp_path, small_run):
    def write(records):
        text = "".join(json.dumps(record, sort_keys=True) + "\n" for record in records)
        (tmp_path / "sorted.jsonl").write_text(text)

    records = read_lines(small_run)
    write(records)
    assert (
        cli.json("score", "sorted.jsonl", "--verify")["wins"]
        == cli.json("score", small_run)["wins"]
    )
    records[0]["game"]["name"] = "mine"
    write(records)
    assert re.search(r"sorted.jsonl:1: .*another order", cli.error("score", "sorted.jsonl"))


def test_a_game_with_the_line_ends_of_an_old_mac(tmp_path):
    (tmp_path / "g.toml").write_bytes(shipped.text("standard").replace("\n", "\r").encode())
    assert zbench.load_game(tmp_path / "g.toml").hash == zbench.load_game().hash


@pytest.mark.parametrize(("first", "columns"), [("012", 1), ("123", 1), ("234", 2), ("013", 2)])
def test_only_a_count_from_0_or_1_is_an_index(table, first, columns):
    assert len(table(",a\n" + "".join(f"{k},x{k}\n" for k in first)).columns) == columns


def test_repeated_columns(table, caplog):
    assert table("n,a,a,A\nx,p,p,q\n").columns == ["n", "a", "A 2"]
    assert caplog.text.count("two columns are named") == 2
    with pytest.raises(FileError, match="two columns are named"):
        table("n,a,a\nx,p,q\n", lambda cells: "n" in cells)


def test_long_cells_and_cells_of_several_lines(table, caplog):
    for cell in ("One line.\nThen red, blue, and more.", "x" * 140_000):
        assert table(f'name,a,b\nA,p,"{cell}"\nB,q,r\n').column(2) == [cell, "r"]
    assert not caplog.text
    table('name,a,b\nA,1,x\nB,"2,y\nC,3",z\n')
    assert "t.csv:3: a cell runs on" in caplog.text
    with pytest.raises(FileError, match=r"t\.csv:3: .* left open"):
        table('name,a,b\nA,1,x\nB,"2,y\nC,3,z\n')


@pytest.mark.parametrize("command", [["--help"], ["catalog"]])
def test_a_closed_pipe_is_not_a_failed_check(command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", "zbench", *command], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert done.returncode == 141
    assert b"error" not in done.stderr.lower()


def test_names_that_the_locale_cannot_spell(tmp_path):
    (tmp_path / "café.csv").write_text("task_id,tier,win\na,中,1\nb,中,0\n", encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "zbench", "score", "café.csv", "--json", "{arm}.json"],
        cwd=tmp_path,
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"caf\xe9" in done.stdout
    assert json.loads((tmp_path / "café.json").read_bytes())["arm"] == "café"


@pytest.mark.parametrize(
    "text",
    ["a,b\n\x1a", "a,\x1b[1mé\n", 'a,<meta charset="windows-1252">é\n', "a,b\n" * 99_999 + "é"],
    ids=range(4),
)
def test_utf_8_is_not_taken_for_anything_else(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode())
    assert read_text(tmp_path / "t") == text


@pytest.mark.parametrize("encoding", WIDE)
def test_a_run_in_a_wide_encoding_is_not_appended_to(tmp_path, encoding):
    (tmp_path / "a").write_bytes('{"type":"header"}\n{}\n'.encode(encoding))
    with pytest.raises(FileError, match="only be resumed from plain UTF-8"):
        zbench.run("greedy", tmp_path / "a", first=1, tiers="T1")


def test_one_windows_byte_in_utf_8_splits_no_class(cli, tmp_path):
    rows = "task_id,class,win\na,café,1\nb,café,0\nc,thé,1\n".encode()
    (tmp_path / "t.csv").write_bytes(rows + "d,thé,1\n".encode("cp1252"))
    assert cli.json("score", "t.csv")["headline"]["estimate"] == 0.75
