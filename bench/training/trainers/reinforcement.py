"""The steps of GRPO: groups of whole games from one start, each judged against its group."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from zbench.formats.manifests import Manifest
from zbench.players.identity import identity
from zbench.players.mlx.encoding import Example, joined
from zbench.players.mlx.learning.trainer import Trainer
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.provenance import Provenance
from zbench.running.conversation import Conversation
from zbench.training import rewards
from zbench.training.environment import Environment
from zbench.training.guard import Guard
from zbench.training.items import hidden_rules
from zbench.training.trainers.checkpoints import Metrics
from zbench.training.trainers.playing import Playing, SampledTurn, play
from zendo_core import Interventions, Turn, ZendoError, language
from zendo_core.seeding import derive_seed


@dataclass(frozen=True)
class StepPlan:
    """The games of one step: `group` of them on each of `items` items."""

    items: int
    group: int
    max_experiments: int | None
    max_tokens: int
    turn_credit: float
    """The weight of each turn's own credit, which is added to its game's advantage."""
    prior: str


def _identity(term: rewards.Term) -> dict[str, Any]:
    """A reward function's name and source, and the values that it holds."""
    with identity(term) as settings:
        return settings


def advantages(rewards: Sequence[float]) -> list[float]:
    """One group's rewards, standardised; all 0 if they are equal."""
    values = np.asarray(rewards, float)
    spread = values.std()
    return ((values - values.mean()) / spread).tolist() if spread > 1e-9 else [0.0] * len(values)


def turn_credit(turn: Turn, p_before: float, p_after: float) -> float:
    """What a turn did for an ideal reader, whose chance to name the rule is p_ideal.

    An experiment earns the rise in that chance. A submission loses the chance that even the ideal
    reader would have been wrong, so it costs nothing once the evidence has settled the rule.
    """
    return p_after - p_before if turn.rule is None else p_before - 1


class Reinforcement:
    """Plays a batch of games a step, and makes one update from it."""

    def __init__(
        self,
        model: LanguageModel,
        manifest: Manifest,
        reward: str,
        plan: StepPlan,
        playing: Playing,
    ) -> None:
        self.model = model
        self.items = manifest.items
        self.guard = Guard.of(manifest)
        self.plan = plan
        self.playing = playing
        self.reward = rewards.reward(reward, plan.prior)
        self.teaches = Provenance(playing.presentation, hidden_rules(self.items))
        self.settings: dict[str, Any] = {
            "method": "grpo",
            "manifest": manifest.hash[:16],
            "reward": reward,
            **asdict(plan),
            **asdict(playing),
        }
        del self.settings["max_tokens"]  # it can only stop a run, so a resume may raise it
        if plan.prior == "language":
            worlds = dict.fromkeys(item.world for item in self.items)
            self.settings["depth"] = {world.name: language(world).depth for world in worlds}
        if own := [term for _, term in self.reward.terms if term not in rewards.TERMS.values()]:
            self.settings["reward_functions"] = list(map(_identity, own))

    def step(self, trainer: Trainer, number: int) -> Metrics:
        """Play and learn from the games of the step with this number."""
        games = self._starts(derive_seed(trainer.tuning.seed, number)).fork(self.plan.group)
        decisions = play(self.model, games, self.playing, temperature=1.0)
        played = self.reward.episodes(games.games)
        earned = [self.reward.of(episode) for episode in played]
        allowed = list(map(self._trainable_tokens, games.conversations, decisions))
        groups = np.reshape(earned, (-1, self.plan.group))
        gains = [gain for group in groups for gain in advantages(group)]
        examples = [
            example
            for game in zip(played, decisions, allowed, gains, strict=True)
            for example in self._examples(*game)
        ]
        self._check_lengths(examples, number)
        return {
            "reward": statistics.fmean(earned),
            "wins": statistics.fmean(map(rewards.win, played)),
            "experiments": statistics.fmean(len(episode.facts.experiments) for episode in played),
            "left_out": sum(
                self.guard.trainable(each).count(False) for each in games.conversations
            ),
            **trainer.step(examples),
        }

    def _starts(self, seed: int) -> Environment:
        plan = self.plan
        interventions = Interventions(max_experiments=plan.max_experiments)
        prior = plan.prior if plan.turn_credit else "catalog"  # only the credit reads the steps
        starts = Environment(
            interventions, seed=seed, presentation=self.playing.presentation, prior=prior
        )
        starts.reset(self.items[derive_seed(seed, k) % len(self.items)] for k in range(plan.items))
        return starts

    def _trainable_tokens(self, game: Conversation, decisions: list[SampledTurn]) -> list[int]:
        replies = [decision.trace.tokens for decision in decisions]
        return self.guard.trainable_tokens(game, replies, self.model.decode)

    def _examples(
        self, game: rewards.Episode, decisions: list[SampledTurn], allowed: list[int], gain: float
    ) -> list[Example]:
        weight = 0 if game.is_past_the_depth else self.plan.turn_credit
        examples = []
        for turn, (trace, before, after), count in zip(game.turns, decisions, allowed, strict=True):
            credit = weight * float(turn_credit(turn, before, after))
            examples.append(trace.example(count, gain + credit))
        return joined(examples)

    def _check_lengths(self, examples: list[Example], number: int) -> None:
        longest = max((len(each.tokens) for each in examples), default=0)
        if longest > self.plan.max_tokens:
            raise ZendoError(
                f"a decision of step {number} has {longest:,} tokens, more than the limit of "
                f"{self.plan.max_tokens:,}; raise --max-tokens"
            )
