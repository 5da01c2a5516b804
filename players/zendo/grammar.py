"""The answers that a game accepts, as a Lark grammar and as a JSON Schema."""

import functools
from collections.abc import Sequence
from typing import Any

from zbench.players.answers import strict_object
from zendo_core.definitions import World
from zendo_core.rules.parser import MAX_BINDERS, MAX_NODES
from zendo_core.scenes import Vocabulary

_VARIABLES = "012"[:MAX_BINDERS]
_ARITIES = ((2, 2), (3, 3), (4, 4), (5, 8))
_COMPARE = "(=|!=|<|<=|>|>=)"
_DEEPEST_TERM = 3
_NUMERAL = "[1-9]?[0-9]"
CHANCE = r"(0(\.[0-9]{1,3})?|1(\.0{1,3})?)"
"""The pattern of a confidence."""


@functools.cache
def action_grammar(
    world: World, actions: tuple[str, ...], words: bool = False, hypotheses: bool = False
) -> str:
    """Compact JSON for the actions on offer, with only valid scenes and rules.

    With `words`, a piece is a string of its values, and otherwise an object.
    """
    piece = _piece(world.vocabulary, words)
    scene = rf"\[{piece}{further_pieces(f',{piece}', world)}\]"
    rule, lines = rule_grammar(world) if hypotheses or "submit" in actions else ("", [])
    after_rule = rf'/","confidence":{CHANCE}\}}/' if hypotheses else r'/"\}/'
    after_scene = f',"hypothesis":"/ {rule} {after_rule}' if hypotheses else r"\}/"
    starts = {
        "experiment": rf'/\{{"action":"experiment","scene":{scene}{after_scene}',
        "submit": rf'/\{{"action":"submit","rule":"/ {rule} {after_rule}',
    }
    return "\n".join([f"start: {' | '.join(starts[name] for name in actions)}", *lines])


def further_pieces(pattern: str, world: World) -> str:
    """The pattern, as many times as a scene can have pieces after its first."""
    sizes = world.sizes
    return f"({pattern}){{{sizes[0] - 1},{sizes[-1] - 1}}}" if sizes[-1] > 1 else ""


def _piece(vocabulary: Vocabulary, words: bool) -> str:
    choices = {name: f"({'|'.join(map(str, own))})" for name, own in vocabulary.fields.items()}
    if vocabulary.bare:
        return choices[vocabulary.bare]
    if words:
        return '"' + " ".join(choices.values()).lower() + '"'
    fields = [
        f'"{name}":{choice}' if name in vocabulary.numbers else f'"{name}":"{choice}"'
        for name, choice in choices.items()
    ]
    return rf"\{{{','.join(fields)}\}}"


def rule_grammar(world: World) -> tuple[str, list[str]]:
    """The nonterminal of a valid rule, and the lines of Lark that define it."""
    rules = _Rules(world)
    return rules.formula("", MAX_NODES), list(rules.lines.values())


class _Rules:
    """A nonterminal for each scope and allowance of nodes.

    A grammar cannot count nodes across siblings, so operands share their parent's allowance
    equally. No terminal is a prefix of another, since the lexer never backs up.
    """

    def __init__(self, world: World) -> None:
        self.world = world
        self.vocabulary = world.vocabulary
        self.lines: dict[str, str] = {}

    def formula(self, scope: str, nodes: int) -> str:
        name = f"f{scope}_{nodes}"
        if name not in self.lines:
            self.lines[name] = f"{name}: {' | '.join(self._forms(scope, nodes))}"
        return name

    def _forms(self, scope: str, nodes: int) -> list[str]:
        forms = [f"/{self._atoms(scope)}/"]
        if nodes > 1:
            forms.append(f'"(not " {self.formula(scope, nodes - 1)} ")"')
        if nodes > 2:
            half = self.formula(scope, (nodes - 1) // 2)
            joins = ["implies", *["iff"] * ("iff" in self.vocabulary.operators)]
            forms += [f'"({join} " {half} " " {half} ")"' for join in joins]
            forms.append(self._comparison(scope, nodes))
        for fewest, most in _ARITIES:
            if nodes > most:
                part = self.formula(scope, (nodes - 1) // most)
                forms.append(rf'/\((and|or) / {part} (" " {part}){{{fewest - 1},{most - 1}}} ")"')
        for variable in _VARIABLES:
            if variable not in scope:
                forms += self._binders(scope, variable, nodes)
        return forms

    def _binders(self, scope: str, variable: str, nodes: int) -> list[str]:
        def body(bound: str, allowance: int) -> str:
            return self.formula("".join(sorted(scope + bound)), allowance) + ' ")"'

        count, simple, forms = rf"\(count x{variable} ", self._simple(scope), []
        if nodes > 1:
            forms.append(rf"/\((exists|forall) x{variable} / {body(variable, nodes - 1)}")
        if nodes > 3:
            inner = body(variable, nodes - 3)
            forms.append(rf'/\((even|odd|{_COMPARE} {simple}) {count}/ {inner} ")"')
            forms.append(rf'/\({_COMPARE} {count}/ {inner} " " /{simple}\)/')
        if nodes > 4:
            half = (nodes - 3) // 2
            rights = [
                f'"(count x{other} " {body(other, half)}'
                for other in _VARIABLES
                if other not in scope
            ]
            forms.append(
                rf'/\({_COMPARE} {count}/ {body(variable, half)} " " ({" | ".join(rights)}) ")"'
            )
        return forms

    def _names(self, scope: str) -> str:
        """The places and the bound variables; an empty text if there is none."""
        names = [*self.world.places, *(f"x{variable}" for variable in scope)]
        return f"({'|'.join(names)})" if names else ""

    def _atoms(self, scope: str) -> str:
        if not (x := self._names(scope)):
            return "true|false"
        relations = "=|!=" + "|larger" * bool(self.vocabulary.larger)
        relations += "|left_of|touching" * self.world.positional
        tests = [
            rf"\(!?= \({name} {x}\) ({'|'.join(values)}|\({name} {x}\))\)"
            for name, values in self.vocabulary.attributes.items()
        ]
        return "|".join(["true|false", rf"\(({relations}) {x} {x}\)", *tests])

    def _values(self, scope: str) -> list[str]:
        """The pieces' own numbers, which are no nodes."""
        if not (x := self._names(scope)):
            return []
        numbers = self.vocabulary.numbers
        return [x] if self.vocabulary.bare else [rf"\({name} {x}\)" for name in numbers]

    def _simple(self, scope: str) -> str:
        """A number with nothing inside: at most one node."""
        vocabulary = self.vocabulary
        numeral = "0|-?[1-9][0-9]{0,4}" if vocabulary.is_numeric else _NUMERAL
        distinct = rf"\(distinct ({'|'.join([*vocabulary.numbers, *vocabulary.attributes])})\)"
        return f"({'|'.join([numeral, distinct, *self._values(scope)])})"

    def _comparison(self, scope: str, nodes: int) -> str:
        """A terminal for a comparison or a parity. With terms n deep it has 2^(n+1) - 1 nodes."""
        depth = min((nodes + 1).bit_length() - 2, _DEEPEST_TERM)
        number = f"(/{self._simple(scope)}/ | {self._term(scope, depth)})"
        name = f"C{scope}_{depth}"
        compared = rf'/\({_COMPARE} / {number} " " {number} ")"'
        self.lines[name] = rf'{name}: {compared} | /\((even|odd) / {number} ")"'
        return name

    def _term(self, scope: str, depth: int) -> str:
        """A terminal for arithmetic, on numerals that are too small to overflow."""
        name, operators = f"T{scope}_{depth}", self.vocabulary.operators
        numeral = f"-?{_NUMERAL}" if self.vocabulary.is_numeric else _NUMERAL
        forms = [f"/{'|'.join([numeral, *self._values(scope)])}/"]
        if depth:
            inner = self._term(scope, depth - 1)
            last = dict.fromkeys("+-*", f'" " {inner}') | {"abs": "", "mod": "/ [1-9][0-9]?/"}
            forms += [f'"({op} " {inner} {last[op]} ")"' for op in operators if op in last]
        self.lines[name] = f"{name}: {' | '.join(forms)}"
        return name


def action_schema(
    world: World, actions: tuple[str, ...], words: bool = False, hypotheses: bool = False
) -> dict[str, Any]:
    """The actions on offer, with only valid scenes. A schema cannot describe valid rules."""
    arguments = _arguments(world, words, hypotheses)
    choices = [
        strict_object({"action": {"type": "string", "enum": [action]}, **arguments[action]})
        for action in actions
    ]
    return {"anyOf": choices} if len(choices) > 1 else choices[0]


@functools.cache
def action_tools(world: World, hypotheses: bool = False) -> tuple[dict[str, Any], ...]:
    """Both actions as tools. Run files hold their digest, so they must not change."""
    descriptions = {
        "experiment": "Build a scene, and see how the hidden rule labels it.",
        "submit": "Submit a rule. You win if it labels every scene as the hidden rule does.",
    }
    functions = [
        {"name": name, "description": descriptions[name], "parameters": strict_object(arguments)}
        for name, arguments in _arguments(world, True, hypotheses).items()
    ]
    return tuple({"type": "function", "function": function} for function in functions)


def _arguments(world: World, words: bool, hypotheses: bool) -> dict[str, dict[str, Any]]:
    """The schema of each action's arguments."""
    vocabulary = world.vocabulary
    if vocabulary.bare:
        piece = _choice(vocabulary.numbers[vocabulary.bare])
    elif words:
        piece = _choice(vocabulary.phrases)
    else:
        piece = strict_object({name: _choice(own) for name, own in vocabulary.fields.items()})
    sizes = world.sizes
    scene = {"type": "array", "items": piece, "minItems": sizes[0], "maxItems": sizes[-1]}
    arguments: dict[str, dict[str, Any]] = {
        "experiment": {"scene": scene},
        "submit": {"rule": {"type": "string"}},
    }
    if hypotheses:  # the confidence has no bounds, since some servers refuse a schema with them
        arguments["experiment"]["hypothesis"] = {"type": "string"}
        for fields in arguments.values():
            fields["confidence"] = {"type": "number"}
    return arguments


def _choice(values: Sequence[str] | range) -> dict[str, Any]:
    return {"type": "integer" if isinstance(values, range) else "string", "enum": list(values)}
