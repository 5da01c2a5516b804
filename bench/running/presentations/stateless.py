"""Each decision on its own: the system prompt, and the whole state of the game as JSON."""

from collections.abc import Callable
from dataclasses import dataclass

from zbench.players.protocol import Messages, Reply, Request
from zbench.running.presentations import prompts
from zbench.running.presentations.presentation import History, digest_of_pair
from zendo_core import Experiment, Game
from zendo_core.definitions import Terms, World
from zendo_core.game.moves import Action


@dataclass(eq=False)
class Stateless:
    """Its versions differ in how they read a reply, and in what the prompt says of that."""

    read: Callable[[Reply, World], Action]
    choice: str = ""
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

    def opening(self, game: Game) -> History:
        return ()

    def exchange(self, game: Game, reply: Reply) -> History:
        return ()

    def messages(self, history: History, game: Game) -> Messages:
        return [history[0], {"role": "user", "content": game.observation_text()}]

    def request(self, history: History, game: Game, seed: int) -> Request:
        return Request(history[0]["content"], game.observation_text(), seed, game.observation())

    def digest(self, history: History, game: Game) -> str:
        return digest_of_pair(history[0]["content"], game.observation_text())
