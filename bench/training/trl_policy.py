"""The model of TRL's `GRPOTrainer` as a player, whose games become the trainer's rows of tokens."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from trl.models import unwrap_model_for_generation

from zbench.players.mlx.encoding import Example, joined
from zbench.players.mlx.templates import ChatTemplate
from zbench.players.protocol import Messages, Reply
from zbench.training.environment import Environment
from zendo_core.errors import ZendoError, quoted
from zendo_core.seeding import derive_seed

_NO_FILTER = {"top_p": (1,), "top_k": (0, -1), "min_p": (0,), "structured_outputs": ()}
"""The values, besides None, at which each of vLLM's settings leaves all tokens possible."""


class Decision(NamedTuple):
    """A prompt's text and tokens, the reply's tokens, and under vLLM their log-probabilities."""

    text: str
    prompt: list[int]
    reply: list[int]
    logprobs: list[float]


def template_of(processing_class: Any) -> ChatTemplate:
    """A model that also takes images has a processor, which may hold the only template."""
    tokenizer = copy.copy(getattr(processing_class, "tokenizer", processing_class))
    tokenizer.chat_template = tokenizer.chat_template or processing_class.chat_template
    return ChatTemplate(tokenizer)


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


class Policy:
    """The model that is being trained, as a player of one batch of games."""

    def __init__(self, trainer: Any) -> None:
        _check_sampling(trainer.args)
        self._trainer = trainer
        self.template = template = template_of(trainer.processing_class)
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

    def play(self, games: Environment) -> list[list[Decision]]:
        """Play every game to its end, and return each one's decisions."""
        played: list[list[Decision]] = [[] for _ in games.games]
        sample = self._sample_with_vllm if self._trainer.use_vllm else self._sample_with_model
        filler = [[self.template.end_of_turn]]  # for a rank whose games have all ended
        while self._is_any_game_on(chats := games.messages()):
            asked = {k: self._prompt(chat, played[k]) for k, chat in enumerate(chats) if chat}
            samples = sample([prompt for _, prompt in asked.values()] or filler)
            replies: list[Reply | None] = [None] * len(chats)
            for k, (tokens, logprobs) in zip(asked, samples, strict=False):
                length, replies[k] = self._read(tokens)
                played[k].append(Decision(*asked[k], tokens[:length], logprobs))
            games.step(replies)
        return played

    def row(self, decisions: Sequence[Decision], counts: Sequence[int], place: int) -> Example:
        """A game's tokens, with loss on so many of each reply's first ones.

        The trainer takes one sequence a game, so of several one is drawn.
        """
        sequences = joined(
            Example.of_reply(each.prompt, each.reply[:count], draws=each.logprobs[:count])
            for each, count in zip(decisions, counts, strict=True)
        )
        if not sequences:
            end = [self.template.end_of_turn]
            return Example.of_reply(end, end, weight=0, draws=[0.0])
        trainer = self._trainer
        rank = trainer.accelerator.process_index
        draw = derive_seed(trainer.args.seed, trainer.state.global_step, rank, place)
        return sequences[draw % len(sequences)]

    def _is_any_game_on(self, chats: Sequence[Messages | None]) -> bool:
        """On any rank. Generation can be a collective call, so all ranks make it as often."""
        accelerator = self._trainer.accelerator
        is_on = torch.tensor([int(any(chats))], device=accelerator.device)
        return bool(accelerator.gather(is_on).any())

    def _prompt(self, chat: Messages, earlier: Sequence[Decision]) -> tuple[str, list[int]]:
        """Its text and tokens. A reply that it repeats keeps the tokens that were sampled."""
        encode, decode = self.template.encode, self.template.decode
        text = self.template.prompt(chat, bool(self._thought))
        last = earlier[-1] if earlier else None
        if last and text.startswith(before := last.text + decode(last.reply)):
            # Some tokenizers put a space before a text, so the rest is not encoded alone.
            first, *added = encode(decode(last.reply[-1:]) + text[len(before) :])
            if first == last.reply[-1]:
                return text, last.prompt + last.reply + added
        return text, encode(text)

    def _read(self, tokens: list[int]) -> tuple[int, Reply]:
        """How many of the tokens are the reply's, with the one that ends it; and the reply."""
        end = next((k for k, token in enumerate(tokens) if token in self._stop_tokens), None)
        text = self.template.decode(tokens[:end])
        thought = ""
        if form := self._thought:
            thought, _, text = text.partition(self.template.decode(form.end_tokens))
            text = text.removeprefix(form.after_end)
        if end is None:
            return len(tokens), Reply(text, thought, "length")
        return end + 1, Reply(text, thought, "stop")

    def _sample_with_vllm(self, prompts: list[list[int]]) -> list[tuple[list[int], list[float]]]:
        generation = self._trainer.vllm_generation
        _, replies, logprobs, *_ = generation.generate(prompts, images=None, num_generations=1)
        return [
            (list(tokens), [top[0] for top in tops])
            for tokens, tops in zip(replies, logprobs, strict=True)
        ]

    def _sample_with_model(self, prompts: list[list[int]]) -> list[tuple[list[int], list[float]]]:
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
        return [(tokens, []) for tokens in whole[:, batch["input_ids"].shape[1] :].tolist()]
