"""Train with TRL: whole games for its `GRPOTrainer`, and traces for its `SFTTrainer`."""

from __future__ import annotations

import atexit
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from zbench.files.errors import AnyPath, at
from zbench.formats.definitions import AnyGame
from zbench.formats.manifests import Manifest
from zbench.players.extras import needs_extra
from zbench.players.protocol import Messages, Reply
from zbench.training import rewards
from zbench.training.environment import Environment
from zbench.training.guard import Guard
from zbench.training.redaction import THINK_END, THINK_START, split_thought, takes_loss
from zbench.training.sequences import Stretch, Stretches, decode
from zbench.training.traces import read_chats
from zendo_core import Interventions, Item, ZendoError
from zendo_core.errors import quoted
from zendo_core.seeding import derive_seed

with needs_extra("trl"):
    import datasets
    import torch
    from trl.models import unwrap_model_for_generation

    from zbench.players.mlx.templates import ChatTemplate, ThoughtForm  # it needs no MLX

_NO_LOSS = -100


class Rollouts:
    """Gives TRL's `GRPOTrainer` its data set, its rollout function and its reward function.

    A rollout is one whole game. Loss falls on the tokens that the model wrote, and on no decision
    that the guard forbids. `max_completion_length` limits each reply, not the game.

    Args:
        manifest: The train items, from `zbench.training.sample`.
        reward: What `zbench.training.reward` takes.
        presentation: "chat" or "stateless".
        interventions: Changes to the rules of play.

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
        presentation: str = "chat",
        interventions: Interventions | None = None,
    ) -> None:
        self._items = {item.task_id: item for item in manifest.items}
        self._reward = rewards.reward(reward)
        self._guard = Guard.of(manifest)
        self._games = Environment(interventions, presentation=presentation)
        for item in {item.rule: item for item in manifest.items}.values():
            self._guard.check_item(item)
        self._games.reset(manifest.items[:1])
        if self._games.request(0).tools:
            raise ZendoError("TRL's rollouts read no tool calls; choose chat or stateless")
        self.dataset = datasets.Dataset.from_dict({"prompt": list(self._items)})

    def play(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """Play one game for each prompt. This is the trainer's `rollout_func`.

        Args:
            prompts: Task ids from `dataset`, which the trainer has already repeated.
            trainer: The `GRPOTrainer`, whose model or vLLM writes the replies.

        Returns:
            One row of tokens a game, with its mask. Reward functions get the "episode" too.
        """
        games = self._games
        games.reset(map(self._item, prompts))
        policy = _Policy(trainer)
        tokens = [Stretches(trainer.processing_class) for _ in prompts]
        while policy.is_any_game_on(chats := games.messages()):
            games.step(policy.replies(chats, tokens))
        text_of = functools.partial(decode, trainer.processing_class)
        rows = [
            policy.row(own, self._guard._trainable_tokens(game, own.replies, text_of), place)
            for place, (own, game) in enumerate(zip(tokens, games.conversations, strict=True))
        ]
        return {
            "prompt_ids": [row.prompt for row in rows],
            "completion_ids": [row.completion for row in rows],
            "env_mask": [row.mask for row in rows],
            "logprobs": [row.logprobs for row in rows] if trainer.use_vllm else None,
            "episode": rewards.episodes(games.games),
            "guarded": [self._guard.trainable(each).count(False) for each in games.conversations],
        }

    def reward(
        self,
        episode: Sequence[rewards.Episode],
        guarded: Sequence[int],
        log_metric: Callable[[str, float], None],
        **others: Any,
    ) -> list[float]:
        """Score the games that `play` returned. This is one of the trainer's `reward_funcs`.

        Args:
            episode: Each game's turns and facts.
            guarded: How many of each game's decisions the guard kept from training.
            log_metric: Takes the means that the trainer logs under "zendo/".
            **others: The trainer's other arguments, which are ignored.

        Returns:
            Each game's reward.
        """
        measures: dict[str, Sequence[float]] = {
            "wins": [rewards.win(each) for each in episode],
            "experiments": [len(each.facts.experiments) for each in episode],
            "guarded_decisions": guarded,
        }
        for name, values in measures.items():
            log_metric(f"zendo/{name}", sum(values) / len(values))
        return [self._reward.of(each) for each in episode]

    def _item(self, prompt: object) -> Item:
        if not isinstance(prompt, str) or prompt not in self._items:
            raise ZendoError(f"the prompt {quoted(prompt)} is not from these rollouts' dataset")
        return self._items[prompt]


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
        tokenizer: The model's tokenizer, with its chat template.
        config: The `SFTConfig` that the trainer will get. It is checked, not changed.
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

    def rows() -> Iterator[dict[str, list[int]]]:
        template = _Template(tokenizer)
        is_empty = True
        for path in listed:
            for place, messages in read_chats(path, hold_out, game):
                is_empty = False
                with at(place):
                    stretches = _lessons(messages, template, tokenizer)
                    labelled = [_labelled(each, config.max_length) for each in stretches]
                yield from labelled
        if is_empty:
            raise ZendoError("the traces hold no example that may be trained on")

    return _on_disk(rows)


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


def _lessons(messages: Messages, template: _Template, tokenizer: Any) -> list[Stretch]:
    stretches = Stretches(tokenizer)
    for number, message in enumerate(messages):
        if takes_loss(message):
            reply = message["content"]
            thought, answer = split_thought(reply)
            form = template.thought if thought.strip() else None
            if form:
                reply = thought.strip() + form.forced_end + answer.lstrip()
            stretches.prompt(template.prompt(messages[:number], thinking=bool(form)))
            stretches.reply([*template.encode(reply), template.end_of_turn])
    return stretches.all


def _labelled(stretch: Stretch, max_length: int | None) -> dict[str, list[int]]:
    tokens = stretch.tokens
    if max_length is not None and len(tokens) > max_length:
        raise ZendoError(
            f"this example has {len(tokens):,} tokens, and the trainer would cut it at "
            f"{max_length:,}; give SFTConfig max_length=None"
        )
    labels = [token if own else _NO_LOSS for token, own in zip(tokens, stretch.mask(), strict=True)]
    return {"input_ids": tokens, "labels": labels}


class _Template(ChatTemplate):
    """The MLX player's reading of a chat template, for a tokenizer of Transformers."""

    @functools.cached_property
    def thought(self) -> ThoughtForm | None:
        if self.has_channels:
            return super().thought
        if THINK_END not in self.added_tokens:
            return None
        end = [self.added_tokens[THINK_END]]
        return ThoughtForm(f"{THINK_START}\n", end, "\n\n", f"\n{THINK_END}\n\n")


class _Sample(NamedTuple):
    tokens: list[int]
    logprobs: list[float | None]


class _Row(NamedTuple):
    prompt: list[int]
    completion: list[int]
    mask: list[int]
    logprobs: list[float | None]


class _Policy:
    """The model that is being trained, as a player of one batch of games."""

    def __init__(self, trainer: Any) -> None:
        self._trainer = trainer
        self._tokenizer = trainer.processing_class
        self._template = template = _Template(self._tokenizer)
        self._stop_tokens = {*trainer.eos_token_ids, template.end_of_turn}
        options = dict(trainer.args.chat_template_kwargs or {})
        should_think = options.pop("enable_thinking", template.thinks)
        self._thought = template.thought if should_think else None
        if options:
            raise ZendoError(
                f"chat_template_kwargs has {quoted(min(options))}, which evaluation would not "
                "pass; only enable_thinking is taken"
            )

    def is_any_game_on(self, chats: Sequence[Messages | None]) -> bool:
        """On any rank. Generation can be a collective call, so all ranks make it as often."""
        accelerator = self._trainer.accelerator
        is_on = torch.tensor([int(any(chats))], device=accelerator.device)
        return bool(accelerator.gather(is_on).any())

    def replies(
        self, chats: Sequence[Messages | None], tokens: Sequence[Stretches]
    ) -> list[Reply | None]:
        """Answer each game that is on, and add the decision to its tokens."""
        prompts = {
            place: tokens[place].prompt(self._template.prompt(chat, bool(self._thought)))
            for place, chat in enumerate(chats)
            if chat
        }
        filler = [[self._template.end_of_turn]]  # for a rank whose games have all ended
        sample = self._sample_with_vllm if self._trainer.use_vllm else self._sample_with_model
        replies: list[Reply | None] = [None] * len(chats)
        for place, whole in zip(prompts, sample(list(prompts.values()) or filler), strict=False):
            length = self._length(whole.tokens)
            tokens[place].reply(whole.tokens[:length], whole.logprobs[:length])
            replies[place] = self._reply(whole.tokens[:length])
        return replies

    def row(self, tokens: Stretches, counts: Sequence[int], place: int) -> _Row:
        """The trainer takes one sequence a game, so of several stretches one is drawn."""
        trainer = self._trainer
        stretches = tokens.allowed(counts)
        if not stretches:
            end = self._template.end_of_turn
            return _Row([end], [end], [0], [0.0])
        rank = trainer.accelerator.process_index
        draw = derive_seed(trainer.args.seed, trainer.state.global_step, rank, place)
        stretch = stretches[draw % len(stretches)]
        start = stretch.replies[0].start
        prompt = stretch.tokens[:start]
        completion = stretch.tokens[start:]
        return _Row(prompt, completion, stretch.mask()[start:], stretch.logprobs()[start:])

    def _length(self, tokens: list[int]) -> int:
        """How many tokens the reply has, with the one that ends it."""
        ends = (k + 1 for k, token in enumerate(tokens) if token in self._stop_tokens)
        return next(ends, len(tokens))

    def _reply(self, tokens: list[int]) -> Reply:
        has_ended = tokens[-1] in self._stop_tokens
        text = decode(self._tokenizer, tokens[:-1] if has_ended else tokens)
        thought = ""
        if form := self._thought:
            thought, _, text = text.partition(decode(self._tokenizer, form.end_tokens))
            text = text.removeprefix(form.after_end)
        return Reply(text, thought, "stop" if has_ended else "length")

    def _sample_with_vllm(self, prompts: list[list[int]]) -> list[_Sample]:
        generation = self._trainer.vllm_generation
        _, replies, logprobs, *_ = generation.generate(prompts, images=None, num_generations=1)
        return [
            _Sample(list(tokens), [top[0] for top in tops])
            for tokens, tops in zip(replies, logprobs, strict=True)
        ]

    def _sample_with_model(self, prompts: list[list[int]]) -> list[_Sample]:
        trainer = self._trainer
        batch = self._tokenizer.pad(
            {"input_ids": prompts}, padding_side="left", return_tensors="pt"
        ).to(trainer.accelerator.device)
        unwrapped = unwrap_model_for_generation(
            trainer.model_wrapped,
            trainer.accelerator,
            gather_deepspeed3_params=trainer.args.ds3_gather_for_generation,
            generation_kwargs=trainer.generation_kwargs,
            gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
        )
        with unwrapped as model, torch.no_grad():
            whole = model.generate(**batch, generation_config=trainer.generation_config)
        return [_Sample(tokens, []) for tokens in whole[:, batch["input_ids"].shape[1] :].tolist()]
