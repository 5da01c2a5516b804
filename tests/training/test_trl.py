"""Training with TRL, on a CPU. `make test-trl` runs these.

TRL is imported inside the fixtures, so that collecting this file needs no extra.
"""

import dataclasses
import doctest
import functools
import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import zbench
from support import ROOT
from support.files import read_lines, write_lines
from zbench import training
from zbench.players.protocol import Reply
from zendo_core import Submit, ZendoError

pytestmark = [pytest.mark.trl, pytest.mark.usefixtures("cli")]  # trainers write where they are
DEV = Submit("(exists x0 (= (orientation x0) UPRIGHT))").to_text()
END = "<|im_end|>"
TELEMETRY = "HF_HUB_DISABLE_TELEMETRY"
# As Qwen3's does, this template has a switch for thinking.
THINKING = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n"
    "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}{% endif %}"
)


@pytest.fixture(scope="module")
def tiny():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
        patch.setenv("OMP_NUM_THREADS", "1")
        from support import torch_models

        yield torch_models


@pytest.fixture(scope="module")
def base(tiny, tmp_path_factory):
    untrained = tiny.create_model(tmp_path_factory.mktemp("untrained"))
    return tiny.teach(untrained, tmp_path_factory.mktemp("base"))


@pytest.mark.parametrize(("reward", "goal"), [("win", 1), ("-1*win", 0)])
def test_the_reward_rises(tiny, base, tmp_path, reward, goal):
    trainer = tiny.reinforce(base, tmp_path, reward)
    wins, earned = tiny.logged(trainer, "zendo/wins"), tiny.logged(trainer, "reward")
    assert 0.1 < statistics.fmean(wins[:2]) < 0.5
    assert statistics.fmean(wins[-8:]) == pytest.approx(goal, abs=0.07)
    assert earned == pytest.approx(wins if goal else [-each for each in wins])


def test_a_reply_ends_with_its_turn_though_that_is_not_the_models_eos(tiny, base, tmp_path):
    trainer = tiny.reinforce(base, tmp_path, steps=1, mask_truncated_completions=True)
    end = trainer.processing_class.convert_tokens_to_ids(END)
    assert end != trainer.processing_class.eos_token_id
    assert end in trainer.generation_config.eos_token_id
    assert tiny.logged(trainer, "grad_norm")[0] > 0


def test_a_checkpoint_knows_its_presentation(tiny, base, tmp_path):
    from zbench.players import MlxBackend

    tiny.reinforce(base, tmp_path, steps=1, save_strategy="steps", save_steps=1)
    assert MlxBackend(tmp_path / "checkpoint-1").trained_in == "chat:2"


@pytest.mark.parametrize(("setting", "is_off"), [({}, True), ({TELEMETRY: "0"}, False)])
def test_telemetry_is_off_unless_it_is_asked_for(setting, is_off):
    environment = {name: value for name, value in os.environ.items() if name != TELEMETRY}
    code = f"import huggingface_hub.constants as c, zbench.training.trl; print(c.{TELEMETRY})"
    shown = subprocess.check_output([sys.executable, "-c", code], env=environment | setting)
    assert shown.decode().strip() == str(is_off)


def test_two_ranks_end_on_equal_weights_and_the_result_plays(tiny, base, cli, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc_per_node", "2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {
        "PYTHONPATH": str(ROOT / "tests"),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    command = [*torchrun, *loopback, "--module", tiny.__name__, base, tmp_path / "out"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stderr[-3000:]
    first, second = (json.loads(Path(f"out/rank{k}.json").read_text()) for k in range(2))
    assert (first, first["ranks"]) == (second, 2)
    assert statistics.fmean(first["wins"][:2]) < 0.5 < 0.9 < statistics.fmean(first["wins"][-8:])

    tiny.ONE_ITEM.save("item.json")
    play = "run --player mlx --manifest item.json --budget 6 --submissions 1"
    cli(*play.split(), "--sampling", '{"temperature": 0}', "--model", "out", "--out", "a.jsonl")
    replies = [line["reply"] for line in read_lines(Path("a.jsonl")) if "reply" in line]
    assert replies == [tiny.TRY, tiny.WIN]


def test_mlx_computes_what_pytorch_saved(tiny, base):
    import mlx.core as mx
    import torch

    from zbench.players.mlx.models import LanguageModel

    tokens = [list(range(0, 250, 5))]
    saved = tiny.transformers.AutoModelForCausalLM.from_pretrained(base)
    expected = saved(torch.tensor(tokens)).logits.detach().numpy()
    assert np.allclose(LanguageModel(base).network(mx.array(tokens)), expected, atol=1e-3)


def scripted_rollout(words, replies, presentation="chat", step=0, other_rank_turns=0, **settings):
    """One game, against a stand-in for a trainer with vLLM. Returns its row and its prompts."""
    import torch
    import trl

    from support.torch_models import ON_A_CPU, ONE_ITEM
    from zbench.training.trl import Rollouts

    prompts = []

    def generate(batch, images, num_generations):
        assert (len(batch), images, num_generations) == (1, None, 1)
        tokens = words.encode([*replies, *["x"] * other_rank_turns][len(prompts)])
        prompts.append(words.decode(batch[0]))
        return batch, [tokens], [[[-1.0 - token] for token in tokens]], None, None

    def gather(is_on):
        return torch.cat([is_on, torch.tensor([len(prompts) < other_rank_turns])])

    trainer = SimpleNamespace(
        model=SimpleNamespace(name_or_path="unknown"),
        processing_class=words,
        eos_token_ids=[words.eos_token_id],
        use_vllm=True,
        vllm_generation=SimpleNamespace(generate=generate),
        accelerator=SimpleNamespace(device="cpu", gather=gather, process_index=0),
        args=trl.GRPOConfig(seed=0, use_vllm=True, **ON_A_CPU, **settings),
        state=SimpleNamespace(global_step=step),
    )
    games = Rollouts(ONE_ITEM, presentation=presentation)
    columns = games.play(games.dataset["prompt"][:], trainer)
    row = SimpleNamespace(**{name: column[0] for name, column in columns.items()})
    row.whole = words.decode(row.prompt_ids + row.completion_ids)
    row.own = words.decode(np.compress(row.env_mask, row.completion_ids).tolist())
    return row, prompts


def test_a_chat_is_one_row_with_loss_on_the_models_own_tokens(tiny):
    words, replies = tiny.tokenizer(), [tiny.TRY, "Hm.", tiny.WIN]
    row, prompts = scripted_rollout(words, [text + END for text in replies], other_rank_turns=5)
    game = zbench.Conversation(tiny.ITEM, "chat")
    for reply, prompt in zip(replies, prompts, strict=False):
        shown = words.apply_chat_template(game.messages, tokenize=False, add_generation_prompt=True)
        assert prompt == shown
        game.reply(reply)
    assert (row.whole, row.own) == (shown + tiny.WIN + END, END.join([*replies, ""]))
    own = zip(row.completion_ids, row.env_mask, strict=True)
    assert row.logprobs == [-1.0 - token if is_own else 0 for token, is_own in own]
    assert (row.episode.turns, len(prompts)) == (game.game.turns, 5)


@pytest.mark.parametrize("kind", ["stateless", "thinking", "cut off"])
def test_of_several_sequences_each_is_drawn_with_its_true_prompt(tiny, kind):
    words = tiny.tokenizer()
    replies = [tiny.LOSE + END, tiny.WIN + END]
    if kind == "thinking":
        words = tiny.tokenizer(THINKING, ["<think>", "</think>"])
        replies = [f"Not {tiny.TRY}\n</think>\n\n{reply}" for reply in replies]
    elif kind == "cut off":
        replies[0] = tiny.WIN
    presentation = "stateless" if kind == "stateless" else "chat"
    played = [scripted_rollout(words, replies, presentation, step) for step in range(8)]
    row, prompts = played[0]
    assert {(each.whole, each.own) for each, _ in played} == {
        (prompt + reply, reply) for prompt, reply in zip(prompts, replies, strict=True)
    }
    first = "invalid" if kind == "cut off" else "submit"
    assert [turn.action for turn in row.episode.turns] == [first, "submit"]


def test_a_rollout_ends_before_a_reserved_rule(tiny):
    words = tiny.tokenizer()
    row, _ = scripted_rollout(words, [text + END for text in (tiny.TRY, DEV, tiny.WIN)])
    assert (row.guarded, row.episode.facts.outcome) == (2, "win")
    opening = row.own.removeprefix(tiny.TRY + END)
    assert "submit" in opening
    assert "(" not in opening
    assert row.whole.endswith(opening)
    rule_first = f"I think {json.loads(DEV)['rule']}, so {tiny.LOSE}{END}"
    row, _ = scripted_rollout(words, [rule_first, tiny.WIN + END])
    assert (row.env_mask, row.whole) == ([0], END + END)


@pytest.mark.parametrize(
    "settings",
    [
        {"top_p": 0.9, "top_k": 512},
        {"top_k": 20},
        {"generation_kwargs": {"min_p": 0.1}},
        {"generation_kwargs": {"structured_outputs": {"regex": ".*"}}, "top_k": 512},
    ],
)
def test_filtered_sampling_is_refused_where_it_would_shrink_the_gradients(tiny, settings):
    play = functools.partial(scripted_rollout, tiny.tokenizer(), [tiny.WIN + END], **settings)
    with pytest.raises(ZendoError, match="would shrink the gradients"):
        play()
    assert play(vllm_importance_sampling_correction=False)[0].own == tiny.WIN + END


def test_a_model_that_takes_images_trains_through_its_processor(tiny, tmp_path):
    model = tiny.create_vision_model(tmp_path / "untrained")
    trainer = tiny.reinforce(tiny.teach(model, tmp_path), tmp_path / "out", steps=1)
    assert isinstance(trainer.processing_class, tiny.transformers.ProcessorMixin)
    assert 0 < tiny.logged(trainer, "zendo/wins")[0] < 1
    assert tiny.logged(trainer, "grad_norm")[0] > 0


def test_what_cannot_be_trained_on_is_refused(tiny):
    from zbench.training.trl import Rollouts

    with pytest.raises(ZendoError, match="is a dev class"):
        Rollouts(zbench.manifest("dev"))
    with pytest.raises(ZendoError, match="is held out"):
        Rollouts(dataclasses.replace(tiny.ONE_ITEM, held_out=(tiny.ITEM.family,)))
    with pytest.raises(ZendoError, match="no tool calls"):
        Rollouts(tiny.ONE_ITEM, presentation="tools")
    with pytest.raises(ZendoError, match="not from these rollouts"):
        Rollouts(tiny.ONE_ITEM).play(["What is 2 + 2?"], None)


def lessons(words, rows):
    return [words.decode([each for each in row["labels"] if each != -100]) for row in rows]


def test_sft_gets_whole_guarded_examples_with_loss_on_lessons_only(tiny, base, cli):
    from zbench.training.trl import sft_dataset

    games = [
        zbench.Conversation(item, "chat")
        for item in training.sample(2, tiers="T2", classes="all").items
    ]
    for reply in (tiny.TRY, "Hm.", tiny.WIN):
        games[0].reply(reply)
    for reply in (tiny.TRY, DEV, tiny.LOSE):
        games[1].reply(reply)
    zbench.save_run("a.jsonl", games)
    cli("sft-export", "a.jsonl", "--reasoning", "--out", "t.jsonl")
    words = tiny.tokenizer()
    config = tiny.trl.SFTConfig("out", **tiny.ON_A_CPU)
    with pytest.raises(ZendoError, match=r"t.jsonl:1: this example has \d,\d+ tokens.* at 1,024"):
        sft_dataset("t.jsonl", words, config)

    config.max_length = None
    data = sft_dataset("t.jsonl", words, config)
    trainer = tiny.trl.SFTTrainer(base, args=config, train_dataset=data)
    rows = [trainer.data_collator([row]) for row in trainer.train_dataset]
    rows = [{name: row[name][0].tolist() for name in ("input_ids", "labels")} for row in rows]
    assert lessons(words, rows) == [tiny.TRY + END + tiny.WIN + END, tiny.TRY + END]
    whole = words.apply_chat_template(games[0].messages[:-1], tokenize=False)
    assert words.decode(rows[0]["input_ids"]) == whole.removesuffix("\n")

    write_lines(Path("t.jsonl"), read_lines(Path("t.jsonl"))[1:])
    assert len(sft_dataset(["t.jsonl"], words, config)) == 1


def test_sft_teaches_a_thought_as_the_model_would_write_it(tiny, cli):
    from zbench.training.trl import sft_dataset

    zbench.save_run("a.jsonl", [tiny.conversation(Reply(tiny.TRY, "Again."), tiny.WIN)])
    cli("sft-export", "a.jsonl", "--reasoning", "--out", "t.jsonl")
    words = tiny.tokenizer(THINKING, ["<think>", "</think>"])
    rows = sft_dataset("t.jsonl", words, tiny.trl.SFTConfig("out", **tiny.ON_A_CPU))
    assert lessons(words, rows) == [f"Again.\n</think>\n\n{tiny.TRY}{END}", tiny.WIN + END]
    assert "assistant\n<think>\nAgain." in words.decode(rows[0]["input_ids"])


def test_the_manuals_examples_run(tiny, base, cli, monkeypatch):
    """With the tiny model in place of the real one, for one short step."""
    brief = tiny.ON_A_CPU | {"max_steps": 1}
    short_games = {"max_completion_length": 2, "num_generations": 2}
    short_games |= {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 1}

    def config(kind, changes, *args, **settings):
        return kind(*args, **settings | changes)

    for name, changes in [("SFTConfig", brief), ("GRPOConfig", brief | short_games)]:
        monkeypatch.setattr(
            tiny.trl, name, functools.partial(config, getattr(tiny.trl, name), changes)
        )
    zbench.run("greedy", "a.jsonl", manifest=training.sample(1), presentation="chat")
    cli("sft-export", "a.jsonl", "--out", "traces.jsonl")
    for block in re.findall(r"(?ms)^```py\n(.*?)^```", (ROOT / "docs/training.md").read_text()):
        exec(block.replace("HuggingFaceTB/SmolLM2-135M-Instruct", base), {})
    assert Path("grpo/model.safetensors").exists()
    assert doctest.testmod(sys.modules["zbench.training.trl"]) == (0, 4)
