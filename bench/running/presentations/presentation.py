"""What a conversation needs of a presentation."""

import hashlib
from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import msgspec

from zbench.players.protocol import Reply, Request
from zendo_core import Game
from zendo_core.definitions import Terms
from zendo_core.game.moves import Action
from zendo_core.worlds import World

Message = Mapping[str, Any]
History = tuple[Message, ...]


class Presentation(Hashable, Protocol):
    """It holds no state: a game's is its `History`, which starts with the system prompt."""

    keeps_replies: bool
    """Whether later messages quote earlier replies."""

    def explain_actions(self, world: World, terms: Terms) -> str:
        """The system prompt's paragraph on what the messages hold and how to answer."""

    def opening(self, game: Game) -> History:
        """What follows the system prompt before the first decision."""

    def exchange(self, game: Game, reply: Reply) -> History:
        """What joins the history after a reply, whose move is the game's last turn."""

    def request(self, history: History, game: Game, seed: int) -> Request:
        """What the player is asked next."""

    def read(self, reply: Reply, world: World) -> Action:
        """The move that a reply makes."""


def digest(request: Request) -> str:
    """What a run file keeps of all that the player was sent."""
    if request.chat is None:
        shown = f"{request.system}\0{request.user}".encode()
    else:
        shown = msgspec.json.encode([request.chat, request.tools])
    return hashlib.sha256(shown).hexdigest()[:16]
