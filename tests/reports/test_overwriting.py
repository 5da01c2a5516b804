import gzip

import pytest

import zbench
from support import DATA

TABLE = DATA / "force16.csv"
GAME = 'version = 1\nname = "mine"\n\n[attributes]\nsuit = ["A", "B"]\n'
READ_BY_ZBENCH = {
    "game.toml": b'name = "mine"\n',
    "game.txt": GAME.encode(),
    "questions.txt": b'[contexts]\nx = "y"\n',
    "animals.csv": b"name,wings\nbat,yes\n",
    "animals.CSV.gz": gzip.compress(b"name,wings\nbat,yes\n"),
    "outcomes.txt": "Task ID\tClass\tWin\na\tc\t1\n".encode("utf-16"),
    "traces.jsonl": b'{"messages":[],"zbench":{"format":"zbench-trace","version":1}}\n',
    "log.eval": b"PK\x03\x04",
}


@pytest.mark.parametrize("name", READ_BY_ZBENCH)
@pytest.mark.parametrize("flag", ["--json", "--csv", "--latex"])
def test_no_report_replaces_what_zbench_reads(cli, tmp_path, name, flag):
    (tmp_path / name).write_bytes(READ_BY_ZBENCH[name])
    assert "would be lost" in cli.error("score", TABLE, flag, name, "--markdown", "other.md")
    assert (tmp_path / name).read_bytes() == READ_BY_ZBENCH[name]
    assert not (tmp_path / "other.md").exists()


def test_a_manifest_is_replaced_only_by_a_manifest(cli, tmp_path):
    zbench.manifest().save(tmp_path / "items.json")
    assert "holds a manifest" in cli.error("score", TABLE, "--json", "items.json")
    cli("train-sample", "--n", 2, "--out", "items.json")
    assert len(zbench.manifest("items.json").items) == 2


def test_a_report_replaces_its_earlier_self(cli):
    outputs = ["--json", "a.json", "--markdown", "a.md", "--csv", "a.csv", "--latex", "a.tex"]
    for _ in range(2):
        cli("score", TABLE, *outputs)
    assert "would be lost" in cli.error("compare", "--a", TABLE, "--b", TABLE, "--csv", "a.csv")
    assert "already reads or writes" in cli.error("score", TABLE, "--csv", "x", "--latex", "x")
