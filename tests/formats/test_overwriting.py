import gzip

import pytest

import zbench
import zendo_core
from support import DATA
from zbench.formats.overwriting import check_outputs

TABLE = DATA / "force16.csv"
GAME = 'version = 1\nname = "mine"\n\n[attributes]\nsuit = ["A", "B"]\n'
NOT_REPORTS = {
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
    "notes.md": b"## Leaderboard\n\nOur models, by hand.\n",
    "paper.tex": b"% Needs \\usepackage{booktabs}.\n",
    "index.html": b"<!doctype html>\n<title>Mine</title>\n",
    "dialogue.json": (DATA / "dialogue-v1.json").read_bytes(),
}


@pytest.mark.parametrize("name", NOT_REPORTS)
def test_a_file_without_the_mark_is_kept(tmp_path, name):
    (tmp_path / name).write_bytes(NOT_REPORTS[name])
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
    (tmp_path / name).write_bytes(NOT_REPORTS[name])
    assert name in cli.error(*command, name)
    assert (tmp_path / name).read_bytes() == NOT_REPORTS[name]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_manifest_is_replaced_only_by_a_manifest(cli, tmp_path):
    zbench.manifest().save(tmp_path / "items.json")
    assert "would be lost" in cli.error("score", TABLE, "--json", "items.json")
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


def test_a_csv_is_replaced_only_if_all_its_columns_are_the_commands_own(cli, small_run, tmp_path):
    path = tmp_path / "games.csv"
    command = ["diagnose", small_run, "--no-causes", "--games", path]
    for _ in range(2):
        cli(*command)
    annotated = path.read_text().replace("\n", ",note\n")
    for text in (annotated, "arm,task_id,seed,class,win\nmine,a,1,c,1\n"):
        path.write_text(text)
        assert "would be lost" in cli.error(*command)
        assert path.read_text() == text
    (tmp_path / "t.csv").write_text('task_id,tier,class,win\na,"x, ""y""",c,1\n')
    for table in ("t.csv", TABLE, "t.csv"):
        cli("score", table, "--csv", "board.csv")


def test_a_sheet_replaces_one_that_has_the_columns_of_another_prior(cli, small_run, tmp_path):
    commands = ["diagnose", small_run], ["compare", "--a", small_run, "--b", small_run]
    for command in commands:
        path = tmp_path / f"{command[0]}.csv"
        cli(*command, "--csv", path)
        text = path.read_text()
        cli(*command, "--prior", "catalog", "--csv", path)
        path.write_text(text.replace("\n", ",model_size\n"))
        assert "would be lost" in cli.error(*command, "--prior", "catalog", "--csv", path)


def test_a_report_that_quotes_a_prompt_replaces_itself(cli, tmp_path):
    (tmp_path / "prompt.txt").write_text("{standard}\nBe careful.")
    options = ["--player", "seed-only", "--first", 1, "--tiers", "T2", "--out"]
    cli("run", *options, "a.jsonl", "--prompt", "prompt.txt")
    cli("run", *options, "b.jsonl")
    for _ in range(2):
        cli("compare", "--a", "a.jsonl", "--b", "b.jsonl", "--markdown", "prompts.md")
    assert "{standard}" in (tmp_path / "prompts.md").read_text()


def test_pages_plots_and_traces_replace_themselves(cli):
    cli("train-sample", "--n", 2, "--out", "items.json")
    cli("run", "--player", "greedy", "--manifest", "items.json", "--out", "run.jsonl")
    for _ in range(2):
        cli("report", TABLE, "--figures", "plots")
        cli("sft-export", "run.jsonl", "--out", "traces.jsonl")
    check_outputs([DATA / "trace-v1.jsonl"], own_format="zbench-trace")


def test_no_run_is_written_under_the_name_of_a_log_of_inspect(cli, tmp_path):
    assert "a log of Inspect" in cli.error("run", "--player", "greedy", "--out", "a.eval")
    assert not list(tmp_path.iterdir())
