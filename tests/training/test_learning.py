"""That each trainer makes a model win more, and the parts that make it quick."""

import shutil
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from mlx.utils import tree_flatten

import zbench
from support.training import EXPERIMENT, chat, imitate, metrics, right, wrong
from zbench import training
from zbench.formats.manifests import Manifest
from zbench.players.mlx.encoding import Example
from zbench.players.mlx.learning.losses import with_gradients, with_tiny_gradients
from zbench.players.mlx.learning.trainer import Trainer, Tuning
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.tiny import llama
from zbench.training import Environment, items
from zbench.training.trainers.playing import Playing, play, validate
from zbench.training.trainers.reinforcement import Reinforcement, StepPlan, turn_credit
from zbench.training.trainers.supervised import ExampleFile
from zendo_core import Game, Interventions, Submit, Turn, VersionSpace

pytestmark = pytest.mark.usefixtures("short_rules")

PLAYING = "--answer-tokens 12"
CHAT = Playing("chat", 0, 12)


def test_traces_raise_the_win_rate(cli, monkeypatch):
    monkeypatch.setattr(items, "check_unseen", mock.Mock())  # it has only learned them by heart
    manifest = training.sample(4, tiers="T1", classes="all")
    manifest.save("four.json")
    games = [chat(item, EXPERIMENT, right(item)) for item in manifest.items]
    shown = imitate(cli, games, f"{PLAYING} --validate four.json --validate-every 39")
    assert metrics("base", "validation_wins") == [1, 1]
    assert metrics("base", "validation_experiments") == [1, 1]
    assert "wins 100% of validation" in shown.stderr
    assert validate(LanguageModel("tiny"), manifest, CHAT, 0)["validation_wins"] <= 0.25
    command = f"run --player mlx --model tiny --manifest four.json {PLAYING} --out r.jsonl".split()
    assert "4 won" in cli(*command, "--adapter", "base", "--sampling", '{"temperature":0}').stderr
    assert "adapter was" in cli.error(*command, "--sampling", '{"temperature":0}')


def test_grpo_raises_the_win_rate(cli, item):
    imitate(cli, [chat(item, right(item)), *[chat(item, wrong(item), wrong(item))] * 2])
    command = (
        f"train grpo --manifest one.json --model tiny --adapter base {PLAYING} --optimizer muon "
        "--items 1 --group 12 --learning-rate 0.01 --steps 10 --out won"
    )
    cli(*command.split())
    wins = metrics("won", "wins")
    assert wins[0] < 0.6 < 0.85 < np.mean(wins[-3:])


def test_credit_by_turn_is_what_a_turn_does_to_the_ideal_chance():
    assert turn_credit(Turn("experiment"), 0.25, 0.75) == 0.5
    assert turn_credit(Turn("submit", rule="true", correct=True), 0.25, 0.25) == -0.75
    assert turn_credit(Turn("submit", rule="true", correct=True), 1.0, 1.0) == 0


class Spy:
    """Stands in for a trainer, and keeps what it is given."""

    tuning = Tuning(0.1)

    def step(self, examples):
        self.examples = examples
        return {}


def rollouts(model, manifest, credit):
    """The examples and metrics of one step of two games, by a model made sure of its replies."""
    model.network.lm_head.weight *= 20
    plan = StepPlan("win", 1, 2, None, max_tokens=99, turn_credit=credit, prior="catalog")
    spy = Spy()
    measured = Reinforcement(model, manifest, plan, CHAT).step(spy, 1)
    return spy.examples, measured


def test_a_chat_game_is_one_sequence_in_which_each_turn_has_its_credit(cli, item):
    imitate(cli, [chat(item, wrong(item), wrong(item))])
    model = LanguageModel("tiny", adapter="base")
    (example, _), _ = rollouts(model, zbench.manifest("one.json"), credit=2.0)
    game = Game(item)
    chances = []
    for _ in range(2):
        chances.append(VersionSpace(item.world, game.evidence).p_ideal)
        game.step(Submit(f"(not {item.rule})"))
    half = len(example.targets) // 2
    assert example.weights == pytest.approx([2 * (p - 1) for p in chances for _ in range(half)])
    assert model.decode([example.tokens[place] for place in example.targets]) == wrong(item) * 2


def test_a_rollout_takes_loss_up_to_the_held_out_rule_that_it_names(cli, item):
    others = training.sample(20, tiers="T1").items
    other = next(each for each in others if each.family != item.family)
    imitate(cli, [chat(item, EXPERIMENT, right(other), right(item))])
    model = LanguageModel("tiny", adapter="base")
    manifest = Manifest("train", (item,), (other.family,))
    (example, _), measured = rollouts(model, manifest, credit=1.0)
    assert model.decode([example.tokens[place] for place in example.targets]) == (
        EXPERIMENT + '{"action":"submit","rule":"'
    )
    assert (measured["wins"], measured["left_out"]) == (1, 4)


def test_the_quick_batch_samples_the_tokens_of_mlx_lms_generator(cli, item):
    imitate(cli, [chat(item, EXPERIMENT, wrong(item), right(item))], shape="--no-roles --layers 2")
    model = LanguageModel("tiny", adapter="base")

    def tokens(is_lean):
        model.is_lean = is_lean
        games = Environment(presentation="chat", interventions=Interventions(max_experiments=2))
        games.reset([item] * 2)
        traces, _ = play(model, games, CHAT, 2.5)
        return [[trace.tokens for trace in own] for own in traces]

    assert model.is_lean
    lean = tokens(is_lean=True)
    assert lean == tokens(is_lean=False)
    assert lean[0] != lean[1]


def test_the_numpy_llama_has_the_logits_of_mlx_lm_however_a_sequence_is_cut(tiny_models):
    model = LanguageModel(tiny_models["llama"])
    Trainer(model, Tuning(0.5)).step([Example.of_reply([300], [301, 302])])
    for layer in model.network.layers:  # so that attention is sharp
        layer.input_layernorm.weight *= 4
    lean = llama.Llama(model.network)
    tokens = np.random.default_rng(0).integers(model.vocabulary, size=40).tolist()
    memories = lean.read([lean.blank] * 2, [tokens[:9], tokens[:30]], np.array([0])).memories
    parts = [tokens[9:], tokens[30:31], tokens[:2]]
    logits = lean.read([*memories, lean.blank], parts, np.array([30, 31, 33])).logits
    expected = np.array(model.network(mx.array([tokens]))[0])[[39, 30, 1]]
    assert logits == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("full", [True, False])
def test_the_cpu_llama_has_the_loss_and_gradients_of_mlx_lm(tiny_models, full):
    model = LanguageModel(tiny_models["llama"])
    Trainer(model, Tuning(0.1, full=full)).step([Example.of_reply([300], [301, 302])])
    network = model.network
    for layer in network.layers:  # so that attention is sharp, and gates are far from 0
        layer.input_layernorm.weight *= 4
        layer.post_attention_layernorm.weight *= 12
    tokens = np.random.default_rng(0).integers(model.vocabulary, size=140).tolist()
    examples = [Example.of_reply(tokens[:9], tokens[9:]), Example.of_reply([3], tokens[:5], -2)]
    examples.append(Example.of_reply(tokens[:30], tokens[:9], 0.5))
    if not full:  # as in reinforcement learning, where a grammar rules some tokens out
        mask = np.packbits(np.isin(range(model.vocabulary), tokens), bitorder="little")
        for example in examples:
            example.draws.extend([mask] * len(example.targets))
    assert model.suits_numpy
    ours, our_gradients = with_tiny_gradients(network, examples)
    theirs, their_gradients = with_gradients(network, examples)
    assert float(ours) == pytest.approx(float(theirs), rel=1e-4)
    pairs = zip(tree_flatten(our_gradients), tree_flatten(their_gradients), strict=True)
    for (name, one), (_, other) in pairs:
        assert mx.linalg.norm(one - other) <= 2e-4 * mx.linalg.norm(other), name


@pytest.mark.parametrize("is_tiny", [True, False])
def test_only_a_tiny_llama_takes_the_tiny_forward_pass(tiny_models, tmp_path, monkeypatch, is_tiny):
    path = shutil.copytree(tiny_models["llama"], tmp_path / "m") / "config.json"
    if not is_tiny:
        path.write_text(path.read_text().replace("zbench_units", "other"))
    monkeypatch.setattr(llama, "matrices", spy := mock.Mock(wraps=llama.matrices))
    Trainer(LanguageModel(path.parent), Tuning(0.1)).step([Example.of_reply([300], [301])])
    assert spy.called == is_tiny


def test_the_linear_schedule_warms_up_and_falls_to_nothing():
    rates = [Tuning(1.0, last_step=20).rate_at(step) for step in (1, 11, 20)]
    assert rates == pytest.approx([0.1, 0.5, 0.05])
    assert Tuning(1.0).rate_at(1000) == 1


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_weights_of_half_precision_are_trained_in_float32(tiny_models, optimizer):
    model = LanguageModel(tiny_models["llama"])
    model.network.set_dtype(mx.bfloat16)
    before = model.network.layers[0].mlp.up_proj.weight
    trainer = Trainer(model, Tuning(1e-5, full=True, optimizer=optimizer))
    trainer.step([Example.of_reply([300, 301], [302, 303])])
    assert {weight.dtype for _, weight in tree_flatten(model.network.parameters())} == {mx.float32}
    assert (model.network.layers[0].mlp.up_proj.weight != before).mean() > 0.9


def test_examples_come_back_from_disk_as_they_went():
    examples = [Example([5, 70_000, 7], [1, 2], [1.0, 3.0]), Example([1, 2], [1], [0.5])]
    stored = ExampleFile()
    for example in examples:
        stored.append(example)
    assert [stored[1], stored[0]] == examples[::-1]
