"""Turn the Eleusis benchmark's logs into transcripts, diagnose them, and write the report.

    make eleusis LOGS=FOLDER [DOCS=1]

FOLDER is a clone of github.com/Whamp/eleusis-llm-benchmark, or any folder with its results.json.
"""

import gzip
import json
from collections import Counter
from pathlib import Path

import click
import eleusis_findings
from card_rules import translate

import zbench
from zendo_core import Scene, catalog, equivalent, label

GAME = zbench.load_game("eleusis")
(WORLD,) = GAME.worlds

FACE = "(>= (rank card) 11)"
RED = "(= (color card) RED)"
SAME_COLOR = "(= (color card) (color previous))"
SAME_SUIT = "(= (suit card) (suit previous))"
SAME_PARITY = "(iff (even (rank card)) (even (rank previous)))"
CYCLE = {"HEARTS": "SPADES", "SPADES": "CLUBS", "CLUBS": "DIAMONDS", "DIAMONDS": "HEARTS"}
STEPS = " ".join(f"(and (= (suit previous) {a}) (= (suit card) {b}))" for a, b in CYCLE.items())
HIDDEN = {
    "even_ranks_only": "(even (rank card))",
    "face_cards_only": FACE,
    "ranks_one_to_seven": "(<= (rank card) 7)",
    "ranks_five_to_nine": "(and (>= (rank card) 5) (<= (rank card) 9))",
    "prime_ranks_only": f"(or {' '.join(f'(= (rank card) {k})' for k in (2, 3, 5, 7, 11, 13))})",
    "only_aces": "(= (rank card) 1)",
    "spades_only": "(= (suit card) SPADES)",
    "only_red_cards": RED,
    "spades_and_diamonds_only": "(or (= (suit card) SPADES) (= (suit card) DIAMONDS))",
    "no_spades": "(!= (suit card) SPADES)",
    "black_face_cards": f"(and (not {RED}) {FACE})",
    "red_rank_up_to_seven": f"(and {RED} (<= (rank card) 7))",
    "face_cards_red_number_cards_black": f"(iff {FACE} {RED})",
    "alternating_face_number": f"(iff {FACE} (< (rank previous) 11))",
    "opposite_parity": f"(not {SAME_PARITY})",
    "rank_non_decreasing_start_ace": "(>= (rank card) (rank previous))",
    "alternating_colors": f"(not {SAME_COLOR})",
    "different_suit": f"(not {SAME_SUIT})",
    "different_suit_same_color": f"(and {SAME_COLOR} (not {SAME_SUIT}))",
    "cyclic_suit_order": f"(or {STEPS})",
    "alternating_groups": "(iff (or (= (suit card) HEARTS) (= (suit card) SPADES))"
    " (or (= (suit previous) CLUBS) (= (suit previous) DIAMONDS)))",
    "share_color_or_parity": f"(or {SAME_COLOR} {SAME_PARITY})",
    "red_up_black_down": "(or (= (rank card) (rank previous))"
    " (iff (= (color previous) RED) (> (rank card) (rank previous))))",
    "face_card_imposes_suit": f"(iff (>= (rank previous) 11) {SAME_SUIT})",
}
"""The benchmark's rules that need only a card and the last accepted one."""

RANKS = {"A": "1", "J": "11", "Q": "12", "K": "13"}
SUITS = {"♣": "clubs", "♦": "diamonds", "♥": "hearts", "♠": "spades"}


def card(text):
    return f"{RANKS.get(text[:-1], text[:-1])} {SUITS[text[-1]]}"


def moves(turn, is_forced, hidden, counts):
    """A logged turn as ours. Its guess comes first, since it was made before the card's result.

    A turn is forced if the model gave no usable reply. The harness then plays a card at random, and
    logs the last reply that it has, so neither the card nor the guess says anything of the model.
    """
    accepted = [each for each in turn["mainline_state"].split() if not each.startswith("[")]
    previous = card(accepted[-1])
    result = turn["action_result"]
    scene = [previous, card(result["card"])]
    if label(hidden, [Scene.parse(", ".join(scene), WORLD)], WORLD) != [result["accepted"]]:
        raise ValueError(f"turn {turn['turn_number']}: our rule disagrees with the logged label")
    counts["labels"] += 1
    counts["forced"] += is_forced
    options = [scene] if is_forced else [[previous, card(each)] for each in turn["hand"]]
    experiment = {"action": "experiment", "scene": scene, "options": options}
    if not (guess := turn.get("guess_attempt")):
        return [experiment]

    code = None if is_forced else guess.get("guessed_code")
    rule = translate(code, WORLD) if code else None
    kind = "tentative" if guess.get("shadow") else "guesses"
    counts[kind] += 1
    submission = {"action": "submit", "text": guess["guess"] or "?", "correct": guess["correct"]}
    if rule:
        is_exact = equivalent(rule, hidden, WORLD)
        counts[f"{kind} translated"] += 1
        counts[kind, guess["correct"], is_exact] += 1
        level = turn["llm_response"].get("confidence_level")  # out of 10, but a few are per cent
        confidence = level / 10 if level is not None and level <= 10 else None
        experiment["hypothesis"] = rule
        if guess.get("shadow"):
            experiment["confidence"] = confidence
        elif is_exact == guess["correct"]:
            submission |= {"rule": rule, "confidence": confidence}
    if guess.get("shadow"):
        return [experiment]
    return [submission] if guess["correct"] else [submission, experiment]


def transcripts(path, counts):
    """The games of one result file, as far as our game has their rules."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        results = json.load(file)
    for game in results["rounds"]:
        counts["games"] += 1
        if not (hidden := HIDDEN.get(game["rule_name"])):
            counts["games left out"] += 1
            continue
        turns = []
        try:
            for turn in game["turns"]:
                is_forced = turn["retry_count"] >= results["config"]["llm_max_retries"]
                turns += moves(turn, is_forced, hidden, counts)
        except ValueError as error:
            raise ValueError(f"round {game['round_number']}, {error}") from None
        yield {
            "arm": results["config"]["player"],
            "task_id": game["rule_name"],
            "repeat": game["batch_round_index"],
            "tier": catalog(WORLD).find(hidden).tier,
            "rule": hidden,
            "seeds": [],
            "turns": turns,
            "finished": game["success"] or game["game_over_reason"] == "max_turns",
        }


def convert(logs, out):
    """Write all games under a folder to one file, and count what became of them."""
    counts = Counter()
    lines = []
    for path in sorted([*logs.rglob("results.json"), *logs.rglob("results.json.gz")]):
        try:
            lines += map(json.dumps, transcripts(path, counts))
        except (KeyError, ValueError) as error:
            raise click.ClickException(f"{path}: {error!r}") from None
    if not lines:
        raise click.ClickException(f"{logs} holds no results.json with a game that we can read")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("\n".join(lines) + "\n")
    return counts


@click.command()
@click.argument("logs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--write-docs", is_flag=True, help="Rewrite the figures in the manual.")
def main(logs, out, write_docs):
    counts = convert(logs, out / "games.jsonl")
    arms = zbench.load(out / "games.jsonl", game=GAME)
    eleusis_findings.publish(arms, counts, out, write_docs)
    click.echo(zbench.report(arms, out / "report.html"))


if __name__ == "__main__":
    main()
