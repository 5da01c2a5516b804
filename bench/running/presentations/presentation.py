"""What a conversation needs of a presentation."""

import abc
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

import msgspec

from zbench.players.protocol import Messages, Reply, Tools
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


@dataclass(eq=False)
class Presentation(abc.ABC):
    """One version of a presentation. A game's state is its `History`, from the system prompt on."""

    reader: Callable[[Reply, World, bool], Action]
    """Finds a reply's move. Its last argument is `words`."""
    choice: str = ""
    """The prompt's line on which of several actions is played. Early versions have none, and
    their runs do not mark such replies."""
    keeps_replies: ClassVar[bool]
    """Whether later messages quote earlier replies."""
    words: ClassVar[bool]
    """Whether pieces are written in words."""
    has_tools: ClassVar[bool] = False

    @abc.abstractmethod
    def explain_actions(self, world: World, terms: Terms) -> str:
        """The system prompt's paragraph on what the messages hold and how to answer."""

    def opening(self, game: Game) -> History:
        """What follows the system prompt before the first decision."""
        return ()

    def exchange(self, game: Game, reply: Reply) -> History:
        """What joins the history after a reply, whose move is the game's last turn."""
        return ()

    def messages(self, history: History, game: Game) -> Messages:
        """The messages to send, in a new list. They may be the history's own."""
        return list(history)

    def digest(self, history: History, game: Game, tools: Tools) -> str:
        """What a run file keeps of all that the player is sent."""
        return hashlib.sha256(msgspec.json.encode([history, tools])).hexdigest()[:16]
