"""The steps of GRPO: groups of whole games from one start, each judged against its group."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from zbench.formats.manifests import Manifest
from zbench.players.identity import identity
from zbench.players.mlx.encoding import joined
from zbench.players.mlx.learning.trainer import Trainer
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.provenance import Provenance
from zbench.training import rewards
from zbench.training.environment import Environment
from zbench.training.guard import Guard
from zbench.training.items import hidden_rules
from zbench.training.trainers.checkpoints import Metrics
from zbench.training.trainers.playing import Playing, play
from zendo_core import Interventions, Turn, ZendoError, language
from zendo_core.seeding import derive_seed


@dataclass(frozen=True)
class StepPlan:
    """The games of one step, `group` of them on each of `items` items, and what they earn."""

    reward: str
    items: int
    group: int
    max_experiments: int | None
    max_tokens: int
    turn_credit: float
    """The weight of each turn's own credit, which is added to its game's advantage."""
    prior: str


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
        self, model: LanguageModel, manifest: Manifest, plan: StepPlan, playing: Playing
    ) -> None:
        self.model = model
        self.items = manifest.items
        self.guard = Guard.of(manifest)
        self.plan = plan
        self.playing = playing
        self.reward = rewards.reward(plan.reward, plan.prior)
        self.teaches = Provenance(playing.presentation, hidden_rules(self.items))
        self.settings: dict[str, Any] = {
            "method": "grpo",
            "manifest": manifest.hash[:16],
            **asdict(plan),
            **asdict(playing),
        }
        del self.settings["max_tokens"]  # it can only stop a run, so a resume may raise it
        if plan.prior == "language":
            worlds = dict.fromkeys(item.world for item in self.items)
            self.settings["depth"] = {world.name: language(world).depth for world in worlds}
        for _, term in self.reward.terms:
            if term not in rewards.TERMS.values():
                with identity(term) as name_and_source:
                    self.settings.setdefault("reward_functions", []).append(name_and_source)

    def step(self, trainer: Trainer, number: int) -> Metrics:
        """Play and learn from the games of the step with this number."""
        games = self._starts(derive_seed(trainer.tuning.seed, number)).fork(self.plan.group)
        weight = self.plan.turn_credit
        traces, chances = play(self.model, games, self.playing, 1.0, weighs=bool(weight))
        played = self.reward.episodes(games.games)
        earned = [self.reward.of(episode) for episode in played]
        groups = np.reshape(earned, (-1, self.plan.group))
        gains = [gain for group in groups for gain in advantages(group)]
        examples = []
        for k, game in enumerate(games.conversations):
            replies = [trace.tokens for trace in traces[k]]
            counts = self.guard.trainable_tokens(game, replies, self.model.decode)
            credits = [0.0] * len(counts)
            if weight and not played[k].is_past_the_depth:
                credits = list(map(turn_credit, played[k].turns, chances[k], chances[k, 1:]))
            examples += joined(
                trace.example(count, gains[k] + weight * float(credit))
                for trace, count, credit in zip(traces[k], counts, credits, strict=True)
            )
        longest = max((len(each.tokens) for each in examples), default=0)
        if longest > self.plan.max_tokens:
            raise ZendoError(
                f"a decision of step {number} has {longest:,} tokens, more than the limit of "
                f"{self.plan.max_tokens:,}; raise --max-tokens"
            )
        trainable = map(self.guard.trainable, games.conversations)
        return {
            "reward": statistics.fmean(earned),
            "wins": statistics.fmean(map(rewards.win, played)),
            "experiments": statistics.fmean(len(episode.facts.experiments) for episode in played),
            "left_out": sum(own.count(False) for own in trainable),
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
