"""The harness, the training environment and the questioner, against the rates that they promise."""

import itertools

import numpy as np
import pytest

import zbench
from zbench import training
from zbench.players.asking.dialogue import Dialogue, TableSource
from zbench.players.asking.domain import Dimension, Domain
from zendo_core import Experiment, Submit, random_scenes
from zendo_core.kernels.questions import tally


def rate_row(race, job, measured, target, met):
    race.row(
        "rates", job=job, measured=measured, target=f"{target}, {'met' if met else '**missed**'}"
    )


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


def test_the_environment(race):
    start = training.Environment()
    start.reset(training.sample(1024).items)
    turns = [list(map(Experiment, random_scenes("basic", 1024, seed))) for seed in range(16)]

    def play():
        games = start.fork()
        return [games.step(actions) for actions in turns][-1]

    last, seconds = race.ours(play)
    assert 1 <= last.alive.min() <= last.alive.mean() < 40
    rate = 16 * 1024 / seconds
    rate_row(
        race,
        "environment steps a second, in batches of 1,024",
        f"{rate:,.0f}",
        "100,000",
        rate >= 1e5,
    )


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
    masses, ours = race.ours(lambda: tally(domain.codes, domain.prior, domain.starts))
    codes, sizes = domain.codes.astype(np.intp), np.diff(domain.starts)
    expected, peer = race.other(
        lambda: [
            np.bincount(row, domain.prior, size) for row, size in zip(codes, sizes, strict=True)
        ]
    )
    assert np.allclose(masses, np.concatenate(expected))
    race.versus(
        "the weight behind every answer, 100,000 targets by 100 attributes",
        ours,
        "NumPy bincount",
        peer,
        1,
    )
