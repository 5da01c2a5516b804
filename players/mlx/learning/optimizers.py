"""The optimisers: Adam, or Muon for the hidden matrices with Adam for the rest."""

from typing import Any

import mlx.core as mx
import mlx.optimizers as optimizers
from mlx.utils import tree_flatten, tree_unflatten

_TOKEN_TABLES = ("embed_tokens.weight", "lm_head.weight")
_MUON_WEIGHT_DECAY = 0.1
_MOMENTUM = 0.9
_OWN_SHARE = 0.2
"""How far a token's own vector moves, beside each of its words'."""


class WordAdam(optimizers.Adam):
    """Adam for a table of tokens, as if each row were its own vector plus one for each word in it.

    So what is learned of "red block small flat" is learned of every token with "red" in it. The
    table stays a plain one, since only the steps are shared.
    """

    def __init__(self, learning_rate: float, words: mx.array) -> None:
        """`words` has a row for each token and a column for each word."""
        super().__init__(learning_rate, betas=[0.9, 0.98], bias_correction=True)
        self._words = words

    def init_single(self, parameter: mx.array, state: dict[str, Any]) -> None:
        """Moments for the tokens' rows, and below them the words'."""
        super().init_single(self._with_words(parameter), state)

    def apply_single(
        self, gradient: mx.array, parameter: mx.array, state: dict[str, Any]
    ) -> mx.array:
        gradients = self._with_words(gradient)
        steps = super().apply_single(gradients, mx.zeros_like(gradients), state)
        own, shared = mx.split(steps, [len(parameter)])
        return parameter + _OWN_SHARE * own + self._words @ shared

    def _with_words(self, table: mx.array) -> mx.array:
        return mx.concatenate([table, self._words.T @ table])


class _Muon(optimizers.Optimizer):
    """Muon (Jordan et al., 2024): a step along the momentum with its singular values near 1.

    MLX's own adds weight decay to the gradient, where it is rescaled, and takes one matrix at a
    time, which is four times slower on a tiny model.
    """

    def __init__(self, learning_rate: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._maybe_schedule("learning_rate", learning_rate)

    def init(self, parameters: dict[str, Any]) -> None:
        """A momentum for each stack of matrices of one shape."""
        stacks = _stacks(parameters).values()
        self.state["momenta"] = [mx.zeros_like(stack) for stack in stacks]

    def apply_gradients(self, gradients: dict[str, Any], parameters: dict[str, Any]) -> Any:
        weights = dict(tree_flatten(parameters))
        momenta, rate = self.state["momenta"], self.learning_rate
        stepped: list[tuple[str, mx.array]] = []
        for number, (paths, gradient) in enumerate(_stacks(gradients).items()):
            momenta[number] = _MOMENTUM * momenta[number] + gradient
            direction = _orthogonalised(gradient + _MOMENTUM * momenta[number])
            scale = max(1, gradient.shape[1] / gradient.shape[2]) ** 0.5
            kept = mx.stack([weights[path] for path in paths]) * (1 - rate * _MUON_WEIGHT_DECAY)
            stepped += zip(paths, kept - rate * scale * direction, strict=True)
        return tree_unflatten(stepped)


def _stacks(tree: dict[str, Any]) -> dict[tuple[str, ...], mx.array]:
    matrices: dict[str, Any] = dict(tree_flatten(tree))
    by_shape: dict[tuple[int, ...], list[str]] = {}
    for path in sorted(matrices):
        by_shape.setdefault(matrices[path].shape, []).append(path)
    return {
        tuple(paths): mx.stack([matrices[path] for path in paths]) for paths in by_shape.values()
    }


def _orthogonalised(stack: mx.array) -> mx.array:
    """Five steps of Muon's quintic Newton-Schulz iteration."""
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalised(stack.swapaxes(1, 2)).swapaxes(1, 2)
    stack = stack / (mx.sqrt((stack * stack).sum(axis=(1, 2), keepdims=True)) + 1e-7)
    for _ in range(5):
        gram = stack @ stack.swapaxes(1, 2)
        stack = 3.4445 * stack + (-4.7750 * gram + 2.0315 * (gram @ gram)) @ stack
    return stack


def optimizer_for(name: str, learning_rate: float, words: mx.array | None) -> Any:
    """`words` is the matrix of a model whose tokens share their words, if it is one."""
    takes: dict[Any, Any] = {}  # for each optimiser, whether it takes a weight
    if words is not None:
        takes[WordAdam(learning_rate, words)] = lambda path, _: path.endswith(_TOKEN_TABLES)
    if name == "muon":
        takes[_Muon(learning_rate)] = _is_hidden_matrix
    adam = optimizers.Adam(learning_rate, bias_correction=True)
    return optimizers.MultiOptimizer([*takes, adam], list(takes.values())) if takes else adam


def _is_hidden_matrix(path: str, weight: mx.array) -> bool:
    return weight.ndim == 2 and not path.endswith(_TOKEN_TABLES)
