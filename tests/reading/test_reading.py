import gzip
import json
import re
import signal
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import pytest

import zbench
from support import DATA
from support.files import BLUE, RED, read_lines, scene, transcript, write_lines
from zbench.formats.played.selection import Selection
from zbench.loading import loader
from zbench.reading import workers

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n  \n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "lower case": lambda text: re.sub(r'"[A-Z]{3,}"', lambda m: m[0].lower(), text).encode(),
    "upper case": lambda text: re.sub(
        r':\s*"(experiment|submit)"', lambda m: m[0].upper(), text
    ).encode(),
    "twice": lambda text: (text + text).encode(),
}


def content_of(arm):
    """All but the lines on which its games stand."""
    games = {key: (game.item, game.turns, game.outcome) for key, game in arm.games.items()}
    return arm.name, arm.settings, arm.planned, games


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("kind", ["run", "transcripts"])
def test_a_file_as_people_save_it_gives_the_same(small_run, form, kind):
    if kind == "transcripts":
        write_lines(small_run, [transcript(), transcript(task_id="g2")])
    clean = zbench.load(small_run)
    small_run.write_bytes(SAVED_AS[form](small_run.read_text()))
    (arm,) = zbench.load(small_run)
    assert content_of(arm) == content_of(*clean)


def test_a_last_line_torn_anywhere_is_a_warning(caplog, tmp_path):
    first = json.dumps(transcript(task_id="a", turns=[]))
    values = {"note": "é\U0001f600", "n": -1.5e3, "x": None, "y": False}
    last = json.dumps({"task_id": "b", **values, "turns": [{"correct": True}, [1]]})
    for cut in range(1, len(last)):
        (tmp_path / "a.jsonl").write_text(f"{first}\n{last[:cut]}")
        caplog.clear()
        assert list(zbench.load(tmp_path / "a.jsonl")[0].games) == ["a"]
        assert "a.jsonl:2: the last line is cut short" in caplog.text


def test_a_cut_gzip_is_a_warning(cli, runs, tmp_path):
    packed = gzip.compress(runs["forgetful"].read_bytes())
    (tmp_path / "a.jsonl.gz").write_bytes(packed[: len(packed) // 2])
    assert 100 < cli.json("score", "a.jsonl.gz")["scored"] < 460


def submit(rule, **more):
    return {"turns": [{"action": "submit", "rule": rule, **more}]}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tier": "T2"}, "belongs to T1, not to T2"),
        ({"tier": "T9"}, "unknown tier"),
        ({"rule": "true"}, "no class of the basic world"),
        ({"rule": "(" * 100_000}, "at most 8,192 characters"),
        ({"task_id": None}, '"task_id" is missing'),
        (
            {"seeds": [{"scene": scene("red").to_json(), "label": False}]},
            "seed 1: the hidden rule labels",
        ),
        ({"seeds": []}, "expected 1 true and 1 false"),
        ({"turns": [{"action": "dance"}]}, 'turn 1: unknown action "dance"'),
        (
            {"turns": [{"action": "experiment", "scene": [{"color": "teal"}]}]},
            'unknown color "teal"',
        ),
        ({"turns": [{"action": "experiment", "scene": scene(*["red"] * 6).to_json()}]}, "not 6"),
        (
            {"turns": [{"action": "experiment", "scene": scene("red").to_json(), "label": False}]},
            "labels the scene true",
        ),
        (submit(BLUE, correct=True), "the submission is wrong"),
        (submit(BLUE, counterexample=scene("green").to_json()), "the counterexample is none"),
        (submit("(exists x"), "turn 1: column 10"),
        ({"turns": submit(RED)["turns"] * 2}, "turn 2: the game was already won"),
        ({"task_id": "g0", "turns": [], "finished": True}, "has a different record at a.jsonl:1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_transcripts(cli, tmp_path, changes, cause):
    write_lines(tmp_path / "a.jsonl", [transcript(task_id="g0"), transcript(**changes)])
    message = cli.error("diagnose", "a.jsonl")
    assert message.startswith("error: a.jsonl:2: ")
    assert cause in message


@pytest.mark.parametrize(
    "line",
    [
        b'{"type":"dec',
        b"[1]",
        b"\xff\xfe",
        b'{"type":"decision"}',
        b'{"a":' * 100_000,
        b'{"type":"x"}',
    ],
    ids=range(6),
)
def test_damage_before_the_end_is_an_error(cli, small_run, line):
    lines = small_run.read_bytes().splitlines()
    small_run.write_bytes(b"\n".join([*lines[:4], line, *lines[4:]]))
    assert "small.jsonl:5: " in cli.error("diagnose", small_run)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda r: [r[0] | {"version": 9, "planned": 0}, *r[1:]], ":1: format version 9 is newer"),
        (lambda r: r[1:], ":1: a run file must start with its header"),
        (lambda r: r[:2] + r[3:], "lacks the record of decision 1"),
        (
            lambda r: [*r, r[2] | {"turn": {"action": "invalid"}}],
            "two different records of decision 1",
        ),
        (lambda r: [], "holds no run"),
    ],
)
def test_bad_run_files(cli, small_run, edit, cause):
    assert cause in cli.error("diagnose", write_lines(small_run, edit(read_lines(small_run))))


def test_a_scene_too_large_for_any_world_is_refused(cli, small_run):
    records = read_lines(small_run)
    records[2]["turn"] = {"action": "experiment", "scene": scene(*["red"] * 12).to_json()}
    result = cli("score", "--verify", write_lines(small_run, records), status=2)
    assert "small.jsonl:3: " in result.stderr
    assert "not 12" in result.stderr


def test_a_missing_file_and_a_folder(cli):
    assert "nothing.jsonl: No such file" in cli.error("diagnose", "nothing.jsonl")
    assert "Is a directory" in cli.error("diagnose", ".")


def test_any_mix_of_files_is_grouped_by_arm(cli, small_run, tmp_path):
    early = write_lines(tmp_path / "early.jsonl", read_lines(small_run)[:9])
    mixed = write_lines(tmp_path / "t.jsonl", [transcript(), transcript(arm="named")])
    reports = cli("diagnose", early, mixed, small_run, "--json", "-").stdout.splitlines()
    found = [
        (report["arm"], report["summary"]["all"]["games"]) for report in map(json.loads, reports)
    ]
    assert found == [("small", 12), ("t", 1), ("named", 1)]


def test_one_arm_has_one_set_of_settings(cli, small_run):
    cli("run", "--player", "greedy", "--tiers", "T6", "--arm", "small", "--out", "b.jsonl")
    assert "with another player" in cli.error("diagnose", small_run, "b.jsonl")


@pytest.fixture
def one_worker(monkeypatch):
    """Any files go to a worker. Starting one takes a second, so all of a test's pools share it."""
    pools = []

    def shared_pool(processes, *settings):
        if not pools:
            pools.append(ProcessPoolExecutor(1, *settings))
        return SimpleNamespace(map=pools[0].map, shutdown=lambda cancel_futures: None)

    monkeypatch.setattr(workers, "WORTH_WORKERS", 0)
    monkeypatch.setattr(workers, "ProcessPoolExecutor", shared_pool)
    yield
    pools[0].shutdown()


@pytest.mark.usefixtures("one_worker")
def test_workers_give_the_same_arms_warnings_and_errors(runs, small_run, monkeypatch, caplog):
    whole = small_run.read_bytes()
    small_run.write_bytes(whole[:-20])
    files = [runs["seed-only"], small_run, DATA / "transcripts.jsonl", DATA / "run-v2.jsonl.gz"]
    alone = loader(verify=False).load(files, Selection())
    warned = caplog.messages
    caplog.clear()
    monkeypatch.setattr(workers, "read_games", None)  # only a worker can still read
    assert loader(False, processes=2).load(files, Selection()) == alone
    assert caplog.messages == warned != []

    small_run.write_bytes(whole.replace(b'"label":true', b'"label":false', 1))
    with pytest.raises(zbench.MismatchError, match=r"small.jsonl:2: .* seed \d"):
        loader(False, processes=2).load(files[:2], Selection())


def test_one_thread_starts_no_workers(runs, small_run, cli, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_WORKERS", 0)
    monkeypatch.setattr(workers, "ProcessPoolExecutor", None)
    flags = "--threads", 1, "--first", 1
    assert "seed-only" in cli("diagnose", runs["seed-only"], small_run, *flags).stdout


class EndsItsWorker:
    """Stands in for the verifier. The worker that receives it is killed as it unpickles it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_a_worker_that_is_killed_is_an_error_and_no_mismatch(runs, small_run, cli, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_WORKERS", 0)
    monkeypatch.setattr("zbench.cli.shared.inputs.available_cores", lambda: 2)
    monkeypatch.setattr("zbench.running.verification.verify_game", EndsItsWorker())
    message = cli.error("score", "--verify", runs["seed-only"], small_run)
    assert "a process that was reading the files was killed" in message


def test_an_array_on_one_line_gets_the_hint_to_convert_it(tmp_path):
    path = tmp_path / "games.json"
    path.write_text(json.dumps([transcript()]))
    with pytest.raises(ValueError, match=r"games\.json:1: .* not an array; jq"):
        zbench.load(path)
