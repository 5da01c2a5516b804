"""The short strategies. Those that yield a `Query` play in the language or in the catalog alike."""

from zbench.players.protocol import Reply
from zbench.players.zendo.queries import Query, Querying
from zbench.players.zendo.scripted import Guess, possible, random_experiment, should_experiment
from zbench.players.zendo.systematic import next_experiment
from zendo_core import Experiment, Observation, Submit, catalog
from zendo_core.seeding import derive_seed

HASTY_EXPERIMENTS = 6
AIMLESS_EXPERIMENTS = 16
CARELESS_MEMORY = 8
FORGETFUL_MEMORY = 4
FORGETFUL_EXPERIMENTS = (1, 2, 3, 4)


def ideal(observation: Observation, seed: int) -> Querying[Reply]:
    """The most telling experiment, until one rule stands out. This is `occam`, and `greedy`."""
    may_experiment = should_experiment(observation, wanted=True)
    guess = yield Query(observation, wants_experiment=may_experiment)
    if guess.experiment and may_experiment:
        return Reply(Experiment(guess.experiment).to_text())
    if should_experiment(observation, wanted=False):
        return random_experiment(observation, seed)
    return Reply(Submit(guess.rule).to_text())


def hasty(observation: Observation, seed: int) -> Querying[Reply]:
    """Stops too early: the first few of `systematic`'s experiments, and then the leading rule."""
    wanted = observation.num_experiments < HASTY_EXPERIMENTS
    return _by_method(observation, seed, wanted) or (yield from _submission(observation))


def aimless(
    observation: Observation, seed: int, experiments: int = AIMLESS_EXPERIMENTS
) -> Querying[Reply]:
    """Chooses badly: so many scenes from the scene law, and then the leading rule."""
    if should_experiment(observation, observation.num_experiments < experiments):
        return random_experiment(observation, seed)
    return (yield from _submission(observation))


def careless(observation: Observation, seed: int) -> Querying[Reply]:
    """Misreads: all of `systematic`'s experiments, and the leading rule for the last few."""
    experiment = _by_method(observation, seed, True)
    return experiment or (yield from _submission(observation, CARELESS_MEMORY))


def forgetful(observation: Observation, seed: int) -> Reply:
    """A few experiments, then the simplest rule that fits the last few scenes."""
    # Decisions are stateless, so how many it wants is read off what never changes: the seeds.
    whim = derive_seed(
        *(seen.scene.hex() for seen in observation.evidence if "seed" in seen.sources)
    )
    wanted = FORGETFUL_EXPERIMENTS[whim % len(FORGETFUL_EXPERIMENTS)]
    if should_experiment(observation, wanted=observation.num_experiments < wanted):
        return random_experiment(observation, seed)
    return Reply(Submit(forgetful_rule(observation, seed).rule).to_text())


def forgetful_rule(observation: Observation, seed: int) -> Guess:
    """One of the catalog's simplest rules that fit the last few scenes. It thinks of no others."""
    classes = catalog(observation.world)
    fitting = possible(observation, memory=FORGETFUL_MEMORY).indexes
    simplest = fitting[classes.nodes[fitting] == classes.nodes[fitting].min()]
    return Guess(classes[simplest[seed % len(simplest)]].text, 1 / len(simplest))


def leading_rule(observation: Observation, seed: int, memory: int = 0) -> Querying[Guess]:
    """The most probable rule that fits, with its probability."""
    return (yield Query(observation, memory))


def _by_method(observation: Observation, seed: int, wanted: bool) -> Reply | None:
    is_on_offer = "experiment" in observation.available_actions
    scene = next_experiment(observation) if wanted and is_on_offer else None
    if not should_experiment(observation, scene is not None):
        return None
    if scene is None:
        return random_experiment(observation, seed)
    return Reply(Experiment(scene).to_text())


def _submission(observation: Observation, memory: int = 0) -> Querying[Reply]:
    guess = yield Query(observation, memory)
    return Reply(Submit(guess.rule).to_text())
