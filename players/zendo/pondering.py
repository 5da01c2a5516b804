"""Let scripted players ask the language, for many games at once.

One pass over millions of classes serves a thousand games nearly as fast as one. So a strategy
whose question has no answer yet is put off. Once every game in flight waits, all are answered.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

from zbench.players.protocol import Answer, Reply, Request
from zbench.players.zendo.scripted import answer, called_wrong, possible
from zbench.players.zendo.stating import StatedRule
from zendo_core import Item, Observation, Scene, VersionSpace, language
from zendo_core.definitions import World
from zendo_core.histories import Histories
from zendo_core.hypotheses import NO_CLASS, Snapshot
from zendo_core.languages.budget import usual_depth
from zendo_core.languages.occam import SURE

NO_RULE = "false"
"""What is submitted when no rule within the depth fits."""

_Evidence = tuple[tuple[Scene, bool], ...]


class _NotYetError(Exception):
    pass


class Adviser:
    """Answers what it has worked out, and notes any other question for `work`.

    It answers `belief` only once `weighs` is set, since that costs one more pass.
    """

    def __init__(self) -> None:
        self.weighs = False
        self._shares: dict[tuple[World, _Evidence], float] = {}
        self._hidden: dict[_Evidence, list[str]] = {}
        self._rules: dict[tuple[World, _Evidence], str] = {}
        self._experiments: dict[tuple[World, _Evidence], Scene | None] = {}
        self._asked: dict[tuple[World, bool], list[_Evidence]] = defaultdict(list)

    def shortest(self, observation: Observation, memory: int = 0) -> str:
        """The language's first rule that is still `possible`."""
        if called_wrong(observation):
            return _belief_alone(observation, memory).rule
        position = observation.world, tuple(observation.labelled[-memory:])
        if position not in self._rules:
            self._asked[observation.world, False].append(position[1])
            raise _NotYetError
        return self._rules[position]

    def belief(self, observation: Observation, memory: int = 0) -> StatedRule:
        """The `shortest` rule, with its share of the weight of all that fit."""
        if called_wrong(observation) or not observation.evidence:
            return _belief_alone(observation, memory)
        position = observation.world, tuple(observation.labelled[-memory:])
        return StatedRule(self.shortest(observation, memory), self._shares[position])

    def advice(self, observation: Observation) -> tuple[str, Scene | None]:
        """The `shortest` rule, and `occam`'s next experiment unless it would submit."""
        world = observation.world
        if called_wrong(observation):
            space = possible(observation, language(world))
            is_in_doubt = space.alive > 1 and space.p_ideal < SURE
            return _first_rule(space), space.best_experiment().scene if is_in_doubt else None
        position = world, tuple(observation.labelled)
        if position not in self._experiments:
            self._asked[world, True].append(position[1])
            raise _NotYetError
        return self._rules[position], self._experiments[position]

    def foresee(self, items: Sequence[Item]) -> None:
        """Knowing the items says which evidence will come up. It changes no answer to any."""
        self._hidden = {}
        for seeds, rule in dict.fromkeys((item.seeds, item.rule) for item in items):
            self._hidden.setdefault(seeds, []).append(rule)

    def work(self) -> None:
        """Answer all that was asked, and forget older answers."""
        asked, self._asked = self._asked, defaultdict(list)
        self._rules.clear()
        self._experiments.clear()
        self._shares.clear()
        for (world, wants_experiments), evidence in asked.items():
            (self._walk if wants_experiments else self._read)(world, evidence)

    def _read(self, world: World, starts: list[_Evidence]) -> None:
        leaders = language(world).leaders(Histories.of(starts, world))
        for evidence, leader in zip(starts, leaders.tolist(), strict=True):
            self._note(world, evidence, leader)
        self._weigh(world, starts)

    def _walk(self, world: World, starts: list[_Evidence]) -> None:
        """Games may share their seeds. Without a game's rule, any other finds the next move."""
        seeds = world.definition.terms.seeds
        walks = [
            (evidence, rule)
            for evidence in dict.fromkeys(starts)
            for rule in self._hidden.get(evidence)
            or self._hidden.get(evidence[: seeds.true + seeds.false], [NO_RULE])[:1]
        ]
        starts, hidden = [evidence for evidence, _ in walks], [rule for _, rule in walks]
        paths = language(world).ideal_paths(Histories.of(starts, world), hidden)
        leaders = iter(paths.leaders.tolist())
        ends = []
        for game, evidence in enumerate(starts):
            for scene, label in paths.experiments.evidence(game, world):
                self._note(world, evidence, next(leaders))
                self._experiments[world, evidence] = scene
                evidence += ((scene, label),)
            self._note(world, evidence, next(leaders))
            self._experiments[world, evidence] = None
            ends.append(evidence)
        self._weigh(world, ends)

    def _weigh(self, world: World, histories: list[_Evidence]) -> None:
        """Note the first rule's share after each scene of each history."""
        if not self.weighs:
            return
        summaries = iter(language(world).summaries(Histories.of(histories, world)).tolist())
        for evidence in histories:
            for length in range(1, len(evidence) + 1):
                self._shares[world, evidence[:length]] = Snapshot(*next(summaries)).p_ideal

    def _note(self, world: World, evidence: _Evidence, leader: int) -> None:
        rule = NO_RULE if leader == NO_CLASS else language(world).text_of(leader)
        self._rules[world, evidence] = rule


def _belief_alone(observation: Observation, memory: int) -> StatedRule:
    """For the few decisions that a batch cannot answer, since it knows only of scenes."""
    space = possible(observation, language(observation.world), memory)
    return StatedRule(_first_rule(space), space.p_ideal)


def _first_rule(space: VersionSpace) -> str:
    return space.catalog[int(space.indexes[0])].text if space.alive else NO_RULE


Strategy = Callable[[Observation, int, Adviser], Reply]
Believer = Callable[[Observation, int, Adviser], StatedRule]


def shortest_belief(observation: Observation, seed: int, adviser: Adviser) -> StatedRule:
    """The first rule that fits all the evidence, with its probability."""
    return adviser.belief(observation)


class PonderingBackend:
    """Plays a strategy that asks an `Adviser`. The two functions may ask of one evidence only."""

    batch = 1024
    scripted = True
    supports_tools = True

    def __init__(self, name: str, strategy: Strategy, believer: Believer) -> None:
        self.settings = {"player": name, "nodes": usual_depth()}
        self._strategy = strategy
        self._believer = believer
        self._adviser = Adviser()
        self._fresh: list[Request] = []
        self._waiting: list[Request] = []
        self.foresee = self._adviser.foresee

    def start(self, request: Request) -> None:
        self._adviser.weighs |= request.hypotheses
        self._fresh.append(request)

    def collect(self) -> list[Answer]:
        if not self._fresh:
            self._adviser.work()
            self._fresh, self._waiting = self._waiting, []
        answers: list[Answer] = []
        for request in self._fresh:
            try:
                reply = answer(self._strategy, self._believer, request, self._adviser)
                answers.append((request, reply))
            except _NotYetError:
                self._waiting.append(request)
        self._fresh = []
        return answers

    def close(self) -> None:
        self._fresh.clear()
        self._waiting.clear()
