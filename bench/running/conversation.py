"""The public face of a game in text: messages out, a reply in, until the end."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import UNSET

from zbench.arguments import plain_arguments
from zbench.formats.records import Settings
from zbench.players.faults import doubt
from zbench.players.protocol import Messages, Reply, Request
from zbench.running.presentations import parse_presentation, prompts
from zbench.running.text_game import TextGame
from zendo_core import Game, Interventions, Item, Scene, Turn, ZendoError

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
        hypotheses: Ask for the player's current rule and its confidence with each move.
        given: Another player's experiments, which yoke this one: it is shown them, pays for them,
            and may only submit.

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
        hypotheses: bool = False,
        given: Iterable[Scene] | None = None,
    ) -> None:
        if given is not None:
            interventions = dataclasses.replace(interventions or Interventions(), yoked=True)
        settings = make_settings(
            {}, presentation, interventions, prompt, scaffold, seed, hypotheses
        )
        self._inner = TextGame(item, settings, holds_replies=True, given=list(given or ()))

    @property
    def game(self) -> Game:
        """The game's state. It holds the hidden rule, so it is not for the player."""
        return self._inner.game

    @property
    def outcome(self) -> Literal["win", "loss"] | None:
        """How the game ended, or None while it goes on."""
        return self.game.outcome

    @property
    def messages(self) -> Messages:
        """The chat messages to send next. After the end, they show how the game ended."""
        return list(map(dict.copy, self._inner.messages()))

    @property
    def replies(self) -> tuple[Reply, ...]:
        """The replies so far."""
        return self._inner.replies

    def request(self, *copy: int) -> Request:
        """Return all that the player is asked next: the messages, any tools, and a seed.

        A number given as `copy` tells copies of one game apart. It changes only the seed.
        """
        return self._inner.request(*copy)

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
        return self._inner.play(reply)

    def copy(self) -> Conversation:
        """Return a conversation that goes on independently from here."""
        return conversation_of(self._inner.copy())

    def __repr__(self) -> str:
        return f"<Conversation in {self._inner.settings.presentation}: {self.game!r}>"


# These two are the only doors between the public class and the inner one.


def conversation_of(text_game: TextGame) -> Conversation:
    conversation = Conversation.__new__(Conversation)
    conversation._inner = text_game  # noqa: SLF001
    return conversation


def text_game_of(conversation: Conversation) -> TextGame:
    return conversation._inner  # noqa: SLF001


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
    hypotheses: bool = False,
) -> Settings:
    name, version = parse_presentation(presentation)
    if hypotheses and (name, version) == ("stateless", 1):
        raise ZendoError("stateless:1 reads no hypotheses; use a newer presentation")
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
        hypotheses=True if hypotheses else UNSET,
        counterexamples=UNSET if interventions.counterexamples else False,
        yoke="given" if interventions.yoked else UNSET,  # a run's header adds whose
    )
