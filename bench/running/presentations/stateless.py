"""Each decision on its own: the system prompt, and the whole state of the game as JSON."""

import functools
import hashlib

from zbench.players.protocol import Messages, Tools
from zbench.running.presentations import prompts
from zbench.running.presentations.presentation import History, Presentation
from zendo_core import Experiment, Game
from zendo_core.definitions import Terms, World


class Stateless(Presentation):
    keeps_replies = False
    words = False

    def explain_actions(self, world: World, terms: Terms) -> str:
        return prompts.actions(
            "Each message is the whole state of the game, as JSON. "
            "Answer with one action, as JSON:",
            Experiment(prompts.example_scene(world)).to_text(),
            prompts.SUBMIT_AS_JSON,
            terms,
        )

    def messages(self, history: History, game: Game) -> Messages:
        return [history[0], {"role": "user", "content": game.observation_text()}]

    def digest(self, history: History, game: Game, tools: Tools) -> str:
        hashed = _hash_of_system_prompt(history[0]["content"]).copy()
        hashed.update(game.observation_text().encode())
        return hashed.hexdigest()[:16]


@functools.lru_cache(maxsize=64)
def _hash_of_system_prompt(system: str) -> "hashlib._Hash":
    return hashlib.sha256(f"{system}\0".encode())
