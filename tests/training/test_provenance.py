"""What a trained model and a checkpoint remember, so that no flag has to be repeated."""

import dataclasses
import json
import shlex
import shutil
from pathlib import Path

import mlx.core as mx
import pytest

import zbench
from support import DATA
from support.files import read_lines, write_lines
from zbench import training
from zbench.cli.train import _play_command
from zbench.players.mlx import provenance
from zbench.players.mlx.learning.trainer import read_checkpoint
from zbench.training.items import check_unseen, hidden_rules
from zbench.training.traces import Contents, read_chats
from zbench.training.trainers.checkpoints import begun_with
from zendo_core import ZendoError

pytestmark = pytest.mark.usefixtures("short_games")

SFT = "train sft --data t.jsonl --model tiny --steps 1 --batch 1 --answer-tokens 1"
GRPO = (
    "train grpo --manifest fit.json --model tiny --items 1 --group 2 --max-experiments 0 "
    "--answer-tokens 1"
)


@pytest.fixture
def do(cli):
    """Runs a command beside a tiny model and a teacher's games in the first chat presentation."""

    def run(command, status=0):
        return cli(*shlex.split(command), status=status).stderr

    run("train-sample --n 2 --tiers T1 --out fit.json")
    run("run --player greedy --presentation chat:1 --manifest fit.json --out a.jsonl")
    run("sft-export a.jsonl --out t.jsonl")
    run("train init --data t.jsonl --width 32 --layers 1 --no-roles --out tiny")
    return run


def presentation_of(path):
    settings = read_lines(Path(path))[0]["settings"]
    return settings["presentation"], settings["prompts"]


def test_a_sample_holds_no_class_that_is_kept_aside():
    aside = training.sample(100, tiers="T1", classes="aside").items
    check_unseen(aside, hidden_rules(training.sample(300, tiers="T1").items))
    with pytest.raises(ZendoError, match="100 of these 100 items"):
        check_unseen(aside, hidden_rules(training.sample(900, tiers="T1", classes="all").items))
    with pytest.raises(ZendoError, match="1 of these 1 items"):
        check_unseen(aside[:1], {(aside[0].world.name, f"(not (not {aside[0].rule}))")})


def test_validation_refuses_classes_of_this_training_or_an_earlier_one(do):
    do("train-sample --n 1 --tiers T2 --classes aside --out aside.json")
    do("train-sample --n 1 --tiers T2 --out other.json")
    refusal = "fit.json: 2 of these 2 items are of classes that the model is trained on"
    assert refusal in do(f"{SFT} --validate fit.json --out base", 2)
    assert refusal in do(f"{GRPO} --validate fit.json --out base", 2)
    do(f"{SFT} --validate aside.json --out base")
    further = f"{GRPO} --manifest other.json --adapter base --validate fit.json --out more"
    assert refusal in do(further, 2)
    write_lines(Path("t.jsonl"), [{"messages": read_lines(Path("t.jsonl"))[0]["messages"]}])
    assert "1 of these 2 items" in do(f"{SFT} --validate fit.json --out unnamed", 2)


def test_a_model_is_trained_on_and_played_in_the_presentation_that_it_learned(do):
    do(f"{SFT} --out base")
    said = do(f"{GRPO} --adapter base --steps 1 --out 'my model'")
    assert begun_with(Path("my model"))["presentation"] == "chat:1"
    play = said.splitlines()[-1].strip().removeprefix("zbench")
    brief = "--manifest fit.json --answer-tokens 1 --budget 3 --keep-going"
    do(f"{play} {brief}")
    assert presentation_of("my model-dev.jsonl") == ("chat", 1)
    for asked, played in {"chat": ("chat", 1), "stateless:1": ("stateless", 1)}.items():
        do(f"{play} {brief} --presentation {asked} --out {played[0]}.jsonl")
        assert presentation_of(f"{played[0]}.jsonl") == played


@pytest.mark.parametrize(("trained", "played"), [("cards", "cards"), ("open", "standard")])
def test_the_hint_plays_a_game_with_the_pieces_of_the_training(trained, played):
    worlds = zbench.load_game(trained).worlds
    trained_on = provenance.Provenance(rules={(world.name, "true") for world in worlds})
    assert f"--game {played} " in _play_command("tiny", None, "out", trained_on)


@pytest.mark.parametrize(("name", "played"), [("checkpoint-20", "chat"), ("other", "stateless")])
def test_a_checkpoint_of_trl_is_played_as_its_output_folder_says(do, name, played):
    shutil.copytree("tiny", f"out/{name}")
    Path("out", provenance.FILE_NAME).write_bytes(provenance.Provenance("chat:1").to_bytes())
    brief = "--manifest fit.json --answer-tokens 1 --budget 3 --keep-going"
    do(f"run --player mlx --model out/{name} {brief} --out b.jsonl")
    assert presentation_of("b.jsonl")[0] == played


def test_grpo_refuses_an_item_of_a_family_that_its_manifest_holds_out(do):
    manifest = zbench.manifest("fit.json")
    family = manifest.items[0].family
    dataclasses.replace(manifest, held_out=(family.upper(),)).save("fit.json")
    assert f"the hidden rule's family, {family}, is held out" in do(f"{GRPO} --out o", 2)


def test_an_adapter_is_refused_on_other_weights_of_the_same_shape(do):
    do(f"{SFT} --out base")
    do("train init --data t.jsonl --width 32 --layers 1 --no-roles --seed 1 --out twin")
    play = "run --player mlx --model twin --adapter base --out b.jsonl"
    assert "trained on other weights" in do(play, 2)


def test_a_resume_keeps_its_prior_and_refuses_another_depth(do, monkeypatch):
    monkeypatch.setenv("ZBENCH_NODES", "3")
    do(f"{GRPO} --prior language --presentation chat:1 --steps 1 --out o")
    do(f"{GRPO} --steps 2 --out o")
    assert begun_with(Path("o"))["prior"] == "language"
    assert "prior was language" in do(f"{GRPO} --prior catalog --steps 3 --out o", 2)
    monkeypatch.setenv("ZBENCH_NODES", "4")
    assert "depth was {'basic': 3}, and is now {'basic': 4}" in do(f"{GRPO} --steps 3 --out o", 2)


def test_a_first_checkpoint_that_names_no_prior_goes_on_under_the_catalog(do):
    do(f"{GRPO} --prior catalog --presentation chat:1 --steps 1 --out o")
    arrays, note = read_checkpoint(path := Path("o/checkpoint.safetensors"))
    del note["settings"]["prior"]
    note["settings"]["presentation"] = "chat"
    mx.save_safetensors(str(path), arrays, {"zbench": json.dumps(note | {"version": 1})})
    do(f"{GRPO} --steps 2 --out o")
    settings = begun_with(Path("o"))
    assert (settings["prior"], settings["presentation"]) == ("catalog", "chat:1")


@pytest.mark.parametrize("version", [2, 3])
def test_stored_traces_say_what_they_teach(version):
    path, contents = DATA / f"trace-v{version}.jsonl", Contents()
    assert list(read_chats(path, contents=contents))
    origin = read_lines(path)[0]["zbench"]
    assert contents.provenance().presentation == "chat:1"
    assert (zbench.load_game().world_of(origin["tier"]).name, origin["rule"]) in contents.rules


def test_a_stored_training_of_version_2_opens(tmp_path):
    shutil.copy(DATA / "checkpoint-v2.safetensors", tmp_path / "checkpoint.safetensors")
    shutil.copy(DATA / "training-v2.json", tmp_path / provenance.FILE_NAME)
    begun, trained_on = begun_with(tmp_path), provenance.Provenance.read(tmp_path)
    assert (begun["prior"], begun["depth"]) == ("language", {"basic": 5})
    assert (trained_on.presentation, trained_on.weights) == ("chat:1", begun["weights"])
