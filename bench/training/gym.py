"""One game at a time, behind Gymnasium's interface."""

import string
from typing import Any

from zbench.arguments import plain_arguments
from zbench.formats.manifests import Manifest
from zbench.players.extras import needs_extra
from zbench.training import items, rewards
from zbench.training.environment import Environment, Step
from zendo_core import Interventions, ZendoError

with needs_extra("gym"):
    import gymnasium

_TEXT = 1 << 18


class ZendoEnv(gymnasium.Env[dict[str, str], str]):
    """An observation is the `system` and `user` messages, and an action the reply's text.

    The reward comes at the game's end. `info` holds the step's measures, and is not for the policy.
    """

    def __init__(
        self,
        manifest: Manifest | None = None,
        reward: str | rewards.Term = "win",
        interventions: Interventions | None = None,
    ) -> None:
        self._items = (manifest or items.sample(1000)).items
        self._reward, self._games = rewards.reward(reward), Environment(interventions)
        Environment().reset(self._items)  # refuses evaluation classes now, not at some later reset
        message = gymnasium.spaces.Text(_TEXT, charset=string.printable)
        self.observation_space = gymnasium.spaces.Dict({"system": message, "user": message})  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Text(4096, min_length=0, charset=string.printable)

    @plain_arguments
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, str], dict[str, Any]]:
        super().reset(seed=seed)
        step = self._games.reset([self._items[self.np_random.integers(len(self._items))]])
        return self._observation(), _info(step)

    def step(self, action: str) -> tuple[dict[str, str], float, bool, bool, dict[str, Any]]:
        if not self._games.games or self._games.games[0].outcome:
            raise ZendoError("no game is on; call reset")
        step = self._games.step([action])
        done = bool(step.done[0])
        return (
            self._observation(),
            self._reward(self._games.games)[0] if done else 0.0,
            done,
            False,
            _info(step),
        )

    def _observation(self) -> dict[str, str]:
        request = self._games.request(0)
        return {"system": request.system, "user": request.user}


def _info(step: Step) -> dict[str, Any]:
    measures = {
        name: getattr(step, name)[0].item()
        for name in ("alive", "p_ideal", "bits", "best_bits", "won")
    }
    return measures | {"consistent": step.consistent[0]}
