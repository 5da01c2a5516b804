"""The back end of every scripted player."""

import inspect
from collections.abc import Callable, Generator
from typing import NamedTuple

from zbench.players.protocol import Answer, Reply, Request
from zbench.players.zendo.queries import Adviser, Query, Querying, Result
from zbench.players.zendo.scripted import Guess, as_presented, stating
from zbench.players.zendo.strategies import leading_rule
from zendo_core import Observation, ZendoError, language
from zendo_core.definitions import World
from zendo_core.hypotheses import HypothesisSpace
from zendo_core.languages.budget import usual_depth

_QUERYING_BATCH = 1024


class Script(NamedTuple):
    """A scripted player. Its functions take an observation and a seed, and may be generators."""

    space_of: Callable[[World], HypothesisSpace]
    """What its queries are answered from: `language` or `catalog`."""
    strategy: Callable[[Observation, int], Reply | Querying[Reply]]
    believer: Callable[[Observation, int], Guess | Querying[Guess]] = leading_rule
    """What it states in a run that asks for hypotheses."""


class ScriptedBackend:
    """Plays a script. Decisions that wait for a query are answered together."""

    scripted = True
    supports_tools = True

    def __init__(self, name: str, script: Script, **settings: float) -> None:
        depth = {"nodes": usual_depth()} if script.space_of is language else {}
        self.settings = {"player": name, **depth, **settings}
        self.batch = _QUERYING_BATCH if inspect.isgeneratorfunction(script.strategy) else 1
        self._script = script
        self._adviser = Adviser(script.space_of)
        self._ready: list[tuple[Request, Querying[Reply], Guess | None]] = []
        self._waiting: list[tuple[Request, Querying[Reply], Query]] = []
        self.foresee = self._adviser.foresee

    def start(self, request: Request) -> None:
        self._adviser.weighs |= request.hypotheses
        self._ready.append((request, self._decide(request), None))

    def collect(self) -> list[Answer]:
        if not self._ready:
            waiting, self._waiting = self._waiting, []
            self._adviser.work_out(query for _, _, query in waiting)
            for request, decision, query in waiting:
                self._ready.append((request, decision, self._adviser.answer(query)))
        answers: list[Answer] = []
        for request, decision, guess in self._ready:
            try:
                query = decision.send(guess) if guess else next(decision)
                while guess := self._adviser.answer(query):
                    query = decision.send(guess)
                self._waiting.append((request, decision, query))
            except StopIteration as end:
                answers.append((request, end.value))
        self._ready.clear()
        return answers

    def close(self) -> None:
        self._ready.clear()
        self._waiting.clear()

    def _decide(self, request: Request) -> Querying[Reply]:
        if (observation := request.observation) is None:
            raise ZendoError("a scripted player can only play Zendo")
        reply = yield from _result(self._script.strategy(observation, request.seed))
        if request.hypotheses:
            guess = yield from _result(self._script.believer(observation, request.seed))
            is_experiment = reply.text.startswith('{"action":"experiment"')
            hypothesis = guess.rule if is_experiment else None  # a submission names its own
            text = stating(reply.text, hypothesis, round(guess.confidence, 3))
            reply = Reply(text, reply.reasoning)
        return as_presented(reply, request, observation.world)


def _result(returned: Result | Querying[Result]) -> Querying[Result]:
    """What a function gave; or, of a generator, what it gives once its queries are answered."""
    return (yield from returned) if isinstance(returned, Generator) else returned
