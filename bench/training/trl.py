"""Train with TRL: whole games for its `GRPOTrainer`, and traces for its `SFTTrainer`."""

import atexit
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from zbench.files.errors import AnyPath, at
from zbench.files.storage import write_atomically
from zbench.formats.definitions import AnyGame
from zbench.formats.manifests import Manifest
from zbench.players.extras import needs_extra
from zbench.running.presentations import choose_presentation, with_version
from zbench.training import rewards
from zbench.training.environment import Environment
from zbench.training.guard import Guard
from zbench.training.items import check_items, hidden_rules
from zbench.training.traces import Contents, read_chats
from zendo_core import Interventions, ZendoError
from zendo_core.errors import quoted

with needs_extra("trl"):
    import datasets
    import huggingface_hub.constants

    from zbench.players.mlx.encoding import Encoder, Example
    from zbench.players.mlx.provenance import FILE_NAME, Provenance
    from zbench.training.trl_policy import Policy, template_of

# TRL's trainers report their use to the hub, unless told not to. Here one has to ask for that.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True

_NO_LOSS = -100


class Rollouts:
    """Gives TRL's `GRPOTrainer` its data set, its rollout function and its reward function.

    A rollout is one whole game. Loss falls on the tokens that the model wrote, and on no decision
    that the guard forbids. `max_completion_length` limits each reply, not the game.

    Args:
        manifest: The train items, from `zbench.training.sample`.
        reward: What `zbench.training.reward` takes.
        presentation: "chat" or "stateless". By default it is the one that the model was trained
            in, or else "chat". The trainer's `output_dir` gets a note of it.
        interventions: Changes to the rules of play.
        prior: What rewards are measured under: "language" or "catalog".

    Attributes:
        dataset: The trainer's `train_dataset`. Each row's "prompt" is an item's task id.

    Raises:
        ZendoError: If an item may not be trained on, or a setting is unknown.

    Example:
        >>> from zbench import training
        >>> games = Rollouts(training.sample(100), "win+stop")
        >>> hooks = {"rollout_func": games.play, "reward_funcs": games.reward}
        >>> len(games.dataset)
        100
    """

    def __init__(
        self,
        manifest: Manifest,
        reward: str | rewards.Term = "win",
        *,
        presentation: str | None = None,
        interventions: Interventions | None = None,
        prior: str = "language",
    ) -> None:
        self._items = {item.task_id: item for item in manifest.items}
        self._reward = rewards.reward(reward, prior)
        self._guard = Guard.of(manifest)
        self._presentation = presentation
        self._interventions = interventions
        check_items(manifest.items, self._guard.held_out)
        if with_version(presentation or "chat").startswith("tools"):
            raise ZendoError("TRL's rollouts read no tool calls; choose chat or stateless")
        self._begin = functools.lru_cache(maxsize=1)(self._environment_for)
        self.dataset = datasets.Dataset.from_dict({"prompt": list(self._items)})

    def play(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """The trainer's `rollout_func`: a game for each task id, as one row of tokens."""
        for prompt in prompts:
            if not isinstance(prompt, str) or prompt not in self._items:
                raise ZendoError(f"the prompt {quoted(prompt)} is not from these rollouts' dataset")
        games = self._begin(trainer.model.name_or_path, trainer.args.output_dir)
        games.reset(self._items[prompt] for prompt in prompts)
        policy = Policy(trainer)
        played = policy.play(games)
        rows = []
        for place, (game, decisions) in enumerate(zip(games.conversations, played, strict=True)):
            replies = [decision.reply for decision in decisions]
            counts = self._guard.trainable_tokens(game, replies, policy.template.decode)
            rows.append(policy.row(decisions, counts, place))
        return {
            "prompt_ids": [row.tokens[: row.targets[0]] for row in rows],
            "completion_ids": [row.tokens[row.targets[0] :] for row in rows],
            "env_mask": [_spread(row, map(int, row.weights)) for row in rows],
            "logprobs": [_spread(row, row.draws) for row in rows] if trainer.use_vllm else None,
            "episode": self._reward.episodes(games.games),
            "guarded": [self._guard.trainable(each).count(False) for each in games.conversations],
        }

    def reward(
        self,
        episode: Sequence[rewards.Episode],
        guarded: Sequence[int],
        log_metric: Callable[[str, float], None],
        **others: Any,
    ) -> list[float]:
        """One of the trainer's `reward_funcs`. It also logs the games' means under "zendo/"."""
        log_metric("zendo/wins", fmean(map(rewards.win, episode)))
        log_metric("zendo/experiments", fmean(len(each.facts.experiments) for each in episode))
        log_metric("zendo/guarded_decisions", fmean(guarded))
        return [self._reward.of(each) for each in episode]

    def _environment_for(self, model: str, out: str) -> Environment:
        """Settle the presentation, and leave a note of this training where the model will be."""
        before = Provenance.read(Path(model))
        shown = with_version(choose_presentation(self._presentation, before.presentation or "chat"))
        after = before.then(Provenance(shown, hidden_rules(self._items.values())))
        write_atomically(Path(out, FILE_NAME), after.to_bytes())
        return Environment(self._interventions, presentation=shown)


def sft_dataset(
    paths: AnyPath | Iterable[AnyPath],
    tokenizer: Any,
    config: Any,
    *,
    hold_out: Collection[str] = (),
    game: AnyGame = "standard",
) -> Any:
    """Guard and tokenize traces for TRL's `SFTTrainer`, with loss on the teacher's replies only.

    Args:
        paths: Files from `zbench sft-export`, or other JSON Lines of `messages`.
        tokenizer: The model's tokenizer or processor, with its chat template.
        config: The `SFTConfig` that the trainer will get. It is checked, not changed. Its
            `output_dir` gets a note of the traces' presentation, in which the model is then played.
        hold_out: Families to leave out, besides those that the traces name.
        game: The game of examples that do not say where they came from.

    Returns:
        A `datasets.Dataset` of "input_ids" and "labels". It lies in a temporary folder until the
        process ends, so it may be larger than memory.

    Raises:
        ZendoError: If the config would cut an example, a file is malformed, or nothing is left.
    """
    if config.packing and config.packing_strategy == "wrapped":
        raise ZendoError('packing_strategy "wrapped" cuts examples; choose "bfd"')
    listed = [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)
    template = template_of(tokenizer)
    contents = Contents()

    def rows() -> Iterator[dict[str, list[int]]]:
        encoder = Encoder(template)
        for path in listed:
            for place, messages in read_chats(path, hold_out, game, contents):
                with at(place):
                    examples = encoder.examples(messages)
                    labelled = [_labelled(each, config.max_length) for each in examples]
                yield from labelled
        if not contents.presentations:
            raise ZendoError("the traces hold no example that may be trained on")

    dataset = _on_disk(rows)
    after = Provenance.read(Path(template.tokenizer.name_or_path)).then(contents.provenance())
    write_atomically(Path(config.output_dir, FILE_NAME), after.to_bytes())
    return dataset


def _on_disk(rows: Callable[[], Iterator[dict[str, list[int]]]]) -> Any:
    """The usual cache would serve old rows after a file has changed, so each call has its own."""
    folder = tempfile.mkdtemp(prefix="zbench-traces-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    name = os.path.basename(folder)
    try:
        return datasets.Dataset.from_generator(rows, cache_dir=folder, fingerprint=name)
    except datasets.exceptions.DatasetGenerationError as error:
        if isinstance(error.__cause__, ZendoError):
            raise error.__cause__ from None
        raise


def _labelled(example: Example, max_length: int | None) -> dict[str, list[int]]:
    tokens = example.tokens
    if max_length is not None and len(tokens) > max_length:
        raise ZendoError(
            f"this example has {len(tokens):,} tokens, and the trainer would cut it at "
            f"{max_length:,}; give SFTConfig max_length=None"
        )
    targets = set(example.targets)
    labels = [token if k in targets else _NO_LOSS for k, token in enumerate(tokens)]
    return {"input_ids": tokens, "labels": labels}


def _spread(row: Example, values: Iterable[Any]) -> list[Any]:
    """The targets' values in their places among the completion's tokens, with 0 for the others."""
    at_place = dict(zip(row.targets, values, strict=True))
    return [at_place.get(k, 0) for k in range(row.targets[0], len(row.tokens))]
