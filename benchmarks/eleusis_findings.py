"""The table, the plot and the sentences that `make eleusis` publishes."""

import functools
import os
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np
from matplotlib.figure import Figure

import zbench
from pages import markdown_table, update_page
from zbench import stats
from zendo_core.languages.budget import DEPTH_VARIABLE

ROOT = Path(__file__).parents[1]
MOST_TURNS = 30

fill = functools.partial(textwrap.fill, width=100, break_on_hyphens=False)


def publish(arms, counts, out, write_docs):
    diagnoses = sorted(map(zbench.diagnose, arms), key=lambda each: -each.win_rate.estimate)
    by_name = {arm.name: arm for arm in arms}
    arms = [by_name[each.arm] for each in diagnoses]
    (depth,) = diagnoses[0].nodes.values()
    with mock.patch.dict(os.environ, {DEPTH_VARIABLE: str(depth - 1)}):
        shallow = [zbench.diagnose(arm, causes=False) for arm in arms]
    listed = [zbench.diagnose(arm, prior="catalog", causes=False) for arm in arms]
    priors = {
        f"the language to {depth} nodes": diagnoses,
        f"the language to {depth - 1} nodes": shallow,
        "the catalog": listed,
    }
    skills = {prior: [each.choice.skill for each in own] for prior, own in priors.items()}
    parts = [
        markdown_table(list(map(row, arms, diagnoses, listed))),
        fill(conversion(counts)),
        fill(reach(arms[0], diagnoses[0])),
        "\n".join(fill(f"- {spread(*each)}", subsequent_indent="  ") for each in skills.items()),
    ]
    text = "\n\n".join(parts)
    print(text)
    plot(diagnoses, skills, (ROOT / "docs" if write_docs else out) / "eleusis.svg")
    if write_docs:
        update_page(ROOT / "docs" / "evidence.md", {"eleusis": text})
        update_page(ROOT / "README.md", {"eleusis": fill(headline(diagnoses))})


def row(arm, diagnosis, under_catalog):
    def by_rule(values):
        """The mean of (game's key, value) pairs, with a rule's games as one cluster."""
        samples = [stats.Sample("", arm.games[key].hidden.text, value) for key, value in values]
        return stats.clustered_mean(samples, by_size=True)

    def share(flags):
        return shown(stats.korn_graubard(by_rule(flags))) if flags else "-"

    def turns_once_settled(games):
        turns = [
            (key, len(game.experiments) - game.settled_after)
            for key, game in games.items()
            if game.settled_after is not None
        ]
        if not turns:
            return "-"
        return (
            f"{shown(stats.student_t(by_rule(turns)), 1, '.1f', (0, MOST_TURNS))} in {len(turns)}"
        )

    contradicting = [
        (key, not each.consistent)
        for key, game in diagnosis.games.items()
        for each in game.submissions
    ]
    positive = [
        (key, turn["positive_tests"])
        for key, turns in diagnosis.hypotheses.games.items()
        for turn in turns
        if "positive_tests" in turn
    ]
    return {
        "model": diagnosis.arm,
        "wins, %": shown(diagnosis.win_rate),
        "skill": shown(diagnosis.choice.skill, 1, "z.2f"),
        **{cause: shown(figure) for cause, figure in diagnosis.causes.items()},
        "guesses that contradict, %": share(contradicting),
        "positive tests, %": share(positive),
        "turns once settled, in so many games": turns_once_settled(diagnosis.games),
        "the same, under the catalog": turns_once_settled(under_catalog.games),
    }


def shown(figure, scale=100, style=".0f", possible=(-np.inf, np.inf)):
    if figure.estimate is None:
        return "-"
    ends = np.clip(figure.ci or (), *possible)
    limits = ", ".join(format(scale * end, style) for end in ends)
    return f"{scale * figure.estimate:{style}}" + (f" [{limits}]" if limits else "")


def conversion(counts):
    guesses, translated = counts["guesses"], counts["guesses translated"]
    lenient, strict = counts["guesses", True, False], counts["guesses", False, True]
    return (
        f"Of {counts['games']:,} games, {counts['games left out']} are left out, since their rules "
        f"need more than two cards. All {counts['labels']:,} labels of the others agree with our "
        f"rules. On {counts['forced']} turns the model gave no usable reply, and the harness "
        "played a card at random. These count for no skill, hypothesis or contradiction. "
        f"We translated {translated:,} of {guesses:,} guesses "
        f"({translated / guesses:.0%}), and {counts['tentative translated']:,} of "
        f"{counts['tentative']:,} tentative rules. The logged verdict is that of exact equivalence "
        f"for {translated - lenient - strict:,} of those guesses. The judge accepted "
        f"{lenient} that are not equivalent, and refused {strict} that are. These stay prose."
    )


def reach(arm, diagnosis):
    games = diagnosis.games.items()
    within = {arm.games[key].hidden for key, game in games if game.p_hidden}
    rules = {arm.games[key].hidden for key, _ in games}
    return f"The language holds {len(within)} of the {len(rules)} rules. Skill, under each prior:"


def spread(prior, skills):
    estimates = [each.estimate for each in skills]
    limits = [each.ci for each in skills if each.ci]
    return (
        f"Under {prior} it is {min(estimates):z.2f} to {max(estimates):z.2f}. It is clearly above "
        f"0 for {sum(low > 0 for low, _ in limits)} of {len(skills)} models, and clearly below for "
        f"{sum(high < 0 for _, high in limits)}. No interval passes "
        f"{max((high for _, high in limits), default=1):.2f}."
    )


def headline(diagnoses):
    wins = [each.win_rate.estimate for each in diagnoses]
    skills = [each.choice.skill.estimate for each in diagnoses]
    return (
        f"{len(diagnoses)} language models win {min(wins):.0%} to {max(wins):.0%} of their games. "
        f"But their **skill at choosing an experiment is {min(skills):z.2f} to "
        f"{max(skills):z.2f}**, where a random card of the hand has 0, and the most telling one 1."
    )


def plot(diagnoses, skills, path):
    figure = Figure(figsize=(7, 1.4 + 0.3 * len(diagnoses)), layout="constrained")
    axes = figure.add_subplot()
    looks = zip(("#0072B2", "#D55E00", "#009E73"), "os^", (-0.25, 0, 0.25), strict=True)
    for (prior, own), (color, marker, shift) in zip(skills.items(), looks, strict=True):
        places = [k + shift for k in range(len(own))]
        limits = zip(*(each.ci or (each.estimate,) * 2 for each in own), strict=True)
        axes.hlines(places, *limits, color, linewidth=1)
        axes.scatter([each.estimate for each in own], places, 14, color, marker=marker, label=prior)
    axes.axvline(0, color="grey", linestyle=":")
    axes.axvline(1, color="grey", linestyle=":")
    axes.set_yticks(range(len(diagnoses)), [each.arm for each in diagnoses], parse_math=False)
    axes.set(xlabel="skill: 0 is a random card of the hand, and 1 the best")
    axes.invert_yaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    figure.savefig(path, metadata={"Date": None})
