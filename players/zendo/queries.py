"""Let scripted players query a space of hypotheses, for many games at once.

One pass over millions of classes serves a thousand games nearly as fast as one. So such a player's
strategy is a generator, which yields a `Query` and is sent a `Guess`. Once every game in flight
waits for one, all are answered together.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple, TypeVar

from zbench.players.zendo.scripted import Guess, called_wrong, possible
from zendo_core import Item, Observation, Scene, VersionSpace
from zendo_core.definitions import World
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Snapshot
from zendo_core.labelling.histories import Histories

Evidence = tuple[tuple[Scene, bool], ...]


class Query(NamedTuple):
    """Which rule is the most probable, and perhaps: what would the ideal player try next?"""

    observation: Observation
    memory: int = 0
    """If it is not 0, only so many of the last scenes count."""
    wants_experiment: bool = False

    @property
    def evidence(self) -> Evidence:
        return tuple(self.observation.labelled[-self.memory :])


Result = TypeVar("Result")
Querying = Generator[Query, Guess, Result]


class Adviser:
    """Holds the answers of the latest passes over each world's space."""

    def __init__(self, space_of: Callable[[World], HypothesisSpace]) -> None:
        self.weighs = False
        """Whether to compute confidences, which costs one more pass."""
        self._space_of = space_of
        self._hidden: dict[tuple[World, Evidence], list[str]] = {}
        self._known: dict[tuple[World, Evidence, bool], Guess] = {}

    def foresee(self, items: Sequence[Item]) -> None:
        """Knowing the items says which evidence will come up. It changes no answer to any."""
        self._hidden = {}
        for world, seeds, rule in dict.fromkeys((it.world, it.seeds, it.rule) for it in items):
            self._hidden.setdefault((world, seeds), []).append(rule)

    def answer(self, query: Query) -> Guess | None:
        """None if it has yet to be worked out."""
        world = query.observation.world
        if called_wrong(query.observation):
            return _answer_alone(query, self._space_of(world))
        return self._known.get((world, query.evidence, query.wants_experiment))

    def work_out(self, queries: Iterable[Query]) -> None:
        """Answer these, and forget older answers."""
        batches = defaultdict(list)
        for query in queries:
            batches[query.observation.world, query.wants_experiment].append(query.evidence)
        self._known.clear()
        for (world, wants_experiments), starts in batches.items():
            (self._play_on if wants_experiments else self._read)(self._space_of(world), starts)

    def _read(self, space: HypothesisSpace, starts: list[Evidence]) -> None:
        leaders = space.leaders(Histories.of(starts, space.world))
        shares = self._shares(space, starts)
        for evidence, leader in zip(starts, leaders.tolist(), strict=True):
            guess = Guess(_text(space, leader), shares[evidence])
            self._known[space.world, evidence, False] = guess

    def _play_on(self, space: HypothesisSpace, starts: list[Evidence]) -> None:
        """Let the ideal player go on to each game's end, and keep every position on the way."""
        world = space.world
        games = [
            (evidence, rule)
            for evidence in dict.fromkeys(starts)
            for rule in self._hidden_rules(space, evidence)
        ]
        begun = Histories.of([evidence for evidence, _ in games], world)
        paths = space.ideal_paths(begun, [rule for _, rule in games])
        ends = [
            (*evidence, *paths.experiments.evidence(number, world))
            for number, (evidence, _) in enumerate(games)
        ]
        shares = self._shares(space, ends)
        leaders = iter(paths.leaders.tolist())
        for (start, _), end in zip(games, ends, strict=True):
            for seen in range(len(start), len(end) + 1):
                evidence = end[:seen]
                scene = end[seen][0] if seen < len(end) else None
                guess = Guess(_text(space, next(leaders)), shares[evidence], scene)
                self._known[world, evidence, False] = self._known[world, evidence, True] = guess

    def _hidden_rules(self, space: HypothesisSpace, evidence: Evidence) -> list[str]:
        """Games may share their seeds. Without a game's rule, any other finds the next move."""
        seeds = space.world.definition.terms.seeds
        start = space.world, evidence[: seeds.true + seeds.false]
        rules = self._hidden.get(start) or [space.text_of(0)]
        return rules if start[1] == evidence else rules[:1]

    def _shares(self, space: HypothesisSpace, histories: list[Evidence]) -> dict[Evidence, float]:
        """The leading rule's probability, before and after each step of each history."""
        if not self.weighs:
            return defaultdict(float)
        summaries = space.summaries(Histories.of(histories, space.world)).tolist()
        prefixes = [each[: step + 1] for each in histories for step in range(len(each))]
        shares = {
            each: Snapshot(*own).p_ideal for each, own in zip(prefixes, summaries, strict=True)
        }
        return shares | {(): VersionSpace(space).p_ideal}


def _answer_alone(query: Query, classes: HypothesisSpace) -> Guess:
    """For a game with rules that were only called wrong, since a batch knows only of scenes."""
    space = possible(query.observation, classes, query.memory)
    alive = space.indexes
    leader = int(alive[classes.weights_of(alive).argmax()]) if len(alive) else NO_CLASS
    experiments = query.wants_experiment and len(alive) > 1 and space.p_ideal < classes.sure
    scene = space.best_experiment().scene if experiments else None
    return Guess(_text(classes, leader), space.p_ideal, scene)


def _text(space: HypothesisSpace, index: int) -> str:
    """If no rule of the space fits, "false" is submitted."""
    return "false" if index == NO_CLASS else space.text_of(index)
