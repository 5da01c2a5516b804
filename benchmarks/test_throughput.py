"""The harness, the training environment and the questioner, against the rates that they promise."""

import itertools

import numpy as np
import pytest

import zbench
from zbench import training
from zbench.asking.engine.dialogue import Dialogue, TableSource
from zbench.asking.engine.dimension import Dimension
from zbench.asking.engine.domain import Domain
from zbench.players.zendo.methodical import methodical
from zbench.players.zendo.scripted import as_presented
from zbench.running.conversation import _short_reply
from zbench.running.presentations.replies import _short_experiment
from zbench.training.items import train_class
from zendo_core import Experiment, Submit, random_scenes
from zendo_core.kernels.questions import tally
from zendo_core.labelling.circuits import _labeller
from zendo_core.rules.rule import _parse

FILLED_BY_PLAYING = (_labeller, _parse, _short_experiment, _short_reply, train_class)
"""The caches that writing the teacher's replies would leave warm for the very same games."""


def rate_row(race, job, measured, target, met):
    verdict = f"{target}, {'met' if met else '**missed**'}" if target else "-"
    race.row("rates", job=job, measured=measured, target=verdict)


def test_the_harness(race, tmp_path):
    moves = [Experiment(scene).to_text() for scene in random_scenes("basic", 16)] + [
        Submit("false").to_text()
    ] * 2
    replies, paths = itertools.cycle(moves), (tmp_path / f"{k}.jsonl" for k in itertools.count())
    tally, seconds = race.ours(lambda: zbench.run(lambda messages: next(replies), next(paths)), 3)
    assert tally.decisions == 460 * 18
    rate = tally.decisions / seconds
    rate_row(
        race,
        "decisions a second, with a player that answers at once",
        f"{rate:,.0f}",
        "2,000",
        rate >= 2000,
    )


def random_experiments(items, seed):
    """16 turns, each with a random scene for every game, from the game's own world."""
    worlds = {item.world for item in items}
    scenes = {world: iter(random_scenes(world, 16 * len(items), seed)) for world in worlds}
    return [[Experiment(next(scenes[item.world])) for item in items] for _ in range(16)]


def texts_of(turns, presentation):
    return [[move.to_text(words=presentation == "chat") for move in turn] for turn in turns]


def teachers_reply(request):
    reply = methodical(request.observation, request.seed)
    return as_presented(reply, request, request.observation.world).text


def teachers_replies(items, presentation):
    """What `methodical` writes at each turn of these games, submissions included."""
    games = training.Environment(presentation=presentation)
    games.reset(items)
    turns = []
    while any(requests := games.requests()):
        turns.append([request and teachers_reply(request) for request in requests])
        games.step(turns[-1])
    return turns


def steps_a_second(race, presentation, rounds, prompts=training.Environment.messages):
    """Each round has its own items and moves, so caches help no more than they do in training."""
    waiting, rates = list(rounds), []
    for cached in FILLED_BY_PLAYING:
        cached.cache_clear()

    def play():
        items, turns = waiting.pop()
        games = training.Environment(presentation=presentation)
        games.reset(items)
        for actions in turns:
            prompts(games)
            games.step(actions)
        assert {turn.label for game in games.games for turn in game.turns} >= {True, False}
        assert not any(turn.fault for turn in games.games[0].turns)
        return sum(len(game.turns) for game in games.games)

    def timed_play():
        steps, seconds = race.stopwatch(play)
        rates.append(steps / seconds)

    race.ours(timed_play, max(len(rounds) - 1, 1))
    return max(rates)


def batches(race):
    """The items of a warm-up and two rounds."""
    size, count = (1024, 3) if race.timed else (64, 1)
    return [training.sample(size, seed).items for seed in range(count)]


@pytest.mark.parametrize(
    ("presentation", "moves", "target"),
    [("stateless", "random experiments", 40_000), ("chat", "`methodical`'s whole games", None)],
)
def test_the_environment_in_text(race, presentation, target, moves):
    def replies(items, seed):
        if moves == "random experiments":
            return texts_of(random_experiments(items, seed), presentation)
        return teachers_replies(items, presentation)

    rounds = [(items, replies(items, seed)) for seed, items in enumerate(batches(race))]
    rate = steps_a_second(race, presentation, rounds)
    job = f"environment steps a second, in text, {presentation}, {moves}"
    rate_row(race, job, f"{rate:,.0f}", target and f"{target:,}", rate >= (target or 0))


def test_the_environment_without_text(race):
    rounds = [(items, random_experiments(items, seed)) for seed, items in enumerate(batches(race))]
    rate = steps_a_second(race, "stateless", rounds, prompts=lambda games: None)
    job = "environment steps a second, no text, random experiments"
    rate_row(race, job, f"{rate:,.0f}", "100,000", rate >= 1e5)


@pytest.mark.parametrize("reads_steps", [False, True])
def test_rewards_under_the_language(race, reads_steps):
    """A step of training: 64 items of `open`, 4 games of each, 16 random experiments in text."""
    items = training.sample(64 if race.timed else 4, game="open").items
    turns = texts_of(random_experiments([item for item in items for _ in range(4)], 0), "chat")

    def play(prior):
        games = training.Environment(presentation="chat", prior=prior)
        games.reset(items)
        games = games.fork(4)
        for actions in turns:
            games.messages()
            step = games.step(actions)
            if reads_steps:
                assert step.p_ideal.max() > 0
        return training.reward("win+stop+information", prior)(games.games)

    (earned, ours), (listed, catalog) = race.in_turns(
        lambda: play("language"), lambda: play("catalog"), rounds=3
    )
    assert len(earned) == len(listed) == 4 * len(items)
    assert earned != listed
    job = (
        "256 games of `open`, 16 steps and their rewards"
        + ", each step's `p_ideal` read" * reads_steps
    )
    measured = f"{race.duration(ours)}, {ours / catalog:.1f} times the catalog's"
    rate_row(race, job, measured, None if reads_steps else "8 times", ours <= 8 * catalog)


@pytest.fixture(scope="module")
def domain():
    """100,000 targets by 100 attributes, half of them yes/no."""
    rng = np.random.default_rng(0)
    dimensions = [
        Dimension(f"a{k}", "flag") if k % 2 else Dimension(f"a{k}", "category", list("abcdef"))
        for k in range(100)
    ]
    codes = np.stack([rng.integers(len(each.values), size=100_000) for each in dimensions]).astype(
        np.int32
    )
    return Domain("big", [str(k) for k in range(100_000)], rng.random(100_000), dimensions, codes)


def test_a_question(race, domain):
    dialogue = Dialogue(TableSource(domain))
    for _ in range(3):
        dialogue.answer(0)

    def third_answer_and_fourth_question():
        again = dialogue.copy()
        again.history = (*dialogue.history[:2], dialogue.history[2])
        return again.ask()

    question, seconds = race.ours(third_answer_and_fourth_question)
    assert question.bits > 3
    rate_row(
        race,
        "a whole question, 100,000 targets by 100 attributes",
        race.duration(seconds),
        "0.2 s",
        seconds < 0.2,
    )


def test_weighing_the_answers(race, domain):
    codes, sizes = domain.codes.astype(np.intp), np.diff(domain.starts)
    (masses, ours), (expected, peer) = race.in_turns(
        lambda: tally(domain.codes, domain.prior, domain.starts),
        lambda: [
            np.bincount(row, domain.prior, size) for row, size in zip(codes, sizes, strict=True)
        ],
    )
    assert np.allclose(masses, np.concatenate(expected))
    race.versus(
        "the weight behind every answer, 100,000 targets by 100 attributes",
        ours,
        "NumPy bincount",
        peer,
        1,
    )
