"""The answers that a game accepts, as a Lark grammar and as a JSON Schema."""

import functools
from typing import Any

from zbench.players.answers import strict_object
from zendo_core.definitions import World
from zendo_core.rules.parser import MAX_BINDERS, MAX_NODES

_VARIABLES = "012"[:MAX_BINDERS]
_ARITIES = ((2, 2), (3, 3), (4, 4), (5, 8))
_COMPARE = "(=|!=|<|<=|>|>=)"
CHANCE = r"(0(\.[0-9]{1,3})?|1(\.0{1,3})?)"
"""The pattern of a confidence."""


@functools.cache
def action_grammar(
    world: World, actions: tuple[str, ...], words: bool = False, hypotheses: bool = False
) -> str:
    """Compact JSON for the actions on offer, with only valid scenes and rules.

    With `words`, a piece is a string of its values, and otherwise an object.
    """
    choices = {name: f"({'|'.join(own)})" for name, own in world.vocabulary.attributes.items()}
    if words:
        piece = '"' + " ".join(choices.values()).lower() + '"'
    else:
        fields = ",".join(f'"{name}":"{choice}"' for name, choice in choices.items())
        piece = rf"\{{{fields}\}}"
    further = f"(,{piece}){{0,{world.max_pieces - 1}}}" if world.max_pieces > 1 else ""
    scene = rf"\[{piece}{further}\]"
    rule, lines = rule_grammar(world) if hypotheses or "submit" in actions else ("", [])
    after_rule = rf'/","confidence":{CHANCE}\}}/' if hypotheses else r'/"\}/'
    after_scene = f',"hypothesis":"/ {rule} {after_rule}' if hypotheses else r"\}/"
    starts = {
        "experiment": rf'/\{{"action":"experiment","scene":{scene}{after_scene}',
        "submit": rf'/\{{"action":"submit","rule":"/ {rule} {after_rule}',
    }
    return "\n".join([f"start: {' | '.join(starts[name] for name in actions)}", *lines])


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
        self.attributes = world.vocabulary.attributes
        self.simple = rf"([1-9]?[0-9]|\(distinct ({'|'.join(self.attributes)})\))"
        """A number with no formula inside: at most one node."""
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
            forms.append(f'"(implies " {half} " " {half} ")"')
            forms.append(
                rf"/\({_COMPARE} {self.simple} {self.simple}\)|\((even|odd) {self.simple}\)/"
            )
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

        count, forms = rf"\(count x{variable} ", []
        if nodes > 1:
            forms.append(rf"/\((exists|forall) x{variable} / {body(variable, nodes - 1)}")
        if nodes > 3:
            inner = body(variable, nodes - 3)
            forms.append(rf'/\((even|odd|{_COMPARE} {self.simple}) {count}/ {inner} ")"')
            forms.append(rf'/\({_COMPARE} {count}/ {inner} " " /{self.simple}\)/')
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

    def _atoms(self, scope: str) -> str:
        if not scope:
            return "true|false"
        x = f"x[{scope}]"
        relations = "=|!=" + "|larger" * bool(self.world.vocabulary.larger)
        relations += "|left_of|touching" * self.world.ordered
        tests = [
            rf"\({name} {x}\) ({'|'.join(values)}|\({name} {x}\))"
            for name, values in self.attributes.items()
        ]
        return rf"true|false|\(({relations}) {x} {x}\)|\(!?= ({'|'.join(tests)})\)"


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
    if words:
        piece: dict[str, Any] = {"type": "string", "enum": list(vocabulary.phrases)}
    else:
        attributes = vocabulary.attributes.items()
        piece = strict_object({name: {"type": "string", "enum": own} for name, own in attributes})
    scene = {"type": "array", "items": piece, "minItems": 1, "maxItems": world.max_pieces}
    arguments: dict[str, dict[str, Any]] = {
        "experiment": {"scene": scene},
        "submit": {"rule": {"type": "string"}},
    }
    if hypotheses:  # the confidence has no bounds, since some servers refuse a schema with them
        arguments["experiment"]["hypothesis"] = {"type": "string"}
        for fields in arguments.values():
            fields["confidence"] = {"type": "number"}
    return arguments
