"""What a presentation does, and the plainest one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from zbench.players.protocol import Messages, Reply, Tools
from zendo_core import Experiment, Game, Scene
from zendo_core.definitions import Terms, World
from zendo_core.game.moves import Action

SUBMIT_AS_JSON = '{"action":"submit","rule":"..."}'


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
class Presentation:
    """One version of a presentation. A game's state is its `History`, from the system prompt on.

    This class is the stateless one, which sends the system prompt and the whole state of the game
    as JSON. The chats build on it.
    """

    reader: Callable[[Reply, World, bool], Action]
    """Finds a reply's move. Its last argument is `words`."""
    choice: str = ""
    """The prompt's line on which of several actions is played. Early versions have none, and
    their runs do not mark such replies."""
    keeps_replies: ClassVar[bool] = False
    """Whether later messages quote earlier replies."""
    words: ClassVar[bool] = False
    """Whether pieces are written in words."""
    has_tools: ClassVar[bool] = False

    def how_to_answer(self, world: World, terms: Terms, example: Scene) -> tuple[str, str, str]:
        """For the system prompt: what the messages hold, a sample experiment, and a submission."""
        lead = "Each message is the whole state of the game, as JSON."
        experiment = Experiment(example).to_text()
        return f"{lead} Answer with one action, as JSON:", experiment, SUBMIT_AS_JSON

    def opening(self, game: Game) -> History:
        """What follows the system prompt before the first decision."""
        return ()

    def exchange(self, game: Game, reply: Reply) -> History:
        """What joins the history after a reply, whose move is the game's last turn."""
        return ()

    def messages(self, history: History, game: Game) -> Messages:
        """The messages to send, in a new list. They may be the history's own."""
        return [history[0], {"role": "user", "content": game.observation_text()}]

    def as_bytes(self, history: History, game: Game, tools: Tools) -> bytes:
        """All that the player is sent, as the bytes whose digest a run file keeps."""
        return f"{history[0]['content']}\0{game.observation_text()}".encode()
