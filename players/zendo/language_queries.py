"""Let scripted players query the language, for many games at once.

One pass over millions of classes serves a thousand games nearly as fast as one. So such a player's
strategy is a generator, which yields a `Query` and is sent the `Advice`. Once every game in flight
waits for advice, all are answered together.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple, TypeVar

from zbench.players.protocol import Answer, Reply, Request
from zbench.players.zendo import scripted
from zbench.players.zendo.scripted import Evidence
from zbench.players.zendo.stated_hypotheses import StatedRule
from zendo_core import Item, Observation, Scene, VersionSpace, language
from zendo_core.definitions import World
from zendo_core.histories import Histories
from zendo_core.hypotheses import NO_CLASS, Snapshot
from zendo_core.languages.budget import usual_depth
from zendo_core.languages.occam import SURE

NO_RULE = "false"
"""What is submitted when no rule within the depth fits."""


class Query(NamedTuple):
    """Which is the shortest rule that is still possible, and perhaps: what would `occam` try?"""

    observation: Observation
    memory: int = 0
    """If it is not 0, only so many of the last scenes count."""
    wants_experiment: bool = False

    @property
    def evidence(self) -> Evidence:
        return tuple(self.observation.labelled[-self.memory :])


class Advice(NamedTuple):
    """The answer to a `Query`."""

    rule: str
    confidence: float
    """The rule's share of the weight of all that fit. Only runs with hypotheses compute it."""
    experiment: Scene | None = None
    """None if none was wanted, or if `occam` would submit."""


Result = TypeVar("Result")
Querying = Generator[Query, Advice, Result]
Strategy = Callable[[Observation, int], Querying[Reply]]
Believer = Callable[[Observation, int], Querying[StatedRule]]


def shortest_belief(observation: Observation, seed: int, memory: int = 0) -> Querying[StatedRule]:
    """The first rule that fits, with its probability."""
    advice = yield Query(observation, memory)
    return StatedRule(advice.rule, advice.confidence)


class QueryingBackend:
    """Plays a strategy that queries the language. The believer says what it thinks meanwhile."""

    batch = 1024
    scripted = True
    supports_tools = True

    def __init__(self, name: str, strategy: Strategy, believer: Believer) -> None:
        self.settings = {"player": name, "nodes": usual_depth()}
        self._strategy = strategy
        self._believer = believer
        self._adviser = _Adviser()
        self._ready: list[tuple[Request, Querying[Reply], Advice | None]] = []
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
                self._ready.append((request, decision, self._adviser.advice(query)))
        answers: list[Answer] = []
        for request, decision, advice in self._ready:
            try:
                query = decision.send(advice) if advice else next(decision)
                while advice := self._adviser.advice(query):
                    query = decision.send(advice)
                self._waiting.append((request, decision, query))
            except StopIteration as end:
                answers.append((request, end.value))
        self._ready.clear()
        return answers

    def close(self) -> None:
        self._ready.clear()
        self._waiting.clear()

    def _decide(self, request: Request) -> Querying[Reply]:
        observation = scripted.observation_in(request)
        reply = yield from self._strategy(observation, request.seed)
        if request.hypotheses:
            belief = yield from self._believer(observation, request.seed)
            reply = belief.added_to(reply)
        return scripted.as_presented(reply, request, observation.world)


class _Adviser:
    """Holds the answers of the latest passes over the language."""

    def __init__(self) -> None:
        self.weighs = False
        """Whether to compute confidences, which costs one more pass."""
        self._hidden: dict[tuple[World, Evidence], list[str]] = {}
        self._known: dict[tuple[World, Evidence, bool], Advice] = {}

    def foresee(self, items: Sequence[Item]) -> None:
        """Knowing the items says which evidence will come up. It changes no answer to any."""
        self._hidden = {}
        for world, seeds, rule in dict.fromkeys((it.world, it.seeds, it.rule) for it in items):
            self._hidden.setdefault((world, seeds), []).append(rule)

    def advice(self, query: Query) -> Advice | None:
        """None if it has yet to be worked out."""
        if scripted.called_wrong(query.observation):
            return _advice_alone(query)
        return self._known.get((query.observation.world, query.evidence, query.wants_experiment))

    def work_out(self, queries: Iterable[Query]) -> None:
        """Answer these, and forget older answers."""
        batches = defaultdict(list)
        for query in queries:
            batches[query.observation.world, query.wants_experiment].append(query.evidence)
        self._known.clear()
        for (world, wants_experiments), starts in batches.items():
            (self._play_on if wants_experiments else self._read)(world, starts)

    def _read(self, world: World, starts: list[Evidence]) -> None:
        leaders = language(world).leaders(Histories.of(starts, world))
        shares = self._shares(world, starts)
        for evidence, leader in zip(starts, leaders.tolist(), strict=True):
            self._known[world, evidence, False] = Advice(_text(world, leader), shares[evidence])

    def _play_on(self, world: World, starts: list[Evidence]) -> None:
        """Games may share their seeds. Without a game's rule, any other finds the next move."""
        seeds = world.definition.terms.seeds
        games = [
            (evidence, rule)
            for evidence in dict.fromkeys(starts)
            for rule in self._hidden.get((world, evidence))
            or self._hidden.get((world, evidence[: seeds.true + seeds.false]), [NO_RULE])[:1]
        ]
        positions = list(scripted.ideal_positions(language(world), games))
        shares = self._shares(world, [evidence for evidence, _, scene in positions if not scene])
        for evidence, leader, scene in positions:
            rule, share = _text(world, leader), shares[evidence]
            self._known[world, evidence, False] = Advice(rule, share)
            self._known[world, evidence, True] = Advice(rule, share, scene)

    def _shares(self, world: World, histories: list[Evidence]) -> dict[Evidence, float]:
        """The first rule's share of the weight, before and after each step of each history."""
        if not self.weighs:
            return defaultdict(float)
        summaries = language(world).summaries(Histories.of(histories, world)).tolist()
        prefixes = [each[: step + 1] for each in histories for step in range(len(each))]
        shares = {
            each: Snapshot(*own).p_ideal for each, own in zip(prefixes, summaries, strict=True)
        }
        return shares | {(): VersionSpace(language(world)).p_ideal}


def _advice_alone(query: Query) -> Advice:
    """For a game with rules that were only called wrong, since a batch knows only of scenes."""
    world = query.observation.world
    space = scripted.possible(query.observation, language(world), query.memory)
    rule = _text(world, int(space.indexes[0]) if space.alive else NO_CLASS)
    experiments = query.wants_experiment and space.alive > 1 and space.p_ideal < SURE
    return Advice(rule, space.p_ideal, space.best_experiment().scene if experiments else None)


def _text(world: World, index: int) -> str:
    return NO_RULE if index == NO_CLASS else language(world).text_of(index)
