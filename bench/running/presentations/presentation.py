"""What a conversation needs of a presentation."""

import functools
import hashlib
from collections.abc import Hashable
from typing import Any, NoReturn, Protocol

import msgspec

from zbench.players.protocol import Messages, Reply, Request
from zendo_core import Game
from zendo_core.definitions import Terms, World
from zendo_core.game.moves import Action


class Message(dict[str, Any]):
    """A chat message that cannot be changed, so that games and their forks can share it."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this message belongs to a game; change a copy, such as dict(message)")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy is a plain dictionary, since it is made to be changed."""
        return dict, (dict(self),)


History = tuple[Message, ...]


class Presentation(Hashable, Protocol):
    """It holds no state: a game's is its `History`, which starts with the system prompt."""

    keeps_replies: bool
    """Whether later messages quote earlier replies."""
    words: bool
    """Whether pieces are written in words."""
    choice: str
    """The prompt's line on which of several actions is played. Early versions have none, and
    their runs do not mark such replies."""

    def explain_actions(self, world: World, terms: Terms) -> str:
        """The system prompt's paragraph on what the messages hold and how to answer."""

    def opening(self, game: Game) -> History:
        """What follows the system prompt before the first decision."""

    def exchange(self, game: Game, reply: Reply) -> History:
        """What joins the history after a reply, whose move is the game's last turn."""

    def messages(self, history: History, game: Game) -> Messages:
        """The request's messages alone, in a new list. They may be the history's own."""

    def request(self, history: History, game: Game, seed: int) -> Request:
        """What the player is asked next."""

    def digest(self, history: History, game: Game) -> str:
        """The `digest` of the request, without the time that making one takes."""

    def read(self, reply: Reply, world: World, /) -> Action:
        """The move that a reply makes."""


def digest(request: Request) -> str:
    """What a run file keeps of all that the player was sent."""
    if request.chat is None:
        return digest_of_pair(request.system, request.user)
    return digest_of_chat(request.chat, request.tools)


def digest_of_pair(system: str, user: str) -> str:
    hashed = _hash_of_opening(system).copy()
    hashed.update(user.encode())
    return hashed.hexdigest()[:16]


def digest_of_chat(chat: object, tools: object) -> str:
    return hashlib.sha256(msgspec.json.encode([chat, tools])).hexdigest()[:16]


@functools.lru_cache(maxsize=64)
def _hash_of_opening(system: str) -> "hashlib._Hash":
    return hashlib.sha256(f"{system}\0".encode())
