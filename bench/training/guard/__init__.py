"""The guard that keeps the rules of evaluation out of training."""

import bisect
import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, Self, cast

from zbench.formats.definitions import AnyGame, load_game
from zbench.formats.manifests import Manifest
from zbench.players.answers import without_thoughts
from zbench.running.conversation import Conversation, text_game_of
from zbench.running.splits import split_of
from zbench.training.guard.mentions import mentions, unescaped
from zbench.training.items import parse_families
from zendo_core import Catalog, Rule, RuleClass, RuleError, catalog, equivalent
from zendo_core.catalogs.catalog import avoided_rules
from zendo_core.definitions import GameDefinition, World

Reason = Literal["dev", "sealed", "held-out"]
Decode = Callable[[list[int]], str]

_LONGEST_CACHED = 512
_SUBMITS = re.compile(r'"action"\s*:\s*"submit')


class Guard:
    """Recognises reserved rules: those of the dev and sealed splits, and of held-out families.

    The dev and sealed rules of the games that its game avoids are reserved too.
    It knows an s-expression in any wording, zbench's own English, and `entropy`'s mindmaps. It
    cannot read a model's own paraphrase of a rule.

    Args:
        game: A shipped game's name, a game's file or a `GameDefinition`.
        hold_out: The families that training leaves out.

    Raises:
        ZendoError: If the game has no such family.

    Example:
        >>> guard = Guard(hold_out=["more"])
        >>> guard.reserved("Perhaps (exists p (= (orientation p) UPRIGHT))?")
        'dev'
        >>> guard.reserved("I think that more pieces are red than are blue.")
        'held-out'
    """

    def __init__(self, game: AnyGame = "standard", hold_out: Collection[str] = ()) -> None:
        self.definition = load_game(game)
        self.held_out = parse_families(hold_out, self.definition)

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        """Return the guard for a manifest's game and the families that it holds out."""
        return cls(manifest.definition, manifest.held_out)

    def reserved(self, text: str, world: World | str | None = None) -> Reason | None:
        """Say whether a text states a reserved rule.

        Args:
            text: A rule, a reply or a thought.
            world: The world of the game in which it was written, or its name, if that is known.

        Returns:
            "dev", "sealed" or "held-out" for the first such rule, or None if there is none.
        """
        if isinstance(world, str):
            world = self.definition.world_of(world)
        if " " not in text and "(" not in text and "\\" not in text:
            return None  # as most of a stateless game is
        search = _first_reason if len(text) > _LONGEST_CACHED else _cached_first_reason
        return search(self, text, world)

    def trainable(self, conversation: Conversation) -> list[bool]:
        """Say for each reply of a policy's own game whether its decision may take loss.

        A decision may not if its reply or thought states a reserved rule, or if its prompt shows
        an earlier one that did.

        Example:
            >>> from zbench import Conversation, training
            >>> conversation = Conversation(training.sample(1).items[0], "chat")
            >>> rule = "(exists p (= (orientation p) UPRIGHT))"
            >>> for reply in ["Hm.", '{"action":"submit","rule":"%s"}' % rule, "Hm."]:
            ...     turn = conversation.reply(reply)
            >>> Guard().trainable(conversation)
            [True, False, False]
        """
        return [clearance == "whole" for clearance in self._clearances(conversation)]

    def trainable_tokens(
        self, conversation: Conversation, replies: Sequence[list[int]], decode: Decode
    ) -> list[int]:
        """How many of each reply's first tokens may take loss.

        A reserved rule is nearly always a wrong guess. If the whole reply went free, guessing early
        would be rewarded when it wins and spared when it loses. So the choice to submit is kept.
        """
        world = conversation.game.world
        counts = []
        for tokens, clearance in zip(replies, self._clearances(conversation), strict=True):
            allowed = _choice_to_submit(tokens, decode) if clearance == "opening" else tokens
            is_barred = clearance == "opening" and self.reserved(decode(allowed), world)
            counts.append(0 if is_barred or clearance == "none" else len(allowed))
        return counts

    def _clearances(
        self, conversation: Conversation
    ) -> Iterator[Literal["whole", "opening", "none"]]:
        """For each decision: all of it is free of reserved rules, at most its start, or nothing."""
        game = conversation.game
        quotes_replies = text_game_of(conversation).presentation.keeps_replies
        own_turns = [turn for turn in game.turns if not turn.given]
        is_shown = False
        for reply, turn in zip(conversation.replies, own_turns, strict=True):
            calls = [call.arguments for call in reply.tool_calls]
            echoed = [turn.rule or "", turn.error or ""]
            if quotes_replies:
                echoed += [without_thoughts(reply.text), *calls]
            if is_shown:
                yield "none"
                continue
            is_shown = any(self.reserved(text, game.world) for text in echoed)
            written = [reply.text, reply.reasoning, *calls]
            is_written = is_shown or any(self.reserved(text, game.world) for text in written)
            yield "opening" if is_written else "whole"

    def without_reserved_lines(self, text: str, world: World | None) -> tuple[str, int]:
        """The text less each line that has a part in a reserved rule, and how many those were."""
        lines = text.split("\n")
        before = len(lines)
        # Taking a line out can join its neighbours into a rule, so look until nothing is found.
        while True:
            plain = unescaped("\n".join(lines))
            reserved = {
                number
                for start, end, _ in _findings(self, plain, world)
                for number in range(plain.count("\n", 0, start), plain.count("\n", 0, end) + 1)
            }
            if not reserved:
                return "\n".join(lines), before - len(lines)
            lines = [line for number, line in enumerate(lines) if number not in reserved]

    def __repr__(self) -> str:
        return f"Guard({self.definition.name!r}, hold_out={list(self.held_out)})"


def _choice_to_submit(tokens: list[int], decode: Decode) -> list[int]:
    """A reply's tokens up to the one that names its action, if that is a submission."""
    ends = [found.end() for found in _SUBMITS.finditer(decode(tokens))]
    if not ends:
        return []
    counts = range(len(tokens) + 1)
    return tokens[: bisect.bisect_left(counts, ends[-1], key=lambda k: len(decode(tokens[:k])))]


def _findings(guard: Guard, text: str, world: World | None) -> Iterator[tuple[int, int, Reason]]:
    """Each stretch of the text that can stand only for reserved rules."""
    for start, end, rules in mentions(text, guard.definition):
        reasons = (_reason(guard, rule, world) for rule in rules)
        if (first := next(reasons)) and all(reasons):
            yield start, end, first


def _first_reason(guard: Guard, text: str, world: World | None) -> Reason | None:
    return next((reason for _, _, reason in _findings(guard, unescaped(text), world)), None)


_cached_first_reason = functools.lru_cache(maxsize=1 << 16)(_first_reason)


@functools.lru_cache(maxsize=1 << 15)
def _reason(guard: Guard, rule: str, world: World | None) -> Reason | None:
    for rule_class in _classes_of(rule, guard.definition, world):
        if (split := split_of(rule_class)) != "train":
            return cast(Reason, split)
        if str(rule_class.family).lower() in guard.held_out:
            return "held-out"
    for each in (world,) if world else guard.definition.worlds:
        classes, splits = _avoided(each)
        with contextlib.suppress(RuleError):
            if classes and (found := classes.find(rule)):
                return cast(Reason, splits[found.rule])
    return None


@functools.cache
def _avoided(world: World) -> tuple[Catalog | None, dict[Rule, str]]:
    """The classes that a world takes from no family, and the split that each has in its game."""
    splits = avoided_rules(world)
    return Catalog.from_rules(splits, world) if splits else None, splits


def _classes_of(rule: str, definition: GameDefinition, world: World | None) -> list[RuleClass]:
    """The rule's class in each world, its own world's first.

    Small scenes can hide a difference: among 3 pieces, an even number is 2. So a class of the
    rule's own world is not taken for that of another if its own world tells them apart.
    """
    found: dict[World, RuleClass] = {}
    for each in definition.worlds:
        with contextlib.suppress(RuleError):
            if rule_class := catalog(each).find(rule):
                found[each] = rule_class
    if world is None or world not in found:
        return list(found.values())
    own = found.pop(world)
    return [own, *(other for other in found.values() if not _differ(rule, other.text, world))]


def _differ(rule: str, other: str, world: World) -> bool:
    try:
        return not equivalent(rule, other, world)
    except RuleError:  # the other one needs a row of pieces
        return False
