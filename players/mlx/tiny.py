"""A tiny untrained model with a tokenizer of its own, for studies and tests on a CPU."""

import importlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import mlx.core as mx
import tokenizers
from mlx.utils import tree_flatten

_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_OPENS_A_THOUGHT = "{% if add_generation_prompt and enable_thinking %}<think>\n{% endif %}"
_SPECIAL = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]
# Merges stay inside these units, so that a piece, a label, a test or a budget is one token.
_UNITS = "|".join(
    [
        r'\{"color":[^}]*\}',
        r'\{"action":"[a-z]+","[a-z]+":["\[]',
        r'\],"label":[a-z]+,"sources":\[',
        r'"[a-z]+_remaining":\d+,',
        r"\(= \([a-z]+ x\d\) [A-Z]+\)",
        r"\((?:exists|forall|count) x\d ",
        r"\n+",
    ]
)


def create_model(
    folder: Path,
    texts: Iterable[str],
    architecture: str = "llama",
    width: int = 96,
    layers: int = 3,
    vocabulary: int = 2048,
    thinking: bool = False,
    seed: int = 0,
) -> int:
    """Write a model whose tokenizer suits these texts, and return its number of parameters."""
    tokenizer = _tokenizer(texts, vocabulary, thinking)
    config = _config(architecture, width, layers, -(-tokenizer.get_vocab_size() // 64) * 64)
    module = importlib.import_module(f"mlx_lm.models.{architecture}")
    mx.random.seed(seed % 2**63)
    network = module.Model(module.ModelArgs.from_dict(config))
    weights = dict(tree_flatten(network.parameters()))
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": _SPECIAL[0],
        "chat_template": _TEMPLATE + _OPENS_A_THOUGHT * thinking,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=1))
    (folder / "config.json").write_text(json.dumps(config, indent=1))
    mx.save_safetensors(str(folder / "model.safetensors"), weights)
    return sum(weight.size for weight in weights.values())


def _tokenizer(texts: Iterable[str], vocabulary: int, thinking: bool) -> tokenizers.Tokenizer:
    split = tokenizers.pre_tokenizers
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = split.Sequence(
        [
            split.Split(tokenizers.Regex(_UNITS), "isolated"),
            split.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=vocabulary,
        min_frequency=8,
        special_tokens=_SPECIAL + ["<think>", "</think>"] * thinking,
        initial_alphabet=split.ByteLevel.alphabet(),
        max_token_length=200,
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def _config(architecture: str, width: int, layers: int, vocabulary: int) -> dict[str, Any]:
    config = {
        "model_type": architecture,
        "hidden_size": width,
        "intermediate_size": 3 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "vocab_size": vocabulary,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": False,
        "eos_token_id": 0,
    }
    hybrid = {
        "full_attention_interval": 2,
        "linear_num_key_heads": 1,
        "linear_num_value_heads": 1,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 32,
    }
    return config | hybrid if architecture == "qwen3_5" else config
