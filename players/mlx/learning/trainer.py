"""Optimise a model's LoRA weights, or all of them, and turn that state into bytes and back."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlx.core as mx
import mlx.optimizers as optimizers
from mlx.utils import tree_flatten, tree_map, tree_unflatten
from mlx_lm.tuner.utils import linear_to_lora_layers

from zbench.players.mlx.encoding import Example
from zbench.players.mlx.learning.losses import with_gradients, with_tiny_gradients
from zbench.players.mlx.learning.optimizers import optimizer_for
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.tiny.units import word_matrix
from zendo_core.errors import ZendoError

LORA_SCALE = 2.0
WARM_UP_STEPS = 10
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Tuning:
    learning_rate: float
    full: bool = False
    rank: int = 8
    layers: int = 16
    """LoRA goes on so many of the last layers."""
    seed: int = 0
    optimizer: str = "adam"
    last_step: int | None = None
    """If it is given, the rate falls in a straight line to reach 0 just after this step."""

    def rate_at(self, step: int) -> float:
        """The learning rate of a step, counted from 1."""
        left = 1 - (step - 1) / self.last_step if self.last_step else 1
        return self.learning_rate * min(1, step / WARM_UP_STEPS) * left


class Trainer:
    def __init__(self, model: LanguageModel, tuning: Tuning, adapter: Path | None = None) -> None:
        """With the folder of the model's `adapter`, training goes on in that adapter's form."""
        self.network = model.network
        self.tuning = tuning
        self.steps = 0
        is_in_numpy = model.suits_numpy and mx.default_device() == mx.cpu
        self._differentiate = with_tiny_gradients if is_in_numpy else with_gradients
        mx.random.seed(tuning.seed % 2**63)
        if adapter:
            self.config = json.loads((adapter / "adapter_config.json").read_text())
        elif tuning.full:
            self.config = {"fine_tune_type": "full"}
        else:
            layers = min(tuning.layers, len(self.network.layers))
            lora = {"rank": tuning.rank, "scale": LORA_SCALE, "dropout": 0.0}
            self.config = {"fine_tune_type": "lora", "num_layers": layers, "lora_parameters": lora}
            linear_to_lora_layers(self.network, layers, lora)
        is_full = self.config.get("fine_tune_type") == "full"
        if is_full and model.is_quantised:
            raise ZendoError(
                f"{model.settings['model']} is quantised, and such weights cannot be trained; "
                "train LoRA weights, without --full, or use the model's unquantised form"
            )
        if not is_full:
            if tuning.full:
                raise ZendoError(f"{adapter} is a LoRA adapter, so it cannot be trained in full")
            self.network.freeze()
            self.network.unfreeze(keys=["lora_a", "lora_b"])
        # Half precision loses most updates to rounding, or overflows.
        self.network.update(
            tree_map(lambda weight: weight.astype(mx.float32), self.network.trainable_parameters())
        )
        words = None
        if is_full and model.is_tiny:
            words = word_matrix(model.tokenizer, model.vocabulary)
        self.optimizer = optimizer_for(tuning.optimizer, tuning.learning_rate, words)
        self.optimizer.init(self.network.trainable_parameters())

    def step(self, examples: Sequence[Example]) -> dict[str, float]:
        """One update, on the mean loss a target token. Examples of weight 0 count, at no cost."""
        self.steps += 1
        targets = sum(len(example.targets) for example in examples)
        if not (weighty := [example for example in examples if any(example.weights)]):
            return {"loss": 0.0, "gradient_norm": 0.0, "tokens": targets}
        self.network.train()
        loss, total = self._differentiate(self.network, weighty)
        self.network.eval()
        total, norm = optimizers.clip_grad_norm(  # type: ignore[no-untyped-call]
            tree_map(lambda g: g / targets, total), MAX_GRADIENT_NORM
        )
        if not mx.isfinite(norm):
            raise ZendoError(
                f"the gradient of step {self.steps} is not finite; lower the learning rate"
            )
        self.optimizer.learning_rate = self.tuning.rate_at(self.steps)
        self.optimizer.update(self.network, total)
        mx.eval(self.network.parameters(), self.optimizer.state)
        return {"loss": loss / targets, "gradient_norm": float(norm), "tokens": targets}

    def adapter_files(self) -> dict[str, bytes]:
        """An adapter's folder, as mlx-lm reads it."""
        return {
            "adapter_config.json": json.dumps(self.config, indent=1).encode(),
            "adapters.safetensors": _serialised(self.network.trainable_parameters(), {}),
        }

    def checkpoint(self, note: dict[str, Any]) -> bytes:
        state = {"weights": self.network.trainable_parameters(), "optimizer": self.optimizer.state}
        return _serialised(state, {"zbench": json.dumps({**note, "steps": self.steps})})

    def restore(self, arrays: dict[str, mx.array], steps: int) -> None:
        state: Any = tree_unflatten(list(arrays.items()))
        self.network.update(state["weights"])
        self.optimizer.state = state["optimizer"]
        self.steps = steps


def read_checkpoint(path: Path) -> tuple[dict[str, mx.array], Any]:
    """Its arrays, and the note that it was saved with."""
    try:
        loaded: Any = mx.load(str(path), return_metadata=True)
        mx.eval(loaded[0])
        return loaded[0], json.loads(loaded[1]["zbench"])
    except (RuntimeError, ValueError, KeyError) as error:
        raise ZendoError(f"this is no sound checkpoint: {error}") from None


def _serialised(tree: Any, metadata: dict[str, str]) -> bytes:
    mx.save_safetensors(buffer := io.BytesIO(), dict(tree_flatten(tree)), metadata)
    return buffer.getvalue()
