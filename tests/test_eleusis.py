"""The recipe that reads the Eleusis benchmark's logs, on games of our own in their layout."""

import json
import random

import eleusis
import pytest
from card_rules import translate
from click.testing import CliRunner
from eleusis import HIDDEN, WORLD

import zbench
from zendo_core import Scene, catalog, equivalent, label

DECK = [rank + suit for rank in ["A", *map(str, range(2, 11)), *"JQK"] for suit in eleusis.SUITS]
OPENING = "if not mainline:\n    return True\nlast = mainline[-1]\n"


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("return card.rank % 2 == 0", "(even (rank card))"),
        ("return 5 <= card.rank < 10", HIDDEN["ranks_five_to_nine"]),
        ("odd = {3, 5, 7, 11, 13}\nreturn card.rank == 2 or card.rank in odd", "prime_ranks_only"),
        ("if card.color == 'red':\n    return True", "only_red_cards"),
        ("return len(mainline) == 0 or card.color != mainline[-1].color", "alternating_colors"),
        (OPENING + "return (card.rank > 10) != (last.rank > 10)", "alternating_face_number"),
        (OPENING + "return (card.rank - last.rank) % 2 == 1", "opposite_parity"),
        (
            OPENING + "step = card.rank - last.rank\n"
            "return step >= 0 if last.color == 'red' else step <= 0",
            "red_up_black_down",
        ),
        (
            OPENING + "ring = ['spades', 'clubs', 'diamonds', 'hearts']\n"
            "return ring[(ring.index(card.suit.suit_name) - 1) % 4] == last.suit.suit_name",
            "cyclic_suit_order",
        ),
    ],
)
def test_a_rule_is_translated(code, rule):
    assert equivalent(translate(code, WORLD), HIDDEN.get(rule, rule), WORLD)


@pytest.mark.parametrize(
    "code",
    [
        "return len(mainline) % 2 == 0",
        "return card.rank == mainline[-2].rank",
        "for each in mainline:\n    return False",
        "return 'a' * 10 ** 12",
        "return card.rank // 0",
        "return (",
        "open({path!r}, 'w')\nreturn True",
    ],
)
def test_anything_else_is_refused_and_never_run(code, tmp_path):
    assert translate(code.format(path=str(tmp_path / "ran")), WORLD) is None
    assert not list(tmp_path.iterdir())


def test_the_game_holds_all_24_rules():
    assert len({catalog(WORLD).find(rule).index for rule in HIDDEN.values()}) == 24


def logged_game(name, repeat, code):
    """Eight cards at random. The sixth turn guesses "aces", and the last `code`, which wins.

    The seventh gets no reply, so the harness picks the card, and repeats the sixth's guess.
    """
    rng = random.Random(f"{name} {repeat}")
    line, previous, turns = ["7♥"], "7♥", []
    for number in range(1, 9):
        hand = rng.sample(DECK, 4)
        scene = Scene.parse(f"{eleusis.card(previous)}, {eleusis.card(hand[0])}", WORLD)
        (accepted,) = label(HIDDEN.get(name, "true"), [scene], WORLD)
        guess = {"guess": "Aces.", "guessed_code": "return card.rank == 1", "correct": False}
        guesses = {5: guess | {"shadow": True}, 6: guess, 7: guess}
        guesses[8] = {"guess": "The rule.", "guessed_code": code, "correct": True}
        turns.append(
            {
                "turn_number": number,
                "mainline_state": " ".join(line),
                "hand": hand,
                "retry_count": 3 if number == 7 else 0,
                "llm_response": {"confidence_level": 7},
                "action_result": {"card": hand[0], "accepted": accepted},
                "guess_attempt": guesses.get(number),
            }
        )
        line.append(hand[0] if accepted else f"[{hand[0]}]")
        previous = hand[0] if accepted else previous
    names = {"round_number": repeat, "rule_name": name, "batch_round_index": repeat}
    return names | {"success": True, "game_over_reason": "correct_guess", "turns": turns}


def write_logs(folder, spoil=False):
    codes = {
        "only_red_cards": "return card.color == 'red'",
        "even_ranks_only": "return card.rank in (2, 4, 6, 8, 10)",  # accepted, but not equivalent
        "alternating_colors": "return all(True for each in mainline)",
        "different_suit": "return card.suit.suit_name != mainline[-1].suit.suit_name",
        "paired_ranks_distinct": "return True",
    }
    rounds = [logged_game(name, repeat, code) for name, code in codes.items() for repeat in (0, 1)]
    rounds[1]["turns"][2]["action_result"]["accepted"] ^= spoil
    (folder / "one").mkdir()
    results = {"config": {"player": "dealer", "llm_max_retries": 3}, "rounds": rounds}
    (folder / "one" / "results.json").write_text(json.dumps(results))


def test_logs_become_transcripts_and_a_report(tmp_path, monkeypatch):
    monkeypatch.setenv("ZBENCH_NODES", "3")
    monkeypatch.setattr("zbench.reports.page.figures.plots_for", lambda reports: [])
    write_logs(tmp_path)
    arguments = [str(tmp_path), str(tmp_path / "out")]
    result = CliRunner().invoke(eleusis.main, arguments, catch_exceptions=False)
    printed = " ".join(result.output.split())
    assert "Of 10 games, 2 are left out" in printed
    assert "All 64 labels" in printed
    assert "On 8 turns the model gave no usable reply" in printed
    assert "We translated 14 of 24 guesses" in printed
    assert "accepted 2 that are not equivalent, and refused 0" in printed
    assert "| dealer | 100 " in printed
    assert {"report.html", "eleusis.svg"} < {path.name for path in (tmp_path / "out").iterdir()}

    (arm,) = zbench.load(tmp_path / "out" / "games.jsonl", game="eleusis")
    turns = arm.games["even_ranks_only@1"].turns
    actions = ["experiment"] * 5 + ["submit", "experiment", "prose", "experiment", "prose"]
    assert [turn.action for turn in turns] == actions
    assert (turns[4].hypothesis, turns[4].confidence) == ("(= (rank card) 1)", 0.7)
    assert (turns[8].hypothesis, turns[8].options) == (None, (turns[8].scene,))


def test_a_logged_label_that_disagrees_is_an_error(tmp_path):
    write_logs(tmp_path, spoil=True)
    result = CliRunner().invoke(eleusis.main, [str(tmp_path), str(tmp_path / "out")])
    assert result.exit_code == 1
    assert "round 1, turn 3: our rule disagrees" in result.output
