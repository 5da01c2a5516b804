import json
import math
import shlex
import shutil
import sys

import mlx.core as mx
import mlx_lm
import numpy as np
import pytest

import zbench
from support import DATA
from support.files import read_lines, write_lines
from support.models import make_hybrid
from support.server import greedy_move
from support.training import chat, decisions, imitate, right, wrong
from zbench import training
from zbench.players.mlx.encoding import Encoder, Example
from zbench.players.mlx.learning.losses import summed_loss
from zbench.players.mlx.learning.trainer import Trainer, Tuning, read_checkpoint
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Trace
from zbench.players.mlx.tiny.creating import create_model
from zbench.training.trainers.reinforcement import advantages
from zendo_core import Game

INIT = "train init --data t.jsonl --width 32 --layers 1 --no-roles --out tiny"
NEXT = [[0.1, 0.2, 0.3, 0.4], [0.25, 0.25, 0.25, 0.25], [0.7, 0.1, 0.1, 0.1], [0.4, 0.4, 0.1, 0.1]]


def bigram(tokens):
    return mx.log(mx.array(NEXT))[tokens] + 5


def mask(bits):
    return np.array([bits], np.uint8)


def test_the_supervised_loss_falls_on_the_reply_and_not_on_prompt_or_padding():
    examples = [Example.of_reply([1, 0], [3, 1]), Example.of_reply([2], [0])]
    assert float(summed_loss(bigram, examples)) == pytest.approx(
        -math.log(0.4 * 0.4 * 0.7), abs=1e-5
    )


def test_the_grpo_loss_uses_the_masks_and_skips_inserted_tokens():
    assert advantages([1, 0, 0, 0]) == pytest.approx([3**0.5, *[-(3**-0.5)] * 3])
    assert advantages([0.3, 0.3]) == [0, 0]
    good = Trace([0], [2, 3, 1], [mask(0b0110), None, mask(0b1011)])
    bad = Trace([2], [1], [mask(0b0011)])
    expected = -2 * math.log(0.3 / 0.5 * 0.4 / 0.9) + 0.5 * math.log(0.1 / 0.8)
    assert float(summed_loss(bigram, [good.example(3, 2), bad.example(1, -0.5)])) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.fixture
def traces(cli):
    cli("train-sample", "--n", 2, "--out", "items.json")
    cli("run", "--player", "entropy", "--manifest", "items.json", "--out", "teacher.jsonl")
    cli("sft-export", "teacher.jsonl", "--no-reasoning", "--out", "t.jsonl")


def test_examples_are_what_evaluation_showed(cli, tmp_path):
    shown = []

    def model(messages):
        shown.append([*messages, {"role": "assistant", "content": greedy_move(messages)}])
        return shown[-1][-1]["content"]

    zbench.run(model, tmp_path / "a.jsonl", manifest=training.sample(4), show_consistent=True)
    cli("sft-export", "a.jsonl", "--out", "t.jsonl")
    assert [line["messages"] for line in read_lines(tmp_path / "t.jsonl")] == shown


def test_runs_of_one_name_are_all_exported_and_copies_once(cli, tmp_path):
    decisions = sum(
        zbench.run(name, tmp_path / name / "a.jsonl", manifest=training.sample(3)).decisions
        for name in ("greedy", "random")
    )
    cli("sft-export", "greedy/a.jsonl", "random/a.jsonl", "greedy/a.jsonl", "--out", "t.jsonl")
    assert len(read_lines(tmp_path / "t.jsonl")) == decisions


@pytest.mark.usefixtures("traces")
def test_reasoning_becomes_a_thought(cli, tmp_path, tiny_models):
    cli("sft-export", "teacher.jsonl", "--out", "r.jsonl")
    messages, model = (
        read_lines(tmp_path / "r.jsonl")[0]["messages"],
        LanguageModel(tiny_models["qwen3_5"]),
    )
    (example,) = Encoder(model.template).examples(messages)
    assert example.tokens[: example.targets[0]] == model.prompt(messages[:2], thinking=True)
    assert model.decode(example.tokens).endswith(f"<|assistant|>{messages[2]['content']}<|end|>")
    assert "--no-reasoning" in cli.error(
        "train", "sft", "--data", "r.jsonl", "--model", tiny_models["llama"], "--out", "o"
    )


@pytest.mark.usefixtures("short_rules")
@pytest.mark.parametrize(
    "method",
    [
        "sft --data t.jsonl --model tiny --batch 2 --full --optimizer muon --schedule linear",
        "sft --data t.jsonl --model tiny --batch 1 --layers 1",
        "grpo --manifest one.json --model tiny --adapter base --reward all --items 1 --group 4 "
        "--max-experiments 0 --answer-tokens 12 --turn-credit 1",
    ],
    ids=["muon", "lora", "grpo"],
)
def test_an_interrupted_training_equals_an_unbroken_one(cli, tmp_path, item, monkeypatch, method):
    if "grpo" in method:
        imitate(
            cli, decisions(item, wrong(item), right(item)) + decisions(item, right(item)), "", ""
        )
    else:
        chats = [chat(item, right(item)), chat(item, wrong(item), right(item))]
        write_lines(tmp_path / "t.jsonl", chats)
        system, *texts = (message["content"] for message in chats[1]["messages"])
        create_model(tmp_path / "tiny", texts * 2, 32, 2, systems=[system])
        if "--full" not in method:
            make_hybrid(tmp_path / "tiny")
    command = f"train {method} --steps 4 --save-every 2 --learning-rate 0.01".split()
    cli(*command, "--out", "whole")
    step = Trainer.step

    def interrupted(self, *args):
        if self.steps == 3:
            raise KeyboardInterrupt
        return step(self, *args)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "step", interrupted)
        cli(*command, "--out", "parts", status=130)
    halfway = (tmp_path / "parts" / "adapters.safetensors").read_bytes()
    assert "seed was 0" in cli.error(*command, "--out", "parts", "--seed", 1)
    cli(*command, "--out", "parts")
    whole, parts = (
        (tmp_path / name / "adapters.safetensors").read_bytes() for name in ("whole", "parts")
    )
    assert halfway != parts == whole
    logs = [
        [line | {"seconds": 0} for line in read_lines(tmp_path / name / "metrics.jsonl")]
        for name in ("whole", "parts")
    ]
    assert logs[0] == logs[1]
    assert [line["step"] for line in logs[0]] == [1, 2, 3, 4]


@pytest.mark.usefixtures("traces")
def test_bad_examples_are_reported(cli, tmp_path, tiny_models):
    first, second, *_ = read_lines(tmp_path / "t.jsonl")
    room = len(LanguageModel(tiny_models["llama"]).prompt(first["messages"], False)) + 50
    brief = f"train sft --out o --steps 1 --batch 1 --max-tokens {room}"
    command = [*brief.split(), "--model", tiny_models["llama"], "--data"]
    second["messages"][1]["content"] *= 10
    write_lines(tmp_path / "long.jsonl", [first, second])
    assert "long.jsonl:2: " in cli.error(*command, "long.jsonl")
    assert "left out" in cli(*command, "long.jsonl", "--skip-long").stderr
    dev = zbench.manifest().items[0]
    first["zbench"] |= {"rule": dev.rule, "tier": dev.tier}
    assert "is a dev class" in cli.error(*command, write_lines(tmp_path / "dev.jsonl", [first]))
    first["messages"][1]["content"] = json.dumps(
        json.loads(Game(dev).observation().to_text()), indent=1
    )
    assert "seeds of a dev item" in cli.error(
        *command, write_lines(tmp_path / "dev.jsonl", [{"messages": first["messages"]}])
    )


def test_a_quantised_model_takes_lora_and_refuses_full_training(cli, tmp_path, item):
    write_lines(tmp_path / "t.jsonl", [chat(item, right(item))] * 2)
    cli(*INIT.split())
    mlx_lm.convert("tiny", "small", quantize=True, q_group_size=32)
    command = shlex.split("train sft --data t.jsonl --model small --steps 1 --batch 1 --out o")
    assert "small is quantised" in cli.error(*command, "--full")
    cli(*command)
    assert read_lines(tmp_path / "o/metrics.jsonl")[0]["gradient_norm"] > 0
    assert not LanguageModel("small", adapter="o").is_lean  # NumPy cannot read packed weights


@pytest.mark.usefixtures("short_games")
def test_an_edited_reward_function_is_noticed_on_resume(cli, tmp_path, item):
    def write_reward(value, weight=1):
        source = f"W = {weight}\ndef bonus(episode):\n    return W * {value}\n"
        (tmp_path / "own_reward.py").write_text(source)
        sys.modules.pop("own_reward", None)

    write_lines(tmp_path / "t.jsonl", [chat(item, right(item))] * 2)
    cli(*INIT.split())
    command = shlex.split(
        "train grpo --manifest one.json --model tiny --reward win+own_reward:bonus --items 1 "
        "--group 2 --max-experiments 0 --answer-tokens 1 --presentation chat --out o --steps"
    )
    write_reward("1")
    cli(*command, 1)
    cli(*command, 2)
    write_reward("1", weight=20)
    assert "own_reward:bonus was edited, or holds other values" in cli.error(*command, 3)
    write_reward("1000")
    assert "the reward function own_reward:bonus was edited" in cli.error(*command, 3)

    path = tmp_path / "o/checkpoint.safetensors"
    arrays, note = read_checkpoint(path)
    del note["settings"]["reward_functions"]  # as the first checkpoints were written
    mx.save_safetensors(str(path), arrays, {"zbench": json.dumps(note)})
    cli(*command, 3)
    assert [line["reward"] for line in read_lines(tmp_path / "o/metrics.jsonl")] == [1, 1, 1000]


def test_stored_files_of_version_1_still_open(cli, tmp_path):
    assert zbench.manifest(DATA / "manifest-v1.json") == training.sample(
        2, hold_out=["more"], classes="all"
    )
    shutil.copy(DATA / "trace-v1.jsonl", tmp_path)
    cli("train", "init", "--data", "trace-v1.jsonl", "--width", 32, "--layers", 1, "--out", "m")
    arrays, note = read_checkpoint(DATA / "checkpoint-v1.safetensors")
    trainer = Trainer(LanguageModel(tmp_path / "m"), Tuning(1e-4, rank=1))
    trainer.restore(arrays, note["steps"])
    assert (note["format"], trainer.steps, int(trainer.optimizer.step)) == (
        "zbench-checkpoint",
        1,
        1,
    )
    assert (
        json.loads(trainer.adapter_files()["adapter_config.json"])["lora_parameters"]["rank"] == 1
    )
