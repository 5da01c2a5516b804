"""A game with its messages: what `Conversation` shows to users, and the rest of zbench works on."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any, Literal, Self

from zbench.formats.records import FullDecision, Header, Settings
from zbench.formats.turns import with_statement, write_turn
from zbench.players.protocol import Messages, Reply, Request, Tools, with_attached
from zbench.players.zendo.grammar import action_tools
from zbench.running.presentations import presentation_of, prompts, replies
from zbench.running.presentations.presentation import History, Message
from zbench.running.yoking import give_all
from zendo_core import Experiment, Game, Item, Scene, Submit, Turn
from zendo_core.game.moves import Action
from zendo_core.seeding import derive_seed

Said = Reply | Action
"""A reply; or a move that was made without text, and is spelled out only where text is needed."""


class TextGame:
    """Only with `holds_replies` does it keep its `replies`. A run's are in its file."""

    def __init__(
        self,
        item: Item,
        settings: Settings,
        holds_replies: bool = False,
        given: Sequence[Scene] = (),
    ) -> None:
        self.settings = settings
        self.presentation = presentation_of(settings.presentation, settings.prompts)
        self.game = game = Game(item, settings.interventions)
        if given:
            give_all(game, given)
        system = prompts.system_prompt(
            self.presentation,
            game.world,
            game.interventions,
            settings.scaffold,
            settings.prompt,
            settings.asks_hypotheses,
        )
        opening = self.presentation.opening(game)
        self.history: History = (Message(role="system", content=system), *opening)
        self._holds_replies = holds_replies
        self._said: tuple[Said, ...] = ()
        self.attached: dict[int, dict[str, Any]] = {}
        """What a server attached to its turns. It is replaced, never changed: copies share it."""

    @classmethod
    def in_run(cls, item: Item, header: Header) -> Self:
        """An item's game at its start, as a run with this header plays it."""
        given = [scene for scene, _ in header.given_to(item.task_id)]
        return cls(item, header.settings, given=given)

    @property
    def outcome(self) -> Literal["win", "loss"] | None:
        return self.game.outcome

    @property
    def replies(self) -> tuple[Reply, ...]:
        return tuple(map(self._spelled, self._said))

    def shown(self) -> Messages:
        """The messages that `digest` covers, in a new list. They may be the history's own."""
        return self.presentation.messages(self.history, self.game)

    def messages(self) -> Messages:
        """`shown`, with what a server attached to its own turns."""
        return with_attached(self.shown(), self.attached) if self.attached else self.shown()

    def tools(self) -> Tools:
        has_tools = self.presentation.has_tools
        return action_tools(self.game.world, self.settings.asks_hypotheses) if has_tools else None

    def digest(self) -> str:
        """What a run file keeps of the next request."""
        sent = self.presentation.as_bytes(self.history, self.game, self.tools())
        return hashlib.sha256(sent).hexdigest()[:16]

    def request(self, *copy: int) -> Request:
        game = self.game
        messages = self.shown()
        return Request(
            messages[0]["content"],
            messages[-1]["content"],
            derive_seed(self.settings.seed, game.item.task_id, len(game.turns), *copy),
            game.observation(),
            chat=self.history if self.presentation.keeps_replies else None,
            tools=self.tools(),
            words=self.presentation.words,
            attached=self.attached or None,
            hypotheses=self.settings.asks_hypotheses,
        )

    def read(self, reply: Reply) -> Action:
        """The move that a reply would make."""
        return self.presentation.reader(reply, self.game.world, self.presentation.words)

    def is_ambiguous(self, turn: Turn, reply: Reply) -> bool:
        """Whether a turn is one of several different actions in its reply."""
        if not self.presentation.choice or turn.action == "invalid":
            return False
        return replies.is_ambiguous(reply, self.game.world, self.presentation.words)

    def as_stated(self, turn: Turn, reply: Reply) -> Turn:
        """A reply's turn with its hypothesis and confidence, if the run asks for them."""
        if not self.settings.asks_hypotheses:
            return turn
        return with_statement(turn, replies.fields_of(reply), self.game.world)

    def play(self, reply: Reply) -> Turn:
        turn = self.as_stated(self.game.preview(self.read(reply)), reply)
        self.record(turn, reply)
        return turn

    def decide(self, reply: Reply) -> FullDecision:
        """Play a reply, and return its record."""
        shown = self.digest()
        turn = self.play(reply)
        return FullDecision(
            self.game.item.task_id,
            len(self.game.turns),
            shown,
            write_turn(turn),
            self.outcome,
            finish=reply.finish,
            forced_close=reply.forced_close,
            ambiguous=self.is_ambiguous(turn, reply),
            model=reply.model,
            usage=reply.usage,
            provider=reply.provider,
            reply=reply.text,
            reasoning=reply.reasoning,
            tool_calls=reply.tool_calls,
            fingerprint=reply.fingerprint,
            raw_finish=reply.raw_finish,
            dropped=reply.dropped,
            attached=reply.attached,
        )

    def record(self, turn: Turn, said: Said) -> None:
        """Apply a reply whose turn is already known."""
        self.game.record(turn)
        if self.presentation.keeps_replies:
            reply = self._spelled(said)
            exchange = self.presentation.exchange(self.game, reply)
            if reply.attached and "tool_calls" in exchange[0]:
                self.attached = {**self.attached, len(self.history): reply.attached}
            self.history += exchange
        if self._holds_replies:
            self._said += (said,)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.game = self.game.copy()
        return twin

    def _spelled(self, said: Said) -> Reply:
        """The reply that makes a move in this presentation, or an empty one if none can."""
        if isinstance(said, Reply):
            return said
        if isinstance(said, Submit):
            return Reply(Submit(str(said.rule)).to_text())
        if isinstance(said, Experiment):
            scene = said.scene
            if scene and max(scene) < len(scene.vocabulary.pieces):
                return Reply(said.to_text(self.presentation.words))
        return Reply("")
