"""SmolLM2-135M-Instruct, which `make test-models` downloads."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time

import mlx.core as mx
import pytest
from mlx_lm.convert import convert

from support.files import read_lines
from zbench.players.mlx.models import LanguageModel

pytestmark = pytest.mark.models
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
PINNED = ["--model", MODEL, "--revision", REVISION]
SHORT = ["--tiers", "T1,T5", "--first", 1, "--out", "a.jsonl"]


@pytest.mark.parametrize(("presentation", "tier"), [("stateless", "T1"), ("chat", "T5")])
def test_a_game_through_mlx_has_no_malformed_reply(cli, presentation, tier):
    player = "--player", "mlx", *PINNED
    one_experiment = "--force", 1, "--max-experiments", 1
    one_game = "--tiers", tier, "--first", 1, "--out", "a.jsonl"
    cli("run", *player, "--presentation", presentation, *one_experiment, *one_game)
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["scored"], report["malformed"]["count"]) == (1, 0)
    assert report["settings"]["revision"] == REVISION


@contextlib.contextmanager
def mlx_server(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = "--host", "127.0.0.1", "--port", str(port)
    command = [sys.executable, "-m", "mlx_lm", "server", "--model", folder, *address]
    with subprocess.Popen(
        command, env=os.environ | {"HF_HUB_OFFLINE": "1"}, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(240):
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.25)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_game_through_a_real_mlx_server(cli, tmp_path):
    folder = tmp_path / "smol"
    convert(
        str(LanguageModel(MODEL, revision=REVISION).folder),
        str(folder),
        dtype="float32" if mx.default_device() == mx.cpu else None,
    )
    flags = "--model", folder, "--sampling", '{"max_tokens": 6}', "--budget", 6, *SHORT
    with mlx_server(folder) as url:
        command = "run", "--player", "openai", "--base-url", url, *flags
        assert "raise max_tokens" in cli(*command, status=2).stderr
        assert "2/2 games" in cli(*command, "--keep-going").stderr
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["scored"], report["settings"]["model"]) == (2, "smol")
    assert read_lines(tmp_path / "a.jsonl")[-1]["usage"]["completion_tokens"] > 0
    assert str(tmp_path) not in (tmp_path / "a.jsonl").read_text()


def test_lora_steps_and_a_game_with_the_adapter(cli, tmp_path):
    cli("train-sample", "--n", 1, "--tiers", "T1", "--out", "items.json")
    one_guess = "--manifest", "items.json", "--max-experiments", 0
    cli("run", "--player", "entropy", *one_guess, "--out", "t.jsonl")
    cli("sft-export", "t.jsonl", "--no-reasoning", "--out", "sft.jsonl")
    briefly = "--steps", 3, "--batch", 1, "--layers", 4, "--learning-rate", 0.01
    cli("train", "sft", "--data", "sft.jsonl", *PINNED, *briefly, "--out", "lora")
    metrics = read_lines(tmp_path / "lora" / "metrics.jsonl")
    assert all(line["gradient_norm"] > 0 for line in metrics)
    cli("run", "--player", "mlx", *PINNED, "--adapter", "lora", *one_guess, *SHORT)
    assert cli.json("score", "a.jsonl", "--verify")["settings"]["adapter"]


def test_an_open_dialogue_completes(cli):
    command = "ask", "--open", "a pet", *PINNED, "--max-questions", 2, "--jsonl"
    result = cli(*command, input='{"choose":[0]}\n' * 2)
    first, *_, last = map(json.loads, result.stdout.splitlines())
    assert (first["type"], last["type"]) == ("question", "result")
    assert last["targets"]
