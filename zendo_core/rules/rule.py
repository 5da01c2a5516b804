"""A parsed rule, and what can be read off it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

from zendo_core.rules import english, parser, tree
from zendo_core.rules.compiler import Code, compile_formula, scope_of
from zendo_core.scenes import Scene, Setting, Vocabulary, setting_of


@dataclass(frozen=True)
class Rule:
    """A rule, made by `parse`. `==` compares wording, and `equivalent` compares meaning.

    Args:
        formula: Its syntax tree.
        vocabulary: The attributes and values that its words belong to.
        places: The names of its world's places, which it may use as variables.

    Example:
        >>> rule = Rule.parse("(EXISTS x (= red (colour x)))")
        >>> print(rule)
        (exists x (= (color x) RED))
        >>> rule.english
        'some piece is red'
    """

    formula: tree.Formula
    vocabulary: Vocabulary = Scene.vocabulary
    places: tuple[str, ...] = ()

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
        """Whether it holds `larger`, or a comparison of two pieces or of their attributes."""
        return any(map(_compares_pieces, tree.walk(self.formula)))

    @cached_property
    def code(self) -> Code:
        """The rule as the kernels read it."""
        return compile_formula(self.formula, self.vocabulary, scope_of(self.places))

    def __hash__(self) -> int:
        return hash(self.text)  # which is kept, whereas a tree is hashed node by node

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Rule.parse({self.text!r})"


def _compares_pieces(node: tree.Formula | tree.Number) -> bool:
    if isinstance(node, tree.Comparison | tree.Parity):
        return len({part.variable for part in tree.parts(node) if isinstance(part, tree.Value)}) > 1
    return isinstance(node, tree.AttributeMatch | tree.Relation) and node.op not in tree.POSITIONAL


@lru_cache(maxsize=8192)
def _parse(text: str, world: Setting | None) -> Rule:
    formula = parser.parse(text, world)
    return Rule(formula, world.vocabulary, world.places) if world else Rule(formula)


def rule_in(rule: Rule | str, world: Setting) -> Rule:
    """The rule, parsed if need be, provided that it is valid in the world."""
    if not isinstance(rule, Rule):
        return Rule.parse(rule, world)
    has_its_words = rule.vocabulary is world.vocabulary and rule.places == world.places
    if has_its_words and (world.positional or not rule.code.positional):
        return rule
    return Rule.parse(rule.text, world)
