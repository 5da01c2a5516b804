"""One game at a time, behind Gymnasium's interface."""

import multiprocessing
import string
from typing import Any

import numpy as np

from zbench.arguments import plain_arguments
from zbench.formats.manifests import Manifest
from zbench.players.extras import needs_extra
from zbench.players.protocol import Messages
from zbench.training import items, rewards
from zbench.training.environment import Environment, Step
from zendo_core import Interventions, ZendoError

with needs_extra("gym"):
    import gymnasium
    from gymnasium.vector import utils as vector_utils

_LONGEST_MESSAGE = 1 << 18
_LONGEST_SAMPLED_REPLY = 4096
_SHARED_TEXT = np.dtype((np.str_, _LONGEST_MESSAGE))


class ZendoEnv(gymnasium.Env[dict[str, str], str]):
    """A Gymnasium environment whose episode is one game, on an item drawn at random.

    An observation holds the `system` prompt and the latest `user` message, and an action is the
    reply's text. The reward comes at the game's end. `info` holds the measures of a `Step`, and is
    not for the policy.

    Args:
        manifest: The train items to draw from; by default, `sample(1000)`.
        reward: What `reward` takes.
        interventions: Changes to the rules of play.
        presentation: "stateless" or "chat". In a chat, the policy needs all of `messages`.
        prior: What the reward and `info` are measured under: "language" or "catalog".
    """

    def __init__(
        self,
        manifest: Manifest | None = None,
        reward: str | rewards.Term = "win",
        interventions: Interventions | None = None,
        *,
        presentation: str = "stateless",
        prior: str = "language",
    ) -> None:
        self._items = (manifest or items.sample(1000)).items
        self._reward = rewards.reward(reward, prior)
        self._games = Environment(interventions, presentation=presentation, prior=prior)
        items.check_items(self._items)  # refuses evaluation classes now, not at some later reset
        message = _MessageSpace(_LONGEST_MESSAGE, charset=string.printable)
        self.observation_space = gymnasium.spaces.Dict({"system": message, "user": message})  # type: ignore[assignment]
        self.action_space = _MessageSpace(
            _LONGEST_SAMPLED_REPLY, min_length=0, charset=string.printable
        )

    @property
    def messages(self) -> Messages:
        """All the chat messages that the policy is to be sent next."""
        if not self._games.games:
            raise ZendoError("no game is on; call reset")
        return self._games.conversations[0].messages

    @plain_arguments
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, str], dict[str, Any]]:
        """Start a game, and return its first observation and `info`. `options` is ignored."""
        super().reset(seed=seed)
        step = self._games.reset([self._items[self.np_random.integers(len(self._items))]])
        return self._observation(), _info(step)

    def step(self, action: str) -> tuple[dict[str, str], float, bool, bool, dict[str, Any]]:
        """Play a reply. Return the observation, the reward, whether it ended, False and `info`."""
        if not self._games.games or self._games.games[0].outcome:
            raise ZendoError("no game is on; call reset")
        step = self._games.step([action])
        is_done = bool(step.done[0])
        earned = self._reward(self._games.games)[0] if is_done else 0.0
        return self._observation(), earned, is_done, False, _info(step)

    def _observation(self) -> dict[str, str]:
        system, *_, latest = self.messages
        return {"system": system["content"], "user": latest["content"]}


def _info(step: Step) -> dict[str, Any]:
    names = ("alive", "p_ideal", "bits", "best_bits", "won")
    measures = {name: getattr(step, name)[0].item() for name in names}
    # A vector environment may store a None as False, so "submitted" tells the two apart.
    consistent = step.consistent[0]
    return measures | {"consistent": consistent, "submitted": consistent is not None}


class _MessageSpace(gymnasium.spaces.Text):
    """Text in any script, which `AsyncVectorEnv` can pass through shared memory.

    That class reads shared memory once, and relies on getting a live view. For a plain `Text` it
    gets a copy, so every observation would be the memory's first content.
    """

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and self.min_length <= len(x) <= self.max_length


@vector_utils.create_shared_memory.register(_MessageSpace)
def _create(space: _MessageSpace, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray("b", n * _SHARED_TEXT.itemsize)


@vector_utils.read_from_shared_memory.register(_MessageSpace)
def _read(space: _MessageSpace, shared_memory: Any, n: int = 1) -> Any:
    return np.frombuffer(shared_memory, _SHARED_TEXT)


@vector_utils.write_to_shared_memory.register(_MessageSpace)
def _write(space: _MessageSpace, index: int, value: str, shared_memory: Any) -> None:
    _read(space, shared_memory)[index] = value
