"""Find the rules that a text states: as s-expressions, in zbench's English, or as a mindmap."""

import contextlib
import dataclasses
import functools
import itertools
import pickle
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from zbench.players.zendo.entropy import role_of
from zendo_core import RuleClass, RuleError, cache, catalog
from zendo_core.catalogs.catalog import avoided_rules
from zendo_core.definitions import GameDefinition
from zendo_core.rules import english, parser, tree
from zendo_core.rules.rule import Rule
from zendo_core.seeding import derive_seed

MAX_REORDERED = 4
"""The English of an `and` or `or` with more operands is known only in the catalog's own order."""

_ESCAPE = re.compile(r"(?<!\\)(?:((?:\\++u[0-9a-fA-F]{4})+)|\\++[fnrt])")
_BRACKETED = re.compile(r"\([\w\s()!<>=\x80-\U0010ffff]+")  # a variable may hold accents
_WITH_ARITHMETIC = re.compile(_BRACKETED.pattern.replace("<>=", "<>=+*\\-"))
_BRACKET = re.compile(r"[()]")
_OPERATOR = re.compile(
    rf"\(\s*(?:[!<>=]|(?:{'|'.join(sorted([*parser.KEYWORDS, 'iff']))})\b)", flags=re.IGNORECASE
)
_WORD = re.compile(r"\w+")
_LEAF = re.compile(r'\["[`*]*([^:"]+): ([^"]+?)[`*]*"\]')
_ENTITY = re.compile(r"#(\d{1,5});")
_UNKNOWN = "???"


class Mention(NamedTuple):
    """A stretch of text, and the rules that it could stand for."""

    start: int
    end: int
    rules: tuple[str, ...]


def unescaped(text: str) -> str:
    """The text with JSON's escapes undone, and with the same lines as before."""

    def characters(escape: re.Match[str]) -> str:
        units = bytes.fromhex(re.sub(r"\\+u", "", escape[1] or "0020"))
        found = units.decode("utf-16-be", errors="replace")
        return "".join(each if each.isprintable() else " " for each in found)

    return _ESCAPE.sub(characters, text) if "\\" in text else text


def mentions(text: str, definition: GameDefinition) -> Iterator[Mention]:
    """Each rule in a text. A part of a longer rule does not count as a rule of its own."""
    if "(" in text:
        yield from _expressions(text, definition)
    if " " in text:
        yield from _phrasebook(definition).mentions(text)
    if "family: " in text:
        yield from _mindmaps(text, definition)


def _expressions(text: str, definition: GameDefinition) -> Iterator[Mention]:
    bracketed = _WITH_ARITHMETIC if definition.vocabulary.is_numeric else _BRACKETED
    for run in bracketed.finditer(text):
        done = 0
        for start, end, unclosed in _groups(run[0]):
            if start < done or end - start > parser.MAX_CHARACTERS:
                continue
            if not _OPERATOR.match(run[0], start):
                continue
            if _is_rule(rule := run[0][start:end] + ")" * unclosed, definition):
                done = end
                yield Mention(run.start() + start, run.start() + end, (rule,))


def _groups(text: str) -> list[tuple[int, int, int]]:
    """Each bracket's start and end, outermost first, and the closing brackets that it lacks."""
    groups = []
    opened: list[int] = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "(":
            opened.append(bracket.start())
        elif opened:
            groups.append((opened.pop(), bracket.end(), 0))
    after_last = text.rfind(")") + 1
    for depth, start in enumerate(opened):
        if start < after_last:
            unclosed = sum(each < after_last for each in opened[depth : depth + parser.MAX_NODES])
            groups.append((start, after_last, unclosed))
    return sorted(groups)


@functools.lru_cache(maxsize=16384)
def _is_rule(text: str, definition: GameDefinition) -> bool:
    for world in definition.worlds:
        with contextlib.suppress(RuleError):
            Rule.parse(text, world)
            return True
    return False


class _Phrasebook:
    """The English of every class of a game, and of those that it avoids, as a tree of words."""

    def __init__(self, definition: GameDefinition) -> None:
        # Wording a large game takes seconds, and every trainer and export needs it.
        games = [game.hash for game in (definition, *definition.avoided)]
        key = derive_seed(Path(__file__).read_text(), *games)
        path = cache.folder_for("") / f"phrases-{key:x}.pickle"
        stored = cache.read_sealed(path)
        self._tree: dict[str, Any] = pickle.loads(stored) if stored else {}
        if not stored:
            avoided = itertools.chain(*map(avoided_rules, definition.worlds))
            for rule in itertools.chain((each.rule for each in _classes(definition)), avoided):
                for formula in _reorderings(rule.formula):
                    self._add(english.describe(formula), rule.text)
            cache.write_sealed(path, pickle.dumps(self._tree))
        openings = [
            rf"{re.escape(first)}\W+{re.escape(second)}"
            for first, following in self._tree.items()
            for second in following
        ]
        self._opening = re.compile(rf"\b(?:{'|'.join(openings)})\b", flags=re.IGNORECASE)

    def _add(self, phrase: str, rule: str) -> None:
        node = self._tree
        for word in _WORD.findall(phrase.lower()):
            node = node.setdefault(word, {})
        if rule not in node.setdefault("", ()):
            node[""] += (rule,)

    def mentions(self, text: str) -> Iterator[Mention]:
        done = 0
        for opening in self._opening.finditer(text):
            if opening.start() >= done and (longest := self._longest(text, opening.start())):
                done = longest.end
                # Brackets alone may tell two rules apart, so each reading counts.
                yield from (longest._replace(rules=(rule,)) for rule in longest.rules)

    def _longest(self, text: str, start: int) -> Mention | None:
        node = self._tree
        longest = None
        for word in _WORD.finditer(text, start):
            if (following := node.get(word[0].lower())) is None:
                break
            node = following
            if "" in node:
                longest = Mention(start, word.end(), node[""])
        return longest


_phrasebook = functools.cache(_Phrasebook)


def _classes(definition: GameDefinition) -> Iterator[RuleClass]:
    return itertools.chain(*map(catalog, definition.worlds))


def _reorderings(node: Any) -> list[Any]:
    """The formula with the operands of each `and` and `or` in other orders, its own first."""
    match node:
        case tree.Connective(op, operands):
            is_free = op in ("and", "or") and len(operands) <= MAX_REORDERED
            orders = itertools.permutations(operands) if is_free else [operands]
            choices = itertools.chain(
                *(itertools.product(*map(_reorderings, order)) for order in orders)
            )
            return [tree.Connective(op, choice) for choice in itertools.islice(choices, 48)]
        case tree.Quantifier() | tree.Count():
            return [dataclasses.replace(node, body=body) for body in _reorderings(node.body)]
        case tree.Comparison():
            return [dataclasses.replace(node, left=left) for left in _reorderings(node.left)]
        case tree.Parity():
            return [dataclasses.replace(node, number=each) for each in _reorderings(node.number)]
    return [node]


def _mindmaps(text: str, definition: GameDefinition) -> Iterator[Mention]:
    """`entropy` sums a rule up as its family and its values. Without the family it is no rule."""
    leaves = list(_LEAF.finditer(text))
    size = len(definition.vocabulary.attributes)
    for number, leaf in enumerate(leaves):
        if leaf[1] == "family":
            family, *roles = [
                _ENTITY.sub(lambda entity: chr(int(entity[1])), each[2])
                for each in leaves[number : number + 1 + size]
            ]
            if rules := _fitting(definition, family, tuple(roles)):
                yield Mention(leaf.start(), leaf.end(), rules)


@functools.lru_cache(maxsize=16384)
def _fitting(definition: GameDefinition, family: str, roles: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        rule
        for rule, own_roles in _roles(definition).get(family, {}).items()
        if all(role in (own, _UNKNOWN) for role, own in zip(roles, own_roles, strict=False))
    )


@functools.cache
def _roles(definition: GameDefinition) -> dict[str, dict[str, list[str]]]:
    """For each family, what each of its rules says of each attribute."""
    vocabulary = definition.vocabulary
    families: dict[str, dict[str, list[str]]] = {}
    for each in _classes(definition):
        roles = [role_of(attribute, each.text, vocabulary) for attribute in vocabulary.attributes]
        families.setdefault(str(each.family), {})[each.text] = roles
    return families
