"""Load a model, pin its weights, and turn chats into its tokens."""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import llguidance
import llguidance.hf
import mlx.core as mx
import mlx_lm
from huggingface_hub import snapshot_download
from mlx_lm.utils import DEFAULT_ALLOW_PATTERNS

from zbench.players.mlx.provenance import FILE_NAME, Provenance
from zbench.players.mlx.templates import ChatTemplate
from zbench.players.protocol import Messages, Tools
from zendo_core.errors import ZendoError, quoted

_PINNED = ("model*.safetensors", "config.json", "tokenizer*", "chat_template.*")
_UNKNOWN_CONTEXT = 4096
_LONGEST_TOKEN = 1024
"""In bytes. llguidance panics at a longer one."""
_NO_FORCING = '%llguidance {"no_forcing": true}\n'
"""Text that a grammar forces is otherwise tokenized apart, which would break a unit into bytes."""


class LanguageModel:
    """An MLX network with its tokenizer, and the `settings` that pin them in a run's header."""

    def __init__(
        self,
        name: str | os.PathLike[str],
        revision: str | None = None,
        adapter: str | os.PathLike[str] | None = None,
    ) -> None:
        name = os.fspath(name)
        self.folder = _locate(name, revision)
        is_local = os.path.isdir(name)
        self.settings: dict[str, Any] = {
            "model": Path(name).resolve().name if is_local else name,
            "revision": None if is_local else self.folder.name,
            "weights": _digest(path for pattern in _PINNED for path in self.folder.glob(pattern)),
            "adapter": None if adapter is None else _adapter_digest(Path(adapter)),
        }
        self.provenance = Provenance.read(Path(adapter or self.folder))
        if adapter and self.provenance.weights not in (None, self.settings["weights"]):
            raise ZendoError(
                f"the adapter {adapter} was trained on other weights than those of {name}; give "
                f"its own --model and --revision, or if you mean it, remove its {FILE_NAME}"
            )
        try:
            loaded: Any = mlx_lm.load(
                str(self.folder),
                model_config=_rotary_settings(self.folder),
                adapter_path=adapter and os.fspath(adapter),
                return_config=True,
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise ZendoError(f"cannot load the model {name}: {quoted(error, 400)}") from None
        self.network, self.tokenizer, config = loaded
        if not self.tokenizer.has_chat_template:
            raise ZendoError(
                f"the model {name} has no chat template; choose an instruction-tuned one"
            )
        if mx.default_device() == mx.cpu:
            self.network.set_dtype(mx.float32)  # half precision is emulated there, and far slower
        self.context: int = config.get("text_config", config).get(
            "max_position_embeddings", _UNKNOWN_CONTEXT
        )
        self.is_tiny: bool = "zbench_units" in config
        """Whether it is from `zbench train init`, whose tokens are whole pieces and tests."""
        self.is_quantised = any(hasattr(layer, "bits") for layer in self.network.modules())
        self.suits_numpy = (
            self.is_tiny and config["model_type"] == "llama" and not self.is_quantised
        )
        """Whether the NumPy `Llama` can stand in for its network."""
        self.is_lean: bool = self.suits_numpy and config["zbench_units"] == "lean"
        """Whether `QuickBatch` can play it, since its template also marks no turns."""
        try:
            self.template = ChatTemplate(self.tokenizer)
        except jinja2.TemplateError as error:
            raise ZendoError(f"the chat template of {name} fails: {quoted(error, 400)}") from None
        self.encode = self.template.encode
        self.decode = self.template.decode
        self.stop_tokens = sorted({*self.tokenizer.eos_token_ids, self.template.end_of_turn})
        self._matchers: dict[str, llguidance.LLMatcher] = {}

    @cached_property
    def vocabulary(self) -> int:
        """The width of the logits, which may be more than the tokenizer has."""
        return int(self.network(mx.array([[0]])).shape[-1])

    def prompt(self, messages: Messages, thinking: bool, tools: Tools = None) -> list[int]:
        """The chat, up to the first token of the thought if there is one, or else of the answer."""
        return self.encode(self.template.prompt(messages, thinking, tools))

    def matcher(self, grammar: str) -> llguidance.LLMatcher:
        """A matcher at the start of the grammar."""
        if grammar not in self._matchers:
            limits = llguidance.LLParserLimits(max_items_in_row=100_000, step_max_items=10_000_000)
            is_lark = not grammar.startswith("{")
            options = _NO_FORCING if self.is_tiny and is_lark else ""
            matcher = llguidance.LLMatcher(
                self._grammar_tokenizer, options + grammar, log_level=0, limits=limits
            )
            if matcher.is_error():
                raise ZendoError(
                    f"the answer's grammar does not suit this model: {matcher.get_error()}"
                )
            self._matchers[grammar] = matcher
        return self._matchers[grammar].deep_copy()

    @cached_property
    def _grammar_tokenizer(self) -> llguidance.LLTokenizer:
        for text, token in self.tokenizer.get_vocab().items():
            may_be_long = 4 * len(text) > _LONGEST_TOKEN  # a character is at most 4 bytes
            if may_be_long and len(self.decode([token]).encode()) > _LONGEST_TOKEN:
                raise ZendoError(
                    f"token {token} of {self.settings['model']} is over {_LONGEST_TOKEN:,} bytes, "
                    f"which the answer's grammar cannot take: {quoted(text)}"
                )
        inner = self.tokenizer._tokenizer  # noqa: SLF001 - llguidance needs what mlx-lm wraps
        return llguidance.hf.from_tokenizer(inner, self.vocabulary, self.stop_tokens)


def _rotary_settings(folder: Path) -> dict[str, Any]:
    """Transformers 5 saves them under a key that most of mlx-lm's models silently ignore."""
    config = json.loads((folder / "config.json").read_bytes())
    nested = config.get("rope_parameters") or {}
    if "rope_theta" in config or "rope_theta" not in nested:
        return {}
    is_scaled = nested.get("rope_type", "default") != "default"
    return {"rope_theta": nested["rope_theta"]} | ({"rope_scaling": nested} if is_scaled else {})


def _locate(name: str, revision: str | None) -> Path:
    if os.path.isdir(name):
        if revision:
            raise ZendoError(f"{name} is a folder, so it has no revision")
        return Path(name)
    if name.startswith((".", "/", "~")):
        raise ZendoError(f"{name}: no such folder")
    try:
        folder = snapshot_download(name, revision=revision, allow_patterns=DEFAULT_ALLOW_PATTERNS)
    except (OSError, ValueError) as error:
        cause = quoted(" ".join(str(error).split()), 300)
        raise ZendoError(
            f"{name} is no folder, and the model hub did not give it: {cause}"
        ) from None
    return Path(folder)


def _adapter_digest(folder: Path) -> str:
    files = [folder / "adapters.safetensors", folder / "adapter_config.json"]
    if missing := [path for path in files if not path.is_file()]:
        raise ZendoError(f"{missing[0]}: no such file, so that folder is no adapter")
    return _digest(files)


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
