"""A tiny untrained llama with a tokenizer of its own, for studies on a CPU."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten
from mlx_lm.models import llama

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
    width: int = 96,
    layers: int = 3,
    thinking: bool = False,
    seed: int = 0,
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
    config = {
        "model_type": "llama",
        "hidden_size": width,
        "intermediate_size": 2 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": heads,
        "rms_norm_eps": 1e-5,
        "rope_theta": 200.0,
        "vocab_size": size,
        "max_position_embeddings": 8192,
        "tie_word_embeddings": False,
        "eos_token_id": 0,
        "zbench_units": "plain" if roles else "lean",
    }
    mx.random.seed(seed % 2**63)
    network = llama.Model(llama.ModelArgs.from_dict(config))
    weights: dict[str, Any] = dict(tree_flatten(network.parameters()))
    words = word_matrix(tokenizer, size)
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
