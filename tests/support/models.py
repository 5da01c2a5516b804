"""Untrained models that `zbench train init` does not make, and calls to them."""

import json

import mlx.core as mx
import tokenizers
from mlx.utils import tree_flatten
from mlx_lm.models import llama, qwen3_5


def model_with(folder, template, special):
    """Write a model of one token a byte. Its first special token is its end of text."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    numbered = {byte: number for number, byte in enumerate(sorted(byte_level.alphabet()))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(numbered, []))
    tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": special[0]}
    config = {
        "model_type": "llama",
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "rms_norm_eps": 1e-5,
        "vocab_size": 320,
        "max_position_embeddings": 16_384,
    }
    mx.random.seed(0)
    weights = tree_flatten(llama.Model(llama.ModelArgs.from_dict(config)).parameters())
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(template)
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "config.json").write_text(json.dumps(config))
    mx.save_safetensors(str(folder / "model.safetensors"), dict(weights))
    return folder


def make_hybrid(folder, layers=2):
    """Turn a tiny model into a qwen3_5, whose layers are recurrent and attend by turns."""
    config = json.loads((folder / "config.json").read_text()) | {
        "model_type": "qwen3_5",
        "num_hidden_layers": layers,
        "full_attention_interval": 2,
        "linear_num_key_heads": 1,
        "linear_num_value_heads": 1,
        "linear_key_head_dim": 32,
        "linear_value_head_dim": 32,
    }
    mx.random.seed(0)
    weights = tree_flatten(qwen3_5.Model(qwen3_5.ModelArgs.from_dict(config)).parameters())
    (folder / "config.json").write_text(json.dumps(config))
    mx.save_safetensors(str(folder / "model.safetensors"), dict(weights))
    return folder


def answers(backend, asked):
    """The back end's answers to requests that are in flight together."""
    for request in asked:
        backend.start(request)
    replies = {}
    while len(replies) < len(asked):
        replies.update(backend.collect())
    return [replies[request] for request in asked]
