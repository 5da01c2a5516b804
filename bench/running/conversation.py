"""One game in text: messages out, a reply in, until the end."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Mapping
from typing import Any, Literal

from zbench.arguments import plain_arguments
from zbench.formats.records import Settings
from zbench.players.protocol import Messages, Reply, Request
from zbench.players.retrying import doubt
from zbench.running.presentations import parse_presentation, presentation_of, prompts
from zbench.running.presentations.presentation import History, Message
from zendo_core import Experiment, Game, Interventions, Item, Submit, Turn, ZendoError
from zendo_core.game.moves import Action
from zendo_core.seeding import derive_seed

Said = Reply | Action
"""A reply; or a move that was made without text, and is spelled out only where text is needed."""

_LONGEST_CACHED = 1024


class Conversation:
    """One game, played in text, exactly as `zbench run` plays it.

    Send `messages` to a player and pass its answer to `reply`, until there is an `outcome`.
    `zbench.save_run` then writes conversations as a run file.

    Args:
        item: The game to play, from `zbench.manifest` or `zbench.training.sample`.
        presentation: "stateless", "chat" or "tools". "stateless:1" asks for an earlier version.
        interventions: Changes to the rules of play, such as another budget.
        prompt: Your own system prompt, with placeholders such as `{language}`.
        scaffold: "entropy" adds a way of reasoning to the prompt.
        seed: Seeds each request's `seed`, for a player that samples.

    Attributes:
        game: The game's state. It holds the hidden rule, so it is not for the player.

    Raises:
        ZendoError: If a setting is unknown or impossible.

    Example:
        >>> import zbench
        >>> conversation = Conversation(zbench.manifest("dev").items[0], "chat")
        >>> while not conversation.outcome:
        ...     turn = conversation.reply('{"action": "submit", "rule": "true"}')
        >>> conversation.outcome, len(conversation.messages)
        ('loss', 6)
    """

    @plain_arguments
    def __init__(
        self,
        item: Item,
        presentation: str = "stateless",
        *,
        interventions: Interventions | None = None,
        prompt: str | None = None,
        scaffold: str | None = None,
        seed: int = 0,
    ) -> None:
        self._start(item, make_settings({}, presentation, interventions, prompt, scaffold, seed))
        self._holds_replies = True

    @classmethod
    def _under(cls, item: Item, settings: Settings, holds_replies: bool = False) -> Conversation:
        """A conversation under shared settings. One of a run holds no replies: its file does."""
        conversation = cls.__new__(cls)
        conversation._start(item, settings)
        conversation._holds_replies = holds_replies
        return conversation

    @property
    def outcome(self) -> Literal["win", "loss"] | None:
        """How the game ended, or None while it goes on."""
        return self.game.outcome

    @property
    def messages(self) -> Messages:
        """The chat messages to send next. After the end, they show how the game ended."""
        return list(map(dict.copy, self._shared_messages()))

    @property
    def replies(self) -> tuple[Reply, ...]:
        """The replies so far."""
        return tuple(map(self._spelled, self._said))

    def request(self, *copy: int) -> Request:
        """Return all that the player is asked next: the messages, any tools, and a seed.

        Args:
            *copy: A number that tells copies of one game apart. It changes only the seed.
        """
        game = self.game
        seed = derive_seed(self._settings.seed, game.item.task_id, len(game.turns), *copy)
        return self._presentation.request(self._history, game, seed)

    def reply(self, reply: str | Reply) -> Turn:
        """Play the player's answer. One that holds no valid action costs its price.

        Args:
            reply: The answer's text; or a `Reply`, which can also hold tool calls, thoughts and
                the finish reason.

        Returns:
            The action and what came of it.

        Raises:
            ZendoError: If the game has ended, if `reply` is neither text nor a `Reply`, or if its
                finish reason says that the server gave up on it. The game is then unchanged.
        """
        reply = as_reply(reply)
        if failure := doubt(reply, trusting=True):
            raise ZendoError(f"{failure.cause}; ask again, or leave the game unfinished")
        turn = self.game.preview(self._read(reply))
        self._record(turn, reply)
        return turn

    def copy(self) -> Conversation:
        """Return a conversation that goes on independently from here."""
        twin = copy.copy(self)
        twin.game = self.game.copy()
        return twin

    def __repr__(self) -> str:
        return f"<Conversation in {self._settings.presentation}: {self.game!r}>"

    def _start(self, item: Item, settings: Settings) -> None:
        self._settings = settings
        self._presentation = presentation_of(settings.presentation, settings.prompts)
        self.game = game = Game(item, settings.interventions)
        self._said: tuple[Said, ...] = ()
        system = prompts.system_prompt(
            self._presentation, game.world, game.interventions, settings.scaffold, settings.prompt
        )
        opening = self._presentation.opening(game)
        self._history: History = (Message(role="system", content=system), *opening)

    def _shared_messages(self) -> Messages:
        """`messages`, without copies of those that cannot be changed."""
        return self._presentation.messages(self._history, self.game)

    def _digest(self) -> str:
        """What a run file keeps of the next request."""
        return self._presentation.digest(self._history, self.game)

    def _read(self, reply: Reply) -> Action:
        """The move that a reply would make."""
        return self._presentation.read(reply, self.game.world)

    def _record(self, turn: Turn, said: Said) -> None:
        """Apply a reply whose turn is already known, checking nothing."""
        self.game.record(turn)
        if self._presentation.keeps_replies:
            self._history += self._presentation.exchange(self.game, self._spelled(said))
        if self._holds_replies:
            self._said += (said,)

    def _spelled(self, said: Said) -> Reply:
        """The reply that makes a move in this presentation, or an empty one if none can."""
        if isinstance(said, Reply):
            return said
        if isinstance(said, Submit):
            return Reply(Submit(str(said.rule)).to_text())
        if isinstance(said, Experiment):
            scene = said.scene
            if scene and max(scene) < len(scene.vocabulary.pieces):
                return Reply(said.to_text(self._presentation.words))
        return Reply("")


def as_reply(reply: str | Reply) -> Reply:
    if isinstance(reply, Reply):
        return reply
    if not isinstance(reply, str):
        raise ZendoError(f"a reply is text or a Reply, not {type(reply).__name__}")
    return Reply(reply) if len(reply) > _LONGEST_CACHED else _short_reply(reply)


_short_reply = functools.lru_cache(maxsize=1 << 14)(Reply)


def make_settings(
    player: Mapping[str, Any],
    presentation: str = "stateless",
    interventions: Interventions | None = None,
    prompt: str | None = None,
    scaffold: str | None = None,
    seed: int = 0,
) -> Settings:
    """A run's settings, from the arguments that users give."""
    name, version = parse_presentation(presentation)
    interventions = interventions or Interventions()
    return Settings(
        player=dict(player),
        seed=operator.index(seed),
        force=interventions.force,
        max_experiments=interventions.max_experiments,
        show_consistent=interventions.show_consistent,
        scaffold=scaffold,
        prompts=version,
        presentation=name,
        budget=interventions.budget,
        submissions=interventions.submissions,
        prompt=None if prompt is None else prompts.tidy_prompt(prompt),
    )
