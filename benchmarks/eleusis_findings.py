"""The table, the plot and the sentences that `make eleusis` publishes."""

import os
from pathlib import Path
from unittest import mock

from matplotlib.figure import Figure

import zbench
from pages import markdown_table, update_page
from zbench import stats
from zendo_core.languages.budget import DEPTH_VARIABLE

ROOT = Path(__file__).parents[1]


def publish(arms, counts, out, write_docs):
    diagnoses = sorted(map(zbench.diagnose, arms), key=lambda each: -each.win_rate.estimate)
    by_name = {arm.name: arm for arm in arms}
    arms = [by_name[each.arm] for each in diagnoses]
    (depth,) = diagnoses[0].nodes.values()
    skills = {f"the language to {depth} nodes": [each.choice.skill for each in diagnoses]}
    with mock.patch.dict(os.environ, {DEPTH_VARIABLE: str(depth - 1)}):
        skills[f"the language to {depth - 1} nodes"] = skills_under("language", arms)
    skills["the catalog"] = skills_under("catalog", arms)
    parts = [markdown_table(list(map(row, arms, diagnoses))), conversion(counts)]
    parts += [reach(arms[0], diagnoses[0]), *(f"- {spread(*each)}" for each in skills.items())]
    text = "\n\n".join(parts).replace("\n\n- ", "\n- ").replace("\n- ", "\n\n- ", 1)
    print(text)
    plot(diagnoses, skills, (ROOT / "docs" if write_docs else out) / "eleusis.svg")
    if write_docs:
        update_page(ROOT / "docs" / "evidence.md", {"eleusis": text})
        update_page(ROOT / "README.md", {"eleusis": headline(diagnoses)})


def skills_under(prior, arms):
    return [zbench.diagnose(arm, prior=prior, causes=False).choice.skill for arm in arms]


def row(arm, diagnosis):
    def by_rule(values_of):
        return stats.clustered_mean(
            (
                stats.Sample("", arm.games[key].hidden.text, value)
                for key, game in diagnosis.games.items()
                for value in values_of(key, game)
            ),
            by_size=True,
        )

    def contradicting(key, game):
        return [not each.consistent for each in game.submissions]

    def positive(key, game):
        turns = diagnosis.hypotheses.games[key]
        return [turn["positive_tests"] for turn in turns if "positive_tests" in turn]

    def after_settling(key, game):
        return [] if game.settled_after is None else [len(game.experiments) - game.settled_after]

    return {
        "model": diagnosis.arm,
        "wins, %": shown(diagnosis.win_rate),
        "skill": shown(diagnosis.choice.skill, 1, "z.2f"),
        **{cause: shown(figure) for cause, figure in diagnosis.causes.items()},
        "guesses that contradict, %": shown(stats.korn_graubard(by_rule(contradicting))),
        "positive tests, %": shown(stats.korn_graubard(by_rule(positive))),
        "turns once settled": shown(stats.student_t(by_rule(after_settling)), 1, ".1f"),
    }


def shown(figure, scale=100, style=".0f"):
    if figure.estimate is None:
        return "-"
    limits = ", ".join(format(scale * limit, style) for limit in figure.ci or ())
    return f"{scale * figure.estimate:{style}}" + (f" [{limits}]" if limits else "")


def conversion(counts):
    guesses, translated = counts["guesses"], counts["guesses translated"]
    lenient, strict = counts["guesses", True, False], counts["guesses", False, True]
    return (
        f"Of {counts['games']:,} games, {counts['games left out']} are left out, since their rules "
        f"need more than two cards. All {counts['labels']:,} labels of the others agree with our "
        f"rules. We translated {translated:,} of {guesses:,} guesses "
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
        f"{len(diagnoses)} language models win {min(wins):.0%} to {max(wins):.0%} of these games. "
        f"But their **skill at choosing a card is {min(skills):z.2f} to {max(skills):z.2f}**,\n"
        "where a random card of the hand has 0, and the most telling one has 1."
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
