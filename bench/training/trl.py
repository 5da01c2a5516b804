"""Train with TRL: whole games for its `GRPOTrainer`, and traces for its `SFTTrainer`."""

import atexit
import copy
import functools
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from zbench.files.errors import AnyPath, at
from zbench.files.storage import write_atomically
from zbench.formats.definitions import AnyGame
from zbench.formats.manifests import Manifest
from zbench.players.answers import THINK_END, THINK_START
from zbench.players.extras import needs_extra
from zbench.players.protocol import Messages, Reply
from zbench.running.presentations import choose_presentation, with_version
from zbench.training import rewards
from zbench.training.environment import Environment
from zbench.training.guard import Guard
from zbench.training.items import hidden_rules
from zbench.training.traces import Contents, read_chats
from zendo_core import Interventions, Item, ZendoError
from zendo_core.errors import quoted
from zendo_core.seeding import derive_seed

with needs_extra("trl"):
    import datasets
    import huggingface_hub.constants
    import torch
    from trl.models import unwrap_model_for_generation

    from zbench.players.mlx.encoding import Encoder, Example, joined
    from zbench.players.mlx.provenance import FILE_NAME, Provenance
    from zbench.players.mlx.templates import ChatTemplate, ThoughtForm

# TRL's trainers report their use to the hub, unless told not to. Here one has to ask for that.
if "HF_HUB_DISABLE_TELEMETRY" not in os.environ:
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True

_NO_LOSS = -100
_NO_FILTER = {"top_p": (1,), "top_k": (0, -1), "min_p": (0,), "structured_outputs": ()}
"""The values, besides None, at which each of vLLM's settings leaves all tokens possible."""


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
        for item in {item.rule: item for item in manifest.items}.values():
            self._guard.check_item(item)
        trial = Environment(interventions, presentation=presentation or "chat")
        trial.reset(manifest.items[:1])
        if trial.request(0).tools:
            raise ZendoError("TRL's rollouts read no tool calls; choose chat or stateless")
        self._begin = functools.lru_cache(maxsize=1)(self._environment_for)
        self.dataset = datasets.Dataset.from_dict({"prompt": list(self._items)})

    def play(self, prompts: Sequence[str], trainer: Any) -> dict[str, Any]:
        """The trainer's `rollout_func`: a game for each task id, as one row of tokens."""
        items = list(map(self._item, prompts))
        games = self._begin(trainer.model.name_or_path, trainer.args.output_dir)
        games.reset(items)
        policy = _Policy(trainer)
        transcripts = [_Transcript(policy.template) for _ in prompts]
        while policy.is_any_game_on(chats := games.messages()):
            games.step(policy.replies(chats, transcripts))
        rows = []
        for place, (own, game) in enumerate(zip(transcripts, games.conversations, strict=True)):
            replies = [sample.tokens for sample in own.samples]
            counts = self._guard.trainable_tokens(game, replies, policy.template.decode)
            rows.append(policy.row(own.sequences(counts), place))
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
        measures: dict[str, Sequence[float]] = {
            "wins": [rewards.win(each) for each in episode],
            "experiments": [len(each.facts.experiments) for each in episode],
            "guarded_decisions": guarded,
        }
        for name, values in measures.items():
            log_metric(f"zendo/{name}", sum(values) / len(values))
        return [self._reward.of(each) for each in episode]

    def _environment_for(self, model: str, out: str) -> Environment:
        """Settle the presentation, and leave a note of this training where the model will be."""
        before = Provenance.read(Path(model))
        shown = with_version(choose_presentation(self._presentation, before.presentation or "chat"))
        after = before.then(Provenance(shown, hidden_rules(self._items.values())))
        write_atomically(Path(out, FILE_NAME), after.to_bytes())
        return Environment(self._interventions, presentation=shown)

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

    template = _Template(tokenizer)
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


class _Template(ChatTemplate):
    """The MLX player's reading of a chat template, for a tokenizer of Transformers."""

    def __init__(self, processing_class: Any) -> None:
        """A model that also takes images has a processor, which may hold the only template."""
        self.tokenizer = copy.copy(getattr(processing_class, "tokenizer", processing_class))
        self.tokenizer.chat_template = (
            self.tokenizer.chat_template or processing_class.chat_template
        )
        super().__init__(self.tokenizer)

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


class _Transcript:
    """One game's prompts and replies. In a later prompt, tokens stay as they were sampled."""

    def __init__(self, template: ChatTemplate) -> None:
        self.prompts: list[list[int]] = []
        self.samples: list[_Sample] = []
        self._template = template
        self._text = ""

    def prompt(self, text: str) -> list[int]:
        """Take the next decision's prompt, and return its tokens."""
        self.prompts.append(self._extended(text) or self._template.encode(text))
        self._text = text
        return self.prompts[-1]

    def sequences(self, counts: Sequence[int]) -> list[Example]:
        """With loss on so many of each reply's first tokens."""
        return joined(
            Example.of_reply(prompt, tokens[:count], draws=logprobs[:count])
            for prompt, (tokens, logprobs), count in zip(
                self.prompts, self.samples, counts, strict=True
            )
        )

    def _extended(self, text: str) -> list[int] | None:
        if not self.samples:
            return None
        reply = self.samples[-1].tokens
        before = self._text + self._template.decode(reply)
        if not text.startswith(before):
            return None
        # Some tokenizers put a space before a text, so the rest is not encoded alone.
        first, *added = self._template.encode(
            self._template.decode(reply[-1:]) + text[len(before) :]
        )
        return self.prompts[-1] + reply + added if first == reply[-1] else None


def _check_sampling(config: Any) -> None:
    """TRL takes no candidate sets from a rollout, so it would misjudge every filtered sample."""
    if not (config.use_vllm and config.vllm_importance_sampling_correction):
        return
    settings = vars(config) | {"structured_outputs": config.vllm_structured_outputs_regex}
    settings |= config.generation_kwargs or {}
    for name, harmless in _NO_FILTER.items():
        if settings[name] not in (None, *harmless):
            raise ZendoError(
                f"with {name}, vLLM's log-probabilities are not the model's, and TRL would shrink "
                "the gradients; leave it unset, or set vllm_importance_sampling_correction=False"
            )


class _Policy:
    """The model that is being trained, as a player of one batch of games."""

    def __init__(self, trainer: Any) -> None:
        _check_sampling(trainer.args)
        self._trainer = trainer
        self.template = template = _Template(trainer.processing_class)
        # TRL adds the end of a turn only if its data set holds chats. It shares this very list with
        # its generators, and takes a row that ends in another token to have been cut off.
        if template.end_of_turn not in trainer.eos_token_ids:
            trainer.eos_token_ids.append(template.end_of_turn)
        self._stop_tokens = set(trainer.eos_token_ids)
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
        self, chats: Sequence[Messages | None], transcripts: Sequence[_Transcript]
    ) -> list[Reply | None]:
        """Answer each game that is on, and add the decision to its transcript."""
        prompts = {
            place: transcripts[place].prompt(self.template.prompt(chat, bool(self._thought)))
            for place, chat in enumerate(chats)
            if chat
        }
        filler = [[self.template.end_of_turn]]  # for a rank whose games have all ended
        sample = self._sample_with_vllm if self._trainer.use_vllm else self._sample_with_model
        replies: list[Reply | None] = [None] * len(chats)
        for place, whole in zip(prompts, sample(list(prompts.values()) or filler), strict=False):
            length = self._length(whole.tokens)
            transcripts[place].samples.append(
                _Sample(whole.tokens[:length], whole.logprobs[:length])
            )
            replies[place] = self._reply(whole.tokens[:length])
        return replies

    def row(self, sequences: Sequence[Example], place: int) -> Example:
        """The trainer takes one sequence a game, so of several one is drawn."""
        trainer = self._trainer
        if not sequences:
            end = [self.template.end_of_turn]
            return Example.of_reply(end, end, weight=0, draws=[0.0])
        rank = trainer.accelerator.process_index
        draw = derive_seed(trainer.args.seed, trainer.state.global_step, rank, place)
        return sequences[draw % len(sequences)]

    def _length(self, tokens: list[int]) -> int:
        """How many tokens the reply has, with the one that ends it."""
        ends = (k + 1 for k, token in enumerate(tokens) if token in self._stop_tokens)
        return next(ends, len(tokens))

    def _reply(self, tokens: list[int]) -> Reply:
        has_ended = tokens[-1] in self._stop_tokens
        text = self.template.decode(tokens[:-1] if has_ended else tokens)
        thought = ""
        if form := self._thought:
            thought, _, text = text.partition(self.template.decode(form.end_tokens))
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
        batch = self.template.tokenizer.pad(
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
