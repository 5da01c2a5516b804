"""The steps of GRPO: groups of whole games from one start, each judged against its group."""

import contextlib
import statistics
from dataclasses import asdict, dataclass

from zbench.formats.manifests import Manifest
from zbench.players.mlx.backend import MlxBackend
from zbench.players.mlx.losses import Example, advantages
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Trace
from zbench.players.mlx.trainer import Trainer
from zbench.players.protocol import Failure, Reply, Request
from zbench.training import rewards
from zbench.training.checkpoints import Metrics
from zbench.training.environment import Environment
from zendo_core import Interventions, ZendoError
from zendo_core.seeding import derive_seed

# The loss takes the policy to be the model's softmax under the grammar, and nothing else.
PLAIN_SAMPLING = {"temperature": 1.0, "top_p": 1.0, "top_k": 0, "presence_penalty": 0.0}


@dataclass(frozen=True)
class Rollouts:
    items: int
    group: int
    thinking_tokens: int
    answer_tokens: int
    max_experiments: int | None
    max_tokens: int


class Reinforcement:
    def __init__(
        self, model: LanguageModel, manifest: Manifest, reward: str, rollouts: Rollouts
    ) -> None:
        self.model, self.items, self.rollouts = model, manifest.items, rollouts
        self.reward = rewards.reward(reward)
        self.settings = {
            "method": "grpo",
            "manifest": manifest.hash[:16],
            "reward": reward,
            **asdict(rollouts),
        }
        del self.settings["max_tokens"]  # it can only stop a run, so a resume may raise it

    def step(self, trainer: Trainer, tokens_at_once: int, number: int) -> Metrics:
        plan, seed = self.rollouts, derive_seed(trainer.tuning.seed, number)
        starts = Environment(Interventions(max_experiments=plan.max_experiments), seed=seed)
        starts.reset(self.items[derive_seed(seed, k) % len(self.items)] for k in range(plan.items))
        games = starts.fork(plan.group)
        traces, played = self._play(games), rewards.episodes(games.games)
        earned = [self.reward.of(episode) for episode in played]
        gains = [
            gain
            for k in range(0, len(earned), plan.group)
            for gain in advantages(earned[k : k + plan.group])
        ]
        examples = [
            Example.sampled(trace, gain)
            for own, gain in zip(traces, gains, strict=True)
            for trace in own
        ]
        if (longest := max(len(example.tokens) for example in examples)) > plan.max_tokens:
            raise ZendoError(
                f"a decision of step {number} has {longest:,} tokens, more than the limit of "
                f"{plan.max_tokens:,}; raise --max-tokens"
            )
        return {
            "reward": statistics.fmean(earned),
            "wins": statistics.fmean(map(rewards.win, played)),
            "experiments": statistics.fmean(len(episode.facts.experiments) for episode in played),
            **trainer.step(examples, tokens_at_once),
        }

    def _play(self, games: Environment) -> list[list[Trace]]:
        """Play every game to its end, and return each one's decisions."""
        plan = self.rollouts
        # A new back end, because the cache of the system prompt goes stale with every update.
        backend = MlxBackend(
            self.model,
            sampling=PLAIN_SAMPLING,
            thinking_tokens=plan.thinking_tokens,
            answer_tokens=plan.answer_tokens,
        )
        kept = backend.keep_traces()
        traces: list[list[Trace]] = [[] for _ in games.games]
        with contextlib.closing(backend):
            while any(requests := games.requests()):
                replies = _answers(backend, [request for request in requests if request])
                for own, request in zip(traces, requests, strict=True):
                    own += [kept[request]] if request else []
                games.step([replies[request] if request else None for request in requests])
        return traces


def _answers(backend: MlxBackend, requests: list[Request]) -> dict[Request, Reply]:
    for request in requests:
        backend.start(request)
    replies: dict[Request, Reply] = {}
    while len(replies) < len(requests):
        for request, result in backend.collect():
            if isinstance(result, Failure):
                raise ZendoError(result.cause)
            replies[request] = result
    return replies
