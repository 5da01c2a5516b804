"""A parsed rule, and what can be read off it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

from zendo_core.rules import english, parser, tree
from zendo_core.rules.compiler import Code, compile_formula
from zendo_core.scenes import Scene, Setting, Vocabulary, setting_of


@dataclass(frozen=True)
class Rule:
    """A rule, made by `parse`. `==` compares wording, and `equivalent` compares meaning.

    Args:
        formula: Its syntax tree.
        vocabulary: The attributes and values that its words belong to.

    Example:
        >>> rule = Rule.parse("(EXISTS x (= red (colour x)))")
        >>> print(rule)
        (exists x (= (color x) RED))
        >>> rule.english
        'some piece is red'
    """

    formula: tree.Formula
    vocabulary: Vocabulary = Scene.vocabulary

    @staticmethod
    def parse(text: str, world: Setting | str | None = None) -> Rule:
        """Read a rule.

        Args:
            text: The rule, in any letter case and spacing.
            world: The world whose words and operators it may use. Text names a world or a tier of
                the standard game. By default, it may use those of any standard world.

        Raises:
            RuleError: With the column at fault, and what was expected there.
        """
        where = None if world is None else setting_of(world)
        return _parse(text, where) if isinstance(text, str) else Rule(parser.parse(text))

    @cached_property
    def text(self) -> str:
        """The rule in its standard spelling."""
        return str(self.formula)

    @property
    def english(self) -> str:
        """The rule in plain English."""
        return english.describe(self.formula)

    @cached_property
    def nodes(self) -> int:
        """The rule's size: its forms in brackets, but for `(color x)` and its like."""
        return sum(1 for _ in tree.walk(self.formula))

    @cached_property
    def ors(self) -> int:
        """The number of ors; one of k operands counts k - 1."""
        return sum(
            len(node.operands) - 1
            for node in tree.walk(self.formula)
            if isinstance(node, tree.Connective) and node.op == "or"
        )

    @cached_property
    def compares_pieces(self) -> bool:
        """Whether it holds `larger`, or an equality of two pieces or of their attributes."""
        return any(
            isinstance(node, tree.AttributeMatch | tree.Relation) and node.op not in tree.POSITIONAL
            for node in tree.walk(self.formula)
        )

    @cached_property
    def code(self) -> Code:
        """The rule as the kernels read it."""
        return compile_formula(self.formula, self.vocabulary)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Rule.parse({self.text!r})"


@lru_cache(maxsize=8192)
def _parse(text: str, world: Setting | None) -> Rule:
    return Rule(parser.parse(text, world), (world or Scene).vocabulary)


def rule_in(rule: Rule | str, world: Setting) -> Rule:
    """The rule, parsed if need be, provided that it is valid in the world."""
    if not isinstance(rule, Rule):
        return Rule.parse(rule, world)
    if rule.vocabulary is world.vocabulary and (world.ordered or not rule.code.positional):
        return rule
    return Rule.parse(rule.text, world)
