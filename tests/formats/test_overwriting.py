import gzip

import pytest

import zbench
import zendo_core
from support import DATA
from zbench.formats.overwriting import check_outputs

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
    "log.bak": b"PK\x03\x04",
    "log.json": b'{\n "version": 2,\n "status": "success",\n "eval": {}\n}',
    "mushrooms.data": b'Mushrooms\np,x,s\ne,"x, y",s\ne,b,s\n',
    "careful.md": b"## Rules\n{standard}\nChange one thing at a time.\n",
    "careful.txt": b"Find the rule.\n",
    "system-prompt.md": b"Find the rule.\n",
    "edited.json": b'{"items": [' + b'{"seeds" : []},' * 9999 + b'], "format": "zbench-manifest"}',
    "checkpoint.old": (DATA / "checkpoint-v1.safetensors").read_bytes(),
    "adapter_config.json": b'{"fine_tune_type": "lora"}',
    "run.gz": (DATA / "run-v1.jsonl.gz").read_bytes(),
    "transcripts.json": (DATA / "transcripts.jsonl").read_text().upper().encode("utf-16"),
    "dialogue.json": (DATA / "dialogue-v1.json").read_bytes(),
}


@pytest.mark.parametrize("name", READ_BY_ZBENCH)
def test_each_kind_of_input_is_recognised(tmp_path, name):
    (tmp_path / name).write_bytes(READ_BY_ZBENCH[name])
    with pytest.raises(zendo_core.ZendoError, match="would be lost"):
        check_outputs([tmp_path / name])


@pytest.mark.parametrize(
    "command",
    [
        *(
            ["score", TABLE, "--markdown", "other.md", flag]
            for flag in ("--json", "--csv", "--latex")
        ),
        ["diagnose", DATA / "unfinished-v1.jsonl.gz", "--markdown"],
        ["compare", "--a", TABLE, "--b", TABLE, "--json"],
        ["power", "--rate", 0.5, "--json"],
        ["catalog", "--json"],
        ["report", DATA / "run-v1.jsonl.gz", "--out"],
        ["train-sample", "--n", 1, "--out"],
        ["sft-export", DATA / "run-v1.jsonl.gz", "--out"],
        ["run", "--player", "greedy", "--tiers", "T1", "--first", 1, "--out"],
        ["ask", "outage", "--jsonl", "--save"],
    ],
    ids=lambda command: f"{command[0]} {command[-1]}",
)
@pytest.mark.parametrize("name", ["careful.txt", "transcripts.json"])
def test_no_command_replaces_what_zbench_reads(cli, tmp_path, command, name):
    (tmp_path / name).write_bytes(READ_BY_ZBENCH[name])
    assert name in cli.error(*command, name)
    assert (tmp_path / name).read_bytes() == READ_BY_ZBENCH[name]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_manifest_is_replaced_only_by_a_manifest(cli, tmp_path):
    zbench.manifest().save(tmp_path / "items.json")
    assert "holds a manifest" in cli.error("score", TABLE, "--json", "items.json")
    cli("train-sample", "--n", 2, "--out", "items.json")
    assert len(zbench.manifest("items.json").items) == 2


def test_a_report_replaces_its_earlier_self(cli):
    outputs = ["--json", "a.json", "--markdown", "a.md", "--csv", "a.csv", "--latex", "a.tex"]
    for _ in range(2):
        cli("score", TABLE, *outputs)
        cli("compare", "--a", TABLE, "--b", TABLE, "--markdown", "a.txt", "--latex", "b.txt")
        cli("catalog", "--tiers", "T1", "--json", "c.txt", "--markdown", "d.txt")
    assert "would be lost" in cli.error("compare", "--a", TABLE, "--b", TABLE, "--csv", "a.csv")
    assert "already reads or writes" in cli.error("score", TABLE, "--csv", "x", "--latex", "x")
