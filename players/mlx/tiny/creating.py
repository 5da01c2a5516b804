"""A tiny untrained model with a tokenizer of its own, for studies and tests on a CPU."""

import importlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten

from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.tiny.units import unit_tokenizer, word_matrix

_END = "<|end|>"
_ROLES = ["<|system|>", "<|user|>", "<|assistant|>"]
_WITH_ROLES = (
    "{% for m in messages %}<|{{ m.role }}|>TEXT<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
_WITHOUT_ROLES = "{% for m in messages %}TEXT{% endfor %}"
_OPENS_A_THOUGHT = "{% if add_generation_prompt and enable_thinking %}<think>\n{% endif %}"


def create_model(
    folder: Path,
    texts: Iterable[str],
    architecture: str = "llama",
    width: int = 96,
    layers: int = 3,
    thinking: bool = False,
    seed: int = 0,
    *,
    heads: int = 2,
    roles: bool = True,
    systems: Sequence[str] = (),
) -> int:
    """Write a model whose tokenizer suits these texts, and return its number of parameters.

    Each of `systems` is a system prompt that the model sees as one token. Without `roles` nothing
    marks a turn's start or end, which halves a game's tokens; its grammar ends an answer.
    """
    prompts = {f"<|prompt {number}|>": text for number, text in enumerate(systems)}
    special = [_END, *_ROLES, *["<think>", "</think>"] * thinking, *prompts]
    tokenizer = unit_tokenizer(texts, special)
    size = -(-tokenizer.get_vocab_size() // 32) * 32
    config = _config(architecture, width, layers, heads, size)
    config["zbench_units"] = "lean" if architecture == "llama" and not roles else "plain"
    module = importlib.import_module(f"mlx_lm.models.{architecture}")
    mx.random.seed(seed % 2**63)
    network = module.Model(module.ModelArgs.from_dict(config))
    weights: dict[str, Any] = dict(tree_flatten(network.parameters()))
    words = mx.array(word_matrix([tokenizer.decode([token]) for token in range(size)]))
    for name, table in weights.items():
        if name.endswith(("embed_tokens.weight", "lm_head.weight")):
            shared = words @ mx.random.normal((words.shape[1], width))
            weights[name] = 0.5 * (shared + 0.3 * mx.random.normal(table.shape)) / width**0.5
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    template = (_WITH_ROLES if roles else _WITHOUT_ROLES) + _OPENS_A_THOUGHT * thinking
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": _END,
        "chat_template": template.replace("TEXT", _message_template(prompts)),
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=1))
    (folder / "config.json").write_text(json.dumps(config, indent=1))
    mx.save_safetensors(str(folder / "model.safetensors"), weights)
    return sum(weight.size for weight in weights.values())


def words_of(model: LanguageModel) -> mx.array:
    """The `word_matrix` of a tiny model's tokens."""
    texts = [
        model.tokenizer.decode([token], skip_special_tokens=True)
        for token in range(model.vocabulary)
    ]
    return mx.array(word_matrix(texts))


def _message_template(prompts: dict[str, str]) -> str:
    """A message's text, or the token of the system prompt whose every line it holds.

    An intervention adds a sentence to the prompt, which a model that reads no English is spared.
    """
    template = "{% if m.role != 'system' %}{{ m.content }}"
    for token, text in sorted(prompts.items(), key=lambda pair: -len(pair[1])):
        lines = [json.dumps(line) for line in text.splitlines() if line]
        holds_all = " and ".join(["true", *(f"{line} in m.content" for line in lines)])
        template += f"{{% elif {holds_all} %}}{token}"
    return template + "{% else %}{{ m.content }}{% endif %}"


def _config(
    architecture: str, width: int, layers: int, heads: int, vocabulary: int
) -> dict[str, Any]:
    config = {
        "model_type": architecture,
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": heads,
        "rms_norm_eps": 1e-5,
        "rope_theta": 200.0,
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
